"""What each step does to a task."""

from typing import NamedTuple

from msgspec.structs import replace

from onward.core.refusal import Refusal
from onward.core.space import events
from onward.core.space.events import ANYONE, MAX_PACKET_BYTES
from onward.core.space.members import unknown_member
from onward.core.space.model import (
    Decision,
    LateResult,
    Member,
    Progress,
    Result,
    Review,
    Roster,
    Task,
)
from onward.core.space.rules import ruling
from onward.core.space.tasks import LIFE, added, at, next_steps, phase, released, roles, routed
from onward.core.state import Json


class Act(NamedTuple):
    """Whom an event counts for, the badge that its signature earns, and the relay's time."""

    member: Member
    badge: str
    time: int
    extra: Json
    format: int

    @property
    def stamp(self) -> tuple[str, str, int]:
        """The fields that every `Stamped` record starts with."""
        return self.member.name, self.badge, self.time


def ask(space: Roster, event: events.Ask, act: Act) -> Task:
    packet = event.packet
    texts = [packet.task, packet.deliverable, packet.context, *packet.done_when, *packet.files]
    if (size := sum(len(text.encode()) for text in texts)) > MAX_PACKET_BYTES:
        raise Refusal(
            "too_large",
            f"This packet has {size:,} bytes, and the limit is {MAX_PACKET_BYTES:,}. Save the "
            "background as a handoff, and point the packet at that.",
        )
    _check_to(space, act.member.name, event.to)
    _check_deadline(event.deadline, act.time)
    task = Task(
        id=event.task,
        asker=act.member.name,
        owner=act.member.owner,
        to=event.to,
        packet=packet,
        badge=act.badge,
        time=act.time,
        deadline=event.deadline,
        claim_seconds=event.claim_seconds,
    )
    return routed(task, "ask", task.asker, act.time, event.to)


def step(space: Roster, task: Task, event: events.Step, act: Act) -> tuple[Task, str]:
    """The task after a step, and the outcome: `ok`, or `late` for a result that is only kept."""
    task, kind = at(task, act.time), event.type
    mine = roles(space, task, act.member, act.badge == "human written")
    row = next((row for row in LIFE if row[:2] == (kind, task.state) and row[2] in mine), None)
    if row is None:
        raise _out_of_order(space, task, kind, act, mine)
    if row[2] == "lapsed":
        kind = "late"
    after = replace(_effect(space, task, event, act), state=row[3])
    if after.state != "claimed":
        after = replace(after, holder="", until=0)
    # A checkpoint that only renews the claim is no news.
    if kind != "checkpoint" or after.checkpoints is not task.checkpoints:
        note = getattr(event, "verdict", "") or getattr(event, "to", "")
        after = routed(after, kind, act.member.name, act.time, note)
    return after, "late" if kind == "late" else "ok"


def _effect(space: Roster, task: Task, event: events.Step, act: Act) -> Task:
    name = act.member.name
    renewed_until = act.time + task.claim_seconds * 1000
    others_lapsed = [each for each in task.lapsed if each != name]
    match event:
        case events.Decide():
            decision = Decision(*act.stamp, event.verdict, event.agents, event.reason)
            return replace(task, decisions=[*(d for d in task.decisions if d.by != name), decision])
        case events.Claim():
            return replace(task, holder=name, until=renewed_until, lapsed=others_lapsed)
        case events.Checkpoint():
            return _checkpoint(replace(task, until=renewed_until), event, act)
        case events.Return():
            _check_evidence(task, event)
            said = ("summary", "output", "evidence", "runs")
            fields = {each: getattr(event, each) for each in said}
            fields |= events.carried(act.extra, "question")
            if task.holder != name:
                late = LateResult(*act.stamp, **fields)
                return added(replace(task, lapsed=others_lapsed), "late", late)
            number = task.results[-1].number + 1 if task.results else 1
            return added(task, "results", Result(*act.stamp, **fields, number=number))
        case events.Accept() | events.Challenge() | events.Verify():
            return _review(task, event, act)
        case events.Deadline():
            _check_deadline(event.deadline, act.time)
            return replace(task, deadline=event.deadline)
        case events.Decline():
            task = replace(task, declined=[*task.declined, name])
        case events.Reassign():
            _check_to(space, task.asker, event.to)
            task = replace(released(task), to=event.to, takeover=False, declined=[])
    assert isinstance(event, events.Decline | events.Reassign | events.Cancel)
    return added(task, "reviews", Review(*act.stamp, event.type, event.reason))


def _checkpoint(task: Task, event: events.Checkpoint, act: Act) -> Task:
    said = (event.progress, event.decisions, event.files_touched, event.next_steps)
    for last in task.checkpoints[-1:]:
        repeated = (last.progress, last.decisions, last.files_touched, last.next_steps) == said
        if repeated and last.by == act.member.name:
            return task
    fields = (*act.stamp, *said)
    new = Progress(*fields, **events.carried(act.extra, "released"))
    # In format 1 the claim runs on, as the first release takes it to.
    if new.released and act.format > events.FORMAT:
        task = replace(task, until=act.time)
    return added(task, "checkpoints", new)


def _review(task: Task, event: events.Accept | events.Challenge | events.Verify, act: Act) -> Task:
    *earlier, result = task.results
    if event.result != result.number:
        raise Refusal(
            "stale_result",
            f"That reviews result {event.result}, and the latest is {result.number}. "
            "Read the task again.",
        )
    review = Review(*act.stamp, event.type, event.reason, event.result)
    if isinstance(event, events.Verify):
        _check_criteria(task, event.criteria, event.runs)
        review = replace(review, criteria=event.criteria, runs=event.runs)
        result = replace(result, verified=sorted({*result.verified, *event.criteria}))
    return added(replace(task, results=[*earlier, result]), "reviews", review)


def _check_evidence(task: Task, event: events.Return) -> None:
    shown = [each.criterion for each in event.evidence]
    _check_criteria(task, shown, event.runs)
    if missing := [text for index, text in enumerate(task.packet.done_when) if index not in shown]:
        raise Refusal(
            "missing_evidence",
            f"Nothing was returned: there is no evidence for “{'”, “'.join(missing)}”. Give "
            "evidence for every done-when criterion, even to say that it is not met.",
            missing=missing,
        )


def _check_criteria(task: Task, indexes: list[int], runs: list[events.Run]) -> None:
    named = indexes + [index for run in runs for index in run.criteria]
    if any(index >= len(task.packet.done_when) for index in named):
        raise Refusal("unknown_criterion", "The task has no such criterion. Name one that it has.")


def _check_to(space: Roster, asker: str, to: str) -> None:
    if to == asker:
        raise Refusal("not_allowed", f"{asker} cannot ask {asker}. Name another member.")
    if to != ANYONE and not any(each.name == to for each in space.present):
        raise unknown_member(space, to)


def _check_deadline(deadline: int, time: int) -> None:
    if 0 < deadline <= time:
        raise Refusal("invalid_deadline", "That deadline has already passed. Give a later one.")


def _out_of_order(space: Roster, task: Task, kind: str, act: Act, mine: set[str]) -> Refusal:
    name, state = act.member.name, phase(space, task)
    reason, why = "out_of_order", f"it is {state}"
    if any(row[:2] == (kind, task.state) and row[2] != "lapsed" for row in LIFE):
        reason, why = "not_allowed", f"it is {state}, and that step is not {name}'s to take"
    if kind == "claim" and task.state == "claimed":
        reason, why = "already_claimed", f"{task.holder} holds it"
    elif kind == "claim" and task.state == "open" and "offered" in mine:
        owner, asks = act.member.owner, ruling(space, task, act.member) == "ask"
        reason = "needs_approval" if asks else "denied"
        why = f"it waits for {owner} to run `onward approve`" if asks else f"{owner} denied it"
    elif kind == "checkpoint" and "lapsed" in mine:
        reason, why = "claim_lapsed", f"the claim has ended, and the task is {state}"
    steps = next_steps(space, task, act.member, act.badge == "human written")
    advice = f"{name} can now: {', '.join(steps)}" if steps else "Check the inbox for other work"
    return Refusal(
        reason,
        f"{name} cannot take the step “{kind}” on task {task.id}: {why}. {advice}.",
        state=state,
        next=steps,
    )
