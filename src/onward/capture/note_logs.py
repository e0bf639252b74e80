"""A note that is a log: an entry for each day or session, of which only the newest is current."""

import re
from itertools import pairwise
from typing import NamedTuple

from onward.capture.blocks import Block
from onward.capture.note_topics import labelled, leading_topic

PASSED = (
    "This note is a log, so its next steps and questions come from the newest entry that lists "
    "them, and nothing from an entry marked superseded. The document holds all entries."
)
UNORDERED = (
    "This note looks like a log, but its dates do not show which entry is the newest, so every "
    "entry's next steps became tasks. Write them as 2026-03-01 14:30 to get only the newest."
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = rf"\b({_MONTHS.replace(' ', '|')})[a-z]{{0,6}}\.?"
_TIME = r"(?:\D{1,4}(\d\d?):(\d\d))?"
# Each pattern, and its groups from most to least significant: day first, and month first.
DATES = [
    (rf"(\d{{4}})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?){_TIME}", "12345", "12345"),
    (rf"(\d\d?)\.(\d\d?)\.(\d{{4}}){_TIME}", "32145", "32145"),
    (rf"(\d\d?)[-/](\d\d?)[-/](\d{{4}}){_TIME}", "32145", "31245"),
    (rf"{_MONTH} (\d\d?)(?:st|nd|rd|th)?,? (\d{{4}}){_TIME}", "31245", "31245"),
    (rf"(\d\d?)(?:st|nd|rd|th)? {_MONTH},? (\d{{4}}){_TIME}", "32145", "32145"),
    (r"\bsession #?(\d{1,4})\b", "1", "1"),
]
SUPERSEDED = r"(?:^|\bstatus\W{1,5}|[(\[·|—–-] ?)(?:superseded|obsolete)(?:[ -]by\b|\W*$)"
# A newer entry's list of these takes the place of an older one's.
_REPLACED = ("tasks", "openQuestions", "summary")


class Log(NamedTuple):
    """The blocks that still hold, newest entry first, and what to say about the rest."""

    blocks: list[Block]
    remark: str = ""


def dates(title: str) -> list[str]:
    """Its date as text that sorts, for each possible reading."""
    for pattern, *orders in DATES:
        if found := re.search(pattern, title[:200].lower(), re.ASCII):
            readings = [[_number(found[int(group)] or "0") for group in order] for order in orders]
            possible = [each for each in readings if max(each[1:2], default=0) <= 12]
            return ["".join(f"{n:04}" for n in each) for each in possible]
    return []


def _number(part: str) -> int:
    return int(part) if part.isdigit() else _MONTHS.index(part) // 4 + 1


def current(blocks: list[Block]) -> Log:
    dated = {
        n: each for n, b in enumerate(blocks) if b.type == "heading" and (each := dates(b.words))
    }
    levels = [blocks[n].level for n in dated]
    # A title may carry a date too, so the entries are the highest headings that recur.
    level = next((each for each in range(1, 7) if levels.count(each) > 1), 0)
    starts = [n for n in dated if blocks[n].level == level]
    if not starts:
        return Log(blocks)
    edges = [n for n, block in enumerate(blocks) if 0 < block.level <= level]
    ends = dict(pairwise([*edges, len(blocks)]))
    first, last = dated[starts[0]], dated[starts[-1]]
    rising = first[0] < last[0] and first[-1] < last[-1]
    falling = first[0] > last[0] and first[-1] > last[-1]
    seen: set[str] = set()
    kept, at, plans = [], 0, 0
    for place, start in zip(starts, starts[::-1] if rising else starts, strict=True):
        if not rising and not falling:
            seen.clear()
        kept += blocks[at:place] + _holding(blocks[start : ends[start]], seen)
        plans += "tasks" in seen
        at = ends[place]
    kept += blocks[at:]
    if not rising and not falling and plans > 1:
        return Log(kept, UNORDERED)
    # Dated lists of which none replaces another are a schedule, and keep their order.
    return Log(kept, PASSED) if len(kept) < len(blocks) else Log(blocks)


def _holding(entry: list[Block], seen: set[str]) -> list[Block]:
    """Adds to `seen` the topics that the entry covers."""
    opening = [block.words[:200].lower() for block in entry[:4] if not block.is_list]
    if any(re.search(SUPERSEDED, words, re.ASCII) for words in opening):
        return []
    newer, kept, skipping = set(seen), entry[:1], 0
    for block in entry[1:]:
        about = leading_topic(block.words) if block.level else labelled(block.words)[0]
        if 0 < block.level <= skipping:
            skipping = 0
        if about in _REPLACED:
            seen.add(about)
        if about in newer and not skipping:
            skipping = block.level
        elif not skipping:
            kept.append(block)
    return kept
