"""Getting what can be read out of JSON that a strict parser turns down."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

# Control characters inside strings are let through, and NaN becomes null.
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_START = re.compile(r'\{\s*"')
_FILLER = re.compile(r"(?:[\s\x00\x1e]++|\xef\xbb\xbf|\xe2\x80[\xa8\xa9])*+", re.ASCII)
_HALF_ESCAPE = re.compile(
    rb"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]\w\w\\u[dD])[c-fC-F]\w\w)"
)
_HALF = re.compile("[\ud800-\udfff]")
_NEWLINE = re.compile(rb'\\n((?:[^"\\]|\\.)*+)')
_OPENING = re.compile(rb'"((?:(?:[^"\\]++|\\[^n])*+\\n)*)')
_STEP = re.compile(r"\.([\w$]+)|\[(\d+)\]")
# Each failure can cost a pass over the line.
_MAX_FAILURES = 64
_MAX_DECODED = 256 * 1024
_TAIL = 4 * 1024


def salvage(line: bytes) -> Iterator[bytes | None]:
    """Each whole record on a damaged line as clean JSON, and None for each stretch that is lost."""
    line = _HALF_ESCAPE.sub(_replacement, line)
    # This only finds where records end. One wide character would multiply a huge line's size.
    text = line.decode("latin-1").replace(r"\ufffd", r"\u003f")
    position, failures, lost = _skip_filler(text, 0), 0, False
    while position < len(text):
        try:
            if text[position] != "{":
                raise ValueError("not a record")
            end = _LENIENT.raw_decode(text, position)[1]
            holed = line.find(b"\0", position, end) >= 0
            clean = _strict(memoryview(line)[position:end])
        except (ValueError, RecursionError):
            if not lost:
                yield None
            lost, failures, end = True, failures + 1, position + 1
        else:
            end = _skip_filler(text, end)
            # After a cut, an object that the text goes on from was only a part of a record.
            if not lost or text[end : end + 1] in ("", "{"):
                # Within a record, NUL bytes stand where some of it was.
                if holed and not lost:
                    yield None
                yield clean
                position, failures, lost = end, 0, False
                continue
        if failures > _MAX_FAILURES or not (following := _START.search(text, end)):
            return
        position = following.start()


def _replacement(half: re.Match[bytes]) -> bytes:
    before = half.string[max(half.start() - 64, 0) : half.start()]
    is_quoted = (len(before) - len(before.rstrip(b"\\"))) % 2
    return half[0] if is_quoted else rb"\ufffd"


def _strict(record: memoryview) -> bytes:
    pieces = (bytes(record[at : at + _MAX_DECODED]) for at in range(0, len(record), _MAX_DECODED))
    buffer = io.BytesIO()
    texts = codecs.iterdecode(pieces, "utf-8", "replace")
    buffer.writelines(text.encode().replace(b"\0", b"") for text in texts)
    clean = buffer.getvalue()
    try:
        msgspec.json.decode(clean, type=msgspec.Raw)
    except ValueError:
        return mended(_LENIENT.decode(clean.decode()))
    return clean


def _skip_filler(text: str, position: int) -> int:
    match = _FILLER.match(text, position)
    return match.end() if match else position


def without_misfit(record: bytes, error: msgspec.ValidationError) -> tuple[bytes, bool] | None:
    """`record` less the value that a reader did not expect, and whether that held anything.

    None unless it is null or lies in a list: one new kind of block must not cost the others.
    """
    steps = [
        int(index) if index else name
        for name, index in _STEP.findall(str(error).rpartition("`$")[2])
    ]
    value = parent = loosely(record)
    if not steps or "`$" not in str(error):
        return None
    try:
        for step in steps[:-1]:
            parent = parent[step]
        held = parent.pop(steps[-1]) is not None
    except (LookupError, TypeError, AttributeError):
        return None
    if held and not any(isinstance(step, int) for step in steps):
        return None
    return msgspec.json.encode(value), held


def mended(value: Any) -> bytes:
    """JSON in which half an emoji has become U+FFFD."""
    return _HALF.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()


def mend_document(data: bytes) -> tuple[bytes, bool, str]:
    """A damaged document as clean JSON, whether it was whole, and what lay past the damage.

    Raises ValueError if nothing can be read.
    """
    stored = data.decode(errors="replace").strip("\ufeff \t\r\n\x00")
    text = stored.replace("\x00", "")
    try:
        value, end = _LENIENT.raw_decode(text)
    except json.JSONDecodeError as error:
        from pydantic_core import from_json

        value, end = from_json(text[: error.pos], allow_partial=True), error.pos
        # A file that was cut fails in its last value, and has nothing after that.
        if error.msg.startswith("Unterminated") or len(text) - end < len("\\ud83d\\ude00"):
            return mended(value), False, ""
    line = text.count("\n", 0, end) + 1
    rest = f"the {len(text) - end:,} characters after the damage in line {line:,}"
    return mended(value), end == len(stored), rest if end < len(text) else ""


def loosely(data: msgspec.Raw | bytes | str) -> Any:
    """The value of a piece of JSON, or None if it has none."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        text = data if isinstance(data, str) else bytes(data).decode(errors="replace")
    try:
        return msgspec.json.decode(mended(_LENIENT.decode(text)))
    except (ValueError, RecursionError):
        return None


def text_of(value: Any) -> str:
    """The text in a string, in a `{"text": ...}` block or in a list of these."""
    if isinstance(value, msgspec.Raw):
        value = loosely(value)
    texts = [
        (None if block.get("thought") else block.get("text")) if isinstance(block, dict) else block
        for block in (value if isinstance(value, list) else [value])
    ]
    return "\n".join(text for text in texts if text and isinstance(text, str))


def last_lines(output: str | msgspec.Raw) -> str:
    """The end of a tool's output, from the start of a line, so that no secret is cut in two."""
    if isinstance(output, msgspec.Raw) and len(output) > _MAX_DECODED:
        ends = _NEWLINE.findall(bytes(memoryview(output)[-_TAIL:]))
        return text_of(loosely(b'"%b"' % max(ends, key=len, default=b"")))
    text = text_of(output)
    return text if len(text) <= _TAIL else text[-_TAIL:].partition("\n")[2]


def both_ends(output: str | msgspec.Raw, limit: int) -> str:
    """A long output's start and end, in whole lines, without decoding what lies between."""
    if isinstance(output, msgspec.Raw) and len(output) > _MAX_DECODED:
        start = _OPENING.match(bytes(memoryview(output)[:limit]))
        head = text_of(loosely(b'"%b"' % start[1])) if start else ""
        return f"{head}\n…\n{last_lines(output)}"
    if len(text := text_of(output)) <= limit + _TAIL:
        return text
    return text[:limit].rpartition("\n")[0] + f"\n…\n{last_lines(text)}"
