"""A team whose devices live in the test's process, on a real `onward serve`."""

import contextlib

import msgspec

from onward.actions import gate
from onward.actions.rules import AddRule
from onward.actions.space_handoffs import Replace
from onward.actions.spaces import AddAgent, CreateSpace, Invite, JoinSpace, Remove
from onward.actions.tasks import Step
from onward.client.device import Device
from onward.client.spaces import finding
from onward.core.space.events import Rule
from onward.tools import table
from onward.tools.tool import Session
from tests.hosted.support import call
from tests.spaces.scenes import rule
from tests.support import Home

REQUEST = {
    "task": "Draft hero copy for the launch page",
    "deliverable": "document",
    "doneWhen": ["The headline has at most 8 words", "The call to action is clear"],
    "files": ["brand.md", "hero.tsx"],
}
RESULT = {
    "summary": "Hero copy drafted",
    "output": "Pick up where any agent stopped\nStart now",
    "evidence": [
        {"criterion": "The headline has at most 8 words", "detail": "It has six"},
        {"criterion": "2", "detail": "One verb"},
    ],
}


class Tools:
    """`await tools.task_inbox()`: the stdio tools, without the process."""

    def __init__(self, device):
        self.device = device

    def __getattr__(self, name):
        tool = table.tools_on("stdio")[name]
        return lambda **arguments: table.call(tool, Session(self.device), arguments)


def hosted(url, key):
    """`hosted(url, key)("task_inbox")`: the tools on /mcp."""
    return lambda name, **arguments: call(url, name, {"path": f"/mcp/{key}"}, **arguments)


class Person:
    """Someone at a terminal. `home` runs commands on the same device."""

    def __init__(self, folder, url):
        self.home = Home(folder, ONWARD_RELAY=url)
        self.device = Device.open("human", home=folder, relay=url)

    async def space(self, which=""):
        return await finding.one_space(self.device, which)

    async def do(self, action):
        return await gate.submit(self.device, action)

    async def create(self, name, person):
        await self.do(CreateSpace(name=name, person=person, claim_time="10m"))

    async def join(self, invitation, person):
        return await self.space(
            (await self.do(JoinSpace(invitation=invitation, person=person)))["id"]
        )

    async def invite(self, seconds=600, device=False, which=""):
        return (await self.do(Invite(expires=f"{seconds}s", own_device=device, space=which)))[
            "invitation"
        ]

    async def agent(self, name, which=""):
        await self.do(AddAgent(name=name, space=which))
        return Tools(self.device.acting_as("mcp", name))

    async def space_key(self, name):
        return (await self.do(AddAgent(name=name, hosted=True)))["spaceKey"]

    async def rule(self, effect, **fields):
        new = msgspec.convert(rule(effect, **fields), Rule)
        await self.do(AddRule(**msgspec.structs.asdict(new)))

    async def step(self, task_id, step, **fields):
        return await self.do(Step(task=task_id, step=step, fields=fields))

    async def remove(self, who):
        return (await self.do(Remove(members=[who])))["removed"]

    async def replace(self, code, revoke=True):
        return await self.do(Replace(code=code, revoke=revoke))


class Team:
    """Ada made Launch and owns Atlas. Bo owns Muse."""

    def __init__(self, folder, url):
        self.folder, self.url, self.people = folder, url, []

    def outsider(self, name):
        self.people.append(Person(self.folder / name, self.url))
        return self.people[-1]

    async def joined(self, name):
        person = self.outsider(name)
        await person.join(await self.ada.invite(), name)
        return person

    async def asked(self, **changes):
        """The id of a task that Atlas asked of Muse, and that Bo approved."""
        task_id = (await self.atlas.task_ask(**{"to": "Muse"} | REQUEST | changes))["taskId"]
        await self.bo.step(task_id, "decide", verdict="allow")
        return task_id

    async def length(self):
        return (await self.ada.space()).info.length


@contextlib.asynccontextmanager
async def launched(folder, url):
    team = Team(folder, url)
    try:
        team.ada = team.outsider("Ada")
        await team.ada.create("Launch", "Ada")
        team.bo = await team.joined("Bo")
        team.atlas, team.muse = await team.ada.agent("Atlas"), await team.bo.agent("Muse")
        yield team
    finally:
        for person in team.people:
            await person.device.aclose()


async def until_offered(agent, task_id):
    """The inbox row, once a long poll has brought it."""
    while True:
        inbox = await agent.task_inbox(waitSeconds=20)
        for row in inbox["toTake"]:
            if row["taskId"] == task_id:
                return row
