"""Where a session stopped, and what it was working on. All input here is redacted but `events`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from onward.capture import progress
from onward.capture.events import Asked, Event, Given, Message, Request, Step, Stopped
from onward.capture.paths import relative
from onward.capture.progress import ENDED
from onward.core import passages
from onward.core.conversation import Entry
from onward.core.secrets import redact
from onward.core.state import Json
from onward.core.text import excerpt

_OBJECTIVE_CHARS = 300
_REPLY_CHARS = 320
_GO_AHEAD = re.compile(
    r"(?i)(?:\W*(?:yes|yeah|yep|ok|okay|sure|please|thanks|thank you|great|good|sounds|looks|go|on"
    r"|ahead|keep|going|carry|continue|proceed|resume|do|it|that|this|let'?s|try|again|the|work"
    r"|implement|plan|from|where|you|left|off)\b)+\W*"
)
_HANDS_OFF = re.compile(r"\bonward save\b|(?:stage|capture)_handoff$")
_GIT = re.compile(r"\bgit (merge|rebase|cherry-pick|revert|pull|commit)(?![\w-])([^\n;&|]*)")


class Ending(NamedTuple):
    """`tasks` are the titles of what was left undone."""

    status: str
    reason: str
    question: str = ""
    tasks: tuple[str, ...] = ()


def ending(events: Sequence[Event], project: str) -> Ending:
    why, last = "", list[Event]()
    for event in reversed(events):
        if isinstance(event, Stopped) and not last:
            why = why or excerpt(redact(event.reason)[0], 200).rstrip(".")
        elif isinstance(event, Step) and event.outcome == "interrupted":
            last.insert(0, event)
        elif isinstance(event, Step | Message | Request | Asked) or _is_report(event):
            last = last or [event]
            break
    because = f" ({why})" if why else ""
    match last[-1] if last else None:
        case Asked(text):
            question = passages.start_of(redact(text)[0], 1_000)
            return Ending("waiting", f"The agent asked the user a question{because}.", question)
        case Step(outcome="interrupted") as step if _HANDS_OFF.search(step.command or step.tool):
            return Ending("unfinished", "The agent handed the work off itself.")
        case Step(outcome="interrupted" | "refused" as outcome):
            verb = "Interrupted" if outcome == "interrupted" else "Not allowed, so not done"
            names = [_named(step, project) for step in last if isinstance(step, Step)]
            titles = tuple(f"{verb}: {name}{because}" for name in names[-8:])
            return Ending("unfinished", f"{verb}: {', '.join(names[-3:])}{because}.", "", titles)
        case Step() as step:
            what = f"the agent stopped after {_named(step, project)}{because}"
            return _unfinished("Finish", what, why)
        case Request():
            return _unfinished("Act on", f"the agent had not begun{because}", why)
        case Message(text, closes) if not why:
            if question := passages.question_in(redact(text[-12_000:])[0]):
                return Ending("waiting", "The agent asked the user a question.", question)
            if closes is False or (closes is None and text.rstrip().endswith(":")):
                return _unfinished("Finish", "the agent had just said what it would do next", why)
            ended = "ended its turn" if closes else "wrote a message, and nothing follows it"
            return Ending("answered", f"The agent {ended}.")
        case None:
            return Ending("answered", "")
    return _unfinished("Finish", f"the agent was stopped{because}", why)


def _is_report(event: Event) -> bool:
    return isinstance(event, Given) and event.kind == "report"


def _unfinished(verb: str, what: str, why: str) -> Ending:
    cause = "" if why else " The transcript gives no cause."
    title = f"{verb} the latest request: {what}"
    return Ending("unfinished", f"In mid-turn: {what}.{cause}", "", (title,))


def _named(step: Step, project: str) -> str:
    if step.command:
        return f"`{excerpt(redact(step.command[:8_000])[0], 200)}`"
    targets = [path for path, _ in step.edits] or [step.target]
    names = [relative(t, project) if project and t.startswith(project) else t for t in targets]
    return excerpt(redact(f"{step.tool} {', '.join(names)}"[:8_000])[0], 200)


def is_go_ahead(text: str) -> bool:
    """Whether it says nothing of what the work is."""
    text = text.strip()
    # Beyond ASCII, a few characters can be a whole sentence.
    return len(text.encode()) < 8 or (len(text) < 60 and bool(_GO_AHEAD.fullmatch(text)))


def _current(requests: Sequence[Json]) -> list[Json]:
    """The request that states the current work, and the latest one if that is another."""
    typed = [each for each in requests if each["kind"] != "answer"]
    stating = next((each for each in reversed(typed) if not is_go_ahead(each["text"])), None)
    return typed[-1:] if stating is None or stating is typed[-1] else [stating, typed[-1]]


def _answering(entries: Sequence[Entry], start: int) -> str:
    """The agent's message before the request at `start`, if that is short enough to lean on it."""
    if start < 0 or len(entries[start].text) >= _REPLY_CHARS:
        return ""
    # The user may have corrected a short reply before the agent said anything.
    is_short = is_go_ahead(entries[start].text)
    before = (
        each
        for each in reversed(entries[:start])
        if each.kind == "message"
        or (each.kind == "request" and not (is_short and is_go_ahead(each.text)))
    )
    return said.text if (said := next(before, None)) and said.kind == "message" else ""


def _latest(requests: Sequence[Json], entries: Sequence[Entry]) -> int:
    """The place of the latest request that is no answer to a tool's question."""
    places = range(len(entries) - 1, -1, -1)
    asked = (at for at in places if entries[at].kind == "request")
    return next((at for at in asked if requests[entries[at].number - 1]["kind"] != "answer"), -1)


def _chosen(reply: str, message: str) -> str:
    """The item of a message's list or table that a reply such as "2" or "b)" picks."""
    if not (key := re.fullmatch(r"#?(\d{1,2}|[A-Za-z])[.)]?", reply.strip())):
        return ""
    items = re.findall(rf"(?im)^[ |*#-]{{0,8}}(?:option )?{key[1]}\** *[.):|]([^|\n]+)", message)
    return excerpt(items[0].replace("**", "").strip(), 200) if len(items) == 1 else ""


def _asked_in(message: str) -> str:
    question = passages.question_in(message)
    asked = next((s for s in reversed(passages.sentences(question)) if "?" in s), question)
    return excerpt(asked, 160)


def objective(requests: Sequence[Json], entries: Sequence[Entry]) -> str:
    """The opening of the current request. A short reply comes with what it answered."""
    if not (current := _current(requests)):
        return ""
    text = current[0]["text"][:2_000].removeprefix("Implement the following plan:")
    if current[0]["kind"] == "plan" and (heading := re.match(r"\s*#+ (.{12,})", text)):
        text = heading[1]
    line = excerpt(text.strip(), _OBJECTIVE_CHARS)
    if line.endswith("…") and (whole := re.match(r".{60,}[.!?。](?=\s)", line)):
        line = f"{whole[0]} …"
    reply = current[-1]["text"].strip()
    answering = _answering(entries, _latest(requests, entries))
    if chosen := _chosen(reply, answering):
        return f"{chosen} (chosen with “{reply}”)"
    if len(reply) >= 80 or not (asked := _asked_in(answering)):
        return line
    then = f"then “{excerpt(reply)}”, " if current[1:] else ""
    return f"{line} ({then}in reply to “{asked}”)"


def _request(requests: Sequence[Json], answering: str) -> str:
    """A reply that takes up the agent's offer starts new work. A bare "continue" does not."""
    texts = [passages.start_of(each["text"], 400) for each in _current(requests)]
    if texts and (chosen := _chosen(texts[-1], answering)):
        return f"{chosen} (the user chose this from the agent's list, with “{texts[-1]}”)"
    if texts[1:] and (asked := _asked_in(answering)):
        return f"{texts[1]} (in reply to “{asked}”)\nBefore that the user had asked: {texts[0]}"
    return "\nThen the user said: ".join(texts)


def stop(
    requests: Sequence[Json],
    entries: Sequence[Entry],
    ended: Ending,
    events: Sequence[Event],
    project: str,
    results: bool,
) -> Json:
    start = _latest(requests, entries)
    steps = [each for each in entries if each.kind == "step"]
    since = [each for each in entries[start + 1 :] if each.kind == "step"]
    answering = _answering(entries, start)
    # A short reply leans on it. A longer one may dispute it, and what was found since counts more.
    is_overtaken = bool(answering and since) and len(entries[start].text) >= 80
    facts = {
        "status": ended.status,
        "reason": ended.reason,
        "request": _request(requests, answering),
        "answering": passages.ends_of(answering, 400 if is_overtaken else 2_400),
        "done": progress.done(events, entries, start, project, results),
        **_check(steps, len(since)),
        "question": ended.question,
        "git": _conflict(steps),
    }
    return {key: text for key, text in facts.items() if text}


def _check(steps: Sequence[Entry], since: int) -> Json:
    """A command that has just failed, or a check that still fails, or else the latest check."""
    ran = {step.text: at for at, step in enumerate(steps) if step.action in ("run", "check")}
    places = sorted(ran.values())
    checks = [at for at in places if steps[at].action == "check"]
    last_edit = max((at for at, step in enumerate(steps) if step.action == "edit"), default=-1)
    fresh = [at for at in checks if at > last_edit][-3:]
    recent = [at for at in places if at >= len(steps) - min(since, 2)]
    failed = [at for at in sorted({*fresh, *recent}) if steps[at].outcome == "failed"]
    if not (chosen := (failed or checks)[-1:]):
        return {}
    step, notes = steps[chosen[0]], []
    if is_old := chosen[0] < len(steps) - since:
        notes.append("before the latest request")
    if chosen[0] < last_edit:
        notes.append("files were edited after it")
    if later := [steps[at] for at in checks if at > chosen[0]]:
        notes.append(f"later, `{excerpt(later[-1].text, 120)}`: {ENDED[later[-1].outcome]}")
    is_quiet = is_old or step.outcome == "passed"
    remark = f" ({'; '.join(notes)})" if notes else ""
    return {
        "check": f"`{excerpt(step.text, 300)}`: {ENDED[step.outcome]}{remark}",
        "output": step.output if step.outcome == "failed" or not is_quiet else "",
    }


def _conflict(steps: Sequence[Entry]) -> str:
    """A merge or rebase that stopped at conflicts, with no sign that it went on."""
    for step in reversed(steps):
        if step.action not in ("run", "check") or not (runs := _GIT.findall(step.text)):
            continue
        if "CONFLICT (" in step.output or "could not apply" in step.output:
            verb, rest = next((run for run in runs if run[0] != "commit"), runs[0])
            command = excerpt(f"git {verb}{rest}".replace("2>", ""))
            return (
                f"`{command}` stopped at conflicts, and the transcript does not show it finished."
            )
        if step.outcome in ("passed", "unknown"):
            break
    return ""
