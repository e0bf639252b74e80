"""Briefing an agent program: the handoff goes into a private folder, and the prompt names that.

So the agent needs no set-up, and its command line holds neither a key nor anybody's text.
"""

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import msgspec

from onward.actions import captures
from onward.actions.joining import joined
from onward.agents.program import TerminalProgram
from onward.capture.resume_prompt import ORIGIN, PROMPT, STATE, Origin, briefings
from onward.capture.transcripts import Capture
from onward.checkout.workspace import differences, without_changes
from onward.client import briefing as reading
from onward.client import handoffs, outlines
from onward.client.attachments import contents
from onward.client.device import Device
from onward.client.known import reference_of
from onward.core import conversation
from onward.core.briefing import brief
from onward.core.entry import sha256
from onward.core.exports import Imported
from onward.core.operations import new_state, own_state
from onward.core.refusal import Refusal
from onward.core.render import UNTRUSTED, render_handoff, render_state
from onward.core.results import Handoff
from onward.core.spans import DAY
from onward.core.state import Json
from onward.core.text import excerpt, printable
from onward.programs import on_path

KEPT_DAYS = 7

# In a briefing's folder: the folder of an agent's own that has a copy under the same name.
_COPY = "copied-to"
_PLAIN_NAME = re.compile(r"[\w.-]{0,80}\w", re.ASCII)
# Windows runs a batch file, which is how npm installs a program, through cmd.exe.
_CMD_SYNTAX = re.compile(r'[&|<>^%!"\r\n]')
_FROM_HERE = "It was read from a transcript on your user's own device."
_SAME_CHECKOUT = (
    "The work was done in this same checkout, so its files are as the last agent left them."
)


class Briefing(NamedTuple):
    """`state` is kept beside the text, so that a capture of the briefed agent can build on it.

    `beside` are files, by name, with all that the text had no room for.
    """

    text: str
    attachments: dict[str, bytes]
    state: Json
    beside: tuple[tuple[str, str], ...] = ()
    reference: str = ""


class Start(NamedTuple):
    """How to start an agent: its program's path, and the user's own arguments for it."""

    agent: TerminalProgram
    program: str
    extra: Sequence[str] = ()
    headless: bool = False

    def prepared(self, briefing: Briefing, project: Path) -> tuple[Path, list[str]]:
        """Write the briefing. Gives its file, and the command that starts the agent on it."""
        file = write(briefing, self.agent, project)
        return file, self.command(file)

    def command(self, file: Path) -> list[str]:
        arguments = self.agent.headless if self.headless else self.agent.briefed
        return self.checked(
            [self.program, *arguments(PROMPT.format(file), file.parent), *self.extra]
        )

    def checked(self, command: list[str]) -> list[str]:
        if self.program.lower().endswith((".cmd", ".bat")) and any(
            map(_CMD_SYNTAX.search, command)
        ):
            raise Refusal(
                "unsafe_command",
                f"{self.program} is a batch file, and cmd.exe would act on one of "
                '& | < > ^ % ! " in its arguments. Leave those out of them, and of ONWARD_HOME.',
            )
        return command


def find_program(agent: TerminalProgram) -> str:
    if program := on_path(agent.command):
        return program
    raise Refusal(
        "no_agent",
        f"The program `{agent.command}` is not on the PATH. Install it, or name "
        "another with --with.",
    )


async def of_handoff(
    device: Device, link: str, handoff: Handoff, folder: Path, remarks: Sequence[str], budget: int
) -> Briefing:
    state = cast(Json, handoff.state)
    async with handoffs.reading(device, link) as reader:
        reference = reference_of(reader.link)
        listed = state.get("attachments", [])
        attachments = dict(
            zip((each["name"] for each in listed), await contents(reader, listed), strict=True)
        )
    opened = await reading.opened(device, link, handoff.version)
    facts = [
        *opened.facts,
        *(remarks or differences(state, folder, reference)),
        *_way_back(reference, handoff.access),
    ]
    # The sender's changes are no account of the work that follows them.
    made = _fitted(state, opened.conversation, attachments, facts, budget, render_handoff(handoff))
    return made._replace(state=without_changes(state), reference=reference)


def of_capture(
    document: Imported,
    budget: int,
    facts: Sequence[str] = (_FROM_HERE,),
    where: str = _SAME_CHECKOUT,
) -> Briefing:
    state = new_state(document.state, document.carried)
    return _of_state(state, document, [*facts, where], budget)


def _of_state(state: Json, document: Imported, facts: list[str], budget: int) -> Briefing:
    by_hash = {sha256(data): data for data in document.attachments}
    attachments = {item["name"]: by_hash[item["sha256"]] for item in state.get("attachments", ())}
    said = conversation.decode(attachments[each["name"]] for each in conversation.listed(state))
    whole = f"# Handoff\n\n> {UNTRUSTED}\n\n{render_state(state)}\n"
    return _fitted(state, said, attachments, facts, budget, whole)


async def of_session(
    device: Device, captured: Capture, reference: str, folder: Path, budget: int
) -> Briefing:
    """A session in `folder`, with what it was briefed on and the handoff that it belongs to."""
    document = captures.as_document(captured, folder)
    if not (reference or captured.briefing):
        # Nobody else wrote any of it, and loading the validator would be a tenth of `resume`.
        return _of_state(own_state(document.state), document, [_FROM_HERE, _SAME_CHECKOUT], budget)
    if not reference:
        return of_capture(document, budget)
    try:
        opened = await reading.opened(device, reference)
        state = without_changes(opened.state)
        async with handoffs.reading(device, reference) as reader:
            saved = Imported(state, await reader.attachments(state), carried=True)
    except Refusal as refusal:
        unread = f"It continues a handoff that could not be read now: {refusal.message}"
        return of_capture(document, budget, [_FROM_HERE, excerpt(unread, 400)])
    # The handoff may have been edited since. It is the base unless it lacks an earlier session.
    own = captures.as_document(captured, folder, inherit=False)
    known = {*outlines.of_state(state).digests, *outlines.of_state(own.state).digests}
    if known.issuperset(outlines.of_state(document.state).digests):
        document = joined(saved, own._replace(attachments=own.attachments + saved.attachments))
    facts = [
        *opened.facts,
        "What was done since that version was read from a transcript on your user's own device.",
        *_way_back(reference, reader.link.access),
    ]
    return of_capture(document, budget, facts)._replace(reference=reference)


def _way_back(reference: str, access: str) -> list[str]:
    back = f"To hand the work back, run `onward save --last --to {reference}`."
    return [back] if access == "edit" else []


def _fitted(
    state: Json,
    said: Sequence[conversation.Entry],
    attachments: dict[str, bytes],
    facts: list[str],
    budget: int,
    whole: str,
) -> Briefing:
    parts = {each["name"] for each in conversation.listed(state)}
    attachments = dict(sorted(attachments.items(), key=lambda pair: pair[0] in parts))
    if files := [_file(n, name) for n, name in enumerate(attachments, 1) if name not in parts]:
        named = excerpt(", ".join(files), 600)
        facts = [*facts, f"The folder `attachments`, beside this file, has {named}"]
    beside = {"whole.md": whole} | (
        {"conversation.md": conversation.render(state, said)} if said else {}
    )
    text = brief(state, said, budget, facts=facts, surface="folder")
    return Briefing(text, attachments, state, tuple(beside.items()))


def _file(number: int, name: str) -> str:
    """The number keeps a sender from planting a file that an agent loads by its name."""
    return f"{number}-{name}" if _PLAIN_NAME.fullmatch(name) else str(number)


def write(
    briefing: Briefing, agent: TerminalProgram, project: Path, outside: Path | None = None
) -> Path:
    """The file to name in the prompt. Earlier briefings that are old enough are deleted.

    `outside` is a folder for a copy, for an agent that may not read the home.
    """
    briefings().mkdir(mode=0o700, parents=True, exist_ok=True)
    _sweep()
    folder = Path(tempfile.mkdtemp(dir=briefings().resolve(), prefix="b"))
    if briefing.attachments:
        (folder / "attachments").mkdir()
    for number, (name, data) in enumerate(briefing.attachments.items(), 1):
        (folder / "attachments" / _file(number, name)).write_bytes(data)
    for name, text in (*briefing.beside, ("handoff.md", briefing.text)):
        (folder / name).write_bytes(printable(text).encode(errors="replace"))
    shown = folder
    if readable := agent.readable_folder(project) or outside:
        shown = readable / "onward" / folder.name
        shown.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copytree(folder, shown)
        (folder / _COPY).write_bytes(bytes(shown.parent))
    (folder / STATE).write_bytes(msgspec.json.encode(briefing.state))
    origin = Origin(time.time(), briefing.reference, outlines.of_state(briefing.state).digests)
    (folder / ORIGIN).write_bytes(msgspec.json.encode(origin))
    return shown / "handoff.md"


def _sweep() -> None:
    for old in briefings().iterdir():
        with contextlib.suppress(OSError):
            if old.stat().st_mtime < time.time() - KEPT_DAYS * DAY:
                if (old / _COPY).exists():
                    copy = Path(os.fsdecode((old / _COPY).read_bytes()), old.name)
                    shutil.rmtree(copy, ignore_errors=True)
                shutil.rmtree(old)
