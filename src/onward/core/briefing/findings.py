"""What the agents said, reported and were given, chosen passage by passage.

A passage is worth more if it is recent, closes a turn, tells of a cause or a dead end, or names
files and identifiers that no better passage names. Mere narration is never offered.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onward.core import conversation, hops, passages
from onward.core.briefing import ranks, requests
from onward.core.briefing.fitting import Offer, bullet
from onward.core.briefing.written import LAST_MESSAGE_CHARS
from onward.core.conversation import Entry
from onward.core.state import Json
from onward.core.summaries import parts_of

_PASSAGE_CHARS = 420
# Enough for any budget that a model can read. Search reaches the rest.
_MAX_PASSAGES = 4_000
_KINDS = {"message": 1.0, "report": 0.8, "plan": 0.6, "fetched": 0.7, "instructions": 0.35}
# How many passages a skill's text gets while its turn lasts. It is mostly boilerplate.
_INSTRUCTIONS = 3
# A fetched text can be had again, so past this many passages it only takes room that is left.
_FETCHED = 10
_NAME = re.compile(
    r"(?<![\w.-])(?:[\w-]{1,60}\.[a-z]{1,5}\b|\w{0,60}(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z])\w*)", re.A
)
_LEARNED = re.compile(
    r"\b(?:because|cause|found|issue|problem|bug|turns out|instead|didn'?t|doesn'?t|does not"
    r"|did not|can'?t|cannot|won'?t|fail\w*|revert\w*|dead end|ruled out|decid\w+|wrong|missing)\b",
    re.I,
)
_LEAD_IN = re.compile(r"(?:\w+, )?(?:let me|let.s|i.ll|i will|now) ", re.I)


class _Passage(NamedTuple):
    """`offer.rank` is yet to be set."""

    offer: Offer
    text: str
    weight: float
    names: frozenset[str]
    concludes: bool
    can_wait: bool


def offers(state: Json, entries: Sequence[Entry]) -> Iterator[Offer]:
    found = _without_repeats(state, entries, list(_passages(state, entries))[-_MAX_PASSAGES:])
    named = {name for each in state.get("requests", ()) for name in _NAME.findall(each["text"])}
    named |= {path.rpartition("/")[2] for entry in entries for path in entry.files}

    def value(passage: _Passage) -> float:
        news = len(passage.names - named)
        return passage.weight * (1 + 150 * news / (len(passage.offer.text) + 80))

    # Values only fall as more is named, so one that is still the best after a recount is the best.
    waiting = [(-value(each), index) for index, each in enumerate(found)]
    heapq.heapify(waiting)
    order = 0
    while waiting:
        _, index = heapq.heappop(waiting)
        passage = found[index]
        if waiting and (now := -value(passage)) > waiting[0][0]:
            heapq.heappush(waiting, (now, index))
            continue
        is_news = bool(passage.names - named)
        named |= passage.names
        is_narration = _is_narration(passage.offer.text[2:])
        if is_narration and not is_news:
            continue
        order += 1
        rank = ranks.FINDINGS if is_news or passage.weight > 0.5 else ranks.REMAINDER
        rank = ranks.BACKGROUND if is_narration else rank
        rank = ranks.REMAINDER if passage.can_wait else rank
        rank, share = (ranks.CONCLUSIONS, 0.7) if passage.concludes else (rank, 0.97)
        yield passage.offer._replace(rank=rank + order / (len(found) + 1), share=share)
    yield from _of_hops_without_conversation(state, entries)


def _without_repeats(
    state: Json, entries: Sequence[Entry], found: Sequence[_Passage]
) -> list[_Passage]:
    """Of a plan or a table that was written out several times, the latest copy."""
    approved = {
        str(each.get("id")) for each in state.get("requests", ()) if each.get("kind") == "plan"
    }
    known: set[str] = set()
    for entry in entries:
        if entry.kind == "request" and requests.id_of(entry) in approved:
            known |= passages.lines_of(_compact(entry.text))
    kept = []
    for passage in reversed(found):
        if not passages.repeats(passage.text, known):
            kept.append(passage)
            known |= passages.lines_of(passage.text)
    return kept[::-1]


def _is_narration(text: str) -> bool:
    """Whether it only announces the next step."""
    if len(text) > 200 or _LEARNED.search(text) or not (said := passages.sentences(text)):
        return False
    is_lead_in = [bool(_LEAD_IN.match(each)) or each.endswith(":") for each in said]
    return is_lead_in[-1] and all(
        lead or len(s) < 15 for lead, s in zip(is_lead_in, said, strict=True)
    )


def _passages(state: Json, entries: Sequence[Entry]) -> Iterator[_Passage]:
    agents, numbers = hops.agents_of(state), requests.numbers(state)
    stop = state.get("stop", {})
    last = passages.ends_of(parts_of(state.get("summary", "")).message, LAST_MESSAGE_CHARS)
    shown = _compact(f"{last}\n{stop.get('answering', '')}\n{stop.get('done', '')}")
    closing = _closing(entries)
    turns: dict[int, tuple[int, str]] = {}
    seen: set[str] = set()
    last_request = max((n for n, each in enumerate(entries) if each.kind == "request"), default=0)
    last_plan = max((n for n, e in enumerate(entries) if e.kind == "plan" and e.source), default=0)
    for index, entry in enumerate(entries):
        who = f" ({hops.label(entry.hop, agents)})" if len(agents) > 1 else ""
        if entry.kind == "request" and (number := numbers.get(requests.id_of(entry))):
            turns[entry.hop] = index, f"On request {number}{who}:"
        if entry.kind not in _KINDS or entry.text in seen:
            continue
        seen.add(entry.text)
        turn, lead = turns.setdefault(entry.hop, (index, f"Before any request{who}:"))
        age = len(entries) - index
        weight = _KINDS[entry.kind] * (0.4 + 0.6 * 0.5 ** (age / 80))
        # The plan that still holds is among the tasks.
        if entry.kind == "plan" and not entry.source:
            continue
        label = "" if entry.kind == "message" else f"{conversation.speaker(entry)}: "
        pieces = passages.split(_compact(entry.text), _PASSAGE_CHARS)
        count = len(pieces)
        if entry.kind == "instructions":
            count = _INSTRUCTIONS if index > last_request else 1
        elif entry.kind == "plan" and index < last_plan:
            count = 1
        for at, text in enumerate(pieces[:count]):
            if entry.kind == "message" and text in shown:
                continue
            opens = at == 0 and (index in closing or entry.kind != "message")
            more = (1.5 if index in closing else 1) * (1.4 if _LEARNED.search(text) else 1)
            short = label if at == 0 or not label else f"({entry.kind}, continued) "
            line = bullet(short + ("… " if at and not label else "") + text)
            is_cut = at + 1 == count < len(pieces) or text.endswith(conversation.CUT)
            yield _Passage(
                Offer(0, "findings", (turn, index, at), line, not is_cut, lead=lead),
                text,
                weight * more / (1 + at / 12),
                frozenset(_NAME.findall(text)),
                opens,
                entry.kind == "fetched" and at >= _FETCHED,
            )


def _compact(text: str) -> str:
    """Without the Markdown that only draws: fences, rules and the padding of tables."""
    text = re.sub(r"(?m)^[ \t]*(?:```\w*|[-|: ]{3,})[ \t]*$|^#{1,6} ", "", text)
    # A link to a local file repeats the file's name, after the folders of somebody's machine.
    text = re.sub(r"\[([^\]\n]{1,200})\]\(<?/[^)\n]{1,400}\)", r"\1", text)
    return re.sub(r"(?<=\S) {2,}", " ", text)


def _closing(entries: Sequence[Entry]) -> set[int]:
    """The places of the messages that closed a turn."""
    closing, last = set(), dict[int, int]()
    for index, entry in enumerate(entries):
        if entry.kind == "message":
            last[entry.hop] = index
        elif entry.kind == "request" and entry.hop in last:
            closing.add(last.pop(entry.hop))
    return closing | set(last.values())


def _of_hops_without_conversation(state: Json, entries: Sequence[Entry]) -> Iterator[Offer]:
    told, agents = {entry.hop for entry in entries}, hops.agents_of(state)
    listed = state.get("hops", [])
    for index, item in enumerate(listed):
        hop = hops.hop_of(item)
        is_shown = item.get("id") == state.get("stop", {}).get("hop")
        if item.get("conclusion") and hop not in told and not is_shown:
            rank = ranks.newest_first(ranks.CONCLUSIONS, index, len(listed))
            lead = f"At the end ({hops.label(hop, agents)}):"
            yield Offer(rank, "findings", (-1, index), bullet(str(item["conclusion"])), lead=lead)
