"""On a terminal, `onward read` colours a handoff and changes none of its characters."""

import re

import pytest

from onward.core.state import title_of
from onward.core.text import printable
from tests.terminal import at_terminal
from tests.typed import state_of


@pytest.mark.parametrize("seed", range(3))
def test_every_character_of_a_field_is_on_the_terminal(home, seed):
    state, texts = state_of(seed)
    link = home.save(state)
    coloured = at_terminal(home, "read", link, TERM="xterm", COLUMNS="30", NO_COLOR="")
    shown = re.sub(r"\x1b\[[\d;]*m", "", coloured)
    for name, each in texts.items():
        for text in each:
            lines = printable(text).replace("\r\n", "\n")
            # Under a bullet, a text's further lines are indented.
            assert lines in shown or lines.replace("\n", "\n  ") in shown, (name, text)


def test_colour_leaves_tabs_and_marks_alone(home):
    document = "# Build\n\n```make\nall:\n\tcc *.c\n```\n\nsrc/__init__.py\tand **this**\n"
    link = home.save({"markdown": document})
    coloured = at_terminal(home, "read", link, TERM="xterm", NO_COLOR="")
    assert document not in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured).endswith(document)


def test_an_objective_keeps_its_hash_in_a_list():
    assert title_of({"objective": "#482 must not come back"}) == "#482 must not come back"
    assert title_of({"markdown": "\n# Plan\n\nText"}) == "Plan"
