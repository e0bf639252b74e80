"""One exchange with my other devices: hear them by every way, take what is new, and send."""

import asyncio
import contextlib
import functools
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from onward.actions.sync import choices, seats, taking
from onward.actions.sync.hearing import Heard, Me, learned
from onward.actions.sync.sending import Sender
from onward.client import known, mine
from onward.client.device import Device
from onward.client.mine import Clone, Own
from onward.core.devices.invitations import INVITATION_MS
from onward.core.devices.roster import Card, Identity, Roster
from onward.core.refusal import Refusal
from onward.locks import Lock

SHARED = "shared"

_TRIES = 5
_WAIT_SECONDS = 300


@dataclass
class Report(taking.Changes):
    """Ways are by name. Those that `failed` gave no full exchange, but may have the list."""

    ways: dict[str, str] = field(default_factory=dict)
    failed: dict[str, Refusal] = field(default_factory=dict)
    sent: set[str] = field(default_factory=set)
    has_list: set[str] = field(default_factory=set)
    heard_from: dict[str, set[str]] = field(default_factory=dict)


def me_of(own: Own) -> Me:
    door = Identity(bytes.fromhex(own.door)) if own.door else None
    return Me(Identity(bytes.fromhex(own.seed)), door, own.restored)


def removed() -> Refusal:
    return Refusal(
        "removed",
        "This device was removed from your devices, and gets nothing further from them. To pair "
        "it again, run `onward devices add` on one of them.",
    )


def spent(restored: bool = False) -> Refusal:
    if restored:
        message = "This recovery phrase has been replaced or removed. Restore from the newer one."
        return Refusal("invitation_spent", message)
    return Refusal(
        "invitation_spent",
        "This device's invitation was used by another, was removed, or has expired. Run `onward "
        "devices add` on your other device, and join with the new one.",
    )


async def exchange(
    device: Device, *, seconds: float | None = None, only_fetch: bool = False, prompts: bool = False
) -> Report:
    """`seconds` limit each way's hearing, and again its taking and sending."""
    own, home = mine.own(device.keyring), device.keyring.folder
    assert own and home
    ways = choices.chosen(device, own)
    report = Report(ways={name: choices.label_of(name, clone) for name, clone in ways.items()})
    with Lock(home / choices.FOLDER / "lock") as lock:
        if not await asyncio.to_thread(lock.acquire, seconds or _WAIT_SECONDS):
            raise Refusal("busy", "Another sync is still running. Try again in a moment.")
        for attempt in range(_TRIES):
            await _Round(device, own, report, seconds, only_fetch).run(ways, prompts)
            raced = [name for name, why in report.failed.items() if why.reason == "conflict"]
            if not raced or attempt == _TRIES - 1:
                break
            ways = {name: ways[name] for name in raced}
            for name in raced:
                del report.failed[name]
            await asyncio.sleep(random.uniform(0, 0.2 * 2**attempt))
    report.notes = list(dict.fromkeys(report.notes))
    return report


class _Round:
    def __init__(
        self, device: Device, own: Own, report: Report, seconds: float | None, only_fetch: bool
    ) -> None:
        self._device, self._keyring, self._report = device, device.keyring, report
        self._own, self._me = own, me_of(own)
        self._seconds, self._only_fetch = seconds, only_fetch
        self._heard: dict[str, Heard] = {}

    async def run(self, ways: dict[str, Clone | None], prompts: bool) -> None:
        [card] = [each for each in mine.roster(self._keyring).cards if each.key == self._me.key]
        card = replace(card, signers=tuple(self._device.signers))
        before = self._change(lambda roster: roster.adding([card]))
        with contextlib.ExitStack() as stack:
            for name, clone in ways.items():
                async with self._trying(name):
                    way = await choices.opened(self._device, name, clone, prompts)
                    stack.callback(way.close)
                    taken = choices.last_visit(self._keyring, name).taken
                    self._heard[name] = Heard(way, self._me, taken if self._only_fetch else {})
            roster = await self._hear(at_once=not prompts)
            self._tell(before, roster)
            await self._take(roster)
            if not self._only_fetch and (roster.cards[1:] or roster.ended):
                await self._each(lambda heard: self._send(heard, roster))

    def _change(self, change: Callable[[Roster], Roster]) -> Roster:
        roster = mine.change_roster(self._keyring, change)
        if not roster.has(self._me.key):
            raise removed()
        return roster

    @contextlib.asynccontextmanager
    async def _trying(self, name: str) -> AsyncIterator[None]:
        """A way that fails is left out from then on, and the others go ahead."""
        try:
            async with asyncio.timeout(self._seconds):
                yield
            return
        except TimeoutError:
            why = Refusal("timeout", "It took too long. `onward sync` waits for it.")
        except Refusal as refusal:
            why = refusal
        except OSError as error:
            why = Refusal("file_error", f"{error.filename or 'A file'}: {error.strerror or error}.")
        self._report.failed[name] = why
        self._heard.pop(name, None)

    async def _each(self, step: Callable[[Heard], Awaitable[None]], at_once: bool = False) -> None:
        async def one(name: str, heard: Heard) -> None:
            async with self._trying(name):
                await step(heard)

        if at_once:
            await asyncio.gather(*(one(*each) for each in self._heard.items()))
        else:
            for each in list(self._heard.items()):
                await one(*each)

    async def _hear(self, at_once: bool) -> Roster:
        """Each device that is read can name others, which are read in turn."""
        me, roster = self._me, mine.roster(self._keyring)
        door = (
            [me.door_card] if me.door_card and not (self._only_fetch and self._own.admitted) else []
        )
        while True:
            cards = [c for c in roster.present if c.key != me.key or not self._only_fetch] + door
            if all(card.key in heard.asked for card in cards for heard in self._heard.values()):
                break
            await self._each(functools.partial(Heard.read, cards=cards), at_once)
            self._check_door(roster)
            roster = self._change(lambda old: learned(self._restored(old), [*self._heard.values()]))
        lists = (found for each in self._heard.values() for found in each.lists(roster).values())
        if not self._own.admitted and any(found.roster.has(me.key) for found in lists):
            self._own = mine.change_own(self._keyring, lambda own: replace(own, admitted=True))
        # Only when every way has answered is it sure that nobody has used them.
        if self._heard.keys() == self._report.ways.keys() and self._heard:
            roster = self._change(lambda old: old.ending(c.key for c in old.doors if is_late(c)))
        return roster

    def _restored(self, roster: Roster) -> Roster:
        """With the devices that the recovery's log names, on each way that has shown none yet."""
        for name, heard in self._heard.items():
            door = self._me.restored and self._me.door and heard.doors.get(self._me.door.public)
            if door and not choices.last_visit(self._keyring, name).taken:
                roster = roster.merged(door.roster)
        return roster

    def _check_door(self, roster: Roster) -> None:
        me = self._me
        if not me.door or self._own.admitted:
            return
        sent = [s for h in self._heard.values() for key, s in h.sent.items() if key != me.key]
        if any(me.key in each.readers or me.key in each.pointer.ended for each in sent):
            return
        doors = [door for h in self._heard.values() if (door := h.doors.get(me.door.public))]
        is_used = not me.restored and any(c.key != me.key for door in doors for c in door.came)
        # A restored device may itself have replaced the phrase since.
        is_news = not me.restored or me.door.public not in roster.ended
        ended = {key for each in sent for key in each.pointer.ended}
        ended.update(key for door in doors for key in door.roster.ended)
        if is_used or (is_news and me.door.public in ended):
            raise spent(me.restored)

    def _tell(self, before: Roster, roster: Roster) -> None:
        names, notes = roster.names(), self._report.notes
        for line in _changes(before, roster):
            mine.note_news(self._keyring, line)
        for name, heard in self._heard.items():
            for key, why in heard.unreadable.items():
                if key != self._me.key and roster.has(key):
                    notes.append(f"Nothing was taken from {names[key]}. {why}")
            for key, sent in heard.sent.items():
                if key != self._me.key and roster.has(key):
                    self._report.heard_from.setdefault(name, set()).add(key)
                    if not sent.keys:
                        notes.append(f"{names[key]} has not heard of this device yet. Sync on it.")

    async def _take(self, roster: Roster) -> None:
        lists = [found for heard in self._heard.values() for found in heard.lists(roster).values()]
        if lists:
            taking.note_ends(self._keyring, [end for found in lists for end in found.ends])
        await self._each(lambda heard: self._take_from(heard, roster))
        if lists or not self._only_fetch:
            await taking.apply_ends(self._device, self._report)

    async def _take_from(self, heard: Heard, roster: Roster) -> None:
        lists, name = heard.lists(roster), heard.way.name
        taken = choices.last_visit(self._keyring, name).taken
        if lists:
            items = [item for found in lists.values() for item in found.handoffs]
            self._note_shared({known.reference_of(item.link) for item in items})
            taker = taking.Taker(self._device, heard.way, self._report)
            is_whole = await taker.take(items)
            heard.broken = taker.broken
            for key, found in lists.items():
                self._report.notes += await seats.take(self._device, key, found.spaces)
                if is_whole and (entry := heard.sent[key].list_entry):
                    taken = taken | {key: entry.hash}
        self._keyring.put(choices.VISITS, name, choices.Visit(time.time(), taken))

    async def _send(self, heard: Heard, roster: Roster) -> None:
        readers = [card for card in roster.present if not is_late(card)]
        taken = choices.last_visit(self._keyring, heard.way.name).taken
        outcome = await Sender(self._device, heard, roster, readers).send(taken)
        self._note_shared(outcome.listed)
        self._report.sent |= outcome.sent
        self._report.notes += outcome.notes
        self._report.has_list.add(heard.way.name)
        if outcome.refused:
            raise outcome.refused

    def _note_shared(self, references: set[str]) -> None:
        """For telling the user what a device holds when they remove it."""
        before = self._keyring.get(mine.KIND, SHARED) or []
        if not references.issubset(before):
            kept = self._keyring.having("handoff", before) | references
            self._keyring.put(mine.KIND, SHARED, sorted(kept))


def _changes(before: Roster, roster: Roster) -> Iterator[str]:
    """Who gets my work now and did not, or the reverse."""
    names = roster.names()
    for card in roster.cards:
        if card.kind == "device" and roster.has(card.key) != before.has(card.key):
            what = "is one of your devices now" if roster.has(card.key) else "was removed"
            yield f"{names[card.key]} {what}."
        elif card.kind == "recovery" and not before.has(card.key):
            yield (
                f"A recovery phrase was made on {names.get(card.by, 'another device')}. If you "
                "did not make it, replace it with `onward devices recovery`."
            )
    if before.phrases and not roster.phrases:
        yield "Your recovery phrase was ended. `onward devices recovery` makes another."


def is_late(card: Card) -> bool:
    return card.kind == "invitation" and card.time + INVITATION_MS < time.time() * 1000
