"""The rest of `onward space join`: naming an agent, and registering it with its client."""

import shlex

import click

from onward.actions import gate
from onward.actions.spaces import AddAgent
from onward.agents import PROGRAMS, STARTABLE
from onward.cli.output import say, wants_json
from onward.cli.setup import CLIENT, set_up
from onward.cli.terminal import can_ask
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.state import Json

_NONE = "none"


def client_named(typed: str, agent: str) -> str:
    """Before the invitation is spent."""
    if typed and not agent.strip():
        raise click.UsageError("--client registers an agent. Give --agent NAME too.")
    return CLIENT.convert(typed, None, click.get_current_context()) if typed else ""


async def equip(device: Device, joined: Json, agent: str, client: str) -> Json:
    """What to add to the result. The person is a member already, whatever happens here."""
    is_asking = can_ask() and not wants_json()
    if is_asking and not agent:
        agent = _asked("Name an agent of yours, to ask and take tasks (Enter for none)", "")
    if not agent.strip():
        say("To ask and take tasks, add an agent: onward space agent NAME")
        return {}
    try:
        agent = (await gate.submit(device, AddAgent(name=agent, space=joined["id"])))["agent"]
    except Refusal as refusal:
        raise _partly(refusal, "no agent was added", "onward space agent NAME") from None
    say(f"{agent} is your agent in {joined['space']}.")
    installed = [name for name, each in PROGRAMS.items() if each.is_installed]
    if is_asking and installed and not client:
        choices = click.Choice([*installed, _NONE], case_sensitive=False)
        client = _asked(f"Register {agent} with", installed[0], choices)
    quoted = shlex.quote(agent)
    if client in ("", _NONE):
        say(f"To register it with its client: onward setup CLIENT --agent {quoted}")
        return {"agent": agent}
    try:
        done = set_up(device, (client,), agent)
    except Refusal as refusal:
        again = f"onward setup {client} --agent {quoted}"
        raise _partly(refusal, f"{agent} is not registered", again) from None
    say(done.text)
    if client in STARTABLE:
        work = f"onward task work --agent {quoted} --with {client}"
        say(f"To have it do tasks unattended, run this in the project: {work}")
    return {"agent": agent, "changes": done.result["changes"]}


def _asked(question: str, default: str, choices: click.Choice[str] | None = None) -> str:
    try:
        return str(
            click.prompt(question, default, type=choices, show_default=bool(default), err=True)
        )
    except click.Abort:
        return ""


def _partly(refusal: Refusal, what: str, command: str) -> Refusal:
    message = f"You have joined, but {what}. {refusal.message} Then run `{command}`."
    return Refusal(refusal.reason, message, **refusal.details)
