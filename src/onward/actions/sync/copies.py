"""This device's copy of a carried handoff, on its embedded relay."""

import time
from typing import NamedTuple, Self

from onward.actions.handoffs import remember_written
from onward.client import deferred, known
from onward.client.device import Device
from onward.client.handoffs import Reader, Whole, up_to_date
from onward.client.log import Log, Written
from onward.client.mine import TTLS
from onward.client.packs import access_of
from onward.core.entry import Entry
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.wire import LogInfo
from onward.relay.service import Service
from onward.relay.sqlite.store import SqliteStore


class Retention(NamedTuple):
    """`chosen` is when the ttl was. The later choice holds on every device."""

    ttl: int | None
    chosen: int
    expires_at: int | None

    def merged(self, other: "Retention", changed: int) -> "Retention":
        """`changed` is the time of the last version."""
        ttl, chosen, _ = max(self, other, key=lambda each: (each.chosen, each.ttl or 1 << 62))
        if ttl is None:
            return Retention(None, chosen, None)
        ends = [each.expires_at or 0 for each in (self, other) if each.ttl == ttl]
        return Retention(ttl, chosen, max(*ends, changed + ttl * 1000))

    @property
    def is_over(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time() * 1000


class Copy:
    """`last` is its last version, or None if it is not here."""

    last: Entry | None = None
    revoked = False

    def __init__(self, device: Device, link: Link, service: Service) -> None:
        self.device, self.link, self.reference = device, link, known.reference_of(link)
        self.log, self._service = Log(service, link.keys), service
        assert isinstance(service.store, SqliteStore)
        self._store = service.store

    @classmethod
    async def open(cls, device: Device, link: Link) -> Self:
        copy = cls(device, link, await device.own_relays.embedded())
        await copy._look()
        return copy

    async def _look(self) -> None:
        try:
            [self.last] = [found.entry async for found in self.log.walk()]
        except Refusal as refusal:
            if refusal.reason not in ("not_found", "revoked"):
                raise
            self.last, self.revoked = None, refusal.reason == "revoked"

    @property
    def length(self) -> int:
        return self.last.seq if self.last else 0

    async def settle(self) -> None:
        """Make its last automatic save a version."""
        if deferred.is_waiting(self.device.keyring, self.link):
            await up_to_date(self.device, self.link)
            await self._look()

    async def entry(self, version: int) -> Entry | None:
        if not 0 < version < self.length:
            return self.last if version == self.length else None
        [entry] = [found.entry async for found in self.log.walk(version, version)]
        return entry

    async def has(self, version: int, entry_hash: str) -> bool:
        entry = await self.entry(version)
        return bool(entry and entry.hash == entry_hash)

    async def wholes(self) -> list[Whole]:
        return [whole async for whole in Reader(self.device, self.link, self.log).wholes()]

    def retention(self) -> Retention | None:
        """A ttl that is not the one last noted was chosen here since. It outlasts the log."""
        keyring = self.device.keyring
        noted = keyring.get(TTLS, self.reference)
        if not self.last:
            return Retention(noted[0], noted[1], None) if noted else None
        info = self.log.info
        if not noted or noted[0] != info.ttl:
            chosen = info.expires_at - info.ttl * 1000 if info.ttl and info.expires_at else info.now
            keyring.put(TTLS, self.reference, noted := [info.ttl, chosen if noted else 0])
        return Retention(info.ttl, noted[1], info.expires_at)

    async def keep_for(self, retention: Retention) -> None:
        if retention != self.retention():
            await self._store.reschedule(self.link.keys.id, retention.ttl, retention.expires_at)
            self.device.keyring.put(TTLS, self.reference, retention[:2])
            known.remember(self.device.keyring, self.link, expires_at=retention.expires_at)
            await self._look()

    async def add(self, wholes: list[Whole], ttl: int | None) -> None:
        """The versions that follow its last. With none here, they are its whole history."""
        keyring, keys, last = self.device.keyring, self.link.keys, wholes[-1]
        facts: dict[str, str] = {}
        if self.last:
            access = access_of(keys, (await self.entry(1)) or last.entry)
        else:
            access = access_of(keys, wholes[0].entry)
            # What it saw of an earlier history would make this one look rewritten.
            if before := known.recall(keyring, self.link):
                facts |= {"place": before.place, "repository": before.repository}
                keyring.delete("handoff", self.reference)
        timed = [(each.entry.seq, each.entry.time, each.sealed) for each in wholes]
        self._remember(last, await self._service.adopt(keys.id, access, ttl, timed), **facts)
        await self._look()

    async def catch_up(self) -> None:
        """List the versions that an exchange stored just before it was cut short."""
        seen = known.recall(self.device.keyring, self.link)
        if self.length > (seen.version if seen else 0):
            self._remember((await self.wholes())[-1], self.log.info)

    def _remember(self, last: Whole, info: LogInfo, **more: str) -> None:
        written = Written(last.entry.seq, last.entry.hash, info)
        facts = known.facts_of(last.state, last.entry)
        remember_written(self.device, self.link, written, **facts, **more)

    async def clear(self) -> None:
        """Make room for another history under the same link, unless this one has just grown."""
        length = self.length
        place = deferred.Place(self.device.keyring, self.link)
        async with place.locked():
            await place.append(self._service)
            await self._look()
            if self.length != length:
                raise Refusal("conflict", "It was being saved here meanwhile. Sync again.")
            await self._store.reschedule(self.link.keys.id, self.log.info.ttl, 0)
        self.last = None

    async def delete(self) -> None:
        if self.last:
            await self._store.delete(self.link.keys.id, None)
