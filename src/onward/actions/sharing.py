"""Some sections of a handoff as a handoff of their own, with other keys and no history."""

import re
from collections.abc import Iterable, Sequence

from onward.actions.action import Action, Plan
from onward.actions.documents import Save
from onward.capture import overflow
from onward.client.device import Device
from onward.client.handoffs import reading
from onward.core import conversation
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.state import SECTIONS, Json
from onward.core.text import excerpt
from onward.core.unknown import listed, unknown_sections


class Share(Action, kw_only=True):
    link: str
    sections: Sequence[str]
    retention: int | str | None = None

    async def plan(self, device: Device) -> Plan:
        document = await extract(device, self.link, self.sections)
        return await Save(document=document, retention=self.retention).plan(device)


def section_names(given: Iterable[str], state: Json) -> list[str]:
    """Sections by name or title, in any case, and with commas between several.

    The conversation can be named too, and a section of `state` that a newer release wrote.
    """
    others = [conversation.NAME, *unknown_sections(state)]
    names = [*SECTIONS, *others]
    spellings = {_plain(name): name for name in others} | {
        _plain(spelling): name
        for name, section in SECTIONS.items()
        for spelling in (name, section.title, section.noun)
    }
    asked = [
        word
        for part in re.split("[,;]", ",".join(given))
        for word in ([part] if _plain(part) in spellings else part.split())
    ]
    unknown = [word for word in asked if _plain(word) not in spellings]
    if unknown or not asked:
        fault = f"There is no section “{excerpt(unknown[0])}”" if unknown else "No section is named"
        raise Refusal(
            "invalid_input", f"{fault}. Name some of these: {excerpt(', '.join(names), 600)}."
        )
    return [name for name in names if name in {spellings[_plain(word)] for word in asked}]


def _plain(spelling: str) -> str:
    return re.sub(r"[\s_-]", "", spelling).lower()


def _section_of(attachment: Json) -> str:
    """What overflowed a section belongs to that section. The conversation is one of its own."""
    if conversation.number_of(attachment):
        return conversation.NAME
    return overflow.section_of(attachment["name"]) or "attachments"


async def extract(device: Device, link: str, sections: Iterable[str]) -> Imported:
    """The named sections of the latest version, and nothing that tells of the others."""
    async with reading(device, link) as reader:
        whole = (await reader.snapshot()).state
        names = section_names(sections, whole)
        state: Json = {name: whole[name] for name in names if name in whole}
        state["attachments"] = [
            item for item in whole.get("attachments", ()) if _section_of(item) in names
        ]
        contents = await reader.attachments(state)
    if "objective" not in state:
        state.get("capture", {}).pop("derivedObjective", None)
    if not (state := {name: v for name, v in state.items() if v or name not in SECTIONS}):
        raise Refusal(
            "invalid_input", f"Those sections are empty. Name some of these: {listed(list(whole))}."
        )
    if not state.keys() & {"objective", "markdown"}:
        titles = [SECTIONS[name].title.lower() if name in SECTIONS else name for name in state]
        state["objective"] = f"Part of a handoff: {listed(titles)}"
    return Imported(state, contents, carried=True)
