"""Cutting prose at the places where a reader would: paragraphs, lines and sentences."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？؟।])|\n+")
_FENCED = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.M | re.S)
_ASKS = re.compile(r"[?？؟][\s*_)\"”'’]*$", re.M)
_ASKS_WITHIN = re.compile(r"\w[`)*\"']*\?[*_)]*\s|[？؟]")
_QUESTION_CHARS = 400


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


def split(text: str, limit: int) -> list[str]:
    """Passages of at most `limit` characters, each ending at the best break in its second half."""
    passages, start = [], 0
    while len(text) - start > limit:
        window = text[start : start + limit]
        breaks = (window.rfind(mark, limit // 2) for mark in ("\n\n", "\n", "。", ". ", " "))
        end = next((at + 1 for at in breaks if at >= 0), limit)
        passages.append(window[:end])
        start += end
    return [each.strip() for each in (*passages, text[start:]) if each.strip()]


def start_of(text: str, limit: int) -> str:
    """At most `limit` characters, with a mark if there was more."""
    if len(text := text.strip()) <= limit:
        return text
    window = text[: limit - 1]
    at = max(window.rfind(mark, limit * 4 // 5) for mark in " \n")
    return (window[:at] if at > 0 else window).rstrip() + "…"


def end_of(text: str, limit: int) -> str:
    return start_of(text[-limit * 2 :][::-1], limit)[::-1]


def ends_of(text: str, limit: int) -> str:
    """The start and the end, since a long text tends to close with its point."""
    if len(text := text.strip()) <= limit:
        return text
    return f"{start_of(text, limit * 2 // 3)}\n{end_of(text, limit // 3 - 1)}"


def lines_of(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")}


def repeats(text: str, known: set[str]) -> bool:
    """Whether three quarters of it are lines that are `known`."""
    lines = [line.strip() for line in text.split("\n")]
    return 4 * sum(len(line) for line in lines if line in known) >= 3 * sum(map(len, lines))


def question_in(message: str) -> str:
    """What a message asks as it closes, with any options that follow. Empty if it asks nothing."""
    paragraphs = _FENCED.sub("", message[-6_000:]).strip().split("\n\n")
    for back, paragraph in enumerate(reversed(paragraphs[-3:]), 1):
        if _ASKS.search(paragraph) or (back == 1 and _ASKS_WITHIN.search(paragraph)):
            following = "\n".join(paragraphs[len(paragraphs) - back + 1 :])
            asked = f"{end_of(paragraph, _QUESTION_CHARS)}\n{start_of(following, _QUESTION_CHARS)}"
            return asked.strip()
    return ""
