"""The writes to a task. Pass each to `gate.submit`."""

import itertools
from typing import Any, ClassVar, Literal

import msgspec
from msgspec.structs import replace

from onward.client import handoffs
from onward.client.device import Device
from onward.client.gate import Write
from onward.client.spaces import finding, shared
from onward.client.spaces.space import Done, Signer, Space
from onward.client.writes import Create
from onward.core.entry import sha256
from onward.core.keys import derive
from onward.core.refusal import Refusal
from onward.core.schema import invalid
from onward.core.space import events, fold, rules, tasks, views
from onward.core.space.events import encoded, well_formed
from onward.core.space.model import Task
from onward.core.space.render import render_event
from onward.core.space.times import parse_deadline
from onward.core.state import Json, title_of
from onward.core.text import excerpt

Verdict = Literal["accept", "challenge", "verify", "decline", "reassign", "deadline", "cancel"]

# What each verdict needs, and what else it can use.
_REVIEWS = {
    "accept": ("", "reason result"),
    "challenge": ("reason", "result"),
    "verify": ("", "reason result criteria"),
    "decline": ("", "reason"),
    "reassign": ("to", "reason"),
    "deadline": ("deadline", ""),
    "cancel": ("", "reason"),
}


def review_fields(verdict: str, given: Json) -> Json:
    if verdict not in _REVIEWS:
        raise invalid("the review", [f"verdict: use one of: {', '.join(_REVIEWS)}"])
    needed, optional = _REVIEWS[verdict]
    if needed and not given.get(needed, "").strip():
        raise invalid("the review", [f"{needed}: is required for {verdict}"])
    return {name: given[name] for name in (needed, *optional.split()) if given.get(name)}


def _digest(*values: Any) -> str:
    return sha256(encoded(values))


class Ask(Write, kw_only=True):
    """`deadline` is as typed. `handoff` is a link, a reference or a code.

    With `changes`, the packet points to that new handoff instead.
    """

    to: str
    packet: Json
    space: str = ""
    deadline: str = ""
    claim_seconds: int = 0
    handoff: str = ""
    version: int | None = None
    changes: Create | None = None

    async def preview(self, device: Device) -> str:
        space, signer = await self._open(device)
        event = self._event(space, signer)
        pointing = ""
        if self.handoff:
            async with handoffs.reading(device, self.handoff) as reader:
                entry, state, *_ = await reader.snapshot(self.version)
            pointing = (
                f"\nIt lets every member read “{title_of(state)}” (version {entry.seq}), which is "
                "then kept until it is revoked."
            )
        if self.changes:
            made = await self._changes(space).preview(device)
            pointing = f"\nIt lets every member read this new handoff. {made}"
        if event.task not in space.state.tasks:
            space.checked(signer, event)
        return f"In {space.name}, ask {event.to} for this:\n{render_event(event)}{pointing}"

    async def perform(self, device: Device, nonce: bytes) -> Json:
        space, signer = await self._open(device)
        event, warnings = self._event(space, signer), shared.hosted_notice(space)
        pointing: Json = {}
        if (self.handoff or self.changes) and event.task not in space.state.tasks:
            space.checked(signer, event)
            handoff = self.handoff
            if self.changes:
                made = await self._changes(space).perform(device, derive(nonce, "space/changes"))
                handoff = made["reference"]
            pointing["handoff"], note = await shared.pointer(space, handoff, self.version, nonce)
            warnings += [note] if note else []

        def build() -> events.Ask:
            nonlocal event
            event = self._event(space, signer)
            return replace(event, packet=replace(event.packet, **pointing))

        done = await space.write(signer, build)
        result = _result(space, event.task, done)
        return result | ({"warnings": warnings} if warnings else {})

    def _changes(self, space: Space) -> Create:
        assert self.changes
        return replace(self.changes, relay=space.seat.creates_on)

    async def _open(self, device: Device) -> tuple[Space, Signer]:
        agent = finding.agent_of(device)
        space = await finding.one_space(device, self.space, agent)
        return space, space.signer(agent)

    def _event(self, space: Space, signer: Signer) -> events.Ask:
        to = finding.member_name(space, self.to)
        given = [to, self.packet, self.deadline, self.claim_seconds, self.handoff, self.version]
        given += [self.changes.state] if self.changes else []
        # The id follows from the request, so a repeat finds its task. Once that task is finished,
        # the same words ask anew, unless a request id says that it is the same call.
        for turn in itertools.count():
            digest = _digest(space.roster.name, signer.name, given, self.request_id, turn)
            event_id, task_id = digest[:32], f"t{digest[:10]}"
            task = space.state.tasks.get(task_id)
            if task is None:
                break
            mine = fold.done_key(signer.name, event_id) in space.state.done
            if mine and (self.request_id or task.state not in tasks.FINISHED):
                break
        fields = {
            "to": to,
            "packet": {"context": "", "files": []} | self.packet,
            "deadline": parse_deadline(self.deadline, space.now),
            "claimSeconds": self.claim_seconds or space.roster.claim_seconds,
        }
        event = well_formed({"type": "ask", "id": event_id, "task": task_id} | fields)
        assert isinstance(event, events.Ask)
        return event


class Step(Write, kw_only=True):
    """Any later step. `fields` are the event's, but criteria, members and times are as typed."""

    task: str
    step: str
    fields: Json = msgspec.field(default_factory=dict)
    space: str = ""

    _BLANK: ClassVar[dict[str, Json]] = {
        "claim": {},
        "checkpoint": {"decisions": [], "filesTouched": [], "nextSteps": []},
        "return": {"output": "", "evidence": [], "runs": []},
        "verify": {"reason": "", "runs": []},
        "deadline": {},
    }

    async def preview(self, device: Device) -> str:
        space, signer, task_id = await self._open(device)
        event = self._event(space, signer, task_id, b"")
        if event is None or fold.done_key(signer.name, event.id) in space.state.done:
            return f"Confirm a step on task {task_id} that an earlier call already took."
        space.checked(signer, event)
        title = excerpt(space.task(task_id).packet.task)
        return f"In {space.name}, {self.step} task {task_id} (“{title}”):\n{render_event(event)}"

    async def perform(self, device: Device, nonce: bytes) -> Json:
        space, signer, task_id = await self._open(device)
        done = await space.write(signer, lambda: self._event(space, signer, task_id, nonce))
        result = _result(space, task_id, done)
        if done.outcome == "late":
            task, member = space.task(task_id), space.member(finding.agent_of(device))
            steps = tasks.next_steps(space.roster, task, member, finding.in_person(device))
            advice = "Claim it again to return" if "claim" in steps else "Do no more on"
            raise Refusal(
                "late_result",
                f"This result came after {signer.name}'s claim had ended, so it does not count. "
                f"It is kept for whoever takes the task over. {advice} it.",
                state=result["state"],
                next=steps,
            )
        return result

    async def _open(self, device: Device) -> tuple[Space, Signer, str]:
        if self.step == "decide":
            device.require_person("approve or deny a task", "onward approve")
        space, task_id = await finding.with_task(device, self.task, self.space)
        return space, space.signer(finding.agent_of(device)), task_id

    def _event(
        self, space: Space, signer: Signer, task_id: str, nonce: bytes
    ) -> events.Event | None:
        task = space.task(task_id)
        fields = self._BLANK.get(self.step, {"reason": ""}) | self.fields
        # One that worked on the task has read it, and its late result is kept whatever came since.
        worked = any((each.step, each.by) == ("claim", signer.name) for each in task.route)
        if self.step in views.NEED_THE_TEXT and not (worked and self.step == "return"):
            _check_visible(space, task, signer.name, self.step)
        fields |= self._resolved(space, task, fields, signer.name)
        if _already(self.step, task, fields, signer.name):
            return None
        # What makes a call the same as an earlier one.
        same: Any = nonce.hex()
        if self.request_id:
            same = [self.request_id, self.fields]
        elif self.step == "return":
            mine = [each for each in task.route if each.by == signer.name]
            same = [fields, [each.time for each in mine if each.step == "claim"][-1:]]
        elif "result" in fields:
            same = fields
        identity = _digest(self.step, task_id, same)[:32]
        return well_formed({"type": self.step, "id": identity, "task": task_id} | fields)

    def _resolved(self, space: Space, task: Task, fields: Json, name: str) -> Json:
        def indexes(typed: list[Any]) -> list[int]:
            return sorted({_criterion(task, each) for each in typed})

        resolved: Json = {}
        if self.step in ("accept", "challenge", "verify"):
            latest = task.results[-1].number if task.results else 1
            resolved["result"] = fields.get("result") or latest
        if self.step == "verify":
            every = range(1, len(task.packet.done_when) + 1)
            resolved["criteria"] = indexes(fields.get("criteria", every))
        if "evidence" in fields:
            resolved["evidence"] = [
                {"criterion": indexes([each["criterion"]])[0], "detail": each["detail"]}
                for each in fields["evidence"]
                if each["detail"].strip()
            ]
        if "runs" in fields:
            resolved["runs"] = [r | {"criteria": indexes(r["criteria"])} for r in fields["runs"]]
        if "to" in fields:
            resolved["to"] = finding.member_name(space, fields["to"])
        if "deadline" in fields:
            resolved["deadline"] = parse_deadline(fields["deadline"], space.now)
        if self.step == "decide":
            resolved["agents"] = views.deciding_for(space.roster, task, name)
        return resolved


def _already(step: str, task: Task, fields: Json, name: str) -> bool:
    """Whether the task already is as this step would leave it."""
    asker = name in (task.asker, task.owner)
    match step:
        case "claim":
            return task.holder == name
        case "decline":
            return name in task.declined
        case "cancel":
            return asker and task.state == "cancelled"
        case "deadline":
            return asker and task.deadline == fields["deadline"]
        case "reassign":
            settled = not (task.takeover or task.declined)
            going = task.state in ("open", "claimed")
            return asker and settled and going and task.to == fields["to"]
        case "decide":
            return any(
                (each.by, each.verdict) == (name, fields["verdict"])
                and set(fields["agents"]) <= set(each.agents)
                for each in task.decisions
            )
    return False


def _check_visible(space: Space, task: Task, name: str, step: str) -> None:
    member = space.roster.named(name)
    assert member is not None
    in_person = finding.in_person(space.device)
    if not views.is_visible(space.roster, task, member, in_person):
        denied = rules.ruling(space.roster, task, member) == "deny"
        raise Refusal(
            "denied" if denied else "needs_approval",
            f"{name} cannot take the step “{step}” on task {task.id}, whose text it may not "
            f"see. {views.why_hidden(space.roster, task, member)}",
            state=tasks.phase(space.roster, task),
            next=views.steps_shown(space.roster, task, member, in_person),
        )


def _criterion(task: Task, typed: int | str) -> int:
    """Its index, from its text or its number counted from 1."""

    def plain(text: str) -> str:
        return " ".join(text.casefold().split()).strip(" .\"'“”")

    criteria, wanted = [plain(each) for each in task.packet.done_when], plain(str(typed))
    if isinstance(typed, str) and criteria.count(wanted) == 1:
        return criteria.index(wanted)
    if wanted.isascii() and wanted.isdigit() and 1 <= int(wanted[:9]) <= len(criteria):
        return int(wanted) - 1
    raise Refusal(
        "unknown_criterion",
        f"“{excerpt(str(typed))}” is not one criterion of this task. Give a criterion's text, or "
        f"its number from 1 to {len(criteria)}.",
        criteria=task.packet.done_when,
    )


def _result(space: Space, task_id: str, done: Done) -> Json:
    result = {"status": "done", **views.standing(space.roster, space.task(task_id))}
    return result | ({"duplicate": True} if done.repeated else {})
