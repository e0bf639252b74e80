"""What a keyring holds of a space: this device's seat in it, and the state folded so far."""

from collections.abc import Iterator, MutableMapping
from typing import TypeVar

import msgspec

from onward.client.keyring import Keyring
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.space import events
from onward.core.space.chain import Cursor
from onward.core.space.fold import State
from onward.core.space.keys import MemberKey
from onward.core.space.model import Roster, SharedHandoff, Task
from onward.core.space.tasks import FINISHED

T = TypeVar("T")

# Raise this whenever the fold, or what it keeps, changes. A fold of another version is made anew.
FOLD_VERSION = 3
POSITION = "space/position"

_TABLES = ("live", "finished", "handoff", "done", "link")
# The first release's fold has no version, and that release may share this home. So it lies apart.
_FIRST_POSITION = "space-position"


class Seat(msgspec.Struct, frozen=True, rename="camel"):
    """`secret` opens the log that this device came in by. Seeds are hex, the agents' by name.

    `invitation` is the id of the one that was used, and `pending` holds until the join is done.
    """

    id: str
    relay: str
    secret: str
    seed: str
    agents: dict[str, str] = {}
    hosted: dict[str, str] = {}
    invitation: str = ""
    pending: bool = False
    embedded: bool = False

    def __repr__(self) -> str:
        return f"<Seat {self.id}>"

    @property
    def creates_on(self) -> str | None:
        """The space's relay, as `Relays.at` takes it."""
        return None if self.embedded else self.relay

    @property
    def key(self) -> MemberKey:
        return MemberKey(bytes.fromhex(self.seed))


class Position(msgspec.Struct, frozen=True, rename="camel"):
    """How far the fold has come, for the seat with this `key`. `secrets` open the logs in order.

    `anchor` is the hash of the last entry as stored, which shows if the relay's history changes.
    A removed member could read the first `exposed_logs` logs.
    """

    secrets: list[str]
    version: int = 0
    key: str = ""
    space: Roster = Roster()
    cursor: Cursor = Cursor()
    anchor: str = ""
    removed: bool = False
    exposed_logs: int = 0
    owner_boxes: list[events.Box] = []

    def __repr__(self) -> str:
        return f"<Position {self.cursor.seq}>"

    @property
    def log(self) -> int:
        return len(self.space.logs)


class Removal(msgspec.Struct, frozen=True):
    """One that this device saw. It outlives the fold, so that a relay cannot undo it unnoticed.

    With no `keys`, it was taken over from the first release's fold.
    """

    names: list[str]
    keys: list[str]


def is_folded(kind: str) -> bool:
    """Whether records of this kind come from reading a space's logs."""
    return kind.startswith("space/")


def seats(keyring: Keyring, pending: bool = False) -> list[Seat]:
    found = msgspec.convert(list(keyring.all("space").values()), list[Seat])
    return [seat for seat in found if pending or not seat.pending]


def position_of(keyring: Keyring, seat: Seat) -> Position | None:
    """As last seen, by whichever version. That is enough to name a space, but not to fold on."""
    record = keyring.get(POSITION, seat.id) or keyring.get(_FIRST_POSITION, seat.id)
    try:
        return msgspec.convert(record, Position) if record else None
    except msgspec.ValidationError:
        return None


def keep_position(keyring: Keyring, seat: Seat, position: Position) -> None:
    keyring.put(POSITION, seat.id, position)


def start_fold(keyring: Keyring, seat: Seat, secrets: list[str]) -> None:
    """Put an empty fold in the place of any other. Call it in a transaction."""
    _note_first_removals(keyring, seat)
    for table in _TABLES:
        keyring.trim(f"{_prefix(seat)}/{table}", 0)
    keep_position(keyring, seat, Position(secrets, FOLD_VERSION, seat.key.public))


def _note_first_removals(keyring: Keyring, seat: Seat) -> None:
    """The first release's fold shows only which logs were ended, and who has no key left."""
    if (old := position_of(keyring, seat)) is None or old.version:
        return
    names = [each.name for each in old.space.members if not each.keys]
    for secret in old.secrets[: old.log] if names else ():
        keyring.setdefault(_removals(seat), Keys.from_text(secret).id, Removal(names, []))


def note_removal(keyring: Keyring, seat: Seat, ended_log: str, removal: Removal) -> None:
    """After a restore a log is ended twice, and both removals must hold."""
    old = removals_seen(keyring, seat).get(ended_log, removal)
    both = Removal(sorted({*old.names, *removal.names}), sorted({*old.keys, *removal.keys}))
    keyring.put(_removals(seat), ended_log, both)


def removals_seen(keyring: Keyring, seat: Seat) -> dict[str, Removal]:
    """By the id of the log that each ended."""
    return msgspec.convert(keyring.all(_removals(seat)), dict[str, Removal])


def _prefix(seat: Seat) -> str:
    return f"space/{seat.id}/fold"


def _removals(seat: Seat) -> str:
    return f"space/{seat.id}/removal"


def drop_fold(keyring: Keyring, seat: Seat) -> None:
    """Every release's. The removals that this device saw are kept."""
    with keyring.transaction():
        _note_first_removals(keyring, seat)
        for kind, prefix in (POSITION, _prefix(seat)), (_FIRST_POSITION, f"space/{seat.id}"):
            keyring.delete(kind, seat.id)
            for table in _TABLES:
                keyring.trim(f"{prefix}/{table}", 0)


def drop_seat(keyring: Keyring, seat: Seat) -> None:
    drop_fold(keyring, seat)
    keyring.trim(_removals(seat), 0)
    keyring.delete("space", seat.id)


class Table(MutableMapping[str, T]):
    """Records that are read when asked for, and written by `flush`."""

    def __init__(self, keyring: Keyring, kind: str, shape: type[T]) -> None:
        self._keyring = keyring
        self._shape = shape
        self._kind = kind
        self._changed: dict[str, T] = {}

    def __getitem__(self, key: str) -> T:
        if key in self._changed:
            return self._changed[key]
        if (stored := self._stored(key)) is None:
            raise KeyError(key)
        return msgspec.convert(stored, self._shape)

    def __setitem__(self, key: str, value: T) -> None:
        self._changed[key] = value

    def __delitem__(self, key: str) -> None:
        raise TypeError("The fold deletes nothing.")

    def __iter__(self) -> Iterator[str]:
        return iter(self.loaded())

    def __len__(self) -> int:
        return len(self.loaded())

    def loaded(self) -> dict[str, T]:
        return self._all(self._kind) | self._changed

    def flush(self) -> None:
        for key, value in self._changed.items():
            self._store(key, value)
        self._changed.clear()

    def _all(self, kind: str) -> dict[str, T]:
        return {key: msgspec.convert(v, self._shape) for key, v in self._keyring.all(kind).items()}

    def _stored(self, key: str) -> object:
        return self._keyring.get(self._kind, key)

    def _store(self, key: str, value: T) -> None:
        self._keyring.put(self._kind, key, value)


class Tasks(Table[Task]):
    """Finished tasks lie apart and are left out of iteration, so an inbox never loads them."""

    def __init__(self, keyring: Keyring, prefix: str) -> None:
        super().__init__(keyring, f"{prefix}/live", Task)
        self._finished = f"{prefix}/finished"

    def finished(self) -> dict[str, Task]:
        return self._all(self._finished)

    def _stored(self, key: str) -> object:
        return super()._stored(key) or self._keyring.get(self._finished, key)

    def _store(self, key: str, value: Task) -> None:
        if value.state in FINISHED:
            self._keyring.delete(self._kind, key)
            self._keyring.put(self._finished, key, value)
        else:
            super()._store(key, value)


class Folded(State):
    """A `State` whose tables are in the keyring."""

    tasks: Tasks
    handoffs: Table[SharedHandoff]
    done: Table[str]

    def __init__(self, keyring: Keyring, seat: Seat, position: Position) -> None:
        prefix = _prefix(seat)
        handoffs = Table(keyring, f"{prefix}/handoff", SharedHandoff)
        done = Table(keyring, f"{prefix}/done", str)
        super().__init__(position.space, Tasks(keyring, prefix), handoffs, done)
        # By a handoff's id, the first log that gave each level of its link.
        self._links = Table(keyring, f"{prefix}/link", dict[str, int])
        self._exposed_logs = position.exposed_logs

    def note_link(self, event: events.Event, log: int) -> None:
        """An event can be read for ever, whatever later becomes of its code or packet."""
        if secret := events.link_secret(event):
            keys = Keys.from_text(secret)
            self._links[keys.id] = {keys.level: log} | self._links.get(keys.id, {})

    def exposure(self, link: Link) -> str:
        """What a removed member can do with this handoff: `edit`, `view`, or nothing."""
        first, log = self._links.get(link.keys.id, {}), self._exposed_logs
        return next((level for level in ("edit", "view") if first.get(level, log) < log), "")

    def flush(self) -> None:
        for table in (self.tasks, self.handoffs, self.done, self._links):
            table.flush()
