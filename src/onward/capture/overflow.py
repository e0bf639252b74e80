"""Fitting captured state to the limits. A section that does not fit is also attached whole.

A list is attached as JSON lines, one item to a line, so that a later capture can extend it.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from onward.capture.long_texts import Long, length_of, pieces_of
from onward.core.entry import MAX_PART_PLAIN
from onward.core.hops import hop_of
from onward.core.state import MAX_ITEM_CHARS, MAX_ITEMS, MAX_TEXT_CHARS, SECTIONS, Json

LISTS = ("requests", "tasks", "files", "commands")
SUMMARY = "summary.md"
# Of a list that is too long, the first items stay as well as the last: rules are set early.
_FIRST = 100
_NAME = re.compile(rf"(summary(?=.*md)|(?:{'|'.join(LISTS)})(?=.*jsonl))(?:-(\d+))?\.(?:md|jsonl)")


def section_of(name: str) -> str | None:
    """The section that overflowed into the attachment with this name, if one did."""
    return (match := _NAME.fullmatch(name)) and match[1]


def fit(state: Json) -> tuple[Json, dict[str, bytes]]:
    state, attachments = dict(state), dict[str, bytes]()
    if len(summary := state.get("summary", "")) > MAX_TEXT_CHARS:
        state["summary"] = _cut(summary, MAX_TEXT_CHARS, SUMMARY)
        attachments |= _parts(SUMMARY, pieces_of(summary))
    for name in LISTS:
        if (items := state.get(name)) and (fitted := _fitted(name, items)) != items:
            state[name] = fitted
            attachments |= _parts(f"{name}.jsonl", _lines(items, SECTIONS[name].primary))
    return state, attachments


def _lines(items: list[Json], primary: str) -> Iterator[bytes]:
    for item in items:
        fields = {key: value for key, value in item.items() if key != "id" or hop_of(item)}
        if not isinstance(text := fields[primary], Long):
            yield msgspec.json.encode(fields) + b"\n"
            continue
        opening = b'{"%b":"' % primary.encode()
        yield opening
        yield from (msgspec.json.encode(piece.decode())[1:-1] for piece in text.pieces)
        yield msgspec.json.encode({primary: ""} | fields | {primary: ""})[len(opening) :] + b"\n"


def _parts(name: str, pieces: Iterable[bytes]) -> dict[str, bytes]:
    """`name`, then `-2` and so on. Each ends on a whole character, so it reads as text."""
    parts = [io.BytesIO()]
    for piece in pieces:
        while len(piece) > (room := MAX_PART_PLAIN - parts[-1].tell()):
            while piece[room] & 0xC0 == 0x80:
                room -= 1
            parts[-1].write(piece[:room])
            parts.append(io.BytesIO())
            piece = piece[room:]
        parts[-1].write(piece)
    names = (name.replace(".", f"-{number}.") for number in range(2, len(parts) + 1))
    return dict(zip([name, *names], (part.getvalue() for part in parts), strict=True))


def _whole(name: str, attachments: Mapping[str, bytes]) -> bytes:
    matches = [match for each in attachments if (match := _NAME.fullmatch(each))]
    parts = sorted((int(match[2] or 1), match[0]) for match in matches if match[1] == name)
    return b"".join(attachments[each] for _, each in parts)


def _fitted(name: str, items: list[Json]) -> list[Json]:
    primary, attachment = SECTIONS[name].primary, f"{name}.jsonl"
    if len(items) > MAX_ITEMS:
        gap = f"[{len(items) - MAX_ITEMS + 1:,} more {name} are in the attachment {attachment}]"
        items = [*items[:_FIRST], {primary: gap}, *items[_FIRST + 1 - MAX_ITEMS :]]
    return [item | {primary: _cut(item[primary], MAX_ITEM_CHARS, attachment)} for item in items]


def _cut(text: str, limit: int, attachment: str) -> str:
    mark = f"\n[cut here: all {length_of(text):,} characters are in the attachment {attachment}]"
    return text if len(text) <= limit else text[: limit - len(mark)] + mark


def restored(state: Json, attachments: Mapping[str, bytes]) -> Json:
    """The inverse of `fit`. Items that were added to a list afterwards follow the rest."""
    state = dict(state)
    if SUMMARY in attachments and state.get("summary", "").endswith(f"attachment {SUMMARY}]"):
        state["summary"] = _whole("summary", attachments).decode(errors="replace")
    for name in LISTS:
        primary = SECTIONS[name].primary
        try:
            items = msgspec.json.Decoder(Json).decode_lines(_whole(name, attachments))
        except (ValueError, RecursionError):
            continue
        if items and all(isinstance(item.get(primary), str) for item in items):
            shown = {item[primary] for item in _fitted(name, items)}
            state[name] = items + [e for e in state.get(name, []) if e[primary] not in shown]
    return state
