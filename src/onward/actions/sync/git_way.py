"""A git remote as a way. Each log is one ref, whose commits hold its sealed entries as files."""

import itertools
import shutil
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path

import msgspec

from onward.checkout.remote import Remote
from onward.client.files import replacing
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.spans import DAY
from onward.core.wire import Bodies, Sealed, Stored

REFS = "refs/onward-sync/1/"

# The objects are a cache, and starting afresh is how it sheds those that the remote has dropped.
_CACHE_SECONDS = 7 * DAY
_CACHE_UPDATES = 200
_READ_AT_ONCE = 16


class _Cache(msgspec.Struct):
    """`tips` are the commits that it has whole, by ref."""

    since: float
    updates: int = 0
    tips: dict[str, str] = {}


class GitWay:
    def __init__(self, name: str, clone: Path, remote: str, folder: Path, may_prompt: bool) -> None:
        self.clone: Path | None = clone
        self.name = name
        self.fading: set[str] = set()
        self._folder = folder
        self._remote = Remote(clone, remote, folder / "objects", may_prompt)
        self._cache = self._opened_cache()
        self._refs: dict[str, str] | None = None
        self._files: dict[str, dict[str, str]] = {}
        # By ref: the commit to build on and the files to add, or None to delete it.
        self._changes: dict[str, tuple[str, dict[str, Path]] | None] = {}
        self._numbers = itertools.count()

    async def _listed(self) -> dict[str, str]:
        if self._refs is None:
            self._refs = await self._remote.refs(REFS)
        return self._refs

    async def expect(self, logs: Iterable[Keys]) -> None:
        refs, tips = await self._listed(), self._cache.tips
        names = {REFS + keys.id for keys in logs}
        if wanted := {
            ref: refs[ref] for ref in names if ref in refs and refs[ref] != tips.get(ref)
        }:
            held = [tips[ref] for ref in wanted if ref in tips]
            try:
                await self._remote.fetch(wanted, held)
            except Refusal as refusal:
                why = await self._explained(refusal, wanted)
                # The cache may have been at fault, and is gone now.
                raise Refusal("conflict" if held else why.reason, why.message) from None
            self._keep(wanted)

    async def missing(self, logs: Sequence[Keys]) -> set[str]:
        refs = await self._listed()
        return {keys.id for keys in logs if REFS + keys.id not in refs}

    async def read(self, keys: Keys, first: int | None, bodies: Bodies) -> AsyncIterator[Stored]:
        files = await self._files_of(keys)
        heads = (name.removesuffix(".0") for name in files if name.endswith(".0"))
        every = sorted(int(each) for each in heads if each.isascii() and each.isdigit())
        wanted = [seq for seq in every if seq >= first] if first else every[-1:]
        for start in range(0, len(wanted), _READ_AT_ONCE):
            some = wanted[start : start + _READ_AT_ONCE]
            slots = "0" if bodies == "none" else "01"
            found = self._contents(files, [f"{seq}.{slot}" for seq in some for slot in slots])
            for seq in some:
                yield Stored(seq, 0, found[f"{seq}.0"], found.get(f"{seq}.1"))

    async def part(self, keys: Keys, seq: int, index: int) -> bytes:
        name = f"{seq}.{index + 1}"
        return self._contents(await self._files_of(keys), [name]).get(name, b"")

    async def _files_of(self, keys: Keys) -> dict[str, str]:
        await self.expect([keys])
        if not (tip := (await self._listed()).get(REFS + keys.id)):
            return {}
        if tip not in self._files:
            try:
                self._files[tip] = self._remote.files(tip)
            except Refusal:
                self._drop_cache()
                raise Refusal("conflict", "Its cache was damaged. Try again.") from None
        return self._files[tip]

    def _contents(self, files: dict[str, str], names: list[str]) -> dict[str, bytes]:
        there = [name for name in names if name in files]
        blobs = self._remote.git.blobs(files[name] for name in there)
        return {name: blobs.get(files[name], b"") for name in there}

    async def put(self, keys: Keys, seq: int, sealed: Sealed, ttl: int | None, alone: bool) -> None:
        ref = REFS + keys.id
        if alone or seq == 1:
            self._changes[ref] = "", {}
        elif not self._changes.get(ref):
            await self.expect([keys])
            self._changes[ref] = (await self._listed()).get(ref, ""), {}
        _, files = self._changes[ref] or ("", {})
        (self._folder / "out").mkdir(exist_ok=True)
        for slot, data in enumerate([sealed.head, *sealed.parts]):
            files[f"{seq}.{slot}"] = path = self._folder / "out" / str(next(self._numbers))
            path.write_bytes(data)

    async def delete(self, keys: Keys) -> None:
        if REFS + keys.id in await self._listed():
            self._changes[REFS + keys.id] = None

    async def flush(self) -> None:
        if not self._changes:
            return
        refs, changes = await self._listed(), self._changes
        added = {ref: change for ref, change in changes.items() if change}
        tips = dict(zip(added, self._remote.commits(list(added.values())), strict=True))
        moves = {ref: (refs.get(ref, ""), tips.get(ref, "")) for ref in changes}
        self._changes = {}
        try:
            await self._remote.push(moves)
        except Refusal as refusal:
            raise await self._explained(refusal, moves) from None
        self._refs = {ref: tip for ref, tip in refs.items() if ref not in moves} | tips
        self._keep(tips)

    async def _explained(self, refusal: Refusal, refs: Iterable[str]) -> Refusal:
        """A failure is a lost race if one of the refs has moved meanwhile."""
        before, now = await self._listed(), await self._remote.refs(REFS)
        if all(before.get(ref) == now.get(ref) for ref in refs):
            self._drop_cache()
            return refusal
        return Refusal("conflict", "Another device was syncing at the same moment. Try again.")

    def close(self) -> None:
        shutil.rmtree(self._folder / "out", ignore_errors=True)

    def _opened_cache(self) -> _Cache:
        try:
            cache = msgspec.json.decode((self._folder / "tips.1").read_bytes(), type=_Cache)
            if cache.updates < _CACHE_UPDATES and time.time() - cache.since < _CACHE_SECONDS:
                self._remote.prepare()
                return cache
        except (OSError, msgspec.DecodeError):
            pass
        self._drop_cache()
        return self._cache

    def _drop_cache(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._cache, self._files = _Cache(time.time()), {}
        self._remote.prepare()

    def _keep(self, tips: dict[str, str]) -> None:
        self._cache.tips.update(tips)
        self._cache.updates += 1
        with replacing(self._folder / "tips.1") as file:
            file.write(msgspec.json.encode(self._cache))
