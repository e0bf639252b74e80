"""The steps that move a task."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import msgspec
from msgspec.structs import asdict, replace

from onward.actions.action import Action, Plan
from onward.client.device import Device
from onward.client.spaces import denying, finding
from onward.client.spaces.space import Done, Signer, Space
from onward.core.entry import sha256
from onward.core.refusal import Refusal
from onward.core.schema import invalid
from onward.core.space import events, fold, rules, tasks, views
from onward.core.space.events import encoded, well_formed
from onward.core.space.model import Task
from onward.core.space.render import render_event
from onward.core.space.times import parse_deadline
from onward.core.state import Json
from onward.core.text import excerpt

Verdict = Literal[
    "accept", "challenge", "verify", "decline", "reassign", "deadline", "cancel", "reply"
]

# What each verdict needs, and what else it can use.
_REVIEWS = {
    "accept": ("", "reason result"),
    "challenge": ("reason", "result"),
    "verify": ("", "reason result criteria"),
    "decline": ("", "reason"),
    "reassign": ("to", "reason"),
    "deadline": ("deadline", ""),
    "cancel": ("", "reason"),
    "reply": ("reason", "result"),
}


class Review(Action, kw_only=True):
    """A verdict on a task, with those of the other fields that it can use."""

    task: str
    verdict: str
    reason: str = ""
    to: str = ""
    deadline: str = ""
    criteria: Sequence[str | int] = ()
    result: int | None = None
    space: str = ""

    async def plan(self, device: Device) -> Plan:
        if self.verdict not in _REVIEWS:
            raise invalid("the review", [f"verdict: use one of: {', '.join(_REVIEWS)}"])
        given, (needed, optional) = asdict(self), _REVIEWS[self.verdict]
        if needed and not given[needed].strip():
            raise invalid("the review", [f"{needed}: is required for {self.verdict}"])
        if self.verdict == "verify" and self.criteria == []:
            raise _nothing_verified()
        fields = {name: given[name] for name in (needed, *optional.split()) if given.get(name)}
        kind = "challenge" if self.verdict == "reply" else self.verdict
        plan = await Step(task=self.task, step=kind, fields=fields, space=self.space).plan(device)
        if self.verdict in ("reply", "accept", "verify"):
            space, _ = await opened(device, plan.space)
            _check_question(space.task(plan.task), self.verdict)
        return plan


class Step(Plan, kw_only=True):
    """Any step after the ask. `fields` are the event's, but criteria, members and times as typed.

    `resolved` has what those stood for when it was planned, and the result that it judges.
    """

    kind = "task_step"

    task: str
    step: str
    fields: Json = msgspec.field(default_factory=dict)
    space: str = ""
    resolved: Json = msgspec.field(default_factory=dict)

    _BLANK: ClassVar[dict[str, Json]] = {
        "claim": {},
        "checkpoint": {"decisions": [], "filesTouched": [], "nextSteps": []},
        "return": {"output": "", "evidence": [], "runs": []},
        "verify": {"reason": "", "runs": []},
        "deadline": {},
    }

    async def plan(self, device: Device) -> Self:
        if self.step == "decide":
            device.require_person("approve or deny a task", "onward approve")
        space, task_id = await finding.with_task(device, self.task, self.space)
        task, name = space.task(task_id), space.member(finding.agent_of(device)).name
        _check_visible(space, task, name, self.step)
        resolved = self._resolve(space, task, name)
        return replace(self, task=task_id, space=space.seat.id, resolved=resolved)

    @property
    def texts(self) -> Json:
        return self.fields

    @property
    def timeless(self) -> Self:
        return replace(self, resolved=self.resolved | {"deadline": 0})

    async def preview(self, device: Device) -> str:
        space, signer = await opened(device, self.space)
        event = self._event(space, signer, b"")
        if not (
            self._needless(space, signer)
            or fold.done_key(signer.name, event.id) in space.state.done
        ):
            space.checked(signer, event)
        packet = space.task(self.task).packet
        title, said = excerpt(packet.task), render_event(event, packet.done_when)
        return f"In {space.name}, {self.step} task {self.task} (“{title}”):\n{said}"

    async def perform(self, device: Device, nonce: bytes) -> Json:
        space, signer = await opened(device, self.space)

        def build() -> events.Event | None:
            _check_visible(space, space.task(self.task), signer.name, self.step)
            return None if self._needless(space, signer) else self._event(space, signer, nonce)

        denies = self.step == "decide" and self._fields["verdict"] == "deny"
        if denies:
            await denying.end_claim(space, self.task, self._fields["reason"])
        done = await space.write(signer, build, await self._extra(device, nonce))
        if denies:
            # Another of the owner's agents may have claimed it in between.
            await denying.end_claim(space, self.task, self._fields["reason"])
        result = standing(space, self.task, done)
        if done.outcome == "late":
            task, member = space.task(self.task), space.member(finding.agent_of(device))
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

    async def _extra(self, device: Device, nonce: bytes) -> Json:
        """What goes with the event, in its entry's head."""
        return {}

    @property
    def _fields(self) -> Json:
        return self._BLANK.get(self.step, {"reason": ""}) | self.fields | self.resolved

    def _needless(self, space: Space, signer: Signer) -> bool:
        return _already(self.step, space.task(self.task), self._fields, signer.name)

    def _event(self, space: Space, signer: Signer, nonce: bytes) -> events.Event:
        task, fields = space.task(self.task), self._fields
        # What makes a call the same as an earlier one.
        same: Any = nonce.hex()
        if self.request_id:
            same = [self.request_id, self.fields]
        elif self.step == "return":
            mine = [each for each in task.route if each.by == signer.name]
            same = [fields, [each.time for each in mine if each.step == "claim"][-1:]]
        elif "result" in fields:
            same = fields
        identity = digest_of(self.step, self.task, same)[:32]
        return well_formed({"type": self.step, "id": identity, "task": self.task} | fields)

    def _resolve(self, space: Space, task: Task, name: str) -> Json:
        def indexes(typed: list[Any]) -> list[int]:
            return sorted({criterion_index(task.packet.done_when, each) for each in typed})

        fields = self.fields
        resolved: Json = {}
        if self.step in ("accept", "challenge", "verify"):
            latest = task.results[-1].number if task.results else 1
            resolved["result"] = fields.get("result") or latest
        if self.step == "verify":
            every = range(1, len(task.packet.done_when) + 1)
            resolved["criteria"] = indexes(fields.get("criteria", every))
            if not (resolved["criteria"] or fields.get("runs")):
                raise _nothing_verified()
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
        if self.step == "decide" and "agents" not in fields:
            resolved["agents"] = views.deciding_for(space.roster, task, name)
        return resolved


async def opened(device: Device, which: str) -> tuple[Space, Signer]:
    agent = finding.agent_of(device)
    space = await finding.one_space(device, which, agent)
    return space, space.signer(agent)


def digest_of(*values: Any) -> str:
    return sha256(encoded(values))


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


def _nothing_verified() -> Refusal:
    return Refusal(
        "invalid_input",
        "Nothing was verified: no criterion is named. Name those that you checked, or leave the "
        "list out if you checked all.",
    )


def _check_question(task: Task, verdict: str) -> None:
    """To the fold, a question is a result like any other, and a reply is a challenge."""
    asks = any(result.question for result in task.results[-1:])
    if verdict == "reply" and not asks:
        message = f"Task {task.id} has no question. To send a result back, challenge it."
        raise Refusal("out_of_order", message)
    if verdict != "reply" and tasks.is_question(task):
        message = f"Task {task.id} came back with a question, and no result. Reply, or cancel it."
        raise Refusal("out_of_order", message, next=["reply", "cancel"])


def _check_visible(space: Space, task: Task, name: str, step: str) -> None:
    member = space.roster.named(name)
    assert member is not None
    if step in ("checkpoint", "return") and name in (task.holder, *task.declined):
        views.check_not_denied(space.roster, task, member)
    # One that worked on the task has read it, and its late result is kept whatever came since.
    worked = any((each.step, each.by) == ("claim", name) for each in task.route)
    if step not in views.NEED_THE_TEXT or (worked and step == "return"):
        return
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


def criterion_index(done_when: list[str], typed: int | str) -> int:
    """From a criterion's text or its number counted from 1."""

    def plain(text: str) -> str:
        return " ".join(text.casefold().split()).strip(" .\"'“”")

    criteria, wanted = [plain(each) for each in done_when], plain(str(typed))
    if isinstance(typed, str) and criteria.count(wanted) == 1:
        return criteria.index(wanted)
    if wanted.isascii() and wanted.isdigit() and 1 <= int(wanted[:9]) <= len(criteria):
        return int(wanted) - 1
    raise Refusal(
        "unknown_criterion",
        f"“{excerpt(str(typed))}” is not one criterion of this task. Give a criterion's text, or "
        f"its number from 1 to {len(criteria)}.",
        criteria=done_when,
    )


def standing(space: Space, task_id: str, done: Done) -> Json:
    result = {"status": "done", **views.standing(space.roster, space.task(task_id))}
    return result | ({"duplicate": True} if done.repeated else {})
