"""Changing one member of a JSON file that may have comments, and no other character of it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_TOKEN = re.compile(r'//[^\r\n]*|/\*.*?\*/|/\*.*|"(?:[^"\\]|\\.)*+"?|[^\s"/{}\[\],:]+|\S', re.S)
_COMMENT = re.compile(r"//.*|/\*.*\*/", re.S)


class _Member(NamedTuple):
    """Numbers of tokens: its key, and the last of its value."""

    name: str
    key: int
    last: int


def _tokens(text: str) -> list[re.Match[str]]:
    return [each for each in _TOKEN.finditer(text) if not _COMMENT.fullmatch(each[0])]


def load(text: str) -> Any:
    """Comments and trailing commas become blanks, so an error names the true line."""
    pieces, at, tokens = [], 0, _tokens(text)
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if not (token[0] == "," and following and following[0] in ("}", "]")):
            pieces += [re.sub(r"\S", " ", text[at : token.start()]), token[0]]
            at = token.end()
    return json.loads("".join(pieces)) if pieces else {}


def _last_of(tokens: list[re.Match[str]], at: int) -> int:
    """The last token of the value that starts at `at`."""
    depth = 0
    while depth := depth + (tokens[at][0] in ("{", "[")) - (tokens[at][0] in ("}", "]")):
        at += 1
    return at


def _members(tokens: list[re.Match[str]], opening: int) -> tuple[list[_Member], int]:
    """The members of an object, and where it closes."""
    members, at = [], opening + 1
    while tokens[at][0] != "}":
        key, at = at, _last_of(tokens, at + 2)
        members.append(_Member(json.loads(tokens[key][0]), key, at))
        at += 2 if tokens[at + 1][0] == "," else 1
    return members, at


def _descend(tokens: list[re.Match[str]], path: Sequence[str]) -> tuple[int, int, _Member | None]:
    """How deep `path` goes, the object there, and the member if it goes all the way."""
    opening = depth = 0
    while True:
        # Of two with one name, the last counts.
        member = {each.name: each for each in _members(tokens, opening)[0]}.get(path[depth])
        if member is None or depth == len(path) - 1:
            return depth, opening, member
        opening, depth = member.key + 2, depth + 1


def put(text: str, path: Sequence[str], value: Any) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if not (tokens := _tokens(text)):
        before = text + newline if text.strip() else text
        return put(f"{before}{{}}{newline}", path, value)
    depth, opening, member = _descend(tokens, path)
    for name in reversed(path[depth + 1 :]):
        value = {name: value}
    written = _written(text, value, depth + 1)
    if member:
        return text[: tokens[member.key + 2].start()] + written + text[tokens[member.last].end() :]
    closing = _members(tokens, opening)[1]
    return _added(text, tokens, closing, f"{json.dumps(path[depth])}: {written}", depth)


def append(text: str, path: Sequence[str], value: Any) -> str:
    """Add an element to the list at `path`."""
    tokens = _tokens(text)
    member = _descend(tokens, path)[2]
    assert member
    return _added(text, tokens, member.last, _written(text, value, len(path) + 1), len(path))


def _step(text: str) -> str:
    indented = re.search(r'^([ \t]+)"', text, re.M)
    return indented[1] if indented else "  "


def _margin(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _step(text) * depth


def _written(text: str, value: Any, depth: int) -> str:
    written = json.dumps(value, indent=_step(text), ensure_ascii=False)
    return written.replace("\n", _margin(text, depth))


def _added(text: str, tokens: list[re.Match[str]], closing: int, written: str, depth: int) -> str:
    last, end = tokens[closing - 1], tokens[closing].start()
    between = text[last.end() : end]
    comments, is_empty = between.rstrip(), last[0] in ("{", "[")
    return (
        text[: last.end()]
        + ("" if is_empty or last[0] == "," else ",")
        + f"{comments}{_margin(text, depth + 1)}{written}"
        + ("," if last[0] == "," else "")
        + (between[len(comments) :] or (_margin(text, depth) if is_empty else ""))
        + text[end:]
    )


def remove(text: str, path: Sequence[str]) -> str:
    tokens = _tokens(text)
    member = _descend(tokens, path)[2]
    return _without(text, tokens, member.key, member.last) if member else text


def remove_element(text: str, path: Sequence[str], index: int, *inner: tuple[str, int]) -> str:
    """Each of `inner` leads on from that element, to an element of a list that it has."""
    tokens = _tokens(text)
    member = _descend(tokens, path)[2]
    assert member
    first = _element(tokens, member, index)
    for name, place in inner:
        members = {each.name: each for each in _members(tokens, first)[0]}
        first = _element(tokens, members[name], place)
    return _without(text, tokens, first, _last_of(tokens, first))


def _element(tokens: list[re.Match[str]], member: _Member, index: int) -> int:
    first = member.key + 3
    for _ in range(index):
        first = _last_of(tokens, first) + 2
    return first


def _without(text: str, tokens: list[re.Match[str]], first: int, last: int) -> str:
    before, after = tokens[first - 1], tokens[last + 1]
    above = text[before.end() : tokens[first].start()]
    below = text[tokens[last].end() : after.start()]
    head, tail = text[: before.end()], text[after.start() :]
    if after[0] == ",":
        tail = tail[1:]
    elif before[0] == ",":
        head = head[:-1]
    elif not (above + below).strip():
        return head + tail
    # A comment that runs to the end of its line needs that end.
    still_ends = "//" not in above or (below + tail).startswith(("\n", "\r"))
    return head + (above.rstrip() if still_ends else above) + below + tail
