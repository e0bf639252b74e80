"""`onward space rule`."""

from collections.abc import Callable
from typing import Any

import click
from msgspec.structs import replace

from onward.actions import gate
from onward.actions.rules import AddRule, RemoveRule, RuleChange
from onward.cli.device import on_device
from onward.cli.output import Output, say
from onward.cli.terminal import can_ask
from onward.client.device import Device
from onward.client.spaces import finding, overview
from onward.core.refusal import Refusal
from onward.core.space.events import Effect
from onward.core.state import Json
from onward.core.text import counted, excerpt

space_option = click.option(
    "--space", "which", metavar="NAME", default="", help="Needed if this device is in several."
)
_dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show which requests it would let through, and save nothing."
)


@click.group()
def rule() -> None:
    """Decide which requests reach your agents. The first rule that fits counts.

    With no rule, your own requests are allowed, and another owner's wait for `onward approve`.
    At a terminal, a change that lets present requests through lists them and asks first.
    """


def rule_lines(own: list[Json]) -> list[str]:
    def words(each: Json) -> str:
        given = [(name, each[name]) for name in ("from", "agent", "deliverable")]
        given += [("file", pattern) for pattern in each["files"]]
        return " ".join(f"--{name} {excerpt(value, 200)}" for name, value in given if value)

    return [f"{n}. {r['effect']} {words(r) or 'everything'}" for n, r in enumerate(own, 1)]


def _shown(result: Json) -> Output:
    say(*result.get("warnings", ()))
    if not result["rules"]:
        say("You have no rules, so another owner's requests wait for your approval.")
    return Output(result, "\n".join(rule_lines(result["rules"])))


def _through(result: Json, heading: str) -> list[str]:
    rows = [
        f"  {each['taskId']}  {each['from']} → {each['to']}  {each.get('task', '')}".rstrip()
        for each in result["letsThrough"]
    ]
    return [f"{heading} {counted(len(rows), 'present request')} through:", *rows] if rows else []


async def _changed(device: Device, change: RuleChange) -> Output:
    if change.dry_run:
        result = await gate.submit(device, change)
        none = ["This would let no present request through."]
        say(*_through(result, "This would let") or none, "Nothing was saved.")
        return _shown(result)
    if can_ask():
        preview = await gate.submit(device, replace(change, dry_run=True))
        say(*_through(preview, "This would let"))
        if preview["letsThrough"] and not click.confirm("Save it?", err=True):
            raise Refusal(
                "not_confirmed",
                "Nothing was saved. To keep a request out, first deny it: `onward approve TASK`.",
            )
        agreed = [each["taskId"] for each in preview["letsThrough"]]
        return _shown(await gate.submit(device, replace(change, agreed=agreed)))
    result = await gate.submit(device, change)
    say(*_through(result, "This has let"))
    return _shown(result)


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
    @_dry_run_option
    @space_option
    @on_device
    async def add(device: Device, which: str, **fields: Any) -> Output:
        return await _changed(device, AddRule(effect=effect, space=which, **fields))

    return add


_adding("allow", "Let matching requests through without asking you.")
_adding("ask", "Have matching requests wait for your approval.")
_adding("deny", "Refuse matching requests.")


@rule.command("list")
@space_option
@on_device
async def list_rules(device: Device, which: str) -> Output:
    """List your rules in order."""
    return _shown(overview.rules_of(await finding.one_space(device, which)))


@rule.command()
@click.argument("number", type=click.IntRange(1))
@_dry_run_option
@space_option
@on_device
async def remove(device: Device, number: int, dry_run: bool, which: str) -> Output:
    """Remove the rule with this NUMBER."""
    return await _changed(device, RemoveRule(number=number, dry_run=dry_run, space=which))
