"""One space on its relay: folding what is new, and appending an event exactly once."""

import asyncio
import contextlib
import itertools
import random
import time
from collections.abc import Callable
from typing import NamedTuple, Self

from msgspec.structs import replace

from onward.client.device import Device
from onward.client.log import Log
from onward.client.spaces.records import Folded, Position, Seat, position_of
from onward.core.entry import Actor, Head, newer_format, sha256
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.refusal import Refusal, maybe_done
from onward.core.space import fold, members, tasks
from onward.core.space.events import FORMAT, MAX_EVENT_BYTES, Event, Remove, encoded, well_formed
from onward.core.space.keys import MemberKey
from onward.core.space.model import Member, Roster, Task
from onward.core.text import decode_json
from onward.core.wire import OUTAGES, LogInfo, Page, Range, Relay, Stored

_MAX_RACES = 500
_MAX_BACKOFF = 4.0
_MAX_SILENCES = 3


class Signer(NamedTuple):
    """`name` is the member that an event counts for. `approved`: its owner signs for it."""

    name: str
    actor: Actor
    approved: bool = False


class Done(NamedTuple):
    """`repeated`: it was already so before this call."""

    outcome: str
    repeated: bool


class Space:
    """Get one from `open`. `state` is the fold up to the last `sync`, and `now` that moment."""

    position: Position
    state: Folded
    info: LogInfo

    def __init__(self, device: Device, seat: Seat, relay: Relay) -> None:
        self.device = device
        self.seat = seat
        self.relay = relay
        self._keys: Keys | None = None

    @classmethod
    async def open(cls, device: Device, seat: Seat) -> Self:
        link = Link(seat.relay, Keys.from_text(seat.secret))
        space = cls(device, seat, await device.relays.holding(link))
        if position_of(device.keyring, seat) is None:
            first = Position(await earlier_logs(space.relay, link.keys))
            device.keyring.setdefault("space-position", seat.id, first)
        await space.sync()
        return space

    @property
    def roster(self) -> Roster:
        return self.state.space

    @property
    def name(self) -> str:
        return self.roster.name

    @property
    def now(self) -> int:
        return self.info.now

    @property
    def keys(self) -> Keys:
        secret = self.position.secrets[self.position.log]
        if self._keys is None or self._keys.text != secret:
            self._keys = Keys.from_text(secret)
        return self._keys

    async def relay_to_create_on(self) -> Relay:
        return (await self.device.relays.at(self.seat.creates_on))[1]

    def task(self, task_id: str) -> Task:
        return tasks.at(self.state.tasks[task_id], self.now)

    def unfinished(self) -> list[Task]:
        """Oldest first."""
        found = sorted(self.state.tasks.loaded().values(), key=lambda task: task.time)
        return [tasks.at(task, self.now) for task in found]

    async def sync(self, wait: float = 0) -> None:
        """Fold the entries that are new. With `wait`, hold on that long for one."""
        while True:
            start = self._load()
            keys = self.keys
            first = start.seq + 1 if wait else max(start.seq, 1)
            self.info = page = await _read(self.relay, keys, Range(first, None, "all", wait))
            self._check_history(start, page, first)
            if page.length > start.seq:
                self._fold(keys, start.log, page.entries)
            reached = self._load()
            if reached.log == start.log and reached.seq >= page.length:
                break
            wait = 0
        if not self.name:
            raise Refusal("not_a_space", "This log holds no space. Ask for a new invitation.")

    def _load(self) -> Position:
        """From the keyring, where another process may have folded further."""
        position = position_of(self.device.keyring, self.seat)
        if position is None:
            raise Refusal("busy", "This space is being reloaded or was forgotten. Try again.")
        if position.removed:
            raise removed(position.space.name)
        self.position = position
        self.state = Folded(self.device.keyring, self.seat, position.space)
        return position

    def _check_history(self, start: Position, page: Page, first: int) -> None:
        numbers = [each.seq for each in page.entries]
        in_order = numbers == list(range(first, first + len(numbers)))
        ends = numbers[-1] if numbers else first - 1
        advances = page.length <= start.seq or ends > start.seq
        same = first != start.seq or (numbers and sha256(page.entries[0].head) == start.anchor)
        if not (in_order and advances and same and start.seq <= page.length >= ends):
            raise Refusal(
                "tampered",
                "This space's history differs from what this device saw. Do not rely on it. If "
                "the relay's operator restored a backup, `onward space reload` accepts it.",
            )

    def _fold(self, keys: Keys, log: int, entries: list[Stored]) -> None:
        with self.device.keyring.transaction():
            position = self._load()
            for stored in entries:
                if position.log != log or stored.seq != position.seq + 1:
                    continue
                parent, signed = fold.unseal(keys, stored, position.parent)
                if signed and not position.space.name:
                    _check_format(signed.event)
                outcome = signed and fold.apply(self.state, signed)
                position = Position(
                    position.secrets, self.roster, stored.seq, parent, sha256(stored.head)
                )
                if signed and outcome == "ok":
                    self.state.note_link(event := well_formed(signed.event), log)
                    if isinstance(event, Remove):
                        position = self._rekeyed(position, event)
            self.state.flush()
            self.device.keyring.put("space-position", self.seat.id, position)

    def _rekeyed(self, position: Position, event: Remove) -> Position:
        secrets, mine = position.secrets, self.seat.key
        if len(secrets) <= position.log:
            boxes = (box.sealed for box in event.boxes if box.key == mine.public)
            secrets = secrets + [keys.text for keys in map(mine.open_box, boxes) if keys]
        if len(secrets) <= position.log or Keys.from_text(secrets[position.log]).id != event.next:
            return replace(position, removed=True)
        return Position(secrets, position.space)

    def member(self, agent: str = "") -> Member:
        """Whom this device acts as: an agent that it has a key for, or else the seat's holder."""
        return self._acting(agent)[0]

    def signer(self, agent: str = "") -> Signer:
        member, key = self._acting(agent)
        if self.device.approved:
            actor = Actor(member.owner, "human", self.seat.key.signing)
            return Signer(member.name, actor, approved=True)
        return Signer(member.name, Actor(member.name, self.device.origin, key.signing))

    def _acting(self, agent: str) -> tuple[Member, MemberKey]:
        seed = agent_seed(self.seat, agent) if agent else self.seat.seed
        key = MemberKey(bytes.fromhex(seed or ""))
        if seed and (member := self.roster.holding(key.public)):
            return member, key
        raise removed(self.name, agent)

    async def write(self, signer: Signer, build: Callable[[], Event | None]) -> Done:
        """Append the event that `build` makes of the present state; None means it is already so.

        An entry is only ever sent for one position, and `done` shows whether it counted. So
        neither a lost race nor a lost reply can make an event count twice, or go unnoticed.
        """
        sent: set[str] = set()
        silences = 0
        for race in itertools.count():
            if outcome := next(filter(None, map(self.state.done.get, sent)), None):
                await self._keep_earlier_logs(signer.actor)
                return Done(outcome, repeated=False)
            if (event := build()) is None:
                return Done("ok", repeated=True)
            if outcome := self.state.done.get(key := fold.done_key(signer.name, event.id)):
                return Done(outcome, repeated=True)
            if race == _MAX_RACES:
                break
            body = self.checked(signer, event)
            sent.add(key)
            head = Head(fold.KIND, parent=self.position.parent)
            started = time.monotonic()
            try:
                log = Log(self.relay, self.keys)
                await log.append(signer.actor, self.position.seq + 1, head, [body])
            except Refusal as refusal:
                silences += refusal.reason in OUTAGES
                if refusal.reason not in ("conflict", *OUTAGES):
                    raise
                # Spread over a few round trips, however long those are, racers stop colliding.
                spread = (time.monotonic() - started) * 4 ** min(race + 1, 3)
                await asyncio.sleep(random.uniform(0, min(spread, _MAX_BACKOFF)))
                if silences > _MAX_SILENCES:
                    raise _unsure(refusal) from None
            await self._catch_up()
        raise Refusal("busy", "Other members kept getting there first. Try again in a moment.")

    def checked(self, signer: Signer, event: Event) -> bytes:
        """The event's bytes, if the fold would take it now."""
        if signer.approved:
            event = replace(event, signed_for=signer.name)
        if len(body := encoded(event)) > MAX_EVENT_BYTES:
            raise Refusal("too_large", "This is too large for a space. Save it as a handoff.")
        key, origin = signer.actor.public.hex(), signer.actor.origin
        signed = fold.Signed(self.now, key, origin, decode_json(body))
        fold.judge(self.state, signed, well_formed(signed.event))
        return body

    async def _catch_up(self) -> None:
        for left in reversed(range(_MAX_SILENCES)):
            try:
                await self.sync()
                break
            except Refusal as refusal:
                if refusal.reason in ("removed", "gone", "tampered"):
                    raise
                if refusal.reason not in OUTAGES or not left:
                    raise _unsure(refusal) from None

    async def _keep_earlier_logs(self, actor: Actor) -> None:
        """Under an operator's cap they would expire, and a newcomer needs the whole chain."""
        if (ttl := self.info.ttl) is None:
            return
        for keys in map(Keys.from_text, self.position.secrets[: self.position.log]):
            with contextlib.suppress(Refusal):
                page = await _read(self.relay, keys, Range())
                if page.expires_at and page.expires_at - page.now < ttl * 900:
                    await Log(self.relay, keys).append(actor, page.length + 1, Head("keep"), [])


def agent_seed(seat: Seat, agent: str) -> str | None:
    wanted = members.tidy(agent).casefold()
    return next((seed for name, seed in seat.agents.items() if name.casefold() == wanted), None)


def removed(space: str, agent: str = "") -> Refusal:
    return Refusal(
        "removed",
        f"{agent or 'This member or key'} was removed from {space}, and can no longer read or "
        "write there. Ask the space's creator.",
    )


async def earlier_logs(relay: Relay, keys: Keys) -> list[str]:
    """The secrets of the space's logs, from its first to this one."""
    secrets = [keys.text]
    while entries := (await _read(relay, keys, Range(1, 1, "all"))).entries:
        _, signed = fold.unseal(keys, entries[0], None)
        body = signed.event if signed and isinstance(signed.event, dict) else {}
        try:
            keys = Keys.from_text(str(body.get("previous")))
        except ValueError:
            break
        if keys.text in secrets:
            break
        secrets.insert(0, keys.text)
    return secrets


async def _read(relay: Relay, keys: Keys, span: Range) -> Page:
    try:
        return await relay.read(keys.id, keys.token("view"), span)
    except Refusal as refusal:
        if refusal.reason not in ("not_found", "revoked"):
            raise
        raise Refusal(
            "gone",
            "This space is not on its relay: it was deleted, or expired under the operator's cap. "
            "Ask its creator, or drop it from this device with `onward space forget`.",
        ) from None


def _check_format(event: object) -> None:
    version = event.get("format") if isinstance(event, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise newer_format(f"This space is in format {version}")


def _unsure(refusal: Refusal) -> Refusal:
    return maybe_done(
        refusal,
        "The step may or may not have been recorded. Repeat the same call: it changes nothing "
        "twice.",
    )
