"""Cursor's editor: chats ("composers") and their messages ("bubbles"), as rows of one database.

It can be many gigabytes, and also holds the user's tokens. So rows are fetched by their keys.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from onward.capture import databases, events
from onward.capture.damage import loosely
from onward.capture.events import (
    About,
    Event,
    Given,
    Message,
    Request,
    Step,
    Stopped,
    mapping,
    objects,
    string,
)
from onward.capture.readers import cursor_tools as tools
from onward.capture.readers.workspaces import folders_of, path_of
from onward.capture.source import Conversation, Project, Source, Transcript
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.programs import app_settings

if TYPE_CHECKING:
    from apsw import Connection

# A row's value by its key, which is empty if there is none.
Rows = Callable[[str], bytes]
_USER, _AGENT, _THINKING = 1, 2, 30
_CONTENT = "composer.content."
# The SHA-256 of nothing.
_NO_FILE = f"{_CONTENT}e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
_TIMES = ("createdAt", "lastUpdatedAt", "conversationCheckpointLastUpdatedAt")


def _unreadable(why: str) -> Refusal:
    return Refusal(
        "unknown_format",
        f"This database cannot be read as Cursor's ({why}). Give User/globalStorage/state.vscdb, "
        "or a file from ~/.cursor/projects/*/agent-transcripts.",
    )


def _value(database: "Connection", table: str, key: str) -> bytes:
    query = f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?"
    return database.execute(query, [key]).get or b""


def _object(data: Any) -> Json:
    """Tools' arguments and results are JSON within JSON."""
    return mapping(loosely(data) if data and isinstance(data, str | bytes) else data)


def _listed(database: "Connection", key: str) -> list[Json]:
    return objects(_object(_value(database, "ItemTable", key)).get("allComposers"))


def _heads(
    database: "Connection", path: Path, is_wanted: Callable[[str], bool]
) -> Iterator[tuple[Json, str]]:
    """Each chat's entry in an index, with its folder. Cursor has kept three kinds of index."""
    storage = path.absolute().parent.parent / "workspaceStorage"
    windows = {
        each.name: folder
        for each in storage.glob("*")
        if (folder := next(filter(is_wanted, folders_of(each)), ""))
    }
    heads = []
    if "isSubagent" in databases.columns(database, "composerHeaders"):
        for key, window, value in database.execute(
            "SELECT composerId, workspaceId, CAST(value AS BLOB) FROM composerHeaders "
            "WHERE NOT coalesce(isSubagent, 0)"
        ):
            heads.append(
                {"composerId": key, "workspaceIdentifier": {"id": window}} | _object(value)
            )
    for head in heads + _listed(database, "composer.composerHeaders"):
        window = mapping(head.get("workspaceIdentifier"))
        folder = windows.get(string(window.get("id"))) or path_of(window.get("uri"))
        if is_wanted(folder):
            yield head, folder
    for name, folder in windows.items():
        heads = []
        with (
            contextlib.suppress(Refusal),
            databases.opened(storage / name / "state.vscdb", _unreadable) as own,
        ):
            heads = _listed(own, "composer.composerData")
        yield from ((head, folder) for head in heads)


def _updated(chat: Json) -> float:
    return max((t for t in map(chat.get, _TIMES) if isinstance(t, int | float)), default=0) / 1000


def _has_messages(database: "Connection", key: str) -> bool:
    query = "SELECT 1 FROM cursorDiskKV WHERE key > ? AND key < ? LIMIT 1"
    return bool(database.execute(query, [f"bubbleId:{key}:", f"bubbleId:{key};"]).get)


def find(project: Project) -> list[Transcript]:
    path = app_settings() / "Cursor" / "User" / "globalStorage" / "state.vscdb"
    found: dict[str, Transcript] = {}
    with contextlib.suppress(Refusal), databases.opened(path, _unreadable) as database:
        for head, _ in _heads(database, path, functools.cache(project.includes)):
            key = string(head.get("composerId"))
            if not head.get("subagentInfo") and _has_messages(database, key):
                found.setdefault(key, Transcript("cursor", path, _updated(head), key, key))
    return list(found.values())


def _chosen(source: Source, database: "Connection") -> str:
    if isinstance(source.choice, str) and _has_messages(database, source.choice):
        return source.choice
    chats = []
    for row, value in database.execute(
        "SELECT key, CAST(value AS BLOB) FROM cursorDiskKV "
        "WHERE key > 'composerData:' AND key < 'composerData;'"
    ):
        key, chat = row.partition(":")[2], _object(value)
        if not chat.get("subagentInfo") and _has_messages(database, key):
            chats.append(Conversation(key, string(chat.get("name")), _updated(chat)))
    return chats[source.choose(chats)].id


def read_database(source: Source, path: Path) -> Iterator[Event]:
    with databases.opened(path, _unreadable) as database:
        key = _chosen(source, database)
        heads = _heads(database, path, bool)
        yield About(next((folder for head, folder in heads if head.get("composerId") == key), None))
        yield from _chat(source, lambda row: _value(database, "cursorDiskKV", row), key)


def read_rows(source: Source, dump: Json) -> Iterator[Event]:
    """One chat's rows, copied out as `head`, `data`, `bubbles` and `content_blobs`."""
    key = string(mapping(dump.get("data")).get("composerId"))
    rows = {f"bubbleId:{key}:{each.get('bubbleId')}": each for each in objects(dump.get("bubbles"))}
    rows[f"composerData:{key}"] = mapping(dump.get("data"))
    values = {row: msgspec.json.encode(value) for row, value in rows.items()}
    for name, text in mapping(dump.get("content_blobs")).items():
        values[_CONTENT + name] = string(text).encode()
    yield About(path_of(mapping(mapping(dump.get("head")).get("workspaceIdentifier")).get("uri")))
    yield from _chat(source, lambda row: values.get(row, b""), key)


def _chat(source: Source, rows: Rows, key: str, is_main: bool = True) -> Iterator[Event]:
    chat = _object(rows(f"composerData:{key}"))
    model = string(mapping(chat.get("modelConfig")).get("modelName"))
    folder = path_of(mapping(chat.get("workspaceIdentifier")).get("uri"))
    yield About(folder, None if model == "default" else model, string(chat.get("name")), key)
    summary = mapping(mapping(chat.get("latestConversationSummary")).get("summary"))
    yield events.Summary(string(summary.get("summary")))
    # Messages that were rewound keep their rows, but leave this list. Some in it never get a row.
    for header in objects(chat.get("fullConversationHeadersOnly")):
        if not (row := rows(f"bubbleId:{key}:{header.get('bubbleId')}")):
            continue
        if not (bubble := _object(row)):
            source.skipped["damaged"] += 1
        elif bubble.get("type") == _USER:
            if not bubble.get("isSimulatedMsg"):
                yield Request(string(bubble.get("text")))
        elif bubble.get("type") == _AGENT:
            yield from _reply(source, rows, bubble, is_main)
        else:
            source.skipped["unknown"] += 1
    yield tools.plan(chat.get("todos"))
    if chat.get("status") == "aborted":
        yield Stopped("aborted")


def _reply(source: Source, rows: Rows, bubble: Json, is_main: bool) -> Iterator[Event]:
    if not (bubble.get("isThought") or bubble.get("capabilityType") == _THINKING):
        yield Message(string(bubble.get("text")), "turnDurationMs" in bubble or None)
    call = mapping(bubble.get("toolFormerData"))
    if tool := string(call.get("name")):
        given = _object(call.get("rawArgs")) | _object(call.get("params"))
        step, result = tools.step_of("", tool, given), _object(call.get("result"))
        extra = mapping(call.get("additionalData"))
        step.outcome, step.output = _outcome(call, step, given, result), _output(call, result)
        if step.edits and "afterContentId" in result:
            _fill_in_edit(step, rows, result)
        if tool in tools.QUESTIONS:
            yield from (answers := tools.answers(given, result))
            if not answers:
                yield tools.asked(given)
        elif tool not in ("todo_write", "update_current_step"):
            yield step
        yield from tools.proposed(tool, given)
        if is_main and (child := string(extra.get("subagentComposerId"))):
            yield from _delegated(_chat(source, rows, child, False), step.target)
    if error := mapping(bubble.get("errorDetails")):
        yield Stopped(string(error.get("message"), error.get("title")) or "an error")


def _delegated(work: Iterator[Event], task: str) -> Iterator[Event]:
    report = ""
    for event in work:
        if isinstance(event, Step):
            event.delegated, report = True, ""
            yield event
        elif isinstance(event, Message):
            report = event.text or report
    yield Given("report", task, report)


def _outcome(call: Json, step: Step, given: Json, result: Json) -> events.Outcome:
    verdict = mapping(call.get("additionalData")).get("status")
    if result.get("rejected") or "rejected" in (call.get("userDecision"), verdict):
        return "refused"
    if call.get("status") == "error":
        return "failed"
    if call.get("status") != "completed" or verdict == "cancelled":
        return "interrupted"
    if not step.command:
        return "failed" if verdict == "error" else "passed"
    # A status of 0 is left out, but so is that of a command that still runs.
    code = result.get("exitCodeV2", result.get("exitCode"))
    goes_on = given.get("isBackground") or result.get("isRunningInBackground")
    if code is None and verdict == "success" and result.get("notInterrupted") and not goes_on:
        return "passed"
    return "failed" if verdict == "error" else events.exit_outcome(code)


def _output(call: Json, result: Json) -> str:
    found = objects(mapping(call.get("additionalData")).get("topFiles"))
    names = [string(each.get("uri")) for each in found]
    for folder in objects(result.get("directories")):
        files = objects(folder.get("files"))
        names += [f"{folder.get('absPath', '.')}/{each.get('relPath')}" for each in files]
    error = _object(call.get("error")).get("clientVisibleErrorMessage")
    return string(result.get("output"), result.get("contents"), error, "\n".join(names))


def _fill_in_edit(step: Step, rows: Rows, result: Json) -> None:
    """An edit names the rows that hold the file before and after it."""
    keys = [string(result.get(name)) for name in ("beforeContentId", "afterContentId")]
    if keys[0] == _NO_FILE:
        step.edits = ((step.target, "added"),)
    if all(key.startswith(_CONTENT) for key in keys):
        before, after = (rows(key).decode(errors="replace").split("\n") for key in keys)
        old = set(before)
        new = [number for number, line in enumerate(after) if line not in old]
        step.code = "\n".join(after[number] for number in new)
        step.above = "\n".join(after[: new[0]][-200:]) if new else ""
