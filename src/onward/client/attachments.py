"""Reading a handoff's attachment by its name."""

from collections.abc import Sequence

from onward.client.device import Device
from onward.client.handoffs import Reader, reading
from onward.core import conversation
from onward.core.entry import Entry
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import excerpt


async def read(
    device: Device, link: str, name: str, version: int | None = None
) -> tuple[int, bytes]:
    """The version that was read, and the bytes of its attachment with this name or id.

    The name `conversation` gives all the conversation's parts as one text.
    """
    async with reading(device, link) as reader:
        entry, state, *_ = await reader.snapshot(version)
        listed = state.get("attachments", ())
        for item in listed:
            if name.strip() in (item["name"], item["id"]):
                return entry.seq, await reader.attachment(str(item.get("sha256")))
        if name.strip() == conversation.NAME and (parts := conversation.listed(state)):
            entries = conversation.decode(await contents(reader, parts))
            return entry.seq, conversation.render(state, entries).encode()
    raise Refusal(
        "unknown_attachment",
        f"Version {entry.seq} has no attachment “{excerpt(name)}”. "
        + ("Ask for one that is listed." if listed else "It has none, so read its sections."),
        attachments=[excerpt(item["name"], 200) for item in listed],
    )


async def contents(
    reader: Reader, items: Sequence[Json], entries: Sequence[Entry] = ()
) -> list[bytes]:
    """The bytes of several listed attachments, for one walk through the versions."""
    return [*await reader.parts([str(item.get("sha256")) for item in items], entries)]


def as_text(data: bytes) -> str:
    """For showing. The exact bytes are for a file."""
    return data.decode(errors="replace")
