"""Other people's text: parsing it within limits, and showing it without letting it act."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from onward.core.refusal import Refusal

MAX_DEPTH = 32
# Several times what the largest state or list of operations holds.
MAX_VALUES = 200_000
MAX_CHARACTERS = 16 * 1024 * 1024

# C0 and C1 controls but for tab and line ends, and the overrides that reorder what is shown.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e]|\r(?!\n)")
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_HUGE = re.compile(rb"\d{20}|[eE][+-]?\d{3}")


def decode_json(data: bytes | str) -> Any:
    try:
        value = msgspec.json.decode(data)
    except RecursionError:
        raise _too_deep() from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Refusal("invalid_input", f"This is not valid JSON ({error}). Mend it.") from None
    check_depth(value)
    return value


def decode_strictly(data: bytes) -> Any:
    """Refuses what parsers read differently: a field that is given twice, or a huge number."""
    value, bare = decode_json(data), _STRING.sub(b"", data)
    if bare.count(b":") != _count_fields(value) or _HUGE.search(bare):
        raise Refusal("invalid_input", "This JSON repeats a field or holds a huge number. Mend it.")
    return value


def check_size(data: bytes) -> None:
    """Refuses JSON of so many values that parsing them would take seconds, and much memory."""
    if len(data) > MAX_VALUES:
        bare, strings = _STRING.subn(b"", data, 2 * MAX_VALUES)
        if strings == 2 * MAX_VALUES or bare.count(b",") + bare.count(b"[") > MAX_VALUES:
            raise _too_many()


def check_amount(value: Any) -> int:
    """The characters in parsed JSON. It stops, and refuses, at more than any one write can hold."""
    characters, values = 0, [value]
    for each in values:
        if isinstance(each, str):
            characters += len(each)
        elif isinstance(each, dict | list | tuple):
            if len(values) + len(each) > MAX_VALUES:
                raise _too_many()
            values += each.values() if isinstance(each, dict) else each
    if characters > MAX_CHARACTERS:
        raise Refusal(
            "too_large",
            f"This holds {characters:,} characters; the limit is {MAX_CHARACTERS:,}. Send less.",
        )
    return characters


def _too_many() -> Refusal:
    return Refusal("too_large", f"This holds over {MAX_VALUES:,} values. Send less.")


def _count_fields(value: Any) -> int:
    if isinstance(value, dict):
        return len(value) + sum(map(_count_fields, value.values()))
    return sum(map(_count_fields, value)) if isinstance(value, list) else 0


def check_depth(value: Any) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            inner
            for each in level
            for inner in (each.values() if isinstance(each, dict) else each)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> Refusal:
    return Refusal("too_large", f"This nests more than {MAX_DEPTH} levels deep. Flatten it.")


def printable(text: str) -> str:
    """Control characters spelled as JSON escapes, so that they cannot drive a terminal."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def excerpt(text: str, limit: int = 80) -> str:
    """The start of `text`, on one line."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def iso_time(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
