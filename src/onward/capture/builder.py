"""A session as handoff state and a conversation, both redacted. It is hop 1 until it is merged."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from onward.capture import outcomes, progress, stopping, talk
from onward.capture.events import Change, Message, Plan, Request, Step, Summary
from onward.capture.long_texts import LongTexts
from onward.capture.paths import combined, is_outside, relative
from onward.capture.turns import Session
from onward.core import hops
from onward.core.conversation import Entry
from onward.core.secrets import Finding, redact, redact_all
from onward.core.state import Json
from onward.core.summaries import Parts
from onward.core.text import excerpt

LAST_COMMANDS = 8
_CONCLUSION_CHARS = 600
_STATUSES = {"completed": "done", "in_progress": "in_progress", "blocked": "blocked"}
_NOT_RUN = {"refused": "was not allowed to run", "interrupted": "did not finish"}


class Built(NamedTuple):
    """`state` is not yet cut to the limits. It is empty if nothing was said or done."""

    state: Json
    conversation: list[Entry]


def build(
    session: Session, agent: str, long: LongTexts, findings: list[Finding], whole: bool
) -> Built:
    """Texts are redacted before any is shortened. Unless `whole`, there is no conversation."""
    events, project = session.events, session.about.folder or ""
    message = next((each for each in reversed(events) if isinstance(each, Message)), Message(""))
    summary = next((each for each in reversed(events) if isinstance(each, Summary)), Summary(""))
    steps, notable = _last_commands([e for e in events if isinstance(e, Step) and e.command])
    state: Json = {
        "summary": Parts("", message.text, summary.text).joined(),
        "tasks": _tasks(session.plans),
        "requests": [
            {"text": each.text, "kind": each.kind, "basis": "user"}
            for each in events
            if isinstance(each, Request)
        ],
        "files": _files(session, project),
        "commands": [_command(step, project, id(step) in notable) for step in steps],
    }
    ended = stopping.ending(events, project)
    if not (any(state.values()) or ended.tasks or session.briefing):
        return Built({}, [])
    state["capture"] = {"agent": agent, "model": session.about.model, "title": session.about.title}
    state = redact_all(state, findings, clean=long.redacted)
    for command in state["commands"]:
        if "output" in command:
            command["output"] = outcomes.evidence(command["output"])
    requests = state["requests"]
    counted = {id(message), id(summary), *map(id, steps)}
    counted |= {id(each) for each in events if isinstance(each, Plan)}
    texts = [each["text"] for each in requests]
    entries = talk.entries(session, texts, counted, findings if whole else [])
    facts = {key: excerpt(text, 200) for key, text in state["capture"].items() if text}
    objective = stopping.objective(requests, entries)
    objective = objective or facts.get("title") or f"Continue the work that {agent} began"
    unfinished = [{"title": t, "status": "in_progress", "basis": "observed"} for t in ended.tasks]
    said = next((each.text for each in reversed(entries) if each.kind == "message"), "")
    stop = stopping.stop(requests, entries, ended, events, project, whole)
    is_planned = any(each["status"] != "done" for each in state["tasks"])
    if is_planned and (age := progress.plan_age(events)):
        stop["plan"] = age
    state |= {
        "objective": objective,
        "stop": {"hop": hops.hop_id(1), **stop},
        "tasks": _numbered(hops.TASK, state["tasks"]) + _numbered(hops.UNFINISHED, unfinished),
        "openQuestions": _numbered(
            hops.QUESTION, [{"text": ended.question}] if ended.question else []
        ),
        "requests": _numbered(hops.REQUEST, requests),
        "files": _numbered(hops.FILE, state["files"]),
        "commands": _numbered(hops.COMMAND, state["commands"]),
        "capture": facts | {"derivedObjective": objective},
    }
    state = {name: value for name, value in state.items() if value}
    # What `done` quotes depends on an option, and the entries tell of the same steps.
    ending = {key: text for key, text in state["stop"].items() if key != "done"}
    hop = {
        "id": hops.hop_id(1),
        "agent": agent,
        "session": _identity(session),
        "conclusion": excerpt(said, _CONCLUSION_CHARS),
        "digest": _digest([ending, state.get("tasks"), state.get("files"), entries]),
    }
    state["hops"] = [{key: text for key, text in hop.items() if text}]
    return Built(state, entries if whole else [])


def _numbered(letter: str, items: Sequence[Json]) -> list[Json]:
    return [{"id": hops.item_id(1, letter, n), **item} for n, item in enumerate(items, 1)]


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


def _identity(session: Session) -> str:
    """The program's own id. Where that is missing or too short to be unique, how it began."""
    given = excerpt(redact(session.about.session or "")[0], 100)
    return given if len(given) >= 8 else _digest([given, redact(session.opening)[0]])


def _files(session: Session, project: str) -> list[Json]:
    changes: dict[str, Change] = {}
    moves: dict[str, str] = {}
    for (folder, path, by_shell), change in session.edits:
        name = relative(path, project, folder)
        # What a command writes outside the project is scratch, or /dev/null.
        if path and not (by_shell and is_outside(name)):
            changes[name] = combined(changes.get(name), change)
            place = session.moves.get((folder, path, by_shell)) if change == "deleted" else ""
            moves[name] = relative(place, project, folder) if place else ""
    files = {name: {"change": how, "basis": "observed"} for name, how in changes.items()}
    for name, place in moves.items():
        files[name] |= {"movedTo": place} if place else {}
    # Where a format has no results, an edit is only what the agent set out to do.
    for step in session.events:
        if isinstance(step, Step) and step.outcome == "unknown":
            for path, change in step.edits:
                if path and (name := relative(path, project, step.folder)) not in changes:
                    files[name] = {"change": change.replace("moved", "deleted"), "basis": "agent"}
    return [{"path": name, **facts} for name, facts in files.items()]


def _last_commands(steps: list[Step]) -> tuple[list[Step], set[int]]:
    """The last few, and the latest test, check and failure; and the `id` of those three."""
    ran = [step for step in reversed(steps) if step.outcome != "refused"]
    checks = [step for step in ran if outcomes.is_check(step.command)]
    test = next((step for step in checks if "test" in step.command), None)
    failure = next((step for step in ran if _outcome(step) == "failed"), None)
    notable = {id(test), id(failure), *map(id, checks[:1])}
    older = [step for step in steps[:-LAST_COMMANDS] if id(step) in notable]
    return older + steps[-LAST_COMMANDS:], notable


def _outcome(step: Step) -> str:
    output = outcomes.readable(step) if outcomes.is_check(step.command) else ""
    return outcomes.judged(step, output)


def _command(step: Step, project: str, is_notable: bool) -> Json:
    outcome, command = _outcome(step), step.command
    # Whatever keeps a check from counting as passed is in its output.
    shows = is_notable or (outcome != "passed" and outcomes.is_check(command))
    folder = relative(step.folder or ".", project)
    remarks = [f"in {folder}" if folder != relative(".", project) else "", _NOT_RUN.get(outcome)]
    if remark := "; ".join(filter(None, remarks)):
        command = f"# {remark}\n{command}" if "\n" in command else f"{command}  # {remark}"
    item = {
        "command": command,
        "outcome": "unknown" if outcome in _NOT_RUN else outcome,
        "output": outcomes.readable(step) if shows and outcome not in _NOT_RUN else "",
        "basis": "observed",
    }
    return {key: value for key, value in item.items() if value}


def _tasks(plans: list[Plan]) -> list[Json]:
    items: dict[str, tuple[str, str]] = {}
    for plan in plans:
        if plan.whole:
            items = {}
        for key, (title, status) in plan.items.items():
            old = items.get(key, ("", ""))
            items[key] = (title or old[0], status or old[1])
    return [
        {"title": title, "status": _STATUSES.get(status, "todo")}
        for title, status in items.values()
        if title and status not in ("cancelled", "deleted")
    ]
