"""One run of a hook. The rest of Onward is loaded only once there is work for it."""

import json
import os
import sys
import threading
import time
from pathlib import Path

from onward.hooks import failures, sessions
from onward.hooks.sessions import Event, Notes
from onward.locks import Lock

# Below the minute after which the programs give up on a hook, and say so to the user.
_SECONDS = 45
_BACKGROUND_SECONDS = 600
# A program may write the end of a turn to its transcript just after it has called the hook.
_SETTLING_SECONDS = 0.3
# Gemini CLI has no hook for a compaction. This opens the summary that it then writes.
_SUMMARY_MARK = b"<state_snapshot>"


def run(what: str, program: str, data: bytes, is_detached: bool) -> None:
    _end_within(_BACKGROUND_SECONDS if is_detached else _SECONDS, what)
    given = json.loads(data)
    path = given.get("transcript_path")
    folder = Path(given.get("cwd") or ".").absolute()
    event = Event(program, given["session_id"], folder, Path(path) if path else None, given)
    notes = Notes(event.session)
    notes.begin()
    if is_detached:
        _save(event, notes, what == "end")
    elif what == "call":
        sessions.note_call(event)
    elif what == "start" or (what == "step" and _may_have_compacted(event, notes)):
        from onward.hooks import telling

        if text := telling.at_start(event) if what == "start" else telling.at_step(event):
            told = {"hookEventName": given.get("hook_event_name"), "additionalContext": text}
            sys.stdout.write(json.dumps({"hookSpecificOutput": told}))
            sys.stdout.flush()
    elif what != "step":
        raise NotImplementedError


def _end_within(seconds: float, what: str) -> None:
    def give_up() -> None:
        failures.log(what, TimeoutError())
        os._exit(0)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()


def _save(event: Event, notes: Notes, is_end: bool) -> None:
    """One save of a session runs and one waits. That one will see all that a third would."""
    if is_end:
        notes.claim("ended")
    with Lock(notes.folder / "waiting") as waiting, Lock(notes.folder / "saving") as running:
        if not waiting.acquire(0):
            return
        if not running.acquire(_BACKGROUND_SECONDS):
            raise TimeoutError
        from onward.hooks import saving

        waiting.release()
        time.sleep(_SETTLING_SECONDS)
        had_ended = notes.get("saved", {}).get("hasEnded")
        saving.after_turn(event)
    # Outside the locks, since it may wait. A headless session ends after every turn.
    saving.send(at_once=is_end and not had_ended)


def _may_have_compacted(event: Event, notes: Notes) -> bool:
    if not (event.transcript and event.transcript.exists()):
        return False
    with event.transcript.open("rb") as file:
        seen = notes.get("scanned", 0)
        file.seek(seen if seen <= os.fstat(file.fileno()).st_size else 0)
        found = [line for line in file if _SUMMARY_MARK in line]
        notes.put("scanned", file.tell())
    return bool(found)
