"""What the board's tests share."""

import asyncio
import contextlib
import json

from click.testing import CliRunner
from playwright.sync_api import expect

from onward.cli.root import onward
from onward.client.device import Device
from onward.client.log import Log
from onward.client.spaces import finding
from onward.core.entry import Actor, Head
from onward.core.space import events
from tests.browser import aside
from tests.spaces.scenes import DEFAULTS

HERO = ["--deliverable", "document", "--done-when", "At most 8 words", "--done-when", "Clear call"]


class Person:
    """A device whose `onward` commands run in this process, which is many times quicker."""

    def __init__(self, folder, server):
        self.folder = folder
        self.env = {"ONWARD_HOME": str(folder), "ONWARD_RELAY": server.url}

    def __call__(self, *arguments, status=0, input=""):
        done = aside(CliRunner().invoke, onward, [*arguments, "--json"], input, self.env)
        assert done.exit_code == status, (done.output, done.exception)
        return json.loads(done.stdout)

    def invitation(self, *flags):
        return self("space", "invite", *flags)["invitation"]

    def ask(self, agent, to, text, *flags):
        return self("task", "ask", to, text, *HERO, "--agent", agent, *flags)["taskId"]

    def write(self, agent, kind, task, extra=None, **fields):
        """A step as a worker writes it, with `extra` in its entry's head."""

        async def run():
            async with contextlib.aclosing(Device.open("cli", home=self.folder)) as device:
                space = await finding.one_space(device, "")
                event = (
                    {"type": kind, "id": events.new_id(), "task": task} | DEFAULTS[kind] | fields
                )
                await space.write(space.signer(agent), lambda: events.well_formed(event), extra)

        aside(asyncio.run, run())

    def append(self, body, key=None):
        """Any member can append anything, signed with any key."""

        async def run():
            async with contextlib.aclosing(Device.open("cli", home=self.folder)) as device:
                space = await finding.one_space(device, "")
                actor = Actor("Ada", "cli", key or space.seat.key.signing)
                head, seq = (
                    Head("space", parent=space.position.cursor.parent),
                    space.position.cursor.seq + 1,
                )
                await Log(space.relay, space.keys).append(actor, seq, head, [body.encode()])

        aside(asyncio.run, run())


def as_device(tab, invitation):
    """Adds the tab's browser to a space by an invitation for a device, and shows the board."""
    tab.open(invitation).page.get_by_role("button", name="Join as").click()
    expect(tab.page.get_by_role("tab", name="Tasks")).to_be_visible()
    return tab


def region(tab, name):
    return tab.page.get_by_role("region", name=name, exact=True)


def waiting(tab):
    """The rows of the list of what waits for me."""
    return region(tab, "Waits for you").get_by_role("link")


def approve(tab, text):
    """From the board: opens the waiting request that has this text, and approves it."""
    waiting(tab).filter(has_text=text).click()
    tab.click("Approve")
    expect(tab.button("Approve")).to_have_count(0)


def submit(tab, verb, send="", **fields):
    """Opens a form, fills in the fields by their labels, and presses `send` or else `verb`."""
    tab.click(verb)
    dialog = tab.page.get_by_role("dialog")
    for label, value in fields.items():
        field = dialog.get_by_label(label, exact=True)
        if value is True:
            field.check()
        elif field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(value)
    dialog.get_by_role("button", name=send or verb, exact=True).click()
    return dialog


def take(tab, verb, send="", **fields):
    expect(submit(tab, verb, send, **fields)).to_be_hidden()
