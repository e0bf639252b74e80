"""Each hosted member's fold of its space, so that a call reads only what is new.

Between calls a fold is ciphertext in this worker's memory, under a key that only its Space Key
gives. Losing one costs a first sync and nothing else.
"""

import contextlib
import hmac
import os
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from onward.client.keyring import Keyring
from onward.client.spaces.records import is_folded
from onward.core import effort
from onward.core.keys import derive

MAX_BYTES = 64 * 1024 * 1024

_NONCE_BYTES = 12
# About what Python spends on a record beside its ciphertext.
_OVERHEAD = 200
# A record is opened and parsed, and most are not shown.
_BYTES_PER_EFFORT = 4


class Fold:
    def __init__(self) -> None:
        self.kinds: dict[bytes, dict[bytes, bytes]] = {}
        self.size = 0

    def copy(self) -> "Fold":
        other = Fold()
        other.kinds = {kind: dict(table) for kind, table in self.kinds.items()}
        other.size = self.size
        return other

    def replace(self, kind: bytes, name: bytes, sealed: bytes | None) -> bytes | None:
        """Makes it the newest record, or with None deletes it. Gives the one that was there."""
        table = self.kinds.setdefault(kind, {})
        if old := table.pop(name, None):
            self.size -= len(old) + _OVERHEAD
        if sealed:
            table[name] = sealed
            self.size += len(sealed) + _OVERHEAD
        return old


class MemberKeyring(Keyring):
    """A keyring for one call. Only the cached space outlives it, shared by concurrent calls."""

    def __init__(self, secret: bytes, fold: Fold) -> None:
        self._undo: list[tuple[bytes, bytes, bytes | None]] = []
        super().__init__(None)
        self.fold = fold
        self._naming = derive(secret, "fold/name")
        self._cipher = AESGCM(derive(secret, "fold/seal"))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """A call can be stopped at any step, and must not leave half of a page folded."""
        self._undo.clear()
        try:
            with super().transaction():
                yield
        except BaseException:
            for record in reversed(self._undo):
                self.fold.replace(*record)
            raise

    def get(self, kind: str, key: str) -> Any:
        if not is_folded(kind):
            return super().get(kind, key)
        sealed = self._table(kind).get(self._name(key))
        return sealed and self._unseal(sealed)[1]

    def all(self, kind: str) -> dict[str, Any]:
        if not is_folded(kind):
            return super().all(kind)
        return dict(map(self._unseal, self._table(kind).values()))

    def put(self, kind: str, key: str, value: Any) -> None:
        if not is_folded(kind):
            super().put(kind, key, value)
            return
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, msgspec.json.encode([key, value]), None)
        self._replace(kind, key, sealed)

    def setdefault(self, kind: str, key: str, value: Any) -> Any:
        if self.get(kind, key) is None:
            self.put(kind, key, value)
        return self.get(kind, key)

    def delete(self, kind: str, key: str) -> None:
        if not is_folded(kind):
            super().delete(kind, key)
        else:
            self._replace(kind, key, None)

    def trim(self, kind: str, keep: int) -> None:
        if not is_folded(kind):
            super().trim(kind, keep)
            return
        for key in list(self.all(kind))[: -keep or None]:
            self.delete(kind, key)

    def _replace(self, kind: str, key: str, sealed: bytes | None) -> None:
        place = self._name(kind), self._name(key)
        self._undo.append((*place, self.fold.replace(*place, sealed)))

    def _name(self, text: str) -> bytes:
        return hmac.digest(self._naming, text.encode(), "sha256")

    def _table(self, kind: str) -> dict[bytes, bytes]:
        return self.fold.kinds.setdefault(self._name(kind), {})

    def _unseal(self, sealed: bytes) -> tuple[str, Any]:
        effort.spend(len(sealed) // _BYTES_PER_EFFORT)
        plain = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        key, value = msgspec.json.decode(plain)
        return key, value


class FoldCache:
    """Past `max_bytes`, those that were used longest ago go."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._salt = os.urandom(32)
        self._kept: OrderedDict[bytes, tuple[Fold, int]] = OrderedDict()
        self._size = 0

    def find(self, space_key: str) -> tuple[bytes, Fold]:
        """What a `MemberKeyring` is made of. The fold is empty if none is kept."""
        fold, _ = self._kept.get(self._derived(space_key, "fold/id"), (Fold(), 0))
        return self._derived(space_key, "fold/secret"), fold

    def keep(self, space_key: str, fold: Fold) -> None:
        self._drop(space_key)
        if 0 < fold.size <= self._max_bytes:
            self._kept[self._derived(space_key, "fold/id")] = fold, fold.size
            self._size += fold.size
        while self._size > self._max_bytes:
            self._size -= self._kept.popitem(last=False)[1][1]

    def _drop(self, space_key: str) -> None:
        self._size -= self._kept.pop(self._derived(space_key, "fold/id"), (None, 0))[1]

    def _derived(self, space_key: str, purpose: str) -> bytes:
        return derive(space_key.encode(errors="replace"), purpose, salt=self._salt)
