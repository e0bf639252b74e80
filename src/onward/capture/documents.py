"""A file that someone wrote or exported, as text and then as state."""

import json
import re
from typing import Any

from onward.capture.replies import unwrapped
from onward.core.exports import PACK_FORMAT, Imported, import_json
from onward.core.refusal import Refusal
from onward.core.text import decode_json

# An export holds every version, so it can be far larger than any one state.
MAX_FILE_BYTES = 512 * 1024 * 1024

MANIFEST = (
    "This is the list of download links from a Claude.ai export, and holds no conversation. Open "
    "the export_url of conversations-000.zip in the browser where you are signed in (each link "
    "works once), and give that zip to `onward save`."
)

_OURS = re.compile(r'\s*\{.*"(?:objective|operations)"\s*:', re.S)
# Prose can open with a brace or a bracket too: a template tag, a link, a checkbox.
_JSON_START = re.compile(r"""(/[/*].*\n\s*)?\{\s*(["'“}]|\w+\s*:|//)|\[\s*[{"]|\[{8}""")


def decode_text(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(
            "invalid_input", f"This is not UTF-8 text (see line {line}). Save it as UTF-8."
        ) from None


def as_json(text: str) -> Any | None:
    """The JSON in `text`, or None if it is prose. Broken JSON is refused, never taken for prose."""
    text = text.strip().strip("\ufeff").strip()
    if not text:
        raise Refusal("invalid_input", "The input is empty. Give a Markdown note or JSON.")
    # Prose around other JSON is a note that quotes it.
    language, content, chatter = unwrapped(text) or ("none", "", "")
    if language in ("", "json") and (not chatter or _OURS.match(content)):
        text = content.strip()
    if text.startswith(f'{{"format":"{PACK_FORMAT}"'):
        raise Refusal("invalid_input", "This is a pack. Open it with `onward unpack FILE LINK`.")
    value = decode_json(text) if _JSON_START.match(text) else None
    if isinstance(value, dict) and "data_files" in value and '"export_url"' in text:
        raise Refusal("unknown_format", MANIFEST)
    return value


def read_document(text: str) -> Imported:
    """State as JSON, an export or a Markdown note."""
    if (value := as_json(text)) is not None:
        return import_json(value)
    from onward.capture.notes import read_note
    from onward.capture.printouts import read_printout

    return read_printout(text) or read_note(text)
