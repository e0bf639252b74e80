"""Files that come back to Onward: its own printouts, chatbots' replies and very long notes."""

import json

import pytest
from hypothesis import given

import onward
from onward.capture import blocks
from onward.capture.documents import read_document
from onward.capture.printouts import printout_operations
from onward.core.operations import new_state
from onward.core.render import render_state
from tests.core.test_properties import states

STATE = {
    "objective": "Ship the importer",
    "summary": "Half done.\n\n## Constraints\n\n- Not one",
    "constraints": [{"kind": "must_not", "text": "Add a dependency", "basis": "user"}],
    "tasks": [{"title": "Write tests", "status": "in_progress"}, {"title": "Two\nlines"}],
    "decisions": [{"decision": "SQLite", "rationale": "No server\nto run"}],
    "sources": [{"title": "Manual", "url": "https://example.org/a"}],
    "commands": [{"command": "make", "outcome": "failed", "output": "```\nError"}],
    "capture": {"agent": "codex", "derivedObjective": "Ship the importer"},
    "markdown": "# Plan\n\n## Tasks\n\n- [ ] In the document\n",
}


def printed(state):
    return f"# Handoff, version 1 of 1\n\n{render_state(state)}"


def test_a_markdown_export_is_saved_again_as_the_same_fields(home, tmp_path):
    link = home.save(STATE)
    home.run("export", link, "-o", tmp_path / "work.md")
    again = home.run("save", tmp_path / "work.md").stdout.strip()
    with onward.Client(home=home.folder) as client:
        assert client.read(again).state == client.read(link).state


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edited_printout_changes_only_what_was_edited(home, line_end):
    link = home.save(STATE)
    text = home.run("read", link).stdout.replace("[ ] **in progress:**", "[x] **in progress:**")
    text = text.replace("## Sources\n", "## Sources\n\n- The wiki").replace("\n", line_end)
    home.run("contribute", link, "--base", 1, "-", input=text)
    task, source = home.json("diff", link)["changes"]
    assert (task["after"]["status"], source["after"]["title"]) == ("done", "The wiki")


@given(states)
def test_an_untouched_printout_changes_nothing(given):
    state = new_state(given)
    assert printout_operations(state, printed(state)) == []


def test_a_printout_that_would_lose_text_is_refused(home):
    link = home.save(STATE)
    part = home.run("read", link, "--section", "objective", "--section", "tasks").stdout
    stray = printed(new_state(STATE)).replace("## Sources", "## Risks\n\nMany\n\n## Sources")
    for text, words in (part, "only part"), (stray, "“## Risks”"):
        assert words in home.run("contribute", link, "--base", 1, "-", input=text, status=1).stderr


def test_operations_in_a_chatbots_reply_are_applied_and_do_not_replace_the_document(home):
    link = home.save("# Plan")
    operation = {"op": "add_task", "value": "Ship"}
    reply = f"Here it is:\n\n```json\n{json.dumps({'operations': [operation]})}\n```\nGood luck!"
    home.run("contribute", link, "--base", 1, "-", input=reply)
    home.run("contribute", link, "--base", 2, "-", input=json.dumps(operation))
    read = home.json("read", link)
    assert (read["markdown"], len(read["tasks"])) == ("# Plan", 2)


def test_a_note_that_quotes_other_json_stays_a_note():
    note = 'The API answers:\n```json\n{"error": 7}\n```\n'
    assert read_document(note).state["markdown"] == note


@pytest.mark.parametrize("unit", ["-\n", "- - - - a\n", "> # a\nb\n"])
@pytest.mark.slow
def test_a_note_of_endless_blocks_is_kept_whole_and_only_its_start_is_parsed(unit):
    note = "# Plan\n## Next steps\n- First\n\n" + unit * (1_990_000 // len(unit))
    state, _, remarks, _ = read_document(note)
    assert (state["markdown"], state["tasks"]) == (note, [{"title": "First"}])
    assert "only its start" in remarks[-1]


@pytest.mark.slow
def test_real_writing_at_the_limit_is_parsed_to_its_end():
    section = (
        "## Part\n\n"
        + "A sentence of the usual length. " * 6
        + "\n\n"
        + "- One of its points, in brief\n" * 3
    )
    parsed = blocks.parse(section * (1_990_000 // len(section)))
    assert not parsed.cut
