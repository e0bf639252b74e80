"""The user's requests, each short reply with the question that it answered."""

import re
from collections.abc import Iterator, Sequence

from onward.core import hops, passages
from onward.core.briefing import ranks
from onward.core.briefing.fitting import Offer, bullet
from onward.core.conversation import Entry
from onward.core.state import Json

SHORT_REPLY_CHARS = 80
_OPENING_CHARS = 110
_LONGER = (1_500, 2_500, 4_000, 7_000)
_PATH = re.compile(r"'/[^'\n]{1,250}'|/\S{30,250}")
_RULE = re.compile(
    r"\b(?:never|always|must|don'?t|do not|should not|shouldn'?t|avoid|make sure|only)\b", re.I
)


def numbers(state: Json) -> dict[str, int]:
    """The number that each request has in the briefing, by its id."""
    return {str(each.get("id")): n for n, each in enumerate(state.get("requests", ()), 1)}


def id_of(entry: Entry) -> str:
    return hops.item_id(entry.hop, hops.REQUEST, entry.number)


def offers(state: Json, entries: Sequence[Entry]) -> Iterator[Offer]:
    requests, agents = state.get("requests", []), hops.agents_of(state)
    told = _told(entries)
    for index, request in enumerate(requests):
        whole, before = told.get(str(request.get("id")), ("", ""))
        text = request["text"].strip()
        # The state cuts a long request sooner than the conversation does.
        if len(whole) > len(text) > 3_000 and whole.startswith(text[:3_000]):
            text = whole
        is_reply = len(text) < SHORT_REPLY_CHARS and request.get("kind") != "answer"
        question = passages.question_in(before) if len(text) < 4 * SHORT_REPLY_CHARS else ""
        mark = "(a plan that the user approved) " if request.get("kind") == "plan" else ""
        hop = hops.hop_of(request)
        mark = f"({hops.label(hop, agents)}) {mark}" if len(agents) > 1 and hop else mark
        # A pasted file's path says little, so the opening goes on past it.
        path = _PATH.match(text)
        opening = passages.start_of(text, _OPENING_CHARS + (path.end() if path else 0))
        lengths = [
            (ranks.REQUEST_OPENINGS, 1.0, opening, ""),
            (ranks.QUESTIONS_ANSWERED, 0.8, opening, question if is_reply else ""),
            (ranks.REQUESTS, 0.8, _shortened(text, 700), question),
            *((ranks.LONG_REQUESTS, 0.75, _shortened(text, n), question) for n in _LONGER),
            (ranks.WHOLE_REQUESTS, 1.0, text, question),
        ]
        # Rules tend to be set at the start, so the first request counts as the newest.
        is_early_or_rule = index == 0 or (len(text) < 700 and _RULE.search(text))
        for step, (rank, share, shown, asked) in enumerate(lengths):
            place = rank if is_early_or_rule else ranks.newest_first(rank, index, len(requests))
            # Long requests grow in turn, so that one cannot take the room of all.
            place = rank + (step + place - rank) / len(lengths)
            reply = f"\n(in reply to the agent's: {' '.join(asked.split())})" if asked else ""
            yield Offer(
                place,
                "requests",
                (index,),
                f"{index + 1}. {bullet(mark + shown + reply)[2:]}",
                shown == text and asked == question,
                share,
            )


def _told(entries: Sequence[Entry]) -> dict[str, tuple[str, str]]:
    """Each request's text, and the message that it followed."""
    told, said = {}, dict[int, str]()
    for entry in entries:
        if entry.kind == "message":
            said[entry.hop] = entry.text
        elif entry.kind == "request":
            told[id_of(entry)] = entry.text.strip(), said.pop(entry.hop, "")
    return told


def _shortened(text: str, limit: int) -> str:
    """Both ends, and between them the sentences that sound like rules."""
    if len(text) <= limit:
        return text
    middle = passages.sentences(text[limit * 2 // 5 : -limit // 5])[1:-1]
    rules = "\n".join(each for each in middle if len(each) < 300 and _RULE.search(each))
    rules = passages.start_of(rules, limit // 3)
    start = passages.start_of(text, limit * 4 // 5 - len(rules))
    return "\n".join(filter(None, [start, rules, passages.end_of(text, limit // 5)]))
