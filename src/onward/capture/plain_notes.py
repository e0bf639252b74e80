"""A note that was typed without Markdown, or copied from a page that had rendered it."""

import re

from onward.capture.note_topics import LISTS, labelled, topic, unbracketed

UNMARKED = (
    "This note has no list marks, so each line under its headings became an item. Check them: a "
    "finished task loses its tick when it is copied as text."
)
# A chatbot's greeting, and the words on a code block's frame.
GREETING = (
    r"(sure|certainly|of course|okay|absolutely|here is|here['’]s|below is)\b.*|.*[:：!！]"
    r"|markdown|md|copy( code)?|edit|[-*_]*"
)
_ITEM = re.compile(r"[ \t]*([-*+]|[0-9]{1,9}[.)])[ \t]")
_MARKED = re.compile(r"#{1,6} |===")
_FENCE = re.compile(r"[ \t]*(```|~~~)")
_NO_HEADING = re.compile(r"[\s#|<]|.*[.。?？]$")
_REASON = re.compile(r"^([^*:：]{1,200})(?:: |：)")


def marked(lines: list[str]) -> tuple[list[str], bool]:
    """The lines as Markdown, and whether some were taken for items that had no mark."""
    headings, fenced, has_marks = {}, False, False
    for number, line in enumerate(lines):
        fenced ^= bool(_FENCE.match(line))
        has_marks |= not fenced and bool(_MARKED.match(line))
        if not fenced and (about := _heading(line)):
            headings[number] = about
    lists = [lines[number] for number, about in headings.items() if about in LISTS]
    # One short word on a line, such as "Next", may be prose.
    unmarked = not has_marks and (
        len(lists) > 1 or any(len(x) > 8 or not x.isascii() for x in lists)
    )
    result, guessed, titled = list(lines), False, False
    for start, end in zip(headings, [*headings, len(lines)][1:], strict=False):
        below = [n for n in range(start + 1, end) if lines[n].strip()]
        listed = bool(below and _ITEM.match(lines[below[0]]))
        if listed or (unmarked and below and not re.match("---", lines[start + 1])):
            result[start] = f"\n**{lines[start].strip('*_ ')}**\n"
            titled = unmarked
            if not listed and headings[start] in LISTS:
                guessed |= _mark_items(result, below, headings[start])
    if titled:
        _mark_title(result, min(headings))
    return result, guessed


def _heading(line: str) -> str:
    if not 0 < len(line) <= 80 or _ITEM.match(line) or _NO_HEADING.match(line):
        return ""
    about = "" if labelled(line)[0] else topic(line) or topic(unbracketed(line))
    return about if about in (*LISTS, "objective", "summary", "aside") else ""


def _mark_items(lines: list[str], below: list[int], about: str) -> bool:
    """The items are one run of lines, or else stand apart each by itself."""
    run = below[1:2] == [below[0] + 1]
    margin, count = len(lines[below[0]]) - len(lines[below[0]].lstrip()), 0
    for number, following in zip(below, [*below[1:], 0], strict=True):
        text, joined = lines[number].strip(), following == number + 1
        ends = (text.endswith(":") or not run) and topic(text) == "offer"
        if ends or _FENCE.match(text) or (joined and not run):
            break
        if about in ("decisions", "ruledOut"):
            text = _REASON.sub(r"**\1:** ", text)
        nested = len(lines[number]) - len(lines[number].lstrip()) > margin
        lines[number] = ("  " if nested else "") + (text if _ITEM.match(text) else f"- {text}")
        count += 1
        if run and not joined:
            break
    return count > 0


def _mark_title(lines: list[str], end: int) -> None:
    for number, line in enumerate(lines[:end]):
        if len(line) > 300 or _ITEM.match(line) or _FENCE.match(line) or labelled(line)[0]:
            return
        if not re.fullmatch(GREETING, line.strip().lower()):
            lines[number] = f"# {line.strip()}"
            return
