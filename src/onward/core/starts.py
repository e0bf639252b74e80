"""Finding many short words in a text, in any case, in one pass."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

# From common to rare, in prose and code. What is not listed is rarer still.
_COMMON = b" etaoisnrcldhp.mu/g-fwbkyv:_"
# Until it has seen this much text, compiling the exact pattern costs more than it saves.
_ROUGHLY_BYTES = 32 * 1024


def folded(text: str) -> bytes:
    """In lower case, with a byte for each character, so that positions stay the same."""
    return text.encode("ascii", "replace").lower()


def _rarity(byte: int) -> int:
    return _COMMON.index(byte) if byte in _COMMON else len(_COMMON)


def _anchors(words: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """For each word, where to look for it: at a rare byte, and at few different ones in all."""
    used: set[int] = set()
    for word in sorted(words, key=lambda word: max(map(_rarity, word[:-1]))):
        byte = max(used.intersection(word[:-1]) or word[:-1], key=_rarity)
        used.add(byte)
        yield word, word.index(byte)


class Starts:
    """Lower-case words of two characters or more, each with a number that it stands for.

    `re` skips quickly to a byte that an alternative begins with, and is slow from there on. So
    each alternative begins within its word, at an anchor, and looks back for the rest.
    """

    def __init__(self, pairs: Iterable[tuple[str, int]]) -> None:
        numbers: dict[bytes, list[int]] = {}
        self._foreign: dict[str, list[int]] = {}
        for word, number in pairs:
            if word[0].isascii():
                numbers.setdefault(folded(word), []).append(number)
            else:
                for spelling in {word[:2], word[:2].title(), word[:2].upper()}:
                    self._foreign.setdefault(spelling, []).append(number)
        self._by_pair: dict[bytes, list[tuple[bytes, int, list[int]]]] = {}
        for each, at in _anchors(numbers):
            self._by_pair.setdefault(each[at : at + 2], []).append((each, at, numbers[each]))
        self._rough = re.compile(b"[%b]" % re.escape(bytes({pair[0] for pair in self._by_pair})))
        self._searched = 0

    def within(self, text: bytes, begin: int, end: int) -> Iterator[tuple[int, list[int]]]:
        """In `folded` text, where each word starts that begins in ASCII, with its numbers."""
        self._searched += end - begin
        search = (self._rough if self._searched < _ROUGHLY_BYTES else self._exact).search
        while match := search(text, begin, end):
            at = match.start()
            for word, back, numbers in self._by_pair.get(text[at : at + 2], ()):
                if at >= back and text.startswith(word, at - back, end):
                    yield at - back, numbers
            begin = at + 1

    @cached_property
    def _exact(self) -> re.Pattern[bytes]:
        rests: dict[bytes, list[bytes]] = {}
        for word, at, _ in chain.from_iterable(self._by_pair.values()):
            rest = b"%b(?<=%b)" % (re.escape(word[at + 1 :]), re.escape(word))
            rests.setdefault(re.escape(word[at : at + 1]), []).append(rest)
        branches = (b"%b(?:%b)" % (anchor, b"|".join(rest)) for anchor, rest in rests.items())
        return re.compile(b"|".join(branches))

    def foreign(self, text: str) -> Iterator[tuple[int, list[int]]]:
        """Where one of the other words may start."""
        for match in self._foreign_pattern.finditer(text):
            yield match.start(), self._foreign[match[0]]

    @cached_property
    def _foreign_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(self._foreign))
