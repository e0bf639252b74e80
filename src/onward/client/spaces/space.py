"""Writing to a space: who signs, and appending an event exactly once."""

import asyncio
import contextlib
import itertools
import random
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from onward.client.log import Log
from onward.client.spaces import reads
from onward.client.spaces.following import Follower, removed
from onward.client.spaces.records import Seat
from onward.core.entry import Actor, Head, seal_entry
from onward.core.keys import Keys
from onward.core.refusal import Refusal, maybe_done
from onward.core.space import fold, members
from onward.core.space.events import MAX_EVENT_BYTES, Box, Event, encoded, well_formed
from onward.core.space.keys import OWNER_PURPOSE, MemberKey, seal_box
from onward.core.space.model import Member, Roster
from onward.core.state import Json
from onward.core.text import decode_json
from onward.core.wire import OUTAGES, Range, Relay

_MAX_RACES = 500
_MAX_BACKOFF = 4.0
_MAX_SILENCES = 3


class Signer(NamedTuple):
    """`name` is the member that an event counts for. `approved`: its owner signs for it.

    `ending`: the creator is ending this log, which neither its entries nor its members may prevent.
    """

    name: str
    actor: Actor
    approved: bool = False
    ending: bool = False


class Done(NamedTuple):
    """`repeated`: it was already so before this call."""

    outcome: str
    repeated: bool


class Space(Follower):
    async def relay_to_create_on(self) -> Relay:
        return (await self.device.relays.at(self.seat.creates_on))[1]

    def member(self, agent: str = "") -> Member:
        """Whom this device acts as: an agent that it has a key for, or else the seat's holder."""
        return self._acting(agent)[0]

    def signer(self, agent: str = "", ending: bool = False) -> Signer:
        """Refuses at once if nothing can be written, before a caller makes what goes with it."""
        member, key = self._acting(agent)
        self._check_troubles(ending)
        actor = Actor(member.name, self.device.origin, key.signing)
        if self.device.approved:
            actor = Actor(member.owner, "human", self.seat.key.signing)
        return Signer(member.name, actor, self.device.approved, ending)

    def _acting(self, agent: str) -> tuple[Member, MemberKey]:
        seed = agent_seed(self.seat, agent) if agent else self.seat.seed
        key = MemberKey(bytes.fromhex(seed or ""))
        if seed and (member := self.roster.holding(key.public)):
            return member, key
        raise self.behind or removed(self.name, agent)

    def _check_troubles(self, ending: bool) -> None:
        if self.behind or not ending:
            self.check_writable()

    async def write(
        self, signer: Signer, build: Callable[[], Event | None], extra: Json | None = None
    ) -> Done:
        """Append the event that `build` makes of the present state; None means it is already so.

        An entry is only ever sent for one position, and `done` shows whether it counted. So
        neither a lost race nor a lost reply can make an event count twice, or go unnoticed.
        `extra` goes with the event, and any client may ignore it.
        """
        sent: set[str] = set()
        silences = 0
        for race in itertools.count():
            if outcome := next(filter(None, map(self.state.done.get, sent)), None):
                await self._keep_earlier_logs(signer.actor)
                return Done(outcome, repeated=False)
            if sent and self.behind:
                raise _unsure(self.behind)
            self._check_troubles(signer.ending)
            if (event := build()) is None:
                return Done("ok", repeated=True)
            if outcome := self.state.done.get(key := fold.done_key(signer.name, event.id)):
                return Done(outcome, repeated=True)
            if race == _MAX_RACES:
                break
            body = self.checked(signer, event)
            sent.add(key)
            started = time.monotonic()
            try:
                await self._append(signer, body, extra or {}, insist=signer.ending and race > 0)
            except Refusal as refusal:
                silences += refusal.reason in OUTAGES
                if refusal.reason == "log_full" and (race or not signer.ending):
                    raise self._full(signer.ending) from None
                if refusal.reason not in ("conflict", "log_full", *OUTAGES):
                    raise
                # Spread over a few round trips, however long those are, racers stop colliding.
                spread = (time.monotonic() - started) * 4 ** min(race + 1, 3)
                await asyncio.sleep(random.uniform(0, min(spread, _MAX_BACKOFF)))
                if silences > _MAX_SILENCES:
                    raise _unsure(refusal) from None
            await self._catch_up()
        advice = self._how_to_insist() if signer.ending else "Try again in a moment."
        raise Refusal("busy", f"Other members kept getting there first. {advice}")

    def checked(self, signer: Signer, event: Event) -> bytes:
        """The event's bytes, if the fold would take it now."""
        if signer.approved:
            event = replace(event, signed_for=signer.name)
        if len(body := encoded(event)) > MAX_EVENT_BYTES:
            raise Refusal("too_large", "This is too large for a space. Save it as a handoff.")
        key, origin = signer.actor.public.hex(), signer.actor.origin
        signed = fold.Signed(self.now, key, origin, decode_json(body))
        signed = signed._replace(format=self.position.cursor.format)
        fold.judge(self.state, signed, well_formed(signed.event))
        return body

    async def _append(self, signer: Signer, body: bytes, extra: Json, insist: bool) -> None:
        """To `insist` is to ask the relay for the owner's priority, if this device has that."""
        keys, cursor, owner = self.keys, self.position.cursor, self.owner_keys
        if owner and signer.actor.public.hex() == self._key.public:
            served = {self._key.public, *(box.key for box in self.position.owner_boxes)}
            if boxes := owner_boxes(owner, self.roster, served):
                extra = extra | {"owner": boxes}
        head = Head(fold.KIND, parent=cursor.parent, extra=extra or None)
        sealed, _ = seal_entry(keys, signer.actor, cursor.seq + 1, head, [body])
        token = keys.token("edit")
        if insist and owner:
            token, sealed = owner.token("owner"), replace(sealed, priority=True)
        await self.relay.append(keys.id, token, cursor.seq + 1, sealed)

    @property
    def owner_keys(self) -> Keys | None:
        """Of the present log, which only the creator's devices have."""
        if secret := self.device.keyring.get("owner", self.keys.id):
            return Keys.from_text(secret)
        mine = (box for box in self.position.owner_boxes if box.key == self._key.public)
        found = (self._key.open_box(box.sealed, OWNER_PURPOSE) for box in mine)
        return next((keys for keys in found if keys and keys.id == self.keys.id), None)

    def _full(self, ending: bool) -> Refusal:
        advice = f"Ask {self.roster.creator} to run `onward space renew`, which starts a new one."
        message = f"The log of {self.name} has reached the relay's cap."
        return Refusal("log_full", f"{message} {self._how_to_insist() if ending else advice}")

    def _how_to_insist(self) -> str:
        if self.owner_keys:
            return "This relay gives the creator no priority. Ask its operator to upgrade Onward."
        return "Do this on the device that created the space or made its latest removal."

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
                page = await reads.read(self.relay, keys, Range())
                if not page.expires_at or page.expires_at - page.now >= ttl * 900:
                    continue
                # Only its owner can keep a log that is full.
                if owner := self.device.keyring.get("owner", keys.id):
                    await self.relay.retain(keys.id, Keys.from_text(owner).token("owner"), ttl)
                else:
                    await Log(self.relay, keys).append(actor, page.length + 1, Head("keep"), [])


def owner_boxes(owner: Keys, space: Roster, served: set[str]) -> list[Box]:
    """A log's owner secret, for each of the creator's keys that is not yet `served`."""
    keys = (key for member in space.members if member.name == space.creator for key in member.keys)
    return [
        Box(key=each.key, sealed=seal_box(owner, each.box, OWNER_PURPOSE))
        for each in keys
        if each.key not in served
    ]


def agent_seed(seat: Seat, agent: str) -> str | None:
    wanted = members.tidy(agent).casefold()
    return next((seed for name, seed in seat.agents.items() if name.casefold() == wanted), None)


def _unsure(refusal: Refusal) -> Refusal:
    return maybe_done(
        refusal,
        "The step may or may not have been recorded. Repeat the same call: it changes nothing "
        "twice.",
    )
