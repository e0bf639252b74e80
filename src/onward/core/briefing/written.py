"""The state's own sections: where it stopped, and whatever somebody wrote."""

from collections.abc import Iterator, Sequence

from onward.core import conversation, hops, passages, unknown
from onward.core.briefing import ranks
from onward.core.briefing.fitting import Offer, bullet
from onward.core.conversation import Entry
from onward.core.render import fenced
from onward.core.state import SECTIONS, Json
from onward.core.summaries import parts_of
from onward.core.text import counted

LAST_MESSAGE_CHARS = 3_500
_DETAILS = {"decisions": "rationale", "ruledOut": "reason", "sources": "url"}
_LISTS = {
    "constraints": ranks.CONSTRAINTS,
    "tasks": ranks.OPEN_WORK,
    "openQuestions": ranks.OPEN_WORK,
    "decisions": ranks.WRITTEN,
    "ruledOut": ranks.WRITTEN,
    "sources": ranks.BACKGROUND,
}
_DOCUMENT_PASSAGE_CHARS = 500


def stop(state: Json, entries: Sequence[Entry]) -> Iterator[Offer]:
    facts = {key: str(value) for key, value in state.get("stop", {}).items()}
    hop = hops.hop_of({"id": facts.get("hop")})
    who = hops.label(hop, hops.agents_of(state))
    said = parts_of(state.get("summary", "")).message
    if said and passages.start_of(said, 200)[:-1] in facts.get("answering", ""):
        said = ""
    output = facts.get("output", "")
    later = _steps_after_last_message(entries, hop)
    when = f"; {counted(later, 'step')} came after it" if later else ""
    lines = [
        ("The request being worked on", facts.get("request"), 300, 1_000),
        (f"Why it ended ({who})", facts.get("reason"), 300, 1_000),
        ("Unfinished in git", facts.get("git"), 300, 1_000),
        ("Waiting for the user's answer to", facts.get("question"), 400, 1_000),
        ("Before that request the agent had said", facts.get("answering"), 300, 2_500),
        ("Done since that request", facts.get("done"), 300, 4_000),
        ("The latest check or error", facts.get("check"), 300, 1_000),
        ("Its output", output, 300, 2_000),
        (f"The agent's last message (its own claim{when})", said, 400, LAST_MESSAGE_CHARS),
    ]
    for index, (label, text, short, long) in enumerate(lines):
        if not (text := (text or "").strip()):
            continue
        sizes = [
            (ranks.STOP + index / 100, 1.0 if index < 4 else 0.4, short),
            (ranks.STOP_DETAIL, 0.55, long),
            (ranks.WHOLE_REQUESTS, 1.0, len(text)),
        ]
        for rank, share, limit in sizes:
            shown = passages.ends_of(text, limit)
            body = f"\n{fenced(shown)}" if label == "Its output" else f" {shown}"
            yield Offer(rank, "stop", (index,), bullet(f"{label}:{body}"), shown == text, share)


def _steps_after_last_message(entries: Sequence[Entry], hop: int) -> int:
    kinds = [each.kind for each in reversed(entries) if each.hop == hop]
    return kinds[: kinds.index("message")].count("step") if "message" in kinds else 0


def sections(state: Json, entries: Sequence[Entry]) -> Iterator[Offer]:
    for name, rank in _LISTS.items():
        yield from _items(state, name, rank)
    if age := state.get("stop", {}).get("plan"):
        yield Offer(ranks.STOP_DETAIL, "tasks", (-1,), bullet(passages.start_of(str(age), 300)))
    summary = parts_of(state.get("summary", ""))
    objective = state.get("objective", "")
    if objective != state.get("capture", {}).get("derivedObjective") or "stop" not in state:
        yield from _text("objective", objective, ranks.STOP, ranks.STOP_DETAIL)
    yield from _text("handoffNote", state.get("handoffNote", ""), ranks.STOP_DETAIL, ranks.WRITTEN)
    yield from _text("summary", summary.written, ranks.STOP_DETAIL, ranks.WRITTEN)
    # Beside a capture or fields taken from it, the document repeats much.
    is_all = not state.keys() & {"tasks", "summary", "requests"}
    rank = ranks.WRITTEN if is_all else ranks.FINDINGS
    yield from _text("markdown", state.get("markdown", ""), rank, rank)
    summaries = [each.text for each in entries if each.kind == "summary"]
    latest = summaries[-1] if summaries else summary.compacted
    yield from _text("compacted", latest, ranks.OLD_SUMMARIES, ranks.OLD_SUMMARIES)
    workspace = ", ".join(f"{key}: {value}" for key, value in state.get("workspace", {}).items())
    if workspace:
        yield Offer(ranks.OPEN_WORK, "workspace", (0,), bullet(passages.start_of(workspace, 400)))
    if newer := unknown.unknown_names(state):
        text = f"From a newer Onward, shown only in the whole handoff: {unknown.listed(newer)}"
        yield Offer(ranks.OPEN_WORK, "workspace", (2,), bullet(text), False)
    for index, each in enumerate(state.get("attachments", ())):
        if not conversation.number_of(each):
            text = f"Attachment: {passages.start_of(each['name'], 200)}"
            if caveat := each.get("caveat"):
                text += f" — {passages.start_of(str(caveat), 200)}"
            rank = ranks.OPEN_WORK if caveat else ranks.WRITTEN
            yield Offer(rank, "workspace", (1, index), bullet(text))


def _items(state: Json, name: str, rank: int) -> Iterator[Offer]:
    items, agents = state.get(name, []), hops.agents_of(state)
    for index, item in enumerate(items):
        # Where it stopped has said these.
        if "stop" in state and hops.letter_of(item) in (hops.UNFINISHED, hops.QUESTION):
            continue
        text = item[SECTIONS[name].primary].strip()
        if detail := item.get(_DETAILS.get(name, "")):
            text += f" — {detail}"
        tag = item.get("status", "todo") if name == "tasks" else item.get("kind")
        mark = f"[{str(tag).replace('_', ' ')[:20]}] " if tag else ""
        if len(agents) > 1 and (hop := hops.hop_of(item)):
            mark += f"({hops.label(hop, agents)}) "
        first = (ranks.CONCLUSIONS if tag == "done" else rank) + index / (len(items) + 1)
        # A constraint that is cut could say the opposite.
        short = text if name == "constraints" else passages.start_of(text, 240)
        share = 1.0 if name == "constraints" else 0.9
        yield Offer(first, name, (index,), bullet(mark + short), short == text, share)
        yield Offer(max(first, ranks.CONCLUSIONS), name, (index,), bullet(mark + text))


def _text(name: str, text: str, opening: int, rest: int) -> Iterator[Offer]:
    """As much of its start as fits, quoted so that its headings are not taken for ours."""
    pieces = passages.split(text, _DOCUMENT_PASSAGE_CHARS)
    for index, piece in enumerate(pieces):
        quoted = "\n".join(f"> {line}".rstrip() for line in piece.splitlines())
        rank = rest + index / len(pieces) if index else opening
        yield Offer(rank, name, (index,), quoted, follows=bool(index))
