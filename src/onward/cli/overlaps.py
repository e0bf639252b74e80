"""Asks a person, place by place, whether a write that waited or a later version should stand."""

from collections.abc import Sequence

import click

from onward.cli.terminal import show_whole
from onward.core.merge import Answers, Overlap, Side
from onward.core.operations import ORDER
from onward.core.render import render_item
from onward.core.text import counted
from onward.core.unknown import as_text, section_named

_SIDES: dict[str, Side] = {"saved": "theirs", "asked": "mine", "both": "both"}
_TITLES = {"base": "It was", "theirs": "Saved since", "mine": "Asked for"}


def out_of_date(overlaps: Sequence[Overlap]) -> str:
    if not overlaps:
        return ""
    return (
        f"This is out of date: others have changed {counted(len(overlaps), 'place')} that it "
        "changes too. If you approve, you choose what to keep in each."
    )


def choose_sides(overlaps: Sequence[Overlap]) -> Answers | None:
    """None leaves the write for later."""
    answers = []
    for number, overlap in enumerate(overlaps, 1):
        sides = [f"{title}:\n{_quoted(overlap, side)}" for side, title in _TITLES.items()]
        show_whole("\n".join([f"{number} of {len(overlaps)}: {_place(overlap)}", *sides]))
        words = [word for word in _SIDES if word != "both" or "line" in overlap]
        choices = click.Choice([*words, "later"], case_sensitive=False)
        word = click.prompt("Keep which?", "later", type=choices, err=True)
        if word == "later":
            return None
        answers.append((overlap, _SIDES[word]))
    return answers


def _place(overlap: Overlap) -> str:
    words = [
        section_named(overlap["section"]).title,
        "the order" if overlap["id"] == ORDER else overlap["id"],
        overlap.get("field", ""),
        f"line {overlap['line']}" if "line" in overlap else "",
    ]
    return " ".join(", ".join(filter(None, words)).split())


def _quoted(overlap: Overlap, side: str) -> str:
    """Each line is marked, so that nobody's text can pass for a heading."""
    if side not in overlap:
        return "  (nothing)"
    section, value = section_named(overlap["section"]), overlap.get(side)
    if section.shape == "list" and "field" not in overlap and isinstance(value, dict):
        value = render_item(section, value)
    return "\n".join(f"  | {line}" for line in as_text(value).split("\n"))
