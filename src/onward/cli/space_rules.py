"""`onward space rule`."""

from collections.abc import Callable

import click
from msgspec import to_builtins

from onward.cli.device import on_device
from onward.cli.output import Output, say
from onward.client.device import Device
from onward.client.spaces import finding, rules
from onward.client.spaces.space import Space
from onward.core.space.events import Effect, Rule
from onward.core.text import excerpt

space_option = click.option(
    "--space", "which", metavar="NAME", default="", help="Needed if this device is in several."
)


@click.group()
def rule() -> None:
    """Decide which requests reach your agents. The first rule that fits counts.

    With no rule, your own requests are allowed, and another owner's wait for `onward approve`.
    """


def rule_lines(own: list[Rule]) -> list[str]:
    def words(each: Rule) -> str:
        given = [("from", each.asker), ("agent", each.agent), ("deliverable", each.deliverable)]
        given += [("file", pattern) for pattern in each.files]
        return " ".join(f"--{name} {excerpt(value, 200)}" for name, value in given if value)

    return [f"{n}. {r.effect} {words(r) or 'everything'}" for n, r in enumerate(own, 1)]


def _shown(space: Space) -> Output:
    if not (own := space.member().rules):
        say("You have no rules, so another owner's requests wait for your approval.")
    return Output({"space": space.name, "rules": to_builtins(own)}, "\n".join(rule_lines(own)))


def _adding(effect: Effect, summary: str) -> Callable[..., None]:
    @rule.command(effect, help=summary)
    @click.option("--from", "asker", metavar="MEMBER", default="", help="A person, or one agent.")
    @click.option("--agent", metavar="NAME", default="", help="Only for this agent of yours.")
    @click.option("--deliverable", metavar="KIND", default="", help="Such as document or code.")
    @click.option(
        "--file",
        "files",
        metavar="PATTERN",
        multiple=True,
        help=f"{'Every' if effect == 'allow' else 'One'} file named must match; * is any text.",
    )
    @click.option("--at", type=click.IntRange(1), metavar="N", help="Its place. Default: last.")
    @space_option
    @on_device
    async def add(
        device: Device,
        asker: str,
        agent: str,
        deliverable: str,
        files: tuple[str, ...],
        at: int | None,
        which: str,
    ) -> Output:
        space = await finding.one_space(device, which)
        new = rules.rule_for(space, effect, asker, agent, deliverable, files)
        if number := await rules.add(space, new, at):
            say(f"Rule {number} fits first, so this one never counts. Add --at {number}.")
        return _shown(space)

    return add


_adding("allow", "Let matching requests through without asking you.")
_adding("ask", "Have matching requests wait for your approval.")
_adding("deny", "Refuse matching requests.")


@rule.command("list")
@space_option
@on_device
async def list_rules(device: Device, which: str) -> Output:
    """List your rules in order."""
    return _shown(await finding.one_space(device, which))


@rule.command()
@click.argument("number", type=click.IntRange(1))
@space_option
@on_device
async def remove(device: Device, number: int, which: str) -> Output:
    """Remove the rule with this NUMBER."""
    space = await finding.one_space(device, which)
    await rules.remove(space, number)
    return _shown(space)
