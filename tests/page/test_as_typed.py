"""The page shows what was written."""

import pytest
from playwright.sync_api import expect

from onward.core.text import printable
from tests.page.support import created
from tests.typed import RULES, state_of


@pytest.mark.parametrize("seed", range(3))
def test_every_character_of_a_field_is_on_the_screen(tab, alice, seed):
    state, texts = state_of(seed)
    tab.open(alice.save(state))
    tab.page.evaluate(
        """() => {
          for (const each of document.querySelectorAll(".with-source > button")) each.click();
          for (const each of document.querySelectorAll("details")) each.open = true;
        }"""
    )
    for name, each in texts.items():
        # What is laid out, so that white space which collapses counts as lost.
        shown = tab.page.locator("h1" if name == "objective" else f"section.{name}").inner_text()
        for text in each:
            assert printable(text) in shown, name


def test_a_constraint_keeps_its_paths_globs_and_signs(tab, server):
    constraints = [{"kind": "must", "text": rule} for rule in RULES]
    created(tab, server, objective="Keep the rules", constraints=constraints)
    for rule in RULES:
        expect(tab.page.get_by_role("tabpanel")).to_contain_text(rule)


def test_rendered_prose_keeps_paths_and_sums_and_shows_its_source(tab, server):
    text = f"**Mind** this: {RULES[0]}. {RULES[1]}, ~5 to~10 days.\n\n{RULES[2]}"
    created(tab, server, objective="#1: `a` at https://example.org/a_b.", summary=text)
    expect(tab.page.locator("h1 code")).to_have_text("`a`")
    expect(tab.page.locator("h1 a")).to_have_attribute("href", "https://example.org/a_b")
    summary = tab.page.get_by_role("region", name="Summary")
    expect(summary.locator("strong")).to_have_text("Mind")
    expect(summary).to_contain_text(f"Mind this: {RULES[0]}. {RULES[1]}, ~5 to~10 days.")
    tab.click("Source")
    assert text in summary.inner_text()


def test_only_the_last_run_shows_its_output(tab, alice):
    runs = [
        {"command": "pytest -x", "outcome": "failed", "output": "3 failed"},
        {"command": "pytest", "outcome": "passed", "output": "40 passed"},
    ]
    tab.open(alice.save({"objective": "Green", "commands": runs})).sees("40 passed")
    expect(tab.page.get_by_text("3 failed")).to_be_hidden()
