"""Finding keys, tokens and passwords in text: `redact` removes them, `warnings` only tells.

Nothing returned from here holds a secret.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from onward.core import effort
from onward.core.scrubbing import without_space_keys
from onward.core.secret_rules import RULES
from onward.core.starts import Starts, folded

WARNING = (
    "This seems to hold {}. Onward leaves text as it was written, so whoever can read this can "
    "use that. If it was not meant, revoke what was saved and replace each secret."
)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Finding(NamedTuple):
    """One secret: `where` is a field such as `requests[2]`, counted from 1."""

    kind: str
    where: str


_WORDS = bytes(ord("w" if re.match(rb"[\w-]", bytes([byte])) else " ") for byte in range(256))
# More than any secret with the words that give it away.
_REACH = 32_768
_RUN = min(rule.run for rule in RULES if rule.run)
_BY_RUN = [(n, b"w" * rule.run) for n, rule in enumerate(RULES) if rule.run and not rule.starts]
_BY_NEED = [(n, rule.needs) for n, rule in enumerate(RULES) if rule.needs]


@cache
def _starts(near_runs: bool) -> Starts:
    return Starts(
        (start, number)
        for number, rule in enumerate(RULES)
        if bool(rule.run) == near_runs
        for start in rule.starts
    )


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _pattern(number: int) -> re.Pattern[str]:
    return _compiled(RULES[number].pattern)


def _matches(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match, with its rule's number."""
    lower, anywhere = folded(text), _starts(False)
    places = list(anywhere.within(lower, 0, len(lower)))
    if not text.isascii():
        places += anywhere.foreign(text)
    words = lower.translate(_WORDS)
    for begin, end in _around_runs(words, _RUN):
        effort.spend(end - begin)
        places += _starts(True).within(lower, begin, end)
        for number, run in _BY_RUN:
            if words.find(run, begin, end) >= 0:
                yield from ((number, each) for each in _pattern(number).finditer(text, begin, end))
    places.sort()
    # A rule goes on after its last match, so a long value is read once.
    ends = [0] * len(RULES)
    for at, numbers in places:
        effort.spend(effort.PER_POSSIBLE_SECRET)
        for number in numbers:
            if at >= ends[number] and (match := _pattern(number).match(text, at)):
                ends[number] = match.end()
                yield number, match
    for number, needs in _BY_NEED:
        if needs in text:
            yield from ((number, each) for each in _pattern(number).finditer(text))


def _around_runs(words: bytes, length: int) -> Iterator[tuple[int, int]]:
    """Each run of word characters, with room for the start of a token that ends in it."""
    end = 0
    while (start := words.find(b"w" * length, end)) >= 0:
        end = words.find(b" ", start) + 1 or len(words)
        yield max(start - 40, 0), end


def find(text: str) -> list[Secret]:
    """Every secret in `text`, in order. Two that overlap count as one, of the earlier rule."""
    if len(text) < 20 and text.isalpha():
        return []
    found = [
        (match.start(1), number, Secret(*match.span(1), RULES[number].kind))
        for number, match in _matches(text)
        if _compiled(RULES[number].accepts).match(match[1])
    ]
    apart: list[Secret] = []
    for *_, secret in sorted(found):
        if apart and secret.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(secret.end, apart[-1].end))
        else:
            apart.append(secret)
    return apart


def redact(text: str, where: str = "the text") -> tuple[str, list[Finding]]:
    """`text` with each secret replaced by `[redacted KIND]`, and what was removed."""
    secrets = find(text)
    return _without(text, secrets), [Finding(each.kind, where) for each in secrets]


def _without(text: str, secrets: list[Secret]) -> str:
    pieces, position = [], 0
    for secret in secrets:
        pieces += [text[position : secret.start], f"[redacted {secret.kind}]"]
        position = secret.end
    return "".join(pieces) + text[position:]


def redact_pieces(pieces: Iterable[str], findings: list[Finding], where: str) -> Iterator[str]:
    """`redact` for a text that is too long to hold whole. A secret may span two pieces."""
    text, done = "", 0
    for piece in chain(filter(None, pieces), [""]):
        text += piece
        if (end := len(text) - (_REACH if piece else 0)) <= done:
            continue
        secrets = [
            Secret(max(start - done, 0), stop - done, kind)
            for start, stop, kind in find(text)
            if stop > done and start < end
        ]
        end = max([end, *(done + each.end for each in secrets)])
        findings += [Finding(each.kind, where) for each in secrets]
        yield _without(text[done:end], secrets)
        # What was given out stays in view, since the word before a secret can lie there.
        done = min(end, _REACH)
        text = text[end - done :]


def _redacted(text: str, findings: list[Finding], where: str) -> str:
    text, removed = redact(text, where)
    findings += removed
    return text


def redact_all(
    value: Any,
    findings: list[Finding],
    where: str = "",
    clean: Callable[[str, list[Finding], str], str] = _redacted,
) -> Any:
    """A JSON value with every text in it redacted. What was removed is added to `findings`."""
    if isinstance(value, str):
        return clean(value, findings, where or "the text")
    if isinstance(value, dict):
        return {k: redact_all(each, findings, where or k, clean) for k, each in value.items()}
    if isinstance(value, list | tuple):
        return [
            redact_all(each, findings, f"{where}[{n}]", clean) for n, each in enumerate(value, 1)
        ]
    return value


def describe(findings: Iterable[Finding]) -> str:
    """How many and where, as in `2 secrets: GitHub token in requests[1], password in summary`."""
    counts = Counter(findings)
    total = counts.total()
    return f"{total} secret{'s' * (total != 1)}: {', '.join(_places(counts))}"


def _places(counts: Counter[Finding], limit: int = 12) -> Iterator[str]:
    for (kind, where), count in list(counts.items())[:limit]:
        yield f"{kind} in {where}" + (f" ({count} times)" if count > 1 else "")
    if len(counts) > limit:
        yield f"and {len(counts) - limit} more places"


def warnings(value: Any) -> list[str]:
    """What to tell someone who wrote this text or JSON on purpose: nothing, or one warning."""
    findings: list[Finding] = []
    # A Space Key is never kept as written.
    redact_all(without_space_keys(value), findings)
    return [WARNING.format(describe(findings))] if findings else []
