"""One-shot codes: text that a relay holds under eight letters. The relay sees the text."""

import contextlib
import re
from typing import Annotated, Literal
from urllib.parse import unquote

from msgspec import field

from onward.client import handoffs
from onward.client.device import Device
from onward.core import codes, wire
from onward.core.links import parse_relay
from onward.core.paging import json_size
from onward.core.refusal import Refusal
from onward.core.render import render_state
from onward.core.results import Result
from onward.core.revoke_keys import is_revoke_key
from onward.core.state import Json, about, title_of
from onward.core.text import excerpt

DEFAULT_MINUTES = 60
MAX_MINUTES = wire.MAX_CODE_TTL // 60
NO_SECRETS = (
    "A code is no place for secrets: the relay sees its text, and whoever has the code can read "
    "it. For secrets, use a paired channel."
)
# Some agent clients cut a tool's result past 8 KB. This leaves room for its other fields.
_UNCUT_BYTES = 7_000

# What is left of a link once its code is cut off the end, without the quotes or words before it.
_RELAY = re.compile(r"(?:https?://[^\s<>()\"'`]+|[\w.:-]+(?:/[\w.~-]+)*)$", re.I)
_MAX_TYPED_CHARS = 500


class Code(Result, frozen=True, kw_only=True):
    """A code that was made, or that waits at the gate. Its repr hides the code and the key."""

    status: Literal["created", "pending", "rejected"]
    code: Annotated[str, about("Eight letters, for handoff_get on the same relay.")] = ""
    url: Annotated[str, about("The code with its relay. It works from anywhere.")] = ""
    revoke_key: Annotated[str, about("Deletes it. Never give it to the recipient.")] = field(
        default="", name="revoke_key"
    )
    expires_at: str = ""
    receipt_id: str = ""
    message: str = ""
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Code {self.status}>"


class CodeText(Result, frozen=True, kw_only=True):
    """What a code held: somebody else's text."""

    content: str
    label: str = ""


def may_be_cut(text: str) -> bool:
    return json_size(text) > _UNCUT_BYTES


def parse_code(typed: str) -> tuple[str | None, str]:
    """The relay that `typed` names, if any, and its letters.

    Anything but eight letters stops here: a link's key or a channel's code must not reach a relay.
    """
    if len(typed) > _MAX_TYPED_CHARS:
        raise _not_a_code("That is too long to be a code. Pass the code or its link alone.")
    # Of a Markdown link, the target.
    text = unquote(codes.as_typed(typed)).rpartition("](")[2]
    if re.search(r"/h/[a-z2-7]{26}", text, re.I):
        raise _not_a_code(
            "That is a handoff's link. Open it with read_handoff or `onward read LINK`."
        )
    if is_revoke_key(text):
        raise _not_a_code("That is a revoke key, which deletes but cannot read. Pass the code.")
    letters = codes.normalize(text)
    if len(letters) == codes.CODE_LETTERS + 1 or "/c#" in text:
        raise _not_a_code(
            "A code has eight letters, and that has nine, like a channel's. Count again, or use "
            "channel_join, `onward channel join CODE` or `onward receive CODE`."
        )
    if len(letters) != codes.CODE_LETTERS:
        raise _not_a_code(f"A code has eight letters, and that has {len(letters)}. Check it.")
    # Up to the slash before the last run of letters.
    path = re.split("[?#]", text)[0]
    before = re.sub(r"/[^/]*[\W_]*$", "", path) if "/" in path else ""
    match = _RELAY.search(before.removesuffix("/api/codes"))
    return (parse_relay(match[0]) if match else None), letters


def _not_a_code(message: str) -> Refusal:
    return Refusal("not_found_or_expired", message)


async def get(device: Device, typed: str, relay_url: str | None = None) -> CodeText:
    """This uses up a code that can be read once, so it is never retried."""
    named, letters = parse_code(typed)
    *first, last = device.relays.places(named or device.relay_or(relay_url))
    for place in first:
        with contextlib.suppress(Refusal):
            return _text(await (await device.relays.at(place))[1].take_slot(letters))
    url, relay = await device.relays.at(last)
    try:
        return _text(await relay.take_slot(letters))
    except Refusal as refusal:
        if refusal.reason == "not_found_or_expired" or (first and refusal.reason == "unreachable"):
            raise codes.no_such_code(url, bool(first) or not last) from None
        raise


def _text(slot: wire.SlotText) -> CodeText:
    return CodeText(content=slot.text, label=slot.label)


async def handoff_text(device: Device, link: str) -> CodeText:
    """A handoff's current version as a code's text: a copy in Markdown, which holds no key."""
    handoff = await handoffs.read(device, link)
    state: Json = dict(handoff.state)
    heading = f"# Handoff, version {handoff.version}, seal {handoff.seal}"
    content = f"{heading}\n\n{render_state(state)}"
    if len(content.encode()) > wire.MAX_CODE_BYTES:
        raise Refusal(
            "too_large",
            f"This version is over {wire.MAX_CODE_BYTES >> 10} KiB, the most that a code holds. "
            "Pass its link instead, or move it with `onward send LINK`.",
        )
    return CodeText(content=content, label=excerpt(title_of(state), wire.MAX_LABEL_CHARS))
