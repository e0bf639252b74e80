"""`onward space`."""

import click
from msgspec import to_builtins

from onward.cli.device import link_argument, on_device
from onward.cli.output import Output, say
from onward.cli.space_rules import rule, rule_lines, space_option
from onward.client.device import Device
from onward.client.spaces import finding, membership, records, replacing, shared
from onward.client.spaces.space import Space
from onward.core.links import is_loopback
from onward.core.render import UNTRUSTED
from onward.core.space.times import parse_span
from onward.core.state import Json
from onward.core.text import excerpt, iso_time

_LOCAL_ONLY = (
    "This space works on this machine only. For one that others can join, choose a shared relay "
    "with `onward relay use URL` before you create it."
)


@click.group()
def space() -> None:
    """Share handoffs and delegate tasks with other people and their agents."""


space.add_command(rule)


def _entered(opened: Space) -> Output:
    name = opened.member().name
    say(f"You are {name} in {opened.name}. Every member can read all of it.")
    warnings = shared.hosted_notice(opened) + ([_LOCAL_ONLY] if opened.seat.embedded else [])
    for line in warnings:
        say(line)
    result = {"status": "done", "space": opened.name, "id": opened.seat.id, "member": name}
    return Output(result | {"warnings": warnings}, opened.name)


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
    return _entered(await membership.create(device, name, person, parse_span(claim_time)))


@space.command()
@click.option("--device", "own", is_flag=True, help="For your own browser or second device.")
@click.option("--expires", metavar="SPAN", default="24h", show_default=True, help="Up to 30d.")
@space_option
@on_device
async def invite(device: Device, own: bool, expires: str, which: str) -> Output:
    """Print an invitation. It works once, and nobody else need be online."""
    opened = await finding.one_space(device, which)
    invitation, until = await membership.invite(opened, parse_span(expires), own)
    who = f"acts as {opened.member().name}" if own else "becomes a member"
    say(f"Whoever uses this before {iso_time(until)} {who} in {opened.name}. Send it privately.")
    naming = "" if own else " --as PERSON"
    say(f"They open it in a browser, or run: onward space join 'INVITATION'{naming}")
    if opened.seat.embedded:
        say(f"{_LOCAL_ONLY} Here it needs `onward serve` to be running.")
    return Output({"invitation": invitation.url, "expiresAt": iso_time(until)}, invitation.url)


@space.command()
@click.argument("invitation")
@click.option("--as", "person", metavar="PERSON", default="", help="Your name in the space.")
@on_device
async def join(device: Device, invitation: str, person: str) -> Output:
    """Join a space with an INVITATION."""
    return _entered(await membership.join(device, invitation, person))


@space.command()
@click.argument("name")
@click.option("--hosted", is_flag=True, help="For an agent on /mcp: print its Space Key.")
@space_option
@on_device
async def agent(device: Device, name: str, hosted: bool, which: str) -> Output:
    """Add an agent that you own, or give this device a key for one."""
    opened = await finding.one_space(device, which)
    name, key = await membership.add_agent(opened, name, hosted)
    result = {"status": "done", "space": opened.name, "agent": name}
    if not hosted:
        say(f'{name} is your agent in {opened.name}. Its client runs: onward mcp --agent "{name}"')
        return Output(result, name)
    url = f"{opened.seat.relay}/mcp"
    say(
        f"This is {name}'s Space Key. Set it as the bearer token for {url}, or, in a client that "
        f"cannot set headers, use {url}/KEY. Never paste it into a chat. During {name}'s calls "
        "the relay sees the whole space, and the other members are told so."
    )
    if is_loopback(url):
        say("A hosted agent cannot reach this relay from another machine.")
    return Output(result | {"spaceKey": key, "url": url, "connectorUrl": f"{url}/{key}"}, key)


@space.command("list")
@on_device
async def list_spaces(device: Device) -> Output:
    """List the spaces that this device is in, as it last saw them."""
    rows = []
    for seat in records.seats(device.keyring):
        position = records.position_of(device.keyring, seat)
        me = position and position.space.holding(seat.key.public)
        name = finding.name_of(device, seat)
        rows.append(
            {"id": seat.id, "space": name, "member": me.name if me else "", "relay": seat.relay}
        )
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
    record = opened.roster
    lines = [f"{opened.name}, created by {record.creator} on {opened.seat.relay}"]
    lines += [*shared.hosted_notice(opened), "", "Members:"]
    people = []
    for member in record.present:
        keys = [key.fingerprint for key in member.keys]
        people.append(to_builtins(member) | {"keys": keys, "hosted": member.hosted})
        lines.append(f"  {member.name} ({member.role})  keys: {', '.join(keys)}")
        lines += [f"      rule {line}" for line in rule_lines(member.rules)]
    codes = [{"code": h.code, "title": h.title, "by": h.by} for h in shared.listed(opened)]
    if codes:
        lines += ["", "Handoffs:", *(f"  {c['code']}  {excerpt(c['title'])}" for c in codes)]
    result = {
        "notice": UNTRUSTED,
        "space": opened.name,
        "id": opened.seat.id,
        "relay": opened.seat.relay,
        "creator": record.creator,
        "member": opened.member().name,
        "claimSeconds": record.claim_seconds,
        "members": people,
        "handoffs": codes,
        "stillHeld": (exposed := await replacing.exposed(opened)),
        "warnings": shared.hosted_notice(opened),
    }
    return Output(result, "\n".join(lines + _exposed_lines(exposed)))


def _exposed_lines(exposed: list[Json]) -> list[str]:
    rows = [
        f"  {each['handoff']}  can {each['access']}  {excerpt(each['title'])}" for each in exposed
    ]
    advice = "Give each a new link with `onward space replace CODE --revoke`."
    return ["", "A removed member still holds these links:", *rows, advice] if rows else []


@space.command()
@click.argument("member")
@space_option
@on_device
async def remove(device: Device, member: str, which: str) -> Output:
    """Remove a MEMBER, or one key by its fingerprint (creator only).

    Name a hosted agent to end its Space Key. A person's agents go with them, and so do the keys
    that a removed device added. Everyone else moves to a new secret.
    """
    opened = await finding.one_space(device, which)
    gone = await membership.remove(opened, member)
    exposed = await replacing.exposed(opened)
    said = f"Removed: {', '.join(gone)}. Open invitations have ended." if gone else "Already gone."
    result = {"status": "done", "removed": gone, "stillHeld": exposed}
    return Output(result, "\n".join([said, *_exposed_lines(exposed)]))


@space.command()
@click.argument("code")
@click.option("--revoke", is_flag=True, help="Delete the old handoff, with its history.")
@space_option
@on_device
async def replace(device: Device, code: str, revoke: bool, which: str) -> Output:
    """Move a handoff's latest version to a new link, under the same CODE.

    Packets that point to it follow. If it has no code, give the task's id.
    """
    result = await replacing.replace(await finding.one_space(device, which), code, revoke)
    say(result["message"])
    return Output(result, result["handoff"])


@space.command()
@link_argument
@space_option
@on_device
async def share(device: Device, link: str, which: str) -> Output:
    """Give an existing handoff a code in a space. Members can do whatever LINK can."""
    code = await shared.share_existing(await finding.one_space(device, which), link)
    return Output({"status": "done", "code": code}, code)


@space.command()
@click.argument("code")
@space_option
@on_device
async def unshare(device: Device, code: str, which: str) -> Output:
    """Take a handoff off a space's list. Members keep its link until it is revoked."""
    await shared.unshare(await finding.one_space(device, which), code)
    return Output({"status": "done"}, "Unlisted.")


@space.command()
@space_option
@on_device
async def reload(device: Device, which: str) -> Output:
    """Read a space again from its start, accepting its history as the relay has it now."""
    return _entered(await membership.reload(device, which))


@space.command()
@click.argument("name")
@on_device
async def forget(device: Device, name: str) -> Output:
    """Drop a space and its keys from this device. Coming back takes a new invitation."""
    membership.forget(device, name)
    return Output({"status": "done"}, "Forgotten.")
