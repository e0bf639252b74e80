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
from tests.browser import aside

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


def submit(tab, verb, **fields):
    """Opens a step's form, fills in the fields by their labels, and sends it."""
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
    dialog.get_by_role("button", name=verb, exact=True).click()
    return dialog


def take(tab, verb, **fields):
    expect(submit(tab, verb, **fields)).to_be_hidden()
