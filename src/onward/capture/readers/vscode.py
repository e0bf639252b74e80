"""Copilot in VS Code: a chat as one JSON object, or as a log of changes to that object."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from onward.capture import events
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
from onward.capture.readers.workspaces import folders_of, path_of
from onward.capture.source import Format, Project, Source, Transcript, newest_first
from onward.core.state import Json
from onward.programs import app_settings


class _Change(Struct, gc=False):
    kind: int
    k: list[str | int] = []
    v: Any = None
    i: int | None = None


_CHANGES, _CHATS = Decoder(_Change), Decoder(Json)
_INITIAL, _SET, _PUSH, _DELETE = range(4)
_COMPLETE, _CANCELLED = 1, 2
_DENIED, _SKIPPED = 0, 5
_LOG = rb'"kind"\s*:\s*0\s*,\s*"v"\s*:\s*\{|"k"\s*:\s*\[\s*"requests"'
_BUILDS = ("Code", "Code - Insiders")
_ACTIONS: dict[str, events.Action] = {
    "readFile": "read",
    "findFiles": "search",
    "findTextInFiles": "search",
    "searchCodebase": "search",
}
_EDITORS = {"createFile", "applyPatch", "replaceString", "multiReplaceString", "insertEdit"}
_EDITORS |= {"editNotebook", "vscode_editFile_internal"}
_EDITS = ("textEditGroup", "notebookEditGroup", "workspaceEdit", "externalEdit")
_CARRIES = ("toolInvocationSerialized", "questionCarousel", "planReview", *_EDITS)
_EDIT_KINDS: dict[str, events.Change] = {"create": "added", "rename": "added", "delete": "deleted"}


def _replayed(source: Source) -> Json:
    chat: Json = {"requests": []}
    for change in source.lines(_CHANGES):
        if change.kind == _INITIAL:
            chat = mapping(change.v)
        elif change.kind in (_SET, _PUSH, _DELETE):
            try:
                _apply(chat, change)
            except (LookupError, TypeError, AttributeError):
                source.skipped["damaged"] += 1
        else:
            source.skipped["unknown"] += 1
    return chat


def _apply(parent: Any, change: _Change) -> None:
    for key in change.k[:-1]:
        parent = parent[key]
    key = change.k[-1]
    if change.kind != _PUSH:
        parent[key] = change.v
        return
    items = parent[key] = parent.get(key) or []
    items[len(items) if change.i is None else change.i :] = change.v or []


def _text(value: Any) -> str:
    """Of a string or of a piece of Markdown."""
    return string(value, mapping(value).get("value"))


def _prose(part: Json) -> str:
    kind = part.get("kind")
    if kind == "inlineReference":
        target = mapping(part.get("inlineReference"))
        path = path_of(target.get("uri") or target)
        return f"`{string(part.get('name'), target.get('name'), path.rpartition('/')[2])}`"
    if kind in ("markdownContent", "markdownVuln"):
        return _text(part.get("content"))
    return "" if kind else string(part.get("value"))


def _unfenced(text: str, follows_edit: bool, precedes_edit: bool) -> str:
    """An edit is shown in a code block, whose fences are stored with the prose around it."""
    text = text.strip()
    if follows_edit:
        text = re.sub(r"\A`{3,}(?:\n|\Z)", "", text)
    before, _, last = text.rpartition("\n")
    is_open = last.startswith("```") and len(re.findall(r"(?m)^```", text)) % 2
    return (before if precedes_edit and is_open else text).strip()


def _response(parts: list[Json], is_complete: bool) -> Iterator[Event]:
    prose: list[str] = []
    tool: Json = {}
    follows_edit = False
    carriers = [part for part in parts if part.get("kind") in _CARRIES]
    for part in parts:
        kind = part.get("kind")
        if kind not in _CARRIES:
            prose.append(_prose(part))
            continue
        yield Message(_unfenced("".join(prose), follows_edit, kind in _EDITS), False)
        prose, follows_edit = [], kind in _EDITS
        if kind == "toolInvocationSerialized":
            tool = part
            yield from _tool(part, not is_complete and part is carriers[-1])
        elif kind == "questionCarousel":
            yield from _questions(part)
        elif kind == "planReview":
            yield from _review(part)
        else:
            yield _edit(part, tool)
    yield Message(_unfenced("".join(prose), follows_edit, False), is_complete)


def _tool(part: Json, may_be_running: bool) -> Iterator[Event]:
    name = string(part.get("toolId")).removeprefix("copilot_")
    data, details = mapping(part.get("toolSpecificData")), part.get("resultDetails")
    step = Step(string(part.get("toolCallId")), name, outcome="passed")
    step.delegated = bool(part.get("subAgentInvocationId") or part.get("fromSubAgent"))
    if data.get("kind") == "terminal":
        line = mapping(data.get("commandLine"))
        step.command = string(line.get("userEdited"), line.get("original"), data.get("command"))
        step.folder = path_of(data.get("cwd"))
        step.output = string(mapping(data.get("terminalCommandOutput")).get("text"))
        step.outcome = events.exit_outcome(
            mapping(data.get("terminalCommandState")).get("exitCode")
        )
        if may_be_running and step.outcome == "unknown":
            step.outcome = "interrupted"
    else:
        step.target, step.output = _target(part), _output(details)
        step.action = events.action_of(name, _ACTIONS)
    # Old versions store a boolean, and all store nothing while the user has not decided.
    confirmed = part.get("isConfirmed")
    if confirmed is False or mapping(confirmed).get("type") in (_DENIED, _SKIPPED):
        step.outcome = "refused"
    elif confirmed is None and (may_be_running or not step.command):
        step.outcome = "interrupted" if may_be_running else "unknown"
    elif mapping(details).get("isError"):
        step.outcome = "failed"
    if data.get("kind") == "todoList":
        if not step.delegated:
            items = events.plan(data.get("todoList"), "title").items.items()
            yield events.Plan({key: (title, s.replace("-", "_")) for key, (title, s) in items})
    # An edit that was made has a part of its own.
    elif name not in _EDITORS or step.outcome != "passed":
        yield step
    if data.get("kind") == "subagent":
        yield Given("report", string(data.get("description")), string(data.get("result")))


def _target(part: Json) -> str:
    """Arguments are not stored with a call, only the line that the chat showed for it."""
    shown = part.get("invocationMessage")
    uris = mapping(mapping(shown).get("uris")).values()
    files = [
        path_of(uri) for uri in uris if not string(mapping(uri).get("scheme")).startswith("http")
    ]
    quoted = re.search(r"`([^`]+)`", _text(shown))
    return string(*files, quoted and quoted[1], _text(shown))


def _output(details: Any) -> str:
    if isinstance(details, list):
        return "\n".join(path_of(each.get("uri") or each) for each in objects(details))
    output = mapping(details).get("output")
    texts = (string(each.get("value")) for each in objects(output) if each.get("isText"))
    return string(output) or "\n".join(texts)


def _edit(part: Json, tool: Json) -> Step:
    """`tool` is the latest call before it."""
    step = Step("", "edit", outcome="passed", delegated=bool(tool.get("subAgentInvocationId")))
    is_new = tool.get("toolId") == "copilot_createFile"
    change = _EDIT_KINDS.get(string(part.get("editKind")), "added" if is_new else "changed")
    edits: list[tuple[Any, events.Change]] = [(part.get("originalUri"), "moved")]
    edits.append((part.get("uri"), change))
    if part.get("kind") == "workspaceEdit":
        for each in objects(part.get("edits")):
            old, new = each.get("oldResource"), each.get("newResource")
            edits += [(old, "moved" if new else "deleted"), (new, "added")]
    elif isinstance(groups := part.get("edits"), list):
        step.code = "\n".join(string(e.get("text")) for group in groups for e in objects(group))
    step.edits = tuple((path_of(uri), change) for uri, change in edits if uri)
    return step


def _questions(part: Json) -> Iterator[Event]:
    given, pairs = mapping(part.get("data")), []
    for question in objects(part.get("questions")):
        answer = given.get(string(question.get("id")))
        chosen = mapping(answer)
        several = chosen.get("selectedValues")
        values = [
            answer,
            chosen.get("selectedValue"),
            *(several if isinstance(several, list) else ()),
        ]
        text = string(_text(question.get("message")), question.get("title"))
        pairs.append((text, list(filter(string, [*values, chosen.get("freeformValue")]))))
    yield from events.answers(pairs)
    if not (given or part.get("isUsed")):
        yield events.Asked("\n".join(text for text, _ in pairs))


def _review(part: Json) -> Iterator[Event]:
    plan, verdict = string(part.get("content")), mapping(part.get("data"))
    if verdict.get("action") and not verdict.get("rejected"):
        yield Request(plan, "plan")
    else:
        yield Given("plan", string(part.get("title")), plan)
    yield Request(string(verdict.get("feedback")))


def _exchange(request: Json) -> Iterator[Event]:
    parts = objects(request.get("response"))
    # What was undone stays stored until the next prompt.
    if undone := mapping(request.get("shouldBeRemovedOnSend")):
        stops = [part.get("id") if part.get("kind") == "undoStop" else None for part in parts]
        if not undone.get("afterUndoStop") or undone["afterUndoStop"] not in stops:
            return
        parts = parts[: stops.index(undone["afterUndoStop"])]
    bases = (path_of(part["baseUri"]) for part in parts if "baseUri" in part)
    yield About(next(bases, None), string(request.get("modelId")).removeprefix("copilot/"))
    # A click on a button, and news from a terminal, are stored as requests too.
    if not (request.get("confirmation") or request.get("isSystemInitiated")):
        yield Request(string(request.get("message"), mapping(request.get("message")).get("text")))
    result, state = mapping(request.get("result")), mapping(request.get("modelState")).get("value")
    metadata = mapping(result.get("metadata"))
    for summary in objects(metadata.get("summaries") or [metadata.get("summary")]):
        yield events.Summary(string(summary.get("text")))
    why = string(mapping(result.get("errorDetails")).get("message"))
    if state == _CANCELLED or request.get("isCanceled"):
        why = "cancelled"
    elif metadata.get("maxToolCallsExceeded"):
        why = "it reached VS Code's limit on tool calls"
    is_complete = not (why or undone) and (state == _COMPLETE or (state is None and bool(result)))
    yield from _response(parts, is_complete)
    if why:
        yield Stopped(why)


def read(source: Source) -> Iterator[Event]:
    is_log = re.search(_LOG, source.head())
    chats = [_replayed(source)] if is_log else source.each(source.documents(source.whole()), _CHATS)
    folders = folders_of(source.path.absolute().parent.parent) if source.path else []
    for chat in chats:
        title, session = string(chat.get("customTitle")), string(chat.get("sessionId"))
        yield About(string(*folders), title=title, session=session)
        for request in objects(chat.get("requests")):
            if not request.get("isHidden"):
                yield from _exchange(request)


def find(project: Project) -> Iterator[Transcript]:
    found = [
        transcript._replace(session=transcript.path.stem)
        for build in _BUILDS
        for chats in (app_settings() / build).glob("User/workspaceStorage/*/chatSessions")
        if any(map(project.includes, folders_of(chats.parent)))
        for transcript in newest_first("vscode", chats, "*.json*")
        # The old form stays behind when a chat moves to the new.
        if transcript.path.suffix == ".jsonl" or not transcript.path.with_suffix(".jsonl").exists()
    ]
    return iter(sorted(found, key=lambda each: -each.updated))


FORMAT = Format("vscode", "Copilot in VS Code", _LOG + rb'|"responderUsername"\s*:', read, find)
