"""Real text to search for secrets, as pairs of a name and a text."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from tests.support import ROOT, SAMPLES

Texts = Iterator[tuple[str, str]]

# The arguments in which the agents' editing tools take code.
_EDITS = {
    *("old_string", "new_string", "oldString", "newString", "oldText", "newText"),
    *("unified_diff", "patchText", "originalFile"),
}
_PATHS = {"file_path", "filePath", "path"}


def _texts(paths: Iterable[Path], root: Path) -> Texts:
    for path in sorted(paths):
        try:
            yield path.relative_to(root).as_posix(), path.read_text("utf-8")
        except (OSError, ValueError):
            continue


def repository() -> Texts:
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    return _texts((ROOT / name for name in names.split("\0") if name), ROOT)


def dependencies() -> Texts:
    """Every text file of the packages that `pip install onward[postgres]` brings."""
    wanted, seen, read = [Requirement("onward[postgres]")], set(), {"onward"}
    while wanted:
        requirement = wanted.pop()
        if (key := (requirement.name, frozenset(requirement.extras))) in seen:
            continue
        seen.add(key)
        package = metadata.distribution(requirement.name)
        extras = [{"extra": extra} for extra in ("", *requirement.extras)]
        for each in map(Requirement, package.requires or ()):
            if not each.marker or any(map(each.marker.evaluate, extras)):
                wanted.append(each)
        if package.name not in read:
            read.add(package.name)
            root = Path(str(package.locate_file("")))
            yield from _texts((root / f for f in package.files or () if ".." not in f.parts), root)


def _strings(value: Any, written: bool = False) -> Iterator[tuple[bool, str]]:
    """Each text in a JSON value, and whether it is code that an agent wrote or replaced."""
    if isinstance(value, str):
        yield written or value.startswith("*** Begin Patch"), value
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict):
        writes = not _PATHS.isdisjoint(value) and "numLines" not in value
        for key, each in value.items():
            yield from _strings(each, key in _EDITS or (writes and key == "content"))


def samples(patches: bool) -> Texts:
    """The real transcripts' patches, or all their other texts. Each text comes once."""
    seen = set()
    for path in sorted([*SAMPLES.glob("long/*"), *SAMPLES.glob("transcripts/*")]):
        data = path.read_bytes()
        for record in data.splitlines() if path.suffix == ".jsonl" else [data]:
            for written, text in _strings(json.loads(record)):
                if written == patches and text not in seen:
                    seen.add(text)
                    yield path.name, text
