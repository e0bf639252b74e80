"""Saving a session to the one handoff of its piece of work."""

import contextlib
import os
import time
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec

from onward import event_loop
from onward.actions import captures, gate, receipts
from onward.actions.autosaving import Autosave
from onward.actions.joining import joined
from onward.agents.setup.hooks import saves_changes
from onward.capture import choosing, resume_prompt, transcripts
from onward.capture.source import Transcript
from onward.checkout import attaching
from onward.checkout.git import Git
from onward.checkout.workspace import without_changes
from onward.client import deferred, known, mine
from onward.client.device import Device
from onward.core.exports import Imported
from onward.core.links import EMBEDDED_RELAY
from onward.core.refusal import Refusal
from onward.core.wire import Range
from onward.hooks import continuing, failures, sending
from onward.hooks.sessions import Event, Notes
from onward.locks import Lock

_WAIT_SECONDS = 20
# The note of when a save began to make a handoff. It is deleted once the reference is noted.
_CREATING = "creating"


@contextlib.asynccontextmanager
async def opened() -> AsyncIterator[Device]:
    device = Device.open("cli")
    try:
        yield device
    finally:
        await device.aclose()


def after_turn(event: Event) -> None:
    async def work() -> None:
        async with opened() as device:
            if transcript := continuing.transcript_of(event):
                await save(device, transcript, event.folder)

    event_loop.run(work())


def send(at_once: bool) -> None:
    async def work() -> None:
        async with opened() as device:
            await sending.send(device, at_once)

    event_loop.run(work())


async def save(device: Device, transcript: Transcript, folder: Path) -> None:
    """The caller holds the session's lock `saving`."""
    notes, keyring = Notes(transcript.session), device.keyring
    saved = continuing.saved_of(device, transcript.session)
    # Only the first end makes a version: a headless session ends after every turn.
    is_end = (notes.folder / "ended").exists() and not saved.has_ended
    is_overtaken = deferred.was_overtaken(keyring, transcript.session)
    if saved.updated == transcript.updated and not (is_end or is_overtaken):
        return None
    if not (captured := capture(device, transcript)):
        return None
    if captured.briefing and not saved.updated:
        await _catch_up_with_briefing(device, captured.briefing, folder)
    is_first = not saved.reference
    if not saved.briefed_on and (earlier := continuing.briefed_on(device, captured)):
        saved.briefed_on = earlier
        if await _is_here(device, earlier):
            saved.reference = earlier
    saved.reference = _followed(device, saved, transcript.session)
    if saved.reference and not keyring.get("handoff", saved.reference):
        # The user revoked it or had it forgotten, and would not want it back.
        return None
    if saved.reference and not await _is_here(device, saved.reference):
        saved.reference = ""
    if not saved.reference:
        saved.reference = await _made_by_a_killed_save(device, transcript.session)
    if captured.folder and Path(captured.folder).is_dir():
        folder = Path(captured.folder)
    # A new handoff is listed under the project that this process is in.
    os.chdir(folder)
    document = captures.as_document(captured, folder, inherit=not saved.reference)
    if saved.briefed_on and not (saved.reference or captured.briefing):
        document = await with_earlier(device, saved.briefed_on, document)
    action = Autosave(
        document=_with_changes(device, document, folder), to=saved.reference, at_once=is_end
    )
    if not saved.reference:
        notes.put(_CREATING, int(time.time() * 1000))
    result = await gate.submit(device.acting_as("cli", transcript.agent), action)
    if is_first and continuing.saved_of(device, transcript.session).reference:
        # A person approved the first save while this one was being held in its place.
        receipts.withdraw(keyring, result["receiptId"])
        return await save(device, transcript, folder)
    if is_overtaken:
        deferred.note_saved(keyring, transcript.session)
    if saved.receipt != result["receiptId"]:
        receipts.withdraw(keyring, saved.receipt)
    saved.reference = result.get("reference", saved.reference)
    saved.updated, saved.receipt = transcript.updated, result["receiptId"]
    saved.has_ended |= is_end
    notes.put("saved", msgspec.to_builtins(saved))
    return (notes.folder / _CREATING).unlink(missing_ok=True)


async def _made_by_a_killed_save(device: Device, session: str) -> str:
    """The handoff of a save that made one, and did not live to note its reference."""
    if not (began := Notes(session).get(_CREATING)):
        return ""
    for reference, each in known.by_reference(device.keyring).items():
        is_its = each.outline.time >= began and session in each.outline.digests
        if is_its and await _is_here(device, reference):
            return reference
    return ""


def _followed(device: Device, saved: continuing.Saved, session: str) -> str:
    """Its handoff, after any rotation, and after its versions were set apart from a rival's."""
    keyring, reference, passed = device.keyring, saved.reference, set()
    while reference not in passed and (move := mine.moved(keyring, reference)).to:
        passed.add(reference)
        if move.rotated and keyring.get("handoff", reference):
            break
        apart = keyring.get("handoff", move.to) or {}
        is_in_it = session in apart.get("outline", {}).get("digests", ())
        if not (move.rotated or (is_in_it and saved.updated < move.time)):
            break
        reference = move.to
    return reference


async def catch_up(device: Device, transcript: Transcript, folder: Path) -> None:
    """Save another session than the one whose hook this is."""
    notes = Notes(transcript.session)
    notes.begin()
    with Lock(notes.folder / "saving") as lock:
        try:
            if lock.acquire(_WAIT_SECONDS):
                await save(device, transcript, folder)
        except (Refusal, OSError) as error:
            failures.log("start", error)


async def _catch_up_with_briefing(device: Device, briefing: str, folder: Path) -> None:
    """The hops before this one come first, and their program may have called no hook."""
    origin = resume_prompt.origin_of(resume_prompt.briefings() / briefing)
    found = (each for each in choosing.find_transcripts(folder) if each.session in origin.digests)
    here = {each.session: each for each in reversed(list(found))}
    for session in origin.digests:
        if session in here and await _has_a_handoff(device, here[session]):
            await catch_up(device, here[session], folder)


async def _has_a_handoff(device: Device, transcript: Transcript) -> bool:
    """Hooks save it, or it ran with none and continued a handoff that they can add to."""
    if Notes(transcript.session).folder.exists():
        return True
    captured = capture(device, transcript)
    earlier = continuing.briefed_on(device, captured) if captured else ""
    return bool(earlier) and await _is_here(device, earlier)


def capture(device: Device, transcript: Transcript) -> transcripts.Capture | None:
    """None if nothing was asked in it."""
    try:
        captured = transcripts.capture_transcript(transcript, captures.options(device))
    except Refusal as refusal:
        if refusal.reason == "empty_transcript":
            return None
        raise
    return captured if "requests" in captured.state or captured.briefing else None


async def with_earlier(device: Device, reference: str, document: Imported) -> Imported:
    """`document` as the next hop of that handoff, or alone if the handoff is gone."""
    try:
        earlier = await continuing.latest(device, reference)
    except Refusal as refusal:
        if refusal.reason not in ("gone", "unknown_reference"):
            raise
        return document
    earlier = earlier._replace(state=without_changes(earlier.state))
    attachments = (*document.attachments, *earlier.attachments)
    return joined(earlier, document._replace(attachments=attachments))


async def _is_here(device: Device, reference: str) -> bool:
    """Whether adding to it is possible, and sends nothing off this machine."""
    try:
        link = known.resolve(device.keyring, reference)
        if link.relay != EMBEDDED_RELAY or link.access != "edit":
            return False
        relay = await device.own_relays.embedded()
        await relay.read(link.keys.id, link.keys.token("view"), Range())
    except Refusal as refusal:
        if refusal.reason not in ("unknown_reference", "not_found", "revoked"):
            raise
        return False
    return True


def _with_changes(device: Device, document: Imported, folder: Path) -> Imported:
    if saves_changes(device.keyring) and Git.find(folder):
        try:
            return attaching.with_changes(document, folder)
        except Refusal as refusal:
            # The session is still worth saving.
            failures.log("changes", refusal)
    return document
