"""Where Codex CLI keeps its rollouts, and the earlier ones that a rollout continues."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from onward.capture import compressed
from onward.capture.source import Project, Source, Transcript, newest_first

_FOLDERS = ("sessions", "archived_sessions")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_ANCESTORS = 200
_MISSING = "the start of this session, since the file that it continues is not here"


class _Base(Struct):
    thread_id: str
    end_byte_offset: int


class _Meta(Struct):
    id: str | None = None
    cwd: str | None = None
    source: Any = None
    history_base: _Base | None = None


class _Record(Struct):
    payload: _Meta


_RECORDS = Decoder(_Record)


def is_sub_agent(source: Any) -> bool:
    return isinstance(source, dict) and "subagent" in source


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _meta(source: Source) -> _Meta:
    payloads = (record.payload for record in islice(source.lines(_RECORDS), 50))
    return next((each for each in payloads if each.cwd), _Meta())


def _meta_at(path: Path) -> _Meta:
    return _meta(Source(compressed.start_of(path)))


def find(project: Project) -> Iterator[Transcript]:
    patterns = (f"{folder}/**/rollout-*.jsonl*" for folder in _FOLDERS)
    found = [each for pattern in patterns for each in newest_first("codex", _home(), pattern)]
    for transcript in sorted(found, key=lambda each: -each.updated):
        if transcript.path.suffix not in (".jsonl", ".zst"):
            continue
        meta = _meta_at(transcript.path)
        if not is_sub_agent(meta.source) and project.includes(meta.cwd):
            yield transcript._replace(
                session=meta.id or "", scripted=meta.source in ("exec", "mcp")
            )


def lineage(source: Source) -> list[Source]:
    """`source`, after what it takes over of the rollouts before it. A fork copies nothing."""
    sources, seen = [source], set[str]()
    while base := _meta(Source(compressed.start_of(sources[0].file))).history_base:
        path = None if base.thread_id in seen else _rollout(base.thread_id, source.path)
        seen.add(base.thread_id)
        try:
            if path and len(seen) <= _MAX_ANCESTORS:
                sources.insert(0, source.part_of(path, base.end_byte_offset))
                continue
        except OSError:
            pass
        source.unread = _MISSING
        break
    return sources


def _rollout(key: str, near: Path | None) -> Path | None:
    """Its id is the last UUID in its name or, for a file that was renamed, in its first line."""
    homes = [
        each.parent for each in (near.resolve().parents if near else ()) if each.name in _FOLDERS
    ]
    beside = [each for each in near.parent.glob("*.jsonl*") if each != near] if near else []
    stored = (
        path
        for home in dict.fromkeys([*homes, _home()])
        for folder in _FOLDERS
        for path in home.glob(f"{folder}/**/rollout-*.jsonl*")
    )
    named = (each for each in chain(beside, stored) if _UUID.findall(each.name)[-1:] == [key])
    renamed = (each for each in beside if not _UUID.search(each.name) and _meta_at(each).id == key)
    return next(chain(named, renamed), None)
