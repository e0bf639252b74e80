"""Following a space: folding what is new into the keyring, and knowing when that is incomplete."""

import asyncio
import contextlib
from typing import Self

import msgspec
from msgspec.structs import replace

from onward.client.device import Device
from onward.client.spaces import reads, records
from onward.client.spaces.reads import Doubts, Misread
from onward.client.spaces.records import Folded, Position, Removal, Seat
from onward.core.entry import sha256
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.space import chain, events, tasks
from onward.core.space.events import NEWEST_FORMAT
from onward.core.space.keys import rekey_purpose
from onward.core.space.model import Roster, Task
from onward.core.wire import LogInfo, Relay, Stored

# A reader that waits for news, and cannot get past an entry, tries again after this long.
_STUCK_SECONDS = 3

UNREAD = {
    "newer": "which this Onward does not understand",
    "unreadable": "which cannot be read",
    "lost": "which follows one that does not open",
}


class Follower:
    """Get one from `open`. `state` is the fold up to the last `sync`, and `now` that moment."""

    position: Position
    state: Folded
    info = LogInfo(0, None, None, 0)

    def __init__(self, device: Device, seat: Seat, relay: Relay) -> None:
        self.device = device
        self.seat = seat
        self.relay = relay
        self._key = seat.key
        self._keys: Keys | None = None
        self._misread: Misread | None = None

    @classmethod
    async def open(cls, device: Device, seat: Seat) -> Self:
        link = Link(seat.relay, Keys.from_text(seat.secret))
        space = cls(device, seat, await device.relays.holding(link))
        if space._stored() is None:
            secrets = await reads.earlier_logs(space.relay, link.keys)
            with device.keyring.transaction():
                if space._stored() is None:
                    records.start_fold(device.keyring, seat, secrets)
        await space.sync()
        if seat.pending:
            space.check_writable()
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

    def task(self, task_id: str) -> Task:
        return tasks.at(self.state.tasks[task_id], self.now)

    def unfinished(self) -> list[Task]:
        """Oldest first."""
        found = sorted(self.state.tasks.loaded().values(), key=lambda task: task.time)
        return [tasks.at(task, self.now) for task in found]

    @property
    def behind(self) -> Refusal | None:
        """Why the fold has not reached the log's end."""
        if self.position.cursor.format > NEWEST_FORMAT:
            return Refusal(
                "newer_format",
                f"{self.name or 'This space'} is in a format that is newer than this Onward can "
                "read. This device shows nothing that came since, and writes nothing there. "
                "Upgrade Onward.",
            )
        return self._misread.refusal(self.name or "this space") if self._misread else None

    @property
    def troubles(self) -> list[Refusal]:
        """Why nothing can be written. The creator can end all but `behind`, by ending the log."""
        return [each for each in (self.behind, self._undone(), self._unread()) if each]

    @property
    def warnings(self) -> list[str]:
        return [each.message for each in self.troubles]

    def check_writable(self) -> None:
        for trouble in self.troubles:
            raise trouble

    def _unread(self) -> Refusal | None:
        if not (unread := self.position.cursor.unread):
            return None
        first, creator = unread[0], self.roster.creator
        signers = [f"someone whom {u.by} invited" if u.invited else u.by for u in unread]
        others = f" So did {', '.join(signers[1:10])}." if signers[1:] else ""
        advice = "Upgrade Onward, or have" if first.why == "newer" else "Have"
        removing = "" if first.invited or first.by == creator else " or remove that member"
        return Refusal(
            "newer_format" if first.why == "newer" else "unreadable_entry",
            f"In {self.name}, {signers[0]} signed entry {first.seq}, {UNREAD[first.why]}.{others} "
            f"This device shows the rest, and writes nothing there. {advice} {creator} run "
            f"`onward space renew`{removing}.",
        )

    def _undone(self) -> Refusal | None:
        """A relay that was restored from a backup can be from before a removal."""
        if self.behind:
            return None
        removals = records.removals_seen(self.device.keyring, self.seat)
        gone = {key for each in removals.values() for key in each.keys}
        named = {name for each in removals.values() if not each.keys for name in each.names}
        back = [
            member.name
            for member in self.roster.present
            if member.owner in named or any(key.key in gone for key in member.keys)
        ]
        if not back and self.keys.id not in removals:
            return None
        who = back or removals[self.keys.id].names or ["a key"]
        again = "remove them again" if back else "run `onward space renew`"
        return Refusal(
            "removal_undone",
            f"The relay has lost the removal of {', '.join(who)} from {self.name}, as happens when "
            "a backup is restored. They can read the space again, so this device writes nothing "
            f"there. Have {self.roster.creator} {again}.",
        )

    async def sync(self, wait: float = 0) -> None:
        """Fold the entries that are new. With `wait`, hold on that long for one."""
        self._load()
        if wait and self.behind:
            await asyncio.sleep(min(wait, _STUCK_SECONDS))
            wait = 0
        failures = 0
        while failures < reads.TRIES:
            before = self._load()
            try:
                if await self._read_page(wait):
                    self._misread = None
                    break
            except Misread as misread:
                failures = failures + 1 if self._load() == before else 1
                # The history counts as changed only if every try says so.
                if failures == 1 or not misread.changed:
                    self._misread = misread
                await reads.pause(failures)
            wait = 0
        if self._misread and self._misread.changed:
            raise self._misread.refusal()
        if not self.name:
            message = "This log holds no space. Ask for a new invitation."
            raise self.behind or Refusal("not_a_space", message)

    async def _read_page(self, wait: float) -> bool:
        """Whether that was all that there is to read."""
        log, keys = self.position.log, self.keys
        self.info = page = await reads.read_on(self.relay, keys, self.position, wait)
        doubts = Doubts(self.relay, keys, page)
        while page.length > self.position.cursor.seq and (
            doubted := self._fold(keys, log, page.entries, doubts)
        ):
            await doubts.settle(doubted)
        reached = self._load()
        ended = reached.cursor.seq >= page.length or reached.cursor.format > NEWEST_FORMAT
        return reached.log == log and ended

    def _stored(self) -> Position | None:
        """None unless this version of the fold made it, for this seat's key."""
        position = records.position_of(self.device.keyring, self.seat)
        made_for = position and (position.version, position.key)
        return position if made_for == (records.FOLD_VERSION, self._key.public) else None

    def _load(self) -> Position:
        """From the keyring, where another process may have folded further."""
        if (position := self._stored()) is None:
            raise Refusal("busy", "This space is being reloaded or was forgotten. Try again.")
        if position.removed:
            raise removed(position.space.name)
        self.position = position
        self.state = Folded(self.device.keyring, self.seat, position)
        return position

    def _fold(self, keys: Keys, log: int, entries: list[Stored], doubts: Doubts) -> Stored | None:
        """Stops before an entry that may have been damaged on the way, and gives it."""
        doubted = None
        with self.device.keyring.transaction():
            position = self._load()
            for stored in entries:
                if position.log != log or position.cursor.format > NEWEST_FORMAT:
                    break
                if stored.seq != position.cursor.seq + 1:
                    continue
                opened = chain.unseal(keys, stored)
                if not (opened.intact or doubts.settled(stored)):
                    doubted = stored
                    break
                position = self._taken(replace(position, anchor=sha256(stored.head)), opened)
            self.state.flush()
            records.keep_position(self.device.keyring, self.seat, position)
        return doubted

    def _taken(self, position: Position, opened: chain.Opened) -> Position:
        before = self.roster
        cursor, outcome = chain.take(self.state, position.cursor, opened)
        position = replace(position, space=self.roster, cursor=cursor)
        signer = before.holding(opened.key) if "owner" in opened.extra else None
        if signer and signer.name == before.creator:
            with contextlib.suppress(msgspec.ValidationError):
                boxes = msgspec.convert(opened.extra["owner"], list[events.Box])
                position = replace(position, owner_boxes=[*position.owner_boxes, *boxes])
        if outcome != "ok":
            return position
        event = events.well_formed(opened.body)
        self.state.note_link(event, len(before.logs))
        if not isinstance(event, events.Remove):
            return position
        if opened.extra.get("renewal") is not True:
            self._note_removal(position.secrets[len(before.logs)], before)
            position = replace(position, exposed_logs=position.log)
        return self._in_next_log(position, event)

    def _note_removal(self, ended: str, before: Roster) -> None:
        gone = {key.key for key in before.keys} - {key.key for key in self.roster.keys}
        names = [m.name for m in before.members if any(key.key in gone for key in m.keys)]
        removal = Removal(names, sorted(gone))
        records.note_removal(self.device.keyring, self.seat, Keys.from_text(ended).id, removal)

    def _in_next_log(self, position: Position, event: events.Remove) -> Position:
        boxes = [box.sealed for box in event.boxes if box.key == self._key.public]
        found = [
            *map(Keys.from_text, position.secrets[position.log : position.log + 1]),
            *(self._key.open_box(box, rekey_purpose(n)) for box in boxes for n in (1, 2)),
        ]
        keys = next((each for each in found if each and each.id == event.next), None)
        if keys is None:
            return replace(position, removed=True)
        secrets = position.secrets
        if keys.text not in secrets:
            secrets = [*secrets[: position.log], keys.text]
        return replace(position, secrets=secrets, cursor=chain.Cursor(), anchor="", owner_boxes=[])


def removed(space: str, agent: str = "") -> Refusal:
    return Refusal(
        "removed",
        f"{agent or 'This member or key'} was removed from {space}, and can no longer read or "
        "write there. Ask the space's creator.",
    )
