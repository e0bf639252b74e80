"""A handoff at the depths that need its conversation: the briefing, and search."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from onward.client import attachments, mine
from onward.client.device import Device
from onward.client.handoffs import reading
from onward.client.known import reference_of
from onward.core import briefing, conversation, search
from onward.core.budgets import MAX_TOKENS, MIN_TOKENS
from onward.core.entry import fingerprint
from onward.core.hops import NAMED
from onward.core.refusal import Refusal
from onward.core.results import version_of
from onward.core.state import Json
from onward.core.text import excerpt
from onward.core.unknown import listed, unknown_names

# What one search reads of the attachments, so that its time is bounded.
SEARCHED_BYTES = 32 << 20


class Opened(NamedTuple):
    """`facts` lead the briefing, and `link` is how its closing advice names the handoff."""

    version: int
    current_version: int
    state: Json
    conversation: list[conversation.Entry]
    facts: list[str]
    link: str

    def briefing(
        self, budget: int, facts: Sequence[str] = (), surface: briefing.Surface = "command"
    ) -> str:
        if not MIN_TOKENS <= budget <= MAX_TOKENS:
            raise Refusal(
                "invalid_input",
                f"Give a budget of {MIN_TOKENS} to {MAX_TOKENS:,} tokens.",
            )
        told = [*self.facts, *facts]
        # A tool's result says so itself, and its pages must not shift while others write.
        if self.version < self.current_version and surface != "tool":
            told.insert(1, f"This is not the latest version, which is {self.current_version}.")
        return briefing.brief(
            self.state, self.conversation, budget, facts=told, link=self.link, surface=surface
        )


class Found(NamedTuple):
    """`skipped` names the attachments that were too large to search, or are no text."""

    version: int
    passages: list[search.Passage]
    matches: int
    skipped: list[str]

    def remark(self) -> str:
        said = f"The best {len(self.passages)} of {self.matches:,} matching passages."
        said = said if self.matches else "Nothing matches. Try other words, or a part of one."
        return f"{said} Not searched: {listed(self.skipped)}." if self.skipped else said


def signed(device: Device, signers: Sequence[str]) -> str:
    """Whether this user's own device signed some versions, given their signers' fingerprints."""
    if device.relays.see_keys:
        return "A relay cannot tell whether your user's own device signed it."
    own = mine.trusted(device)
    if signers[-1] not in own:
        return "This version was not signed by your user's own device."
    if others := sum(each not in own for each in signers):
        return f"Your user's own device signed this version, but not {others} of the earlier ones."
    return "Your user's own device signed this version."


async def opened(device: Device, link: str, version: int | None = None) -> Opened:
    async with reading(device, link) as reader:
        entry, state, *_ = await reader.snapshot(version)
        entries = await reader.entries(1, entry.seq)
        parts = await attachments.contents(reader, conversation.listed(state), entries)
    written = version_of(entry)
    facts = [
        signed(device, [fingerprint(each.author_key) for each in entries]),
        f"Version {entry.seq}, written {written.time} by "
        f"“{excerpt(written.author, 40)}”. {written.caveat}",
    ]
    stopped = max((each.seq for each in entries if "stop" in each.head.changed), default=entry.seq)
    if "stop" in state and stopped < entry.seq:
        facts.append(f"“Where it stopped” dates from version {stopped}; the rest may be newer.")
    if written.note and not written.note.startswith("Captured from"):
        facts.append(f"Its writer's note: “{excerpt(written.note, 300)}”")
    if unknown := unknown_names(state):
        facts.append(f"Not shown, being from a newer Onward: {listed(unknown)}.")
    reference = "LINK"
    if device.keyring.on_disk:
        reference = reference_of(reader.link)
        facts.append(NAMED.format(reference))
    return Opened(
        entry.seq, reader.log.info.length, state, conversation.decode(parts), facts, reference
    )


async def find(device: Device, link: str, query: str, version: int | None = None) -> Found:
    async with reading(device, link) as reader:
        entry, state, *_ = await reader.snapshot(version)
        talk = conversation.listed(state)
        others = [each for each in state.get("attachments", ()) if each not in talk]
        entries = await reader.entries(1, entry.seq) if talk or others else []
        parts = await attachments.contents(reader, talk, entries)
        texts, skipped, room = {}, [], SEARCHED_BYTES
        for item in others:
            [data] = await attachments.contents(reader, [item], entries) if room > 0 else [b"\0"]
            room -= len(data)
            if b"\0" in data:
                skipped.append(item["name"])
            else:
                texts[item["name"]] = attachments.as_text(data)
    said = conversation.decode(parts)
    passages, matches = await asyncio.to_thread(search.search, state, said, texts, query)
    return Found(entry.seq, passages, matches, skipped)
