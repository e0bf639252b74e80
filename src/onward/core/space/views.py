"""What a member is shown of a task: none of its text, until the member's owner allows it."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import to_builtins

from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.space import rules, tasks
from onward.core.space.events import Run
from onward.core.space.model import LateResult, Member, Review, Roster, RouteStep, Stamped, Task
from onward.core.state import Json
from onward.core.text import excerpt, iso_time

GROUPS = {
    "approvals": "Waiting for your approval",
    "returned": "Came back to you",
    "holding": "You hold",
    "toTake": "You can take",
    "waiting": "Waiting for your owner's approval",
    "asked": "You asked",
    "toVerify": "Others' results that you can verify",
}
# A member cannot do or judge what it has not read, and the refusals of these quote the criteria.
NEED_THE_TEXT = ("return", "verify", "challenge")


def approvers(space: Roster, task: Task) -> list[str]:
    """The owners whose word an open task waits for."""
    waiting = rules.takers(space, task) if task.state == "open" else ()
    asking = (each for each in waiting if rules.ruling(space, task, each) == "ask")
    return list(dict.fromkeys(each.owner for each in asking))


def deciding_for(space: Roster, task: Task, owner: str) -> list[str]:
    """The agents that an owner's decision names: those that could take the task, or else all."""
    mine = [each.name for each in space.present if each.owner == owner]
    offered = [name for name in mine if rules.is_offered(task, name)]
    return offered if offered and task.state == "open" else mine


def is_visible(space: Roster, task: Task, member: Member, in_person: bool) -> bool:
    involved = member.name in (task.asker, task.owner, task.holder)
    return in_person or involved or rules.ruling(space, task, member) == "allow"


def check_not_denied(space: Roster, task: Task, member: Member) -> None:
    """For a step of the work. The fold would take it, if an older release wrote the denial."""
    if member.kind == "agent" and rules.has_denied(task, member.owner):
        raise Refusal(
            "denied",
            f"{member.owner} has denied task {task.id}, so this was not recorded. Stop working "
            "on it.",
            state=tasks.phase(space, task),
            next=["decline"] if task.holder == member.name else [],
        )


def why_hidden(space: Roster, task: Task, member: Member) -> str:
    owner = member.owner
    if rules.ruling(space, task, member) == "deny":
        return f"{owner} has denied it."
    if any(row[:2] == ("decide", task.state) for row in tasks.LIFE):
        return f"Its text shows once {owner} runs `onward approve {task.id}`."
    return f"{owner} did not approve it, and can read it at a terminal or on the board."


def steps_shown(space: Roster, task: Task, member: Member, in_person: bool) -> list[str]:
    steps = tasks.next_steps(space, task, member, in_person)
    if not is_visible(space, task, member, in_person):
        steps = [step for step in steps if step not in NEED_THE_TEXT]
    if tasks.is_question(task):
        steps = [step for step in steps if step not in ("accept", "verify")]
        return ["reply" if step == "challenge" else step for step in steps]
    return steps


def standing(space: Roster, task: Task) -> Json:
    """Where a task stands, in words that no asker chose but for members' names."""
    state = tasks.phase(space, task)
    found: Json = {"taskId": task.id, "space": space.name, "state": state}
    if task.holder:
        found |= {"holder": task.holder, "claimUntil": iso_time(task.until)}
    if task.deadline:
        found["deadline"] = iso_time(task.deadline)
    if state == "denied":
        found["deniedBy"] = rules.deniers(space, task)[:10]
    return (
        found if state in tasks.FINISHED else found | {"waitingFor": _awaited(space, task, state)}
    )


def _awaited(space: Roster, task: Task, state: str) -> str:
    match state:
        case "waiting":
            return f"approval by {_few(approvers(space, task))}"
        case "open":
            takers = rules.takers(space, task)
            allowed = (each.name for each in takers if rules.ruling(space, task, each) == "allow")
            return f"a claim by {_few(allowed) or 'any member'}"
        case "claimed" if tasks.is_released(task):
            return f"{task.holder} to go on, {task.asker} to reassign, or the claim to lapse"
        case "claimed":
            return f"a result from {task.holder}"
        case "returned" if tasks.is_question(task):
            return f"a reply from {task.asker}"
        case "returned":
            return f"a review by {task.asker}"
        case "expired":
            return f"{task.asker} to set a new deadline or cancel"
    cause = f", because {task.to} was removed" if rules.lost_recipient(space, task) else ""
    return f"{task.asker} to reassign or cancel{cause}"


def _few(names: Iterable[str]) -> str:
    first = list(itertools.islice(names, 4))
    return " or ".join([*first[:3], "others"] if len(first) > 3 else first)


class Viewer(NamedTuple):
    """`in_person`: a person at a terminal, who sees everything in order to decide."""

    space: Roster
    member: Member
    in_person: bool
    relay: str

    def inbox(self, unfinished: list[Task]) -> dict[str, list[Json]]:
        groups: dict[str, list[Json]] = {name: [] for name in GROUPS}
        for task in unfinished:
            if group := self._group(task):
                groups[group].append(self.brief(task))
        return groups

    def _group(self, task: Task) -> str | None:
        name, state = self.member.name, task.state
        mine = tasks.roles(self.space, task, self.member, self.in_person)
        if "person" in mine and name in approvers(self.space, task):
            return "approvals"
        if "holder" in mine:
            return "holding"
        if state == "returned" and "acceptor" in mine:
            return "returned"
        if state == "open" and rules.is_awaited(task, self.member):
            effect = rules.ruling(self.space, task, self.member)
            return {"allow": "toTake", "ask": "waiting"}.get(effect)
        if "asker" in mine:
            return "asked"
        if state == "open" and "taker" in mine:
            return "toTake"
        is_result = state == "returned" and not tasks.is_question(task)
        return "toVerify" if is_result and "reviewer" in mine else None

    def brief(self, task: Task) -> Json:
        row = self._envelope(task)
        if row.get("hidden"):
            return row
        packet = task.packet
        row |= {"task": excerpt(packet.task, 160), "deliverable": excerpt(packet.deliverable)}
        if tasks.is_question(task):
            row["question"] = excerpt(task.results[-1].summary, 400)
        elif task.state == "returned":
            row["summary"] = excerpt(task.results[-1].summary, 160)
        elif task.checkpoints:
            row["progress"] = excerpt(task.checkpoints[-1].progress, 160)
        if reason := _latest_reason(task, row["state"]):
            row["reason"] = excerpt(reason, 160)
        return row

    def detail(self, task: Task) -> Json:
        steps = steps_shown(self.space, task, self.member, self.in_person)
        row: Json = self._envelope(task) | {"next": steps}
        if row.get("hidden"):
            return row
        criteria, linked = task.packet.done_when, self._linked
        sections = {
            "packet": linked(to_builtins(task.packet)),
            "claimSeconds": task.claim_seconds,
            "checkpoint": task.checkpoints and linked(_dated(task.checkpoints[-1])),
            "result": task.results and linked(_result(task.results[-1], criteria)),
            "criteria": [
                {"criterion": text, "status": level}
                for text, level in zip(criteria, tasks.evidence_levels(task), strict=False)
            ],
            "reviews": [_review(each, task) for each in task.reviews],
            "lateResults": [linked(_result(each, criteria)) for each in task.late],
            "earlierCheckpoints": [_dated(each, handoff="") for each in task.checkpoints[:-1]],
            "route": [_route_step(task, each) for each in task.route],
        }
        if reason := _latest_reason(task, row["state"]):
            row["reason"] = reason
        if tasks.is_question(task):
            row["question"] = task.results[-1].summary
        return row | {name: value for name, value in sections.items() if value}

    def _linked(self, record: Json) -> Json:
        """With a view link in the place of its handoff's secret."""
        if pointer := record.get("handoff"):
            link = Link(self.relay, Keys.from_text(pointer.pop("secret")).at("view"))
            record["handoff"] = {"link": link.url} | pointer
        return record

    def _envelope(self, task: Task) -> Json:
        row = standing(self.space, task) | {"from": task.asker, "to": task.to, "badge": task.badge}
        if task.takeover and task.state == "open":
            row["takeover"] = True
        if is_visible(self.space, task, self.member, self.in_person):
            return row
        return row | {"hidden": why_hidden(self.space, task, self.member)}


def _latest_reason(task: Task, state: str) -> str:
    """Why the task was denied, declined, cancelled or reopened."""
    if state == "denied":
        said = [each.reason for each in task.decisions if each.verdict == "deny"]
    else:
        said = [each.reason for each in task.reviews if each.type not in ("verify", "accept")]
    settled = state in ("returned", "accepted")
    return "" if settled or not said else said[-1]


def _dated(record: Stamped | RouteStep, **changed: Any) -> Json:
    """The record as JSON, without its empty fields."""
    fields = to_builtins(record) | changed | {"time": iso_time(record.time)}
    return {name: value for name, value in fields.items() if value not in ("", [])}


def _route_step(task: Task, step: RouteStep) -> Json:
    """A check whose commands all failed is a `verify` too, and must not read as one that held."""
    reviews = (r for r in task.reviews if (r.type, r.by, r.time) == (step.step, step.by, step.time))
    if step.step == "verify" and any(not each.criteria for each in reviews):
        return _dated(step, note="confirmed no criterion")
    return _dated(step)


def _numbered(indexes: list[int]) -> list[int]:
    return [index + 1 for index in indexes]


def _runs(runs: list[Run]) -> list[Json]:
    return [to_builtins(run) | {"criteria": _numbered(run.criteria)} for run in runs]


def _result(result: LateResult, criteria: list[str]) -> Json:
    evidence = [{"criterion": criteria[e.criterion], "detail": e.detail} for e in result.evidence]
    evidence = [] if result.question else evidence
    return _dated(result, evidence=evidence, runs=_runs(result.runs), verified=[])


def _review(review: Review, task: Task) -> Json:
    replies = any(each.question and each.number == review.result for each in task.results)
    verdict = "reply" if replies and review.type == "challenge" else review.type
    criteria, runs = _numbered(review.criteria or []), _runs(review.runs or [])
    return _dated(review, type="", verdict=verdict, criteria=criteria, runs=runs)
