"""Each hosted member's fold of its space, so that a call reads only what is new.

Between calls a fold is ciphertext in this worker's memory, under a key that only its Space Key
gives. Losing one costs a first sync and nothing else.
"""

import hmac
import os
from collections import OrderedDict
from typing import Any

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from onward.client.keyring import Keyring
from onward.client.spaces.records import is_folded
from onward.core.keys import derive

MAX_BYTES = 64 * 1024 * 1024

_NONCE_BYTES = 12
# About what Python spends on a record beside its ciphertext.
_OVERHEAD = 200


class _Fold:
    def __init__(self) -> None:
        self.kinds: dict[bytes, dict[bytes, bytes]] = {}
        self.size = 0


class MemberKeyring(Keyring):
    """A keyring for one call. Only the cached space outlives it, shared by concurrent calls."""

    def __init__(self, secret: bytes, fold: _Fold) -> None:
        super().__init__(None)
        self.fold = fold
        self._naming = derive(secret, "fold/name")
        self._cipher = AESGCM(derive(secret, "fold/seal"))

    def get(self, kind: str, key: str) -> Any:
        if not is_folded(kind):
            return super().get(kind, key)
        sealed = self._table(kind).get(self._name(key))
        return sealed and self._open(sealed)[1]

    def all(self, kind: str) -> dict[str, Any]:
        if not is_folded(kind):
            return super().all(kind)
        return dict(map(self._open, self._table(kind).values()))

    def put(self, kind: str, key: str, value: Any) -> None:
        if not is_folded(kind):
            super().put(kind, key, value)
            return
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, msgspec.json.encode([key, value]), None)
        self.delete(kind, key)
        self._table(kind)[self._name(key)] = sealed
        self.fold.size += len(sealed) + _OVERHEAD

    def setdefault(self, kind: str, key: str, value: Any) -> Any:
        if self.get(kind, key) is None:
            self.put(kind, key, value)
        return self.get(kind, key)

    def delete(self, kind: str, key: str) -> None:
        if not is_folded(kind):
            super().delete(kind, key)
        elif sealed := self._table(kind).pop(self._name(key), None):
            self.fold.size -= len(sealed) + _OVERHEAD

    def trim(self, kind: str, keep: int) -> None:
        if not is_folded(kind):
            super().trim(kind, keep)
            return
        for key in list(self.all(kind))[: -keep or None]:
            self.delete(kind, key)

    def _name(self, text: str) -> bytes:
        return hmac.digest(self._naming, text.encode(), "sha256")

    def _table(self, kind: str) -> dict[bytes, bytes]:
        return self.fold.kinds.setdefault(self._name(kind), {})

    def _open(self, sealed: bytes) -> tuple[str, Any]:
        plain = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        key, value = msgspec.json.decode(plain)
        return key, value


class FoldCache:
    """Past `max_bytes`, those that were used longest ago go."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._salt = os.urandom(32)
        self._kept: OrderedDict[bytes, tuple[_Fold, int]] = OrderedDict()
        self._size = 0

    def keyring(self, space_key: str) -> MemberKeyring:
        fold, _ = self._kept.get(self._derived(space_key, "fold/id"), (_Fold(), 0))
        return MemberKeyring(self._derived(space_key, "fold/secret"), fold)

    def keep(self, space_key: str, keyring: MemberKeyring) -> None:
        self._drop(space_key)
        if 0 < (size := keyring.fold.size) <= self._max_bytes:
            self._kept[self._derived(space_key, "fold/id")] = keyring.fold, size
            self._size += size
        while self._size > self._max_bytes:
            self._size -= self._kept.popitem(last=False)[1][1]

    def _drop(self, space_key: str) -> None:
        self._size -= self._kept.pop(self._derived(space_key, "fold/id"), (None, 0))[1]

    def _derived(self, space_key: str, purpose: str) -> bytes:
        return derive(space_key.encode(errors="replace"), purpose, salt=self._salt)
