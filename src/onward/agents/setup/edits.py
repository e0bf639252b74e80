"""What setting up, or undoing it, changes in each file. Nothing is written until `Edit.make`."""

import codecs
import contextlib
import copy
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from onward.agents.program import SERVER_NAME, Program
from onward.agents.setup import jsonc
from onward.agents.setup.entry import copied_values, entry_for
from onward.client.files import replacing
from onward.client.keyring import Keyring
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import excerpt

_KIND = "setup"
OURS = b"Installed by `onward setup`"


class Edit(NamedTuple):
    """None is no file. `entry` is what the file gets; `before` is what an undo needs to know."""

    file: Path
    old: bytes | None
    new: bytes | None
    entry: Json | None = None
    before: Json | None = None
    kind: str = _KIND  # of the keyring's record of `before`

    def make(self, keyring: Keyring) -> None:
        if self.old == self.new:
            return
        if read(self.file) != self.old:
            raise Refusal("file_changed", f"{self.file} changed meanwhile. Run this again.")
        if self.new is None:
            self.file.unlink()
            if self.file.parent.name == SERVER_NAME:
                with contextlib.suppress(OSError):
                    self.file.parent.rmdir()
        else:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            mode = None if self.old is None else self.file.stat().st_mode
            with replacing(self.file) as file:
                file.write(self.new)
            if mode is not None:
                self.file.chmod(mode)
        if self.before:
            keyring.setdefault(self.kind, str(self.file), self.before)
        else:
            keyring.delete(self.kind, str(self.file))


def read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


class Configuration:
    """A program's settings. Each change is read back, so that nothing else can be lost."""

    def __init__(self, file: Path) -> None:
        # Slow to import, and `onward --help` loads this module.
        from onward.agents.setup import toml

        self._file = file
        self._syntax = toml if file.suffix == ".toml" else jsonc
        self.old = read(file)
        try:
            self.text = (self.old or b"").decode("utf-8-sig")
            self.value: Json = self._syntax.load(self.text)
        except UnicodeError:
            raise self.unusable("it is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise self.unusable(excerpt(str(error), 200)) from None

    def found(self, path: Sequence[str]) -> Json | None:
        value = self.value
        for name in ("", *path):
            if name and name not in value:
                return None
            if not isinstance(value := value[name] if name else value, dict):
                raise self.unusable(f"{name or 'the whole of it'} is not an object")
        return value

    def change(self, path: Sequence[str], value: Any) -> None:
        """None removes. Of an object that is there, only the members that differ change."""
        expected = inner = copy.deepcopy(self.value)
        for name in path[:-1]:
            inner = inner.setdefault(name, {})
        if (old := inner.pop(path[-1], None)) == value:
            return
        if isinstance(old, dict) and isinstance(value, dict):
            for name in value | old:
                self.change([*path, name], value.get(name))
            return
        try:
            if value is None:
                text = self._syntax.remove(self.text, path)
            else:
                text, inner[path[-1]] = self._syntax.put(self.text, path, value), value
            result = self._syntax.load(text)
        except ValueError:
            result = None
        if result is None or _pruned(result) != _pruned(expected):
            raise self.unusable("its layout is one that Onward cannot change safely")
        self.text, self.value = text, result

    def append(self, path: Sequence[str], value: Any) -> None:
        """To a list in a JSON file, whose other elements keep their text."""
        if not (listed := (self.found(path[:-1]) or {}).get(path[-1])):
            return self.change(path, [value])
        listed.append(value)
        return self._become(jsonc.append(self.text, path, value))

    def remove_element(self, path: Sequence[str], index: int, *inner: tuple[str, int]) -> None:
        listed, last = (self.found(path[:-1]) or {})[path[-1]], index
        for name, place in inner:
            listed, last = listed[last][name], place
        del listed[last]
        self._become(jsonc.remove_element(self.text, path, index, *inner))

    def _become(self, text: str) -> None:
        with contextlib.suppress(ValueError):
            if jsonc.load(text) == self.value:
                self.text = text
                return
        raise self.unusable("its layout is one that Onward cannot change safely")

    def remaining(self, was_there: bool) -> bytes | None:
        """After an undo. None if Onward made the file, and nothing else is in it."""
        made_here = not (was_there or self._file.is_symlink())
        is_empty = self.text.strip() in ("", "{}")
        return None if self.old is None or (made_here and is_empty) else self.encoded()

    def encoded(self) -> bytes:
        mark = codecs.BOM_UTF8 if (self.old or b"").startswith(codecs.BOM_UTF8) else b""
        return mark + self.text.encode()

    def unusable(self, why: str) -> Refusal:
        return Refusal(
            "invalid_configuration",
            f"{self._file} was left as it is: {why}. Mend it and run this again.",
        )


class _Servers(Configuration):
    def __init__(self, program: Program) -> None:
        super().__init__(program.settings)
        self.found([program.servers_key])
        self.path = program.server_path(self.value)
        self.found([*self.path, program.variables_key])


def _pruned(value: Any) -> Any:
    """In TOML a table that is only implied goes with its last member."""
    if not isinstance(value, dict):
        return value
    return {name: kept for name, inner in value.items() if (kept := _pruned(inner)) != {}}


def registering(program: Program, options: list[str]) -> Edit:
    configuration = _Servers(program)
    path = configuration.path
    mine = configuration.found(path)
    entry = entry_for(program, options)
    if mine and mine.keys() & {"url", "httpUrl"}:
        raise Refusal(
            "name_taken",
            f"{program.settings} already has a remote server named {SERVER_NAME}, which was "
            "left as it is. Rename or remove it to use the local one.",
        )
    before = {
        "version": 1,
        "file": configuration.old is not None,
        "parent": configuration.found(path[:-1]) is not None,
        "entry": mine,
    }
    # What the user added to the entry stays, such as a timeout or another variable.
    theirs = (mine or {}).get(program.variables_key, {})
    merged = (mine or {}) | entry
    if variables := theirs | entry.get(program.variables_key, {}):
        merged[program.variables_key] = variables
    for key in entry.keys() - {"command", "args"}:
        if isinstance(entry[key], list) and isinstance(listed := (mine or {}).get(key), list):
            merged[key] = listed + [name for name in entry[key] if name not in listed]
    configuration.change(path, merged)
    if copied := copied_values(program):
        entry[program.variables_key] = entry[program.variables_key] | dict.fromkeys(copied, "…")
    return Edit(program.settings, configuration.old, configuration.encoded(), entry, before)


def unregistering(program: Program, keyring: Keyring) -> Edit:
    configuration = _Servers(program)
    path, old = configuration.path, configuration.old
    mine = configuration.found(path)
    if mine is None or mine.keys() & {"url", "httpUrl"}:
        return Edit(program.settings, old, old)
    before = keyring.get(_KIND, str(program.settings)) or {
        "file": True,
        "parent": True,
        "entry": None,
    }
    configuration.change(path, before["entry"])
    if not before["parent"] and configuration.found(path[:-1]) == {}:
        configuration.change(path[:-1], None)
    return Edit(program.settings, old, configuration.remaining(before["file"]))


def registration(program: Program) -> Json | None:
    configuration = _Servers(program)
    return configuration.found(configuration.path)


def is_registered(program: Program) -> bool:
    with contextlib.suppress(Refusal, OSError):
        return registration(program) is not None
    return False


def skill_edit(folder: Path, wanted: bool) -> Edit | None:
    """None where the user has a skill of their own by our name."""
    file = folder / SERVER_NAME / "SKILL.md"
    if (old := read(file)) is not None and OURS not in old:
        return None
    return Edit(file, old, files(__package__).joinpath("SKILL.md").read_bytes() if wanted else None)
