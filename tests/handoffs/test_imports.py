"""Importing is most of a command's time, so each is held to what it needs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onward.capture.agents import AGENTS
from onward.capture.readers import FORMATS
from onward.core.starts import Starts
from tests.support import NOTES

pytestmark = pytest.mark.slow

NEVER = {"rich", "mcp", "starlette", "difflib", "pydantic", "psutil", "tomlkit", "spake2"}
NEVER |= {"onward.core.space", "onward.capture.readers", "onward.capture.builder"}
ONLY_TO_WRITE = {"jsonschema", "markdown_it", "onward.core.secrets", "onward.actions"}


def loaded_by(device, *words):
    trace = device.run(*words, PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "onward.client.handoffs" in loaded
    return loaded


def test_reading_loads_nothing_that_only_writing_or_serving_needs(home, alice):
    embedded = {"httpx2", "tempfile", "onward.core.search"}
    for device, others in (home, embedded), (alice, {"onward.relay.service"}):
        loaded = loaded_by(device, "read", device.save("# Plan"))
        assert loaded & (NEVER | ONLY_TO_WRITE | others) == set()


def test_saving_a_note_loads_nothing_that_only_a_transcript_needs(home):
    others = {"httpx2", "onward.capture.merge", "onward.checkout.changes"}
    assert loaded_by(home, "save", NOTES[0]) & (NEVER | others) == set()


def test_garbage_is_collected_as_usual_once_a_command_has_run_for_a_while(home):
    script = """
import contextlib, gc
from onward.cli.main import main

with contextlib.suppress(SystemExit):
    main()
put_off = gc.get_threshold()[0]
kept = [[] for _ in range(put_off + 1_000)]
print(put_off > gc.get_threshold()[0], gc.callbacks)
"""
    assert home.python(script, "--version").splitlines()[-1] == "True []"


def test_the_agents_that_can_be_named_are_those_whose_transcripts_can_be_found():
    assert tuple(agent for agent, each in FORMATS.items() if each.find) == AGENTS


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("ab-]^\\", min_size=2, max_size=4), min_size=1), st.text("ab-]^\\ "), st.data()
)
def test_words_are_found_alike_before_and_after_their_pattern_is_compiled(words, text, data):
    fresh, used = (Starts((word, n) for n, word in enumerate(words)) for _ in range(2))
    list(used.within(b" " * 100_000, 0, 100_000))
    begin = data.draw(st.integers(0, len(text)))
    span = text.encode(), begin, data.draw(st.integers(begin, len(text)))
    assert list(fresh.within(*span)) == list(used.within(*span))
    assert ("_exact" in vars(fresh), "_exact" in vars(used)) == (False, True)
