"""What was done since the latest request, and what came of the last steps.

Events are not yet redacted, so each text is redacted here before it is cut.
"""

import re
from collections.abc import Sequence

from onward.capture import outcomes, shell, symbols, talk
from onward.capture.events import Event, Plan, Step
from onward.capture.paths import relative
from onward.core import passages
from onward.core.conversation import Entry
from onward.core.secrets import redact
from onward.core.text import counted, excerpt

ENDED = {
    "passed": "passed",
    "failed": "failed",
    "unknown": "its own exit status was not seen",
    "refused": "was not allowed to run",
    "interrupted": "did not finish",
}
_CHARS = 3_600
_LAST_STEPS = 6
_RESULTS_CHARS = 1_200
_FEW_LINES = 4
_LAST_SEARCH_LINES = 12
_LINE_CHARS = 150
# A shorter message only announces a step.
_FINDING_CHARS = 120
_STALE_AFTER_EDITS = 5
# A secret in such a place often has no sign that redaction could know it by.
_PRIVATE = re.compile(
    r"(?i)(?<![a-z])(?:env|envrc|environ|secrets?|credentials?|passwo?r?d|netrc|npmrc|pgpass"
    r"|tokens?|vault|keychain|rand|decrypt|base64|pem|id_(?:rsa|ed25519|ecdsa))(?![a-z])|\.key\b"
)
_PRINTS_SECRETS = ("printenv", "export", "set", "declare", "pass", "op", "security", "gpg", "sops")
_FOUND_IN = re.compile(r"^(?:File: )?([^\s:]{1,300})(?::|$)", re.M)
_TOOLS_OWN = re.compile(r"^(?:Shell cwd was reset to .*|Command exited with code \d+)$", re.M)
# It may be a key, and is of no use in full if it is a hash.
_OPAQUE = re.compile(r"(?=[A-Za-z+]{0,27}\d)([A-Za-z\d+]{7})[A-Za-z\d+]{21,}")
_ANNOUNCES = re.compile(r"(?i)(?:now,? )?(?:let me|let.s|i.ll|i will) ")


def done(
    events: Sequence[Event], entries: Sequence[Entry], start: int, project: str, results: bool
) -> str:
    """Of the entries after the request at `start`. Only `results` quotes outputs and edits."""
    since = entries[start + 1 :]
    steps = [each for each in since if each.kind == "step"]
    lines = [counted(len(steps), "step")] if steps else []
    for action, verb in ("edit", "Edited"), ("read", "Read"):
        paths = [path for step in reversed(steps) if step.action == action for path in step.files]
        if files := list(dict.fromkeys(paths)):
            more = f" and {len(files) - 6} more" if files[6:] else ""
            lines.append(f"{verb} {', '.join(files[:6])}{more}")
    lines += _refused(entries)
    said = [each.text for each in since if each.kind == "message"][:-1]
    found = [t for t in said if len(t) >= _FINDING_CHARS and not _ANNOUNCES.match(t)][-2:]
    lines += [f"On the way the agent claimed: {excerpt(text, 350)}" for text in found]
    last = _last(events, len(steps), project, results)
    overall = passages.start_of("\n".join(lines), max(_CHARS - len(last), 200))
    return passages.ends_of(f"{overall}\n{last}", _CHARS + 300)


def _refused(entries: Sequence[Entry]) -> list[str]:
    """The latest command that was not allowed, unless it has run since."""
    ran: set[str] = set()
    for step in (each for each in reversed(entries) if each.action in ("run", "check")):
        if step.outcome == "refused" and step.text not in ran:
            return [f"Earlier in the session, not allowed to run: `{excerpt(step.text, 160)}`"]
        ran.add(step.text)
    return []


def _last(events: Sequence[Event], count: int, project: str, results: bool) -> str:
    """At most `count` entries' steps. The newest get the room for results."""
    told: list[str] = []
    room = _RESULTS_CHARS if results else 0
    for step in (each for each in reversed(talk.ended(events)) if isinstance(each, Step)):
        if count <= 0 or len(told) == _LAST_STEPS:
            break
        entries = [talk.redacted(each, []) for each in talk.step_entries(step, project)]
        count -= len(entries)
        line = excerpt("; ".join(map(_told, entries)), 240)
        most = _LAST_SEARCH_LINES if room == _RESULTS_CHARS else _FEW_LINES
        shown = _result(step, entries[0], project, most) if room > 0 else []
        result = "".join(f"\n    {_quoted(each)}" for each in shown)
        room -= len(result)
        told.append(f"- {line}{result}")
    return "\n".join(["The last, in order:", *reversed(told)]) if told else ""


def _quoted(line: str) -> str:
    return excerpt(_OPAQUE.sub(r"\1…", line[:1_000]), _LINE_CHARS)


def _told(step: Entry) -> str:
    if step.action in ("edit", "read"):
        names = [*step.names[:3], *(f"removed {name}" for name in step.removed[:3])]
        touched = f" ({', '.join(names)})" if step.action == "edit" and names else ""
        return f"{step.action} {', '.join(p.rpartition('/')[2] for p in step.files)}{touched}"
    ended = ENDED.get(step.outcome, "")
    if step.action != "check":
        ended = {"passed": "succeeded", "unknown": ""}.get(step.outcome, ended)
    return f"{step.action} `{excerpt(step.text, 160)}`" + (f": {ended}" if ended else "")


def _result(step: Step, entry: Entry, project: str, most: int) -> list[str]:
    """A few lines. A check's are shown with the check, and a file that was read has none."""
    names = [relative(path, project, step.folder) for path, _ in step.edits]
    where = " ".join([step.command, *(names or [step.target])])
    if entry.outcome in ("refused", "interrupted") or _PRIVATE.search(where):
        return []
    if entry.action == "edit":
        return _changes(step)
    if entry.action == "use":
        return [entry.output] if entry.output else []
    if entry.action not in ("search", "run") or shell.prints_a_file(step.command):
        return []
    if any(words[0] in _PRINTS_SECRETS for words, _ in shell.parse(step.command)):
        return []
    output = _TOOLS_OWN.sub("", redact(outcomes.readable(step))[0])
    output = output.replace(f"{project}/", "") if len(project) > 1 else output
    lines = [line for line in output.split("\n") if re.search(r"\w", line)]
    # A search can show a part of a key, which redaction does not know.
    if "PRIVATE KEY" in output:
        return []
    if entry.action == "run":
        return lines if len(lines) <= _FEW_LINES else [*lines[:2], "…", *lines[-2:]]
    if any(_PRIVATE.search(path) for path in _FOUND_IN.findall(output)):
        return []
    more = [f"… and {counted(len(lines) - most, 'more line')}"] if lines[most:] else []
    return [*lines[:most], *more] or ["(no output)"]


def _changes(step: Step) -> list[str]:
    if not symbols.is_patch(step.code):
        return _change(step.old, step.code)
    parts = symbols.patched(redact(step.code)[0])
    lines = []
    for path, part in list(parts.items())[-2:]:
        change = _change(*symbols.sides(part))
        lines += (
            [f"in {path.rpartition('/')[2]}:", *change] if change and len(parts) > 1 else change
        )
    return lines


def _change(old: str, new: str) -> list[str]:
    """The first line that an edit took out and the first two that it put in. None of a new file."""
    if not old.strip():
        return []
    before, after = (
        [line.strip() for line in redact(text)[0].split("\n") if re.search(r"\w", line)]
        for text in (old, new)
    )
    had, has = set(before), set(after)
    gone = [line for line in before if line not in has]
    added = [line for line in after if line not in had]
    lines = [f"- {line}" for line in gone[:1]] + [f"+ {line}" for line in added[:2]]
    if len(gone) + len(added) > len(lines):
        lines.append(f"… in all, {counted(len(gone), 'line')} out and {len(added):,} in")
    return lines


def plan_age(events: Sequence[Event]) -> str:
    """A warning, if the work has gone on for long since the agent last touched its plan."""
    steps = edits = 0
    for event in reversed(events):
        if isinstance(event, Plan):
            break
        if isinstance(event, Step):
            steps += 1
            edits += bool(event.edits) and event.outcome == "passed"
    if edits < _STALE_AFTER_EDITS:
        return ""
    return (
        f"The agent has not updated its plan in its last {steps:,} steps, of which {edits:,} "
        "were edits. More may be done than it shows."
    )
