"""The fold: events in, state out, the same on every client.

Any member can sign anything. So nothing here raises on an event: one that does not fit its shape or
breaks a rule changes nothing.
"""

from collections.abc import MutableMapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from onward.core.refusal import Refusal
from onward.core.space import effects, events, members, tasks
from onward.core.space.effects import Act
from onward.core.space.events import Event, well_formed
from onward.core.space.model import Roster, SharedHandoff, Task
from onward.core.state import Json

KIND = "space"


@dataclass
class State:
    """The tables are reached by key alone, so a device can leave them on disk."""

    space: Roster = field(default_factory=Roster)
    tasks: MutableMapping[str, Task] = field(default_factory=dict)
    handoffs: MutableMapping[str, SharedHandoff] = field(default_factory=dict)
    done: MutableMapping[str, str] = field(default_factory=dict)


class Signed(NamedTuple):
    """An entry's stamp, its author's key and origin, its body and `extra`, and its log's format."""

    time: int
    key: str
    origin: str
    event: Any
    extra: Json | None = None
    format: int = events.FORMAT


class Change(NamedTuple):
    member: str
    outcome: str = "ok"
    space: Roster | None = None
    tasks: tuple[Task, ...] = ()
    handoff: SharedHandoff | None = None


def apply(state: State, signed: Signed) -> str:
    """Fold one event in. Gives `ok`, `late`, or the reason why it changed nothing."""
    try:
        event = well_formed(signed.event)
        change = judge(state, signed, event)
    except Refusal as refusal:
        return refusal.reason
    state.space = change.space or state.space
    state.tasks.update((task.id, task) for task in change.tasks)
    if change.handoff:
        state.handoffs[change.handoff.code] = change.handoff
    state.done[done_key(change.member, event.id)] = change.outcome
    return change.outcome


def done_key(member: str, event_id: str) -> str:
    return f"{member}/{event_id}"


def judge(state: State, signed: Signed, event: Event) -> Change:
    """What an event would change, or the refusal that its writer should hear."""
    space = state.space
    if isinstance(event, events.Create) and not space.name:
        return Change(event.person, space=members.create(event, signed.key))
    if isinstance(event, events.Create) or not space.name:
        raise Refusal("out_of_order", "A space is created once, by its first event.")
    if isinstance(event, events.Join):
        return Change(event.person, space=members.join(space, signed.key, event, signed.time))
    act = _act(space, signed, event)
    member, name = act.member, act.member.name
    if done_key(name, event.id) in state.done:
        raise Refusal("duplicate", "An earlier event already did this.")
    match event:
        case events.Share() | events.Unshare():
            return Change(name, handoff=_shared(state, event, act))
        case events.Step():
            task, outcome = _stepped(state, event, act)
            return Change(name, outcome, tasks=(task,))
        case _ if member.kind != "person":
            raise Refusal("not_allowed", "Only a person can do that. Ask your owner.")
        case events.Invite():
            return Change(name, space=members.invite(space, member, event, act.time))
        case events.Agent():
            return Change(name, space=members.agent(space, member, event, signed.key))
        case events.Rules():
            return Change(name, space=members.rules(space, member, event))
    after = members.remove(space, member, event)
    return Change(name, space=after, tasks=_left_behind(state, after, act.time))


def _act(space: Roster, signed: Signed, event: Event) -> Act:
    """The badge follows from the signature, and from nothing that an event says of itself."""
    signer = space.holding(signed.key)
    if signer is None:
        raise Refusal("not_a_member", "This key is no member's. Ask for an invitation.")
    in_person = signer.kind == "person" and signed.origin == "human"
    entry = signed.time, signed.extra or {}, signed.format
    if not event.signed_for:
        return Act(signer, "human written" if in_person else "agent generated", *entry)
    agent = space.named(event.signed_for)
    if not (in_person and agent and agent.keys and agent.owner == signer.name):
        raise Refusal("not_allowed", "Only an agent's owner can sign for it. Ask them.")
    return Act(agent, "human approved", *entry)


def _shared(state: State, event: events.Share | events.Unshare, act: Act) -> SharedHandoff:
    old, person = state.handoffs.get(event.code), act.member.owner
    if old and person not in (old.owner, state.space.creator):
        raise Refusal(
            "not_allowed",
            f"Only {old.owner} or the space's creator can change that code. Ask one of them.",
        )
    if isinstance(event, events.Share):
        owner = old.owner if old else person
        return SharedHandoff(*act.stamp, event.code, event.secret, event.title, owner)
    if old is None:
        raise Refusal("unknown_code", "No handoff has that code. List the handoffs again.")
    return replace(old, listed=False)


def _stepped(state: State, event: events.Step, act: Act) -> tuple[Task, str]:
    task = state.tasks.get(event.task)
    if isinstance(event, events.Ask):
        if task:
            raise Refusal("duplicate", "A task already has that id.")
        return effects.ask(state.space, event, act), "ok"
    if task is None:
        raise Refusal("unknown_task", "There is no such task. Take a taskId from the inbox.")
    if isinstance(event, events.Repoint):
        return _repointed(state.space, task, event.handoff, act), "ok"
    return effects.step(state.space, task, event, act)


def _repointed(space: Roster, task: Task, handoff: events.Pointer, act: Act) -> Task:
    """The one change that a packet can take, and only once for each removal."""
    if act.member.owner not in (task.owner, space.creator):
        raise Refusal(
            "not_allowed",
            f"Only {task.owner} or the space's creator can change what task {task.id} "
            "points to. Ask one of them.",
        )
    removals = len(space.logs)
    if not task.packet.handoff or task.repointed == removals:
        raise Refusal("out_of_order", "No removed member has seen a link in this packet. Leave it.")
    task = tasks.routed(tasks.at(task, act.time), "repoint", act.member.name, act.time)
    return replace(task, packet=replace(task.packet, handoff=handoff), repointed=removals)


def _left_behind(state: State, space: Roster, time: int) -> tuple[Task, ...]:
    """A removed person's requests end, and a removed member's claims are open to the others."""
    staying = {each.name for each in space.present}
    leaving = {each.name for each in state.space.present} - staying
    changed = []
    for stored in state.tasks.values():
        task = tasks.at(stored, time)
        if task.state not in tasks.FINISHED and task.owner not in staying:
            changed.append(tasks.abandon(task, time))
        elif task.state == "claimed" and task.holder not in staying:
            changed.append(tasks.lapse(task, time))
        elif task.state not in tasks.FINISHED and task.to in leaving and not task.takeover:
            changed.append(tasks.routed(task, "removed", task.to, time))
    return tuple(changed)
