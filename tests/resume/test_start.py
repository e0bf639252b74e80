"""What `resume` leaves out to start quickly, and that the briefing loses nothing by it."""

import os
import pty
import subprocess
import time

import pytest

from onward.actions.captures import as_document
from onward.capture.transcripts import capture_file
from onward.core.operations import new_state, own_state
from tests.resume.support import claude_transcript
from tests.support import ONWARD, SAMPLES, needs_samples

COUNTING = """
import os, sys
from onward.capture import transcripts
from onward.cli.main import main

os.chdir(sys.argv.pop(1))
reads, capture = [], transcripts.capture_transcript
transcripts.capture_transcript = lambda *it, **more: reads.append(it) or capture(*it, **more)
try:
    main()
finally:
    print(len(reads), "jsonschema" in sys.modules)
"""


def test_the_transcript_is_read_once_and_no_validator_is_loaded(user, home, sender):
    claude_transcript(user, sender.folder, ["Build the parser"])
    shown = home.python(COUNTING, sender.folder, "resume", "--dry-run")
    assert "Build the parser" in shown
    assert shown.splitlines()[-1] == "1 False"


def test_what_the_agent_did_while_a_question_was_open_is_in_the_briefing(
    user, home, sender, agents
):
    claude_transcript(user, sender.folder, ["Build the parser"])
    screen, device = pty.openpty()
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], device)
    env = home.env | {"PATH": agents.path}
    with subprocess.Popen([*ONWARD, "resume"], cwd=sender.folder, env=env, **ends) as process:
        os.close(device)
        shown = b""
        while b"Continue with" not in shown:
            shown += os.read(screen, 4096)
        claude_transcript(user, sender.folder, ["Build the parser", "And never use regex"])
        time.sleep(1.1)
        os.write(screen, b"codex\n")
    os.close(screen)
    assert process.returncode == 0
    assert "And never use regex" in agents.seen("codex")["briefing"]


def without_ids(state):
    return {
        name: [item | {"id": bool(item["id"])} for item in value] if type(value) is list else value
        for name, value in state.items()
    }


@needs_samples
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("transcripts/*")), ids=lambda path: path.name)
def test_a_capture_is_the_same_state_unchecked(path, sender):
    with path.open("rb") as file:
        state = as_document(capture_file(file, path), sender.folder).state
    assert without_ids(own_state(state)) == without_ids(new_state(state))
