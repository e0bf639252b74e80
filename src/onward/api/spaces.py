"""The async client's methods for spaces and their tasks."""

from collections.abc import Mapping, Sequence

from onward.actions import gate, rules, space_handoffs, spaces
from onward.actions.action import Action
from onward.actions.asking import Ask
from onward.actions.evidence import gathered
from onward.actions.tasks import Review, Step, Verdict
from onward.api.records import Inbox, Space, SpaceReceipt, Task
from onward.client.device import Device
from onward.client.spaces import finding, inbox, overview
from onward.core.space.events import Effect
from onward.core.space.times import parse_span


class SpaceMethods:
    """`space` is a space's name or id, and is needed only if this device is in several."""

    _device: Device

    async def space_create(
        self, name: str, person: str, *, claim_time: str = "30m"
    ) -> SpaceReceipt:
        return await self._change(
            spaces.CreateSpace(name=name, person=person, claim_time=claim_time)
        )

    async def space_invite(
        self, *, own_device: bool = False, expires: str = "24h", space: str = ""
    ) -> SpaceReceipt:
        """Its `invitation` works once. With `own_device`, whoever uses it acts as you."""
        return await self._change(
            spaces.Invite(own_device=own_device, expires=expires, space=space)
        )

    async def space_join(self, invitation: str, person: str = "") -> SpaceReceipt:
        return await self._change(spaces.JoinSpace(invitation=invitation, person=person))

    async def space_agent(
        self, name: str, *, hosted: bool = False, space: str = ""
    ) -> SpaceReceipt:
        """Add an agent that you own. A hosted one gets a `space_key`."""
        return await self._change(spaces.AddAgent(name=name, hosted=hosted, space=space))

    async def space_remove(
        self, member: str | Sequence[str], *, all_but: bool = False, space: str = ""
    ) -> SpaceReceipt:
        """Remove members, or keys by fingerprint; with `all_but`, everyone else (creator only)."""
        members = [member] if isinstance(member, str) else member
        return await self._change(spaces.Remove(members=members, all_but=all_but, space=space))

    async def space_renew(self, *, upgrade: bool = False, space: str = "") -> SpaceReceipt:
        """Go on in a new log, with `upgrade` in the newest format (creator only)."""
        return await self._change(spaces.Renew(upgrade=upgrade, space=space))

    async def space_rule(
        self,
        effect: Effect,
        *,
        asker: str = "",
        agent: str = "",
        deliverable: str = "",
        files: Sequence[str] = (),
        at: int | None = None,
        dry_run: bool = False,
        space: str = "",
    ) -> SpaceReceipt:
        """Add a rule for your agents, last or `at` a place from 1. The first that fits counts.

        `lets_through` lists the present requests that it allows. A `dry_run` saves nothing.
        """
        action = rules.AddRule(
            effect=effect,
            asker=asker,
            agent=agent,
            deliverable=deliverable,
            files=[files] if isinstance(files, str) else files,
            at=at,
            dry_run=dry_run,
            space=space,
        )
        return await self._change(action)

    async def space_rule_remove(
        self, number: int, *, dry_run: bool = False, space: str = ""
    ) -> SpaceReceipt:
        return await self._change(rules.RemoveRule(number=number, dry_run=dry_run, space=space))

    async def space_share(self, link: str, *, space: str = "") -> SpaceReceipt:
        """Give an existing handoff a `code`. Members can do whatever the link can."""
        return await self._change(space_handoffs.GiveCode(link=link, space=space))

    async def space_unshare(self, code: str, *, space: str = "") -> SpaceReceipt:
        return await self._change(space_handoffs.Unlist(code=code, space=space))

    async def space_replace(
        self, code: str, *, revoke: bool = False, space: str = ""
    ) -> SpaceReceipt:
        """Move a handoff that a removed member can open to a new link, under the same code."""
        return await self._change(space_handoffs.Replace(code=code, revoke=revoke, space=space))

    async def space_reload(self, *, space: str = "") -> SpaceReceipt:
        """Read a space again from its start, accepting its history as the relay has it now."""
        return await self._change(spaces.Reload(space=space))

    async def space_forget(self, space: str) -> SpaceReceipt:
        return await self._change(spaces.ForgetSpace(space=space))

    async def spaces(self) -> list[Space]:
        """Each one's name, id and relay, and who this device is there."""
        return list(map(Space, overview.listing(self._device)))

    async def space(self, space: str = "") -> Space:
        """Its members with their rules, and its handoffs."""
        return Space(await overview.describe(await finding.one_space(self._device, space)))

    async def task_ask(
        self,
        to: str,
        task: str,
        *,
        deliverable: str,
        done_when: Sequence[str],
        context: str = "",
        files: Sequence[str] = (),
        link: str = "",
        deadline: str = "",
        space: str = "",
        request_id: str = "",
        version: int | None = None,
        claim_time: str = "",
        with_changes: bool = False,
        since: str | None = None,
    ) -> Task:
        """Ask for work as the agent that the client's `name` names, or else as its person."""
        packet = {"task": task, "deliverable": deliverable, "context": context}
        action = Ask(
            to=to,
            packet=packet | {"doneWhen": done_when, "files": files},
            handoff=link,
            version=version,
            deadline=deadline,
            claim_seconds=parse_span(claim_time) if claim_time else 0,
            with_changes=with_changes,
            since=since,
            space=space,
            request_id=request_id,
        )
        return await self._step(action)

    async def task_inbox(self, *, wait: float = 0, space: str = "") -> Inbox:
        return Inbox(await inbox.inbox(self._device, space, wait))

    async def tasks(self, *, finished: bool = False, space: str = "") -> list[Task]:
        """Every member's unfinished tasks, oldest first; with `finished`, the others too."""
        return list(map(Task, await inbox.listing(self._device, space, finished)))

    async def task(self, task_id: str, *, space: str = "", wait: float = 0) -> Task:
        """One task in full. Its asker can `wait` that many seconds for a result or a question."""
        return Task(await inbox.detail(self._device, task_id, space, wait))

    async def task_claim(self, task_id: str, *, space: str = "") -> Task:
        result = await self._step(Step(task=task_id, step="claim", space=space))
        if result.status == "done":
            result.update(await self.task(task_id, space=space))
        return result

    async def task_checkpoint(
        self,
        task_id: str,
        progress: str,
        *,
        decisions: Sequence[str] = (),
        files_touched: Sequence[str] = (),
        next_steps: Sequence[str] = (),
        space: str = "",
    ) -> Task:
        lists = {"decisions": decisions, "filesTouched": files_touched, "nextSteps": next_steps}
        fields = {"progress": progress} | lists
        return await self._step(Step(task=task_id, step="checkpoint", fields=fields, space=space))

    async def task_return(
        self,
        task_id: str,
        summary: str,
        output: str,
        evidence: Mapping[str | int, str],
        *,
        run: Mapping[str, Sequence[int]] | None = None,
        space: str = "",
    ) -> Task:
        """`evidence` is a detail for each criterion, by its text or its number from 1.

        Each command in `run` is run here and recorded, for the criteria numbered beside it or, with
        none, for those that have no other evidence, or for all if each has some.
        """
        stated = [{"criterion": key, "detail": detail} for key, detail in evidence.items()]
        commands = [(numbers, command) for command, numbers in (run or {}).items()]
        shown = await gathered(self._device, task_id, space, stated, commands)
        fields = {"summary": summary, "output": output} | shown
        return await self._step(Step(task=task_id, step="return", fields=fields, space=space))

    async def task_review(
        self,
        task_id: str,
        verdict: Verdict,
        reason: str = "",
        *,
        to: str = "",
        deadline: str = "",
        criteria: Sequence[str | int] = (),
        result: int | None = None,
        space: str = "",
        request_id: str = "",
    ) -> Task:
        action = Review(
            task=task_id,
            verdict=verdict,
            reason=reason,
            to=to,
            deadline=deadline,
            criteria=criteria,
            result=result,
            space=space,
            request_id=request_id,
        )
        return await self._step(action)

    async def _change(self, action: Action) -> SpaceReceipt:
        return SpaceReceipt(await gate.submit(self._device, action))

    async def _step(self, action: Action) -> Task:
        return Task(await gate.submit(self._device, action))
