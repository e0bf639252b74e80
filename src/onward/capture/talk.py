"""A session's events as the entries of its conversation, with secrets removed."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from onward.capture import outcomes, shell, symbols
from onward.capture.events import Event, Given, Message, Plan, Request, Step, Stopped, Summary
from onward.capture.paths import named_in, relative
from onward.capture.turns import Session
from onward.core import passages
from onward.core.conversation import CUT, NAME, Entry
from onward.core.secrets import Finding, find, redact

MAX_TEXT_CHARS = 20_000
_FETCHED_CHARS = 8_000
_COMMAND_CHARS = 600
# A text is redacted before it is cut, and this far past the cut, so that no secret is halved.
_MARGIN = 8_000
_OUTPUT_CHARS = {"failed": 1_800, "unknown": 500}
_BATCH = 64
_POINTER = re.compile(r"https?://([^\s)>\"'#]+)|\b([A-Z]{2,}-\d+)\b|(?:#|\b(?i:pr|issue) ?)(\d+)")
_POINTS_AT = re.compile(r"(?i)\b(?:issue|ticket|comment|review|feedback|pr|thread|link|doc)s?\b")
_FETCHES = re.compile(r"\b(?:curl|wget|(?:gh|glab) (?:api|(?:pr|mr|issue) view))\b")
_GIT_WRITE = re.compile(
    r"\bgit (?:merge|rebase|cherry-pick|revert|pull|commit)(?![\w-])|gh pr create"
)
_SKILL_FOLDER = re.compile(r"\ABase directory for this skill: .*\s+(?=\S)")
_GAP = "The earliest steps or messages of this very long session. All its requests are here."


def entries(
    session: Session, requests: Sequence[str], counted: Collection[int], findings: list[Finding]
) -> list[Entry]:
    """All of hop 1. `requests` are the texts of its requests, already redacted.

    `counted` holds the `id` of each event whose secrets are in `findings` already.
    """
    project, events = session.about.folder or "", ended(session.events)
    drafts: list[tuple[Entry, int, bool]] = [(Entry(1, "gap", _GAP), 200, True)] * session.dropped
    number, asked, planned = 0, "", set[str]()
    for event in events:
        if isinstance(event, Request):
            asked = requests[number]
            number += 1
            drafts.append((Entry(1, "request", _cut(asked, MAX_TEXT_CHARS), number), 0, True))
            continue
        for entry, limit in _drafts(event, project, asked, planned):
            if len(entry.text) > limit + _MARGIN:
                entry = replace(entry, text=entry.text[: limit + _MARGIN])
            drafts.append((entry, limit, id(event) in counted))
    result = []
    for start in range(0, len(drafts), _BATCH):
        batch = drafts[start : start + _BATCH]
        # Secrets are rare, and one search of many texts costs far less than one of each.
        has_secret = find("\n\n".join(_texts(entry) for entry, limit, _ in batch if limit))
        for entry, limit, is_counted in batch:
            if has_secret and limit:
                entry = redacted(entry, [] if is_counted else findings)
            if entry.output or 0 < limit < len(entry.text):
                output = outcomes.evidence(entry.output, _OUTPUT_CHARS.get(entry.outcome, 200))
                entry = replace(entry, text=_cut(entry.text, limit), output=output)
            result.append(entry)
    return result


def ended(events: Sequence[Event]) -> list[Event]:
    """What has not ended would have to be stored again once it has. Where it stopped names it."""
    kept = list(events)
    while kept and isinstance(kept[-1], Step) and kept[-1].outcome == "interrupted":
        kept.pop()
    return kept


def _texts(entry: Entry) -> str:
    names = (*entry.files, *entry.names, *entry.mentions, *entry.removed)
    return "\n\n".join((entry.text, entry.source, entry.output, *names))


def redacted(entry: Entry, findings: list[Finding]) -> Entry:
    def clean(text: str) -> str:
        text, removed = redact(text, f"the {NAME}") if text else ("", [])
        findings.extend(removed)
        return text

    return replace(
        entry,
        text=clean(entry.text),
        source=clean(entry.source),
        output=clean(entry.output),
        files=tuple(map(clean, entry.files)),
        names=tuple(map(clean, entry.names)),
        mentions=tuple(map(clean, entry.mentions)),
        removed=tuple(map(clean, entry.removed)),
    )


def _cut(text: str, limit: int) -> str:
    return str(text) if len(text) <= limit else f"{passages.start_of(text, limit)}\n{CUT}"


def _drafts(
    event: Event, project: str, asked: str, planned: set[str]
) -> Iterator[tuple[Entry, int]]:
    """The event's entries, each with the length that its text may have."""
    match event:
        case Step():
            yield from ((entry, _COMMAND_CHARS) for entry in step_entries(event, project))
            if _is_pointed_at(event, asked) and (text := outcomes.readable(event)):
                source = event.command or f"{event.tool} {event.target}".strip()
                yield Entry(1, "fetched", text, source=source.partition("\n")[0]), _FETCHED_CHARS
        case Message():
            # Codex gives a plan as a record of its own, and again within its message.
            before, _, rest = event.text.partition("<proposed_plan>")
            plan, _, after = rest.partition("</proposed_plan>")
            is_copy = plan and plan.strip() in planned
            if text := (before + after).strip() if is_copy else event.text:
                yield Entry(1, "message", text), MAX_TEXT_CHARS
        case Summary():
            yield Entry(1, "summary", event.text), MAX_TEXT_CHARS
        case Given():
            if event.kind == "plan":
                planned.add(event.text.strip())
            text = _SKILL_FOLDER.sub("", event.text)
            yield Entry(1, event.kind, text, source=event.source), MAX_TEXT_CHARS
        case Stopped():
            yield Entry(1, "stopped", event.reason), _COMMAND_CHARS
        case Plan():
            titles = [title for title, _ in event.items.values() if title]
            if not planned.issuperset(titles):
                planned.update(titles)
                yield Entry(1, "plan", "\n".join(f"- {each}" for each in titles)), MAX_TEXT_CHARS


def _is_pointed_at(step: Step, asked: str) -> bool:
    if step.outcome != "passed" or not (step.action == "fetch" or _FETCHES.search(step.command)):
        return False
    where = step.command or step.target
    pointers = ("".join(groups).rstrip(".,/") for groups in _POINTER.findall(asked, 0, 20_000))
    # A download or a call to the project's own server is no text to read.
    is_prose = not re.search(r"\b(?:curl|wget)\b", step.command)
    return any(each in where for each in pointers) or (is_prose and bool(_POINTS_AT.search(asked)))


def step_entries(step: Step, project: str) -> Iterator[Entry]:
    if step.command:
        yield _command(step, project)
    elif step.outcome != "passed":
        paths = [path for path, _ in step.edits] or [step.target]
        names = ", ".join(relative(p, project) if p.startswith("/") else p for p in paths)
        output = outcomes.readable(step) if step.outcome == "failed" else ""
        # A failed edit is answered with the file's contents.
        reason = output.partition("\n")[0]
        yield Entry(1, "step", f"{step.tool} {names}".strip(), 0, "", "use", step.outcome, reason)
    elif step.edits:
        parts = symbols.patched(step.code) if symbols.is_patch(step.code) else {}
        parts = {relative(path, project, step.folder): code for path, code in parts.items()}
        for path, _ in step.edits:
            name = relative(path, project, step.folder)
            old, new = symbols.sides(parts.get(name, "")) if parts else (step.old, step.code)
            touched, gone = symbols.edited(name, new, step.above), symbols.removed(name, old, new)
            yield Entry(1, "step", action="edit", files=(name,), names=touched, removed=gone)
    elif step.action == "read" and step.target:
        yield _read(
            (relative(step.target, project, step.folder),), outcomes.readable(step), project
        )
    elif step.action == "search":
        found = named_in(outcomes.readable(step), project, step.folder)
        yield Entry(1, "step", step.target, action="search", mentions=found)
    else:
        yield Entry(1, "step", f"{step.tool} {step.target}".strip(), action="use")


def _command(step: Step, project: str) -> Entry:
    output = outcomes.readable(step)
    action, pattern, paths = shell.looked_at(step.command)
    files = tuple(dict.fromkeys(relative(path, project, step.folder) for path in paths))
    if action == "search" and step.outcome in ("passed", "failed"):
        found = tuple(dict.fromkeys(files + named_in(output, project, step.folder)))
        return Entry(1, "step", pattern, action="search", mentions=found)
    if action == "read" and step.outcome == "passed":
        return _read(files, output, project)
    outcome, is_check = outcomes.judged(step, output), outcomes.is_check(step.command)
    # Other output can be a file's contents, but git's tells of conflicts and commits.
    tells = is_check or outcome == "failed" or _GIT_WRITE.search(step.command)
    return Entry(
        1,
        "step",
        step.command,
        action="check" if is_check else "run",
        outcome=outcome,
        output=output if tells and outcome not in ("refused", "interrupted") else "",
        mentions=named_in(
            f"{step.command}\n{'' if is_check and outcome == 'passed' else output}",
            project,
            step.folder,
        ),
    )


def _read(files: tuple[str, ...], output: str, project: str) -> Entry:
    shown = symbols.shown(files[0], output) if len(files) == 1 else ()
    return Entry(
        1, "step", action="read", files=files, names=shown, mentions=named_in(output, project)
    )
