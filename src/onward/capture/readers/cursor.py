"""Cursor: the editor's database, or the JSON lines that its agent writes.

The lines are all that is read of Cursor's CLI. They hold no result of any tool.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from onward.capture import databases
from onward.capture.damage import loosely
from onward.capture.events import About, Event, Message, Request, Step, Stopped, mapping, string
from onward.capture.readers import cursor_editor as editor
from onward.capture.readers import cursor_tools as tools
from onward.capture.source import Format, Project, Source, Transcript, newest_first
from onward.core.state import Json


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    input: Any = None


class _Message(Struct, gc=False):
    content: str | list[_Block] = ""


class _Record(Struct, gc=False):
    role: str = ""
    message: _Message = field(default_factory=_Message)
    type: str = ""
    status: str = ""
    error: Any = None


_RECORDS, _DUMPS = Decoder(_Record), Decoder(Json)
_FOLDER = "agent-transcripts"
# It stands where the model's reasoning was.
_HIDDEN = re.compile(r"(?m)^\[REDACTED\]$")


def _typed(text: str) -> str:
    """Cursor puts the time, open files and rules around what the user typed."""
    _, opens, rest = text.partition("<user_query>")
    if opens:
        return (rest.rpartition("</user_query>")[0] or rest).strip()
    return "" if re.match(r"\s*<(?:timestamp|\w(?>\w*?_)\w++)>", text) else text


def _reply(blocks: list[_Block]) -> Iterator[Event]:
    uses_tools = any(block.type == "tool_use" for block in blocks)
    for block in blocks:
        given = mapping(block.input)
        if block.type == "text":
            yield Message(_HIDDEN.sub("", block.text).strip(), False if uses_tools else None)
        elif block.name == "TodoWrite":
            yield tools.plan(given.get("todos"), not given.get("merge"))
        elif block.name in tools.QUESTIONS:
            yield tools.asked(given)
        elif block.type == "tool_use" and block.name != "UpdateCurrentStep":
            yield tools.step_of("", block.name, block.input)
            yield from tools.proposed(block.name, given)


def _returned(reply: list[Event]) -> Iterator[Event]:
    """The agent went on, so its calls had ended. How is not known, which matters for changes."""
    for event in reply:
        if isinstance(event, Step):
            event.outcome = "passed" if event.action in ("read", "search") else "unknown"
        yield event


def _read_lines(source: Source) -> Iterator[Event]:
    if source.path and (kept := [p for p in source.path.absolute().parents if p.name == _FOLDER]):
        yield About(_folder_of(kept[0].parent), session=source.path.stem)
    reply: list[Event] = []
    for record in source.lines(_RECORDS):
        content = record.message.content
        blocks = [_Block("text", content)] if isinstance(content, str) else content
        if record.role == "assistant":
            yield from _returned(reply)
            reply = list(_reply(blocks))
        elif record.role == "user":
            yield from _returned(reply)
            reply = []
            yield Request(_typed("\n\n".join(each.text for each in blocks if each.type == "text")))
        elif record.type == "turn_ended":
            if record.status != "success":
                yield from [*reply, Stopped(string(record.error, record.status))]
            else:
                if reply and isinstance(reply[-1], Message):
                    reply[-1].closes = True
                yield from _returned(reply)
            reply = []
        elif record.type != "metadata":
            source.skipped["unknown"] += 1
    yield from reply


def read(source: Source) -> Iterator[Event]:
    if path := databases.path_of(source):
        yield from editor.read_database(source, path)
    elif re.search(rb'"fullConversationHeadersOnly"\s*:', source.head() + source.tail()):
        for dump in source.each(source.documents(source.whole()), _DUMPS):
            yield from editor.read_rows(source, dump)
    else:
        yield from _read_lines(source)


def _slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def _folder_of(kept: Path) -> str | None:
    """The folder that Cursor named `kept` after. None if two could be meant, as a-b and a/b."""
    with contextlib.suppress(OSError):
        trusted = mapping(loosely((kept / ".workspace-trusted").read_bytes()))
        if folder := string(trusted.get("workspacePath")):
            return folder
    slug = _slug(kept.name)
    root, rest = (f"{slug[:1]}:\\", slug[2:]) if os.name == "nt" else ("/", slug)
    folders = list(_spelled(root, f"{rest}-"))
    return folders[0] if len(folders) == 1 else None


def _spelled(folder: str, rest: str) -> Iterator[str]:
    if not rest:
        yield folder
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            # A name with no Latin letter or digit leaves no trace.
            part = f"{slug}-" if (slug := _slug(entry.name)) else ""
            if rest.startswith(part) and entry.is_dir(follow_symlinks=False):
                yield from _spelled(entry.path, rest.removeprefix(part))


def find(project: Project) -> Iterator[Transcript]:
    # The editor writes lines too, but its database has the results.
    found = {each.session: each for each in editor.find(project)}
    start = _slug(str(project.root))
    for kept in (Path.home() / ".cursor" / "projects").glob("*"):
        if _slug(kept.name).startswith(start) and project.includes(_folder_of(kept)):
            for pattern in ("*/*.jsonl", "*.jsonl"):
                for each in newest_first("cursor", kept / _FOLDER, pattern):
                    found.setdefault(each.path.stem, each._replace(session=each.path.stem))
    return iter(sorted(found.values(), key=lambda each: -each.updated))


FORMAT = Format(
    "cursor",
    "Cursor",
    rb"\ASQLite format 3\x00(?s:.{0,4096})cursorDiskKV|"
    rb'"fullConversationHeadersOnly"\s*:|"type"\s*:\s*"turn_ended"|'
    rb'\{\s*"role"\s*:\s*"(?:user|assistant)"\s*,\s*"message"\s*:\s*\{\s*"content"',
    read,
    find,
)
