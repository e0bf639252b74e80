"""Which lines two sides changed in one text. web/src/core/lines.ts gives the same answers.

Work is counted in steps, not seconds, so that it is bounded and yet the same everywhere. With no
steps left, a stretch counts as changed as a whole: that can cost a question, but never an edit.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from onward.core import effort

MAX_MERGE_STEPS = 500_000

Lines = list[str]
_Pair = tuple[int, int]


@dataclass
class Allowance:
    """The steps that are left for all the texts of one merge."""

    steps: int = MAX_MERGE_STEPS


class Region(NamedTuple):
    """What each side has in place of `base[start:end]`."""

    start: int
    end: int
    mine: Lines
    theirs: Lines
    overlaps: bool


class _Hunk(NamedTuple):
    start: int
    end: int
    side: int
    lines: Lines

    @property
    def grows(self) -> bool:
        return len(self.lines) > self.end - self.start


def regions(base: Lines, mine: Lines, theirs: Lines, allowance: Allowance) -> list[Region]:
    """Each stretch that was changed. Unless it `overlaps`, both its sides hold what to keep."""
    cost = 2 * len(base) + len(mine) + len(theirs)
    if cost > allowance.steps:
        return [Region(0, len(base), mine, theirs, True)]
    allowance.steps -= cost
    effort.spend(cost * effort.PER_MERGE_STEP)
    hunks = sorted([*_hunks(base, mine, 0, allowance), *_hunks(base, theirs, 1, allowance)])
    found: list[Region] = []
    for start, end, cluster in _clusters(hunks):
        sides = [[each for each in cluster if each.side == side] for side in (0, 1)]
        own, other = (_patched(base, start, end, each or cluster) for each in sides)
        if _includes(own, other, base[start:end]):
            other = own
        elif _includes(other, own, base[start:end]):
            own = other
        last = found[-1] if found else None
        between = base[last.end : start] if last else []
        if own != other and last and last.overlaps and set(between) <= {"", "\r"}:
            # Paragraphs that both rewrote are one question.
            last.mine.extend(between + own)
            last.theirs.extend(between + other)
            found[-1] = last._replace(end=end)
        else:
            found.append(Region(start, end, own, other, own != other))
    return found


def _includes(one: Lines, other: Lines, old: Lines) -> bool:
    """Whether all that `other` did is to put lines around `old`, which `one` did too."""
    shorter, head, tail = min(len(one), len(other)), 0, 0
    while head < shorter and one[head] == other[head]:
        head += 1
    while head + tail < shorter and one[-1 - tail] == other[-1 - tail]:
        tail += 1
    return other[head : len(other) - tail] == old


def _clusters(hunks: list[_Hunk]) -> Iterator[tuple[int, int, list[_Hunk]]]:
    """Hunks belong together if they share a line, or if both sides add lines at one point."""
    cluster: list[_Hunk] = []
    end, grown_to = 0, [-1, -1]
    for hunk in hunks:
        meets = hunk.start < end or (hunk.grows and grown_to[1 - hunk.side] == hunk.start)
        if cluster and not meets:
            yield cluster[0].start, end, cluster
            cluster = []
        cluster.append(hunk)
        end = max(end, hunk.end)
        if hunk.grows:
            grown_to[hunk.side] = hunk.end
    if cluster:
        yield cluster[0].start, end, cluster


def _patched(base: Lines, start: int, end: int, hunks: list[_Hunk]) -> Lines:
    lines: Lines = []
    for hunk in hunks:
        lines += base[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + base[start:end]


def _hunks(old: Lines, new: Lines, side: int, allowance: Allowance) -> Iterator[_Hunk]:
    """Lines that are replaced one for one are a hunk each, if there were steps to see that."""
    x = y = 0
    for i, j in [*_matches(old, new, allowance), (len(old), len(new))]:
        if i - x != j - y or (allowance.steps < 0 and i > x):
            yield _Hunk(x, i, side, new[y:j])
        else:
            for step in range(i - x):
                if old[x + step] != new[y + step]:
                    yield _Hunk(x + step, x + step + 1, side, [new[y + step]])
        x, y = i + 1, j + 1


def _matches(old: Lines, new: Lines, allowance: Allowance) -> Iterator[_Pair]:
    """The positions of the lines that stayed, in order."""
    x = y = 0
    for i, j in [*_anchors(old, new), (len(old), len(new))]:
        while x < i and y < j and old[x] == new[y]:
            yield x, y
            x, y = x + 1, y + 1
        tail = 0
        while tail < min(i - x, j - y) and old[i - 1 - tail] == new[j - 1 - tail]:
            tail += 1
        if tail < min(i - x, j - y):
            for a, b in _common(old[x : i - tail], new[y : j - tail], allowance):
                yield x + a, y + b
        for back in range(tail, 0, -1):
            yield i - back, j - back
        if i < len(old):
            yield i, j
        x, y = i + 1, j + 1


def _anchors(old: Lines, new: Lines) -> list[_Pair]:
    """The longest run, in order, of the lines that each text has just once: patience sorting."""
    in_old, in_new = Counter(old), Counter(new)
    where = {line: j for j, line in enumerate(new) if in_new[line] == 1}
    pairs = [(i, where[line]) for i, line in enumerate(old) if line in where and in_old[line] == 1]
    tops: list[int] = []
    piles = []
    for _, j in pairs:
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        piles.append(pile)
    run: list[_Pair] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def _common(old: Lines, new: Lines, allowance: Allowance) -> list[_Pair]:
    """A longest common subsequence by Myers's method, or none if the steps run out.

    `rows[d][n]` is how far into `old` one gets with `d` edits, of which `n` are deletions.
    """
    rows: list[list[int]] = []
    while True:
        edits, steps = len(rows), allowance.steps
        rows.append([])
        for deletions in range(edits + 1):
            start = x = _step(rows, edits, deletions)[0]
            shift = edits - 2 * deletions
            while x < len(old) and x + shift < len(new) and old[x] == new[x + shift]:
                x += 1
            allowance.steps -= 1 + x - start
            if allowance.steps < 0:
                return []
            rows[edits].append(x)
            if x >= len(old) and x + shift >= len(new):
                return _traced(rows, deletions)
        effort.spend((steps - allowance.steps) * effort.PER_MERGE_STEP)


def _step(rows: list[list[int]], edits: int, deletions: int) -> _Pair:
    """Where the last edit of the furthest path ends in `old`, and the deletions before it."""
    if not edits:
        return 0, 0
    row = rows[edits - 1]
    if not deletions or (deletions < edits and row[deletions - 1] < row[deletions]):
        return row[deletions], deletions
    return row[deletions - 1] + 1, deletions - 1


def _traced(rows: list[list[int]], deletions: int) -> list[_Pair]:
    pairs: list[_Pair] = []
    for edits in reversed(range(len(rows))):
        end, shift = rows[edits][deletions], edits - 2 * deletions
        start, deletions = _step(rows, edits, deletions)
        pairs += [(x, x + shift) for x in reversed(range(start, end))]
    return pairs[::-1]
