"""Notes beyond spec/vectors/notes.json: on the command line, revised, and on the page."""

import json
import random

import pytest

from onward.capture.note_languages import PHRASES
from onward.capture.note_topics import topic
from onward.capture.notes import NO_FIELDS, read_note
from tests.browser import *  # noqa: F403
from tests.browser import deno
from tests.capture.test_exports import MANIFEST
from tests.support import ROOT

NOTES = {c["name"]: c["text"] for c in json.loads((ROOT / "spec/vectors/notes.json").read_bytes())}
RUN = """
import { readNote } from "./src/core/notes.ts";
console.log(JSON.stringify(JSON.parse(Deno.readTextFileSync(Deno.args[0])).map(readNote)));
"""


def test_every_translated_heading_has_its_own_topic():
    phrases = [(about, each.strip()) for about, text in PHRASES.items() for each in text.split(",")]
    assert [each for about, each in phrases if topic(each) != about] == []


def test_both_languages_read_shuffled_notes_alike(tmp_path):
    chance, lines = random.Random(0), [text.splitlines() for text in NOTES.values()]
    texts = [
        "\n".join(
            line for each in chance.sample(lines, 2) for line in each if chance.random() < 0.8
        )
        for _ in range(500)
    ]
    (path := tmp_path / "notes.json").write_text(json.dumps(texts))
    found = json.loads(deno("eval", "--frozen-lockfile", RUN, str(path)).stdout)
    assert found == [{"state": n.state, "remarks": list(n.remarks)} for n in map(read_note, texts)]


@pytest.mark.parametrize(
    "unit", ["Next steps\na\n", "## 2026-03-01\n**Next:**\n- a\n", "## Status\n"]
)
@pytest.mark.slow
def test_a_note_that_repeats_a_heading_is_read(unit):
    """Work that grew faster than the note would pass the suite's time limit."""
    note = unit * 20_000 + "\n## Decisions\n- Last\n"
    assert read_note(note).state["markdown"] == note


def test_save_says_when_a_note_gives_no_field(home):
    assert NO_FIELDS in home.run("save", "-", input=NOTES["an unknown language"]).stderr
    assert NO_FIELDS not in home.run("save", "-", input=NOTES["Spanish"]).stderr


def test_a_revised_note_carries_its_summary_unless_someone_wrote_another(home):
    link = home.save("# T\n\nStarted.\n\n## Next\n- a")
    home.run("contribute", link, "--base", 1, "-", input="# T\n\nHalf done.\n\n## Next\n- a")
    assert home.json("read", link)["summary"] == "Half done."
    own = json.dumps({"op": "set_summary", "value": "Mine"})
    home.run("contribute", link, "--base", 2, "-", input=own)
    home.run("contribute", link, "--base", 3, "-", input="# T\n\nDone.\n\n## Next\n- a")
    assert home.json("read", link)["summary"] == "Mine"


def test_the_page_shows_a_chatbots_note_formatted_and_says_what_it_cannot_use(tab, server):
    def paste(text):
        tab.field("Link, code, invitation or note").fill(text)
        tab.click("Import")

    tab.open(server.url)
    paste(NOTES["an unknown language"])
    tab.sees("No tasks, decisions, constraints or questions were found")
    paste(json.dumps(MANIFEST))
    tab.sees("list of download links")
    paste(NOTES["a fence with a greeting and an offer"])
    tab.click("Replace", "Create handoff")
    tab.page.locator(".document").get_by_role("heading", name="Next steps").wait_for()
    assert tab.page.locator(".document pre").count() == 0
