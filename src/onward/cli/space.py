"""`onward space`."""

import click

from onward.actions import gate
from onward.actions.space_handoffs import GiveCode, Replace, Unlist
from onward.actions.spaces import (
    AddAgent,
    CreateSpace,
    ForgetSpace,
    Invite,
    JoinSpace,
    Reload,
    Remove,
    Renew,
)
from onward.cli.device import link_argument, on_device, told
from onward.cli.output import Output, say
from onward.cli.space_rules import rule, rule_lines, space_option
from onward.client.device import Device
from onward.client.spaces import finding, overview
from onward.core.links import is_loopback
from onward.core.state import Json
from onward.core.text import excerpt


@click.group()
def space() -> None:
    """Share handoffs and delegate tasks with other people and their agents."""


space.add_command(rule)


def _entered(result: Json) -> Output:
    say(f"You are {result['member']} in {result['space']}. Every member can read all of it.")
    say(*result["warnings"])
    return Output(result, result["space"])


@space.command()
@click.argument("name")
@click.option("--as", "person", metavar="PERSON", required=True, help="Your name in the space.")
@click.option(
    "--claim-time",
    metavar="SPAN",
    default="30m",
    show_default=True,
    help="How long a claim lasts with no checkpoint.",
)
@on_device
async def create(device: Device, name: str, person: str, claim_time: str) -> Output:
    """Create a space on this device's relay."""
    return _entered(
        await gate.submit(device, CreateSpace(name=name, person=person, claim_time=claim_time))
    )


@space.command()
@click.option("--device", "own", is_flag=True, help="For your own browser or second device.")
@click.option("--expires", metavar="SPAN", default="24h", show_default=True, help="Up to 30d.")
@space_option
@on_device
async def invite(device: Device, own: bool, expires: str, which: str) -> Output:
    """Print an invitation. It works once, and nobody else need be online."""
    made = await gate.submit(device, Invite(expires=expires, own_device=own, space=which))
    who = f"acts as {made['member']}" if own else "becomes a member"
    join = f"onward space join 'INVITATION'{'' if own else ' --as PERSON'}"
    say(
        f"Whoever uses this before {made['expiresAt']} {who} in {made['space']}. Send it privately."
    )
    say(f"They open it in a browser, or run: {join}", *made["warnings"])
    return Output(made, made["invitation"])


@space.command()
@click.argument("invitation")
@click.option("--as", "person", metavar="PERSON", default="", help="Your name in the space.")
@click.option("--agent", metavar="NAME", default="", help="Also add this agent of yours.")
@click.option(
    "--client", metavar="CLIENT", default="", help="Register that agent with this MCP client."
)
@on_device
async def join(device: Device, invitation: str, person: str, agent: str, client: str) -> Output:
    """Join a space with an INVITATION.

    At a terminal it offers to name an agent, and to register it as `onward setup` does.
    """
    from onward.cli import space_joining

    client = space_joining.client_named(client, agent)
    joined = _entered(await gate.submit(device, JoinSpace(invitation=invitation, person=person)))
    added = await space_joining.equip(device, joined.result, agent, client)
    return joined._replace(result=joined.result | added)


@space.command()
@click.argument("name")
@click.option("--hosted", is_flag=True, help="For an agent on /mcp: print its Space Key.")
@space_option
@on_device
async def agent(device: Device, name: str, hosted: bool, which: str) -> Output:
    """Add an agent that you own, or give this device a key for one."""
    made = await gate.submit(device, AddAgent(name=name, hosted=hosted, space=which))
    name = made["agent"]
    if not hosted:
        say(
            f'{name} is your agent in {made["space"]}. Its client runs: onward mcp --agent "{name}"'
        )
        return Output(made, name)
    url = made["url"]
    say(
        f"This is {name}'s Space Key. Set it as the bearer token for {url}, or, in a client that "
        f"cannot set headers, use {url}/KEY. Never paste it into a chat. During {name}'s calls "
        "the relay sees the whole space, and the other members are told so."
    )
    if is_loopback(url):
        say("A hosted agent cannot reach this relay from another machine.")
    return Output(made, made["spaceKey"])


@space.command("list")
@on_device
async def list_spaces(device: Device) -> Output:
    """List the spaces that this device is in, as it last saw them."""
    rows = overview.listing(device)
    if not rows:
        say("This device is in no space. Make one with `onward space create NAME --as PERSON`.")
    lines = [
        f"{row['id'][: finding.SHORT_ID]}  {row['space']}  {row['member'] or '(removed)'}  "
        + row["relay"]
        for row in rows
    ]
    return Output({"spaces": rows}, "\n".join(lines))


@space.command()
@space_option
@on_device
async def show(device: Device, which: str) -> Output:
    """Show a space's members, their keys and rules, and its handoffs."""
    opened = await finding.one_space(device, which)
    found = await overview.describe(opened)
    lines = [f"{opened.name}, created by {found['creator']} on {found['relay']}"]
    lines += [*found["warnings"], "", "Members:"]
    for member, row in zip(opened.roster.present, found["members"], strict=True):
        lines.append(f"  {member.name} ({member.role})  keys: {', '.join(row['keys'])}")
        lines += [f"      rule {line}" for line in rule_lines(row["rules"])]
    if codes := found["handoffs"]:
        lines += ["", "Handoffs:", *(f"  {c['code']}  {excerpt(c['title'])}" for c in codes)]
    return Output(found, "\n".join(lines + _exposed_lines(found["stillHeld"])))


def _exposed_lines(exposed: list[Json]) -> list[str]:
    rows = [
        f"  {each['handoff']}  can {each['access']}  {excerpt(each['title'])}" for each in exposed
    ]
    advice = "Give each a new link with `onward space replace CODE --revoke`."
    return ["", "A removed member still holds these links:", *rows, advice] if rows else []


@space.command()
@click.argument("member", nargs=-1, required=True)
@click.option("--all-but", is_flag=True, help="Keep yourself and those named; remove the rest.")
@space_option
@on_device
async def remove(device: Device, member: tuple[str, ...], all_but: bool, which: str) -> Output:
    """Remove each MEMBER, or a key by its fingerprint (creator only).

    Name a hosted agent to end its Space Key. A person's agents go with them, and so do the keys
    that a removed device added. Everyone else moves to a new secret.
    """
    result = told(await gate.submit(device, Remove(members=member, all_but=all_but, space=which)))
    gone = ", ".join(result["removed"])
    said = f"Removed: {gone}. Open invitations have ended." if gone else "Already gone."
    return Output(result, "\n".join([said, *_exposed_lines(result["stillHeld"])]))


@space.command()
@click.option(
    "--upgrade", is_flag=True, help="Also move to the newest format, which older releases refuse."
)
@space_option
@on_device
async def renew(device: Device, upgrade: bool, which: str) -> Output:
    """Go on in a new log, with the same members (creator only).

    This gets past a full log, or an entry that cannot be read, which then counts for nothing.
    """
    result = told(await gate.submit(device, Renew(upgrade=upgrade, space=which)))
    said = f"{result['space']} goes on in a new log, in format {result['format']}."
    return Output(result, f"{said} Open invitations have ended.")


@space.command()
@click.argument("code")
@click.option("--revoke", is_flag=True, help="Delete the old handoff, with its history.")
@space_option
@on_device
async def replace(device: Device, code: str, revoke: bool, which: str) -> Output:
    """Move a handoff's latest version to a new link, under the same CODE.

    Packets that point to it follow. If it has no code, give the task's id.
    """
    result = told(await gate.submit(device, Replace(code=code, revoke=revoke, space=which)))
    return Output(result, result["handoff"])


@space.command()
@link_argument
@space_option
@on_device
async def share(device: Device, link: str, which: str) -> Output:
    """Give an existing handoff a code in a space. Members can do whatever LINK can."""
    result = await gate.submit(device, GiveCode(link=link, space=which))
    return Output(result, result["code"])


@space.command()
@click.argument("code")
@space_option
@on_device
async def unshare(device: Device, code: str, which: str) -> Output:
    """Take a handoff off a space's list. Members keep its link until it is revoked."""
    return Output(await gate.submit(device, Unlist(code=code, space=which)), "Unlisted.")


@space.command()
@space_option
@on_device
async def reload(device: Device, which: str) -> Output:
    """Read a space again from its start, accepting its history as the relay has it now."""
    return _entered(await gate.submit(device, Reload(space=which)))


@space.command()
@click.argument("name")
@on_device
async def forget(device: Device, name: str) -> Output:
    """Drop a space and its keys from this device. Coming back takes a new invitation."""
    return Output(await gate.submit(device, ForgetSpace(space=name)), "Forgotten.")
