"""Filling a budget by value. It knows nothing of handoffs.

A block is one place in the text. It can be offered several times, each time longer and at a lower
rank. Offers are taken best first while they fit, and the text is then laid out in reading order.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onward.core.text import printable

Place = tuple[int, ...]


class Offer(NamedTuple):
    """A lower `rank` is taken first. `whole` says that nothing of the block is missing.

    It is taken only while the text stays within `share` of the budget, which leaves room for
    what is ranked after it. A `lead` is shown once, above a run of blocks that have it.
    One that `follows` is taken only after the block before it, so that a text has no holes.
    """

    rank: float
    section: str
    place: Place
    text: str
    whole: bool = True
    share: float = 1.0
    lead: str = ""
    follows: bool = False


class Fitted(NamedTuple):
    """`missing` and `shortened` count blocks by section."""

    text: str
    missing: Counter[str]
    shortened: Counter[str]


def bullet(text: str) -> str:
    """Later lines are indented, so that nobody's text can pass for a heading or another item."""
    lines = [line.rstrip() for line in text.strip().splitlines()]
    return "- " + "\n  ".join(filter(None, lines))


def fit(offers: Iterable[Offer], headings: Sequence[tuple[str, str]], room: int) -> Fitted:
    """At most `room` characters. `headings` are each section's name and opening, in order."""
    openings = dict(headings)
    ranked = sorted(offers, key=lambda offer: offer.rank)
    taken: dict[tuple[str, Place], Offer] = {}
    paid: set[tuple[str, str]] = set()
    used = 0
    # The second pass spends what the shares held back and nothing else wanted.
    for keeps_shares in (True, False):
        for offer in ranked:
            old = taken.get((offer.section, offer.place))
            grown = len(offer.text) - (len(old.text) if old else -1)
            limit = room * offer.share if keeps_shares else room
            if used + grown > limit or (old and (old.whole or (grown <= 0 and not offer.whole))):
                continue
            if offer.follows and (offer.section, (offer.place[0] - 1,)) not in taken:
                continue
            text = printable(offer.text)
            lines = {("", offer.section): len(openings[offer.section]) + 3}
            if offer.lead:
                lines[offer.section, offer.lead] = len(offer.lead) + 2
            cost = grown + len(text) - len(offer.text)
            cost += sum(size for line, size in lines.items() if line not in paid)
            if used + cost <= limit:
                used += cost
                paid.update(lines)
                taken[offer.section, offer.place] = offer._replace(text=text)
    absent = {(offer.section, offer.place) for offer in ranked} - taken.keys()
    return Fitted(
        "".join(_section(opening, name, taken.values()) for name, opening in headings),
        Counter(section for section, _ in absent),
        Counter(offer.section for offer in taken.values() if not offer.whole),
    )


def _section(opening: str, name: str, taken: Iterable[Offer]) -> str:
    lines: list[str] = []
    lead = ""
    for offer in sorted((each for each in taken if each.section == name), key=lambda o: o.place):
        if offer.lead and offer.lead != lead:
            lines += ["", offer.lead] if lines else [offer.lead]
        lead = offer.lead
        lines.append(offer.text)
    return "\n".join([f"\n{opening}\n", *lines, ""]) if lines else ""
