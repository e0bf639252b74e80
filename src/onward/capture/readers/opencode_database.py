"""OpenCode's databases. They also hold credentials, so only the tables of conversations are read.

OpenCode 1 writes `session`, `message` and `part`. OpenCode 2 writes `session_v2` and
`session_message`, and leaves the old tables as they were at the upgrade. Messages of both come out
in the shape of OpenCode 1's export.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from onward.capture import databases
from onward.capture.damage import loosely
from onward.capture.events import mapping, objects, string
from onward.capture.source import Project, Transcript
from onward.core.refusal import Refusal
from onward.core.state import Json

if TYPE_CHECKING:
    from apsw import Connection

# OpenCode 2's messages that neither the user nor the model wrote.
_IGNORED = {"system", "synthetic", "skill", "idle"}
_IGNORED |= {"agent-switched", "model-switched", "location-switched"}


class Session(NamedTuple):
    """`updated` is in seconds since 1970. `revert` says from which message on it was undone."""

    id: str
    title: str
    updated: float
    folder: str
    parent: str | None
    revert: Any
    is_v2: bool


class Stored(NamedTuple):
    """One message. `info` and each part are JSON, unless the row is damaged."""

    id: str
    info: bytes
    parts: list[bytes]


def find(project: Project) -> Iterator[Transcript]:
    found = []
    for path in _paths():
        with contextlib.suppress(Refusal), opened(path) as database:
            found += [(path, each) for each in sessions(database) if not each.parent]
    for path, session in sorted(found, key=lambda pair: -pair[1].updated):
        if project.includes(session.folder):
            yield Transcript("opencode", path, session.updated, session.id, session.id)


def _paths() -> set[Path]:
    """Each release channel has a file. OPENCODE_DB is a name in that folder, or a whole path."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"
    return {data / (os.environ.get("OPENCODE_DB") or "opencode.db"), *data.glob("opencode*.db")}


def opened(path: Path) -> contextlib.AbstractContextManager["Connection"]:
    return databases.opened(path, _unreadable)


def _unreadable(why: str) -> Refusal:
    return Refusal(
        "unknown_format",
        f"This database cannot be read as OpenCode's ({why}). "
        "Save the output of `opencode export` instead.",
    )


def sessions(database: "Connection") -> list[Session]:
    """Newest first. Of one that both versions hold, the copy that was used last."""
    found: dict[str, Session] = {}
    tables = [name for name in ("session", "session_v2") if databases.columns(database, name)]
    if not tables:
        raise _unreadable("it has no table of sessions")
    for table in tables:
        undone = "revert" if "revert" in databases.columns(database, table) else "NULL"
        for key, title, updated, folder, parent, revert in database.execute(
            "SELECT id, coalesce(title, ''), coalesce(time_updated, 0) / 1000.0, directory, "
            f"parent_id, {undone} FROM {table}"
        ):
            if key not in found or updated >= found[key].updated:
                revert = revert and loosely(revert)
                is_v2 = table == "session_v2"
                found[key] = Session(key, title, updated, folder, parent, revert, is_v2)
    return sorted(found.values(), key=lambda each: -each.updated)


def todos(database: "Connection", session: Session) -> list[tuple[str, str]]:
    """The plan as (title, status). Neither an undo nor OpenCode 2 keeps this table up to date."""
    if session.revert or session.is_v2 or not databases.columns(database, "todo"):
        return []
    query = "SELECT content, status FROM todo WHERE session_id = ? ORDER BY position"
    return [(title, status) for title, status in database.execute(query, [session.id])]


def messages(database: "Connection", session: Session) -> Iterator[Stored]:
    return (_of_v2 if session.is_v2 else _of_v1)(database, session.id)


def _of_v1(database: "Connection", session: str) -> Iterator[Stored]:
    for key, data in database.execute(
        "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id",
        [session],
    ):
        parts = database.execute(
            "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id", [key]
        )
        yield Stored(key, data or b"", [part or b"" for (part,) in parts])


def _of_v2(database: "Connection", session: str) -> Iterator[Stored]:
    for key, kind, data in database.execute(
        "SELECT id, type, CAST(data AS BLOB) FROM session_message WHERE session_id = ? "
        "ORDER BY seq",
        [session],
    ):
        if isinstance(message := loosely(data or b"null"), dict):
            info, parts = _converted(key, kind, message)
            yield Stored(key, msgspec.json.encode(info), list(map(msgspec.json.encode, parts)))
        else:
            yield Stored(key, data or b"", [])


def _converted(key: str, kind: str, message: Json) -> tuple[Json, list[Json]]:
    if kind == "user":
        return {"role": "user"}, [{"type": "text", "text": message.get("text")}]
    info: Json = {"role": "assistant"}
    if kind == "assistant":
        info["modelID"] = mapping(message.get("model")).get("id")
        if error := mapping(message.get("error") or mapping(message.get("retry")).get("error")):
            info["error"] = {"name": error.get("type"), "data": error}
        content = objects(message.get("content"))
        parts = [_tool(each) if each.get("type") == "tool" else each for each in content]
        files = mapping(message.get("snapshot")).get("files")
        return info, [*parts, {"type": "patch", "files": files}] if files else parts
    if kind == "compaction":
        if message.get("status", "completed") != "completed":
            return info, []
        return info | {"summary": True}, [{"type": "text", "text": message.get("summary")}]
    if kind == "shell":
        state = {
            "status": "running" if message.get("status") == "running" else "completed",
            "input": {"command": message.get("command")},
            "output": string(mapping(message.get("output")).get("output")),
            "metadata": {"exit": message.get("exit")},
        }
        return info, [{"type": "tool", "tool": "bash", "callID": key, "state": state}]
    # An ignored message still has its place, since an undo may start at it.
    return info if kind in _IGNORED else {"role": kind}, []


def _tool(part: Json) -> Json:
    state, name = mapping(part.get("state")), part.get("name")
    given, error = mapping(state.get("input")), mapping(state.get("error"))
    output = "\n".join(string(each.get("text")) for each in objects(state.get("content")))
    said = string(error.get("message"))
    if error.get("type") == "permission.rejected":
        said = f"The user or a rule rejected this: {said}"
    elif error.get("type") == "aborted":
        said = f"aborted: {said}"
    converted = {
        "status": state.get("status"),
        "input": {"filePath": given.get("path")} | given,
        "output": output,
        "error": said,
        "metadata": {"exists": not output.startswith("Created ")} | mapping(state.get("metadata")),
    }
    tool = "bash" if name == "shell" else name
    return {"type": "tool", "tool": tool, "callID": part.get("id"), "state": converted}
