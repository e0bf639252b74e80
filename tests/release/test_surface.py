import inspect

import click
import pytest

import onward
from scripts.generated import contexts
from tests.release.promises import broken
from tests.release.surface import PINNED, pinned, surface


def test_the_public_names_are_the_pinned_ones():
    """A released name stays for good, so add one on purpose: python -m tests.release.surface."""
    assert pinned() == PINNED.read_text(encoding="utf-8").splitlines()


def test_nothing_that_a_release_offered_is_lost(release):
    released = (release.stored / "public.txt").read_text(encoding="utf-8").splitlines()
    assert broken(released, surface()) == []


@pytest.mark.parametrize(
    ("released", "grown", "changes"),
    [
        (
            "python C.f(self, a, b=1, *, c='')",
            "python C.f(self, a, b=1, d=None, *, e=0, c='')",
            [
                "python C.g(self, a, b=1, *, c='')",
                "python C.f(self, a, d=None, b=1, *, c='')",
                "python C.f(self, a, b=2, *, c='')",
                "python C.f(self, a, *, b=1, c='')",
                "python C.f(self, a, /, b=1, *, c='')",
                "python C.f(self, a, b=1, *, c='', e)",
            ],
        ),
        ("python R: a b", "python R: a c b", ["python R: a", "python R"]),
        (
            "command onward diff OLD NEW --output|-o",
            "command onward diff OLD NEW --all --output|--to|-o",
            ["command onward diff NEW OLD --output|-o", "command onward diff OLD NEW --output"],
        ),
        (
            "tool t on stdio(a, b?)",
            "tool t on stdio(a?, b?, c?)",
            ["tool t on stdio(a)", "tool t on stdio(a, b)", "tool t on stdio(a, b?, c)"],
        ),
        ("tool t on page gives a b", "tool t on page gives a b c", ["tool t on page gives a c"]),
        ("route /a GET", "route /a GET POST", ["route /a POST", "route /b GET"]),
    ],
)
def test_a_line_may_grow_and_nothing_else(released, grown, changes):
    assert broken([released], [grown, "operation new"]) == []
    assert [change for change in changes if not broken([released], [change])] == []


def test_the_blocking_client_has_every_method_of_the_async_one():
    def methods(kind):
        return {
            name: inspect.signature(function)
            for name, function in inspect.getmembers(kind, inspect.isfunction)
            if name[0] != "_" and name not in ("close", "aclose")
        }

    assert methods(onward.Client) == methods(onward.AsyncClient)


def test_every_command_takes_json():
    lacking = [
        context.command_path
        for context in contexts()
        if not isinstance(context.command, click.Group)
        and not any("--json" in each.opts for each in context.command.params)
    ]
    assert lacking == []
