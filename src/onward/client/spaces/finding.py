"""Which space, task or member a user means."""

import asyncio

from onward.client.device import Device
from onward.client.spaces.records import Seat, position_of, seats
from onward.client.spaces.space import Space, agent_seed
from onward.core.refusal import Refusal
from onward.core.space import members
from onward.core.space.events import ANYONE
from onward.core.space.keys import parse_space_key
from onward.core.space.members import tidy
from onward.core.text import excerpt

SHORT_ID = 8


def admit(device: Device, space_key: str) -> None:
    """Give a hosted agent's device the seat that its Space Key stands for."""
    log, member = parse_space_key(space_key)
    assert device.relay, "a hosted device always names its relay"
    device.keyring.put("space", log.id, Seat(log.id, device.relay, log.text, member.seed.hex()))


def agent_of(device: Device) -> str:
    """The agent that takes a task's steps here. A tool never acts as the person."""
    return device.agent or ("this client" if device.origin == "mcp" else "")


def in_person(device: Device) -> bool:
    """A person who acts as their agent sees what it sees: an agent's shell can be a terminal."""
    return device.origin == "human" and not device.agent


def name_of(device: Device, seat: Seat) -> str:
    position = position_of(device.keyring, seat)
    return position.space.name if position else ""


def seats_named(device: Device, which: str = "", agent: str = "") -> list[Seat]:
    """The seats that a name or the start of an id fits, and where `agent` has a key. Never none."""
    every = seats(device.keyring)
    wanted = tidy(which).casefold()
    found = [
        seat
        for seat in every
        if not wanted
        or wanted == name_of(device, seat).casefold()
        or (len(wanted) >= SHORT_ID and seat.id.startswith(wanted))
    ]
    if not every:
        raise Refusal(
            "unknown_space",
            "This device is in no space. A person makes one with `onward space create NAME --as "
            "PERSON`, or joins one with `onward space join INVITATION --as PERSON`.",
        )
    if not found:
        message = f"This device is in no space called {excerpt(which)}. Name one that it is in."
        raise Refusal("unknown_space", message, spaces=_listed(device, every))
    if own := [seat for seat in found if not agent or agent_seed(seat, agent)]:
        return own
    raise Refusal(
        "unknown_agent",
        f"This device has no agent called {excerpt(agent)} in {which or 'any space'}. A person "
        "adds one with `onward space agent NAME`, and it acts through `onward mcp --agent NAME` "
        "or `onward task … --agent NAME`.",
        agents=sorted({name for seat in found for name in seat.agents}),
    )


def one_seat(device: Device, which: str = "", agent: str = "") -> Seat:
    found = seats_named(device, which, agent)
    # A space that this device was removed from stands in nobody's way.
    current = [s for s in found if not ((p := position_of(device.keyring, s)) and p.removed)]
    if len(found := current or found) > 1:
        message = "This device is in several spaces. Say which, by its name or id."
        raise Refusal("ambiguous_space", message, spaces=_listed(device, found))
    return found[0]


async def one_space(device: Device, which: str = "", agent: str = "") -> Space:
    return await Space.open(device, one_seat(device, which, agent))


async def all_spaces(
    device: Device, which: str = "", agent: str = ""
) -> tuple[list[Space], list[str]]:
    """Those that open, and a warning for each that does not. If none does, that is refused."""

    async def attempt(seat: Seat) -> Space | Refusal:
        try:
            space = await Space.open(device, seat)
            space.member(agent)
        except Refusal as refusal:
            return refusal
        return space

    found = seats_named(device, which, agent)
    results = await asyncio.gather(*map(attempt, found))
    failed = {s.id: r for s, r in zip(found, results, strict=True) if isinstance(r, Refusal)}
    if len(failed) == len(found):
        raise failed[found[0].id]
    warnings = [f"{name_of(device, s)}: {failed[s.id].message}" for s in found if s.id in failed]
    spaces = [each for each in results if isinstance(each, Space)]
    return spaces, warnings + [line for space in spaces for line in space.warnings]


async def readable(device: Device, which: str = "", agent: str = "") -> list[Space]:
    """`all_spaces`, with the warnings given to the device."""
    spaces, warnings = await all_spaces(device, which, agent)
    for line in warnings:
        device.warn(line)
    return spaces


async def with_task(device: Device, task_id: str, which: str = "") -> tuple[Space, str]:
    """The space that has this task, and the task's id in its one spelling."""
    task_id = "".join(filter(str.isalnum, task_id[:200])).lower()
    spaces, warnings = await all_spaces(device, which, agent_of(device))
    having = [space for space in spaces if task_id in space.state.tasks]
    if len(having) > 1:
        message = "Several spaces have a task with that id. Say which space, by its name or id."
        raise Refusal("ambiguous_space", message, spaces=_listed(device, [s.seat for s in having]))
    if having:
        return having[0], task_id
    known = [f"{task.id} from {task.asker}" for s in spaces for task in s.unfinished()]
    raise Refusal(
        "unknown_task",
        " ".join([f"There is no task {excerpt(task_id, 20)}.", *warnings])
        + " Take a task's id from the inbox.",
        tasks=known[-20:],
    )


def member_name(space: Space, typed: str) -> str:
    """A member's name as the space spells it, or `anyone`."""
    wanted = tidy(typed).removeprefix("@")
    names = [ANYONE, *(each.name for each in space.roster.present)]
    if wanted in names:
        return wanted
    for name in names:
        if name.casefold() == wanted.casefold():
            return name
    raise members.unknown_member(space.roster, excerpt(typed, 40))


def _listed(device: Device, found: list[Seat]) -> list[str]:
    return [f"{name_of(device, seat)} ({seat.id[:SHORT_ID]})" for seat in found]
