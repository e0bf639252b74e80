"""Three devices that share a handoff, a space and a channel, and race each other on them.

Every write carries a mark, a text that no other write has, by which the final read finds it.
No call is repeated here: what a client does not ride out by itself is recorded as failed.
"""

import asyncio
import itertools

from onward.actions import gate
from onward.actions.asking import Ask
from onward.actions.channels import Join, Open, Send
from onward.actions.codes import MAX_MINUTES, Put
from onward.actions.contributing import Contribute
from onward.actions.handoffs import Create
from onward.actions.revoking import Forget
from onward.actions.rules import AddRule
from onward.actions.spaces import AddAgent, CreateSpace, Invite, JoinSpace, Reload
from onward.actions.tasks import Step
from onward.client import codes, handoffs
from onward.client.channels import reading, records
from onward.client.device import Device
from onward.client.keyring import Keyring
from onward.client.relays import AnyRelay
from onward.client.spaces import finding

# A round of `delegate` has several times as many operations as the others.
ROUNDS = ("delegate", *("contribute", "converse") * 2, *("pass_code",) * 5)
_PEOPLE = ("Ada", "Bo", "Cy")
_AGENTS = ("Atlas", "Muse", "Nova")


class Team:
    def __init__(self, name, url, folder, history, random):
        self._name = name
        self._url = url
        self._history = history
        self._random = random
        self._marks = (f"{name}.{number}" for number in itertools.count())
        self._people = [
            Device(Keyring(None), AnyRelay(folder / "no embedded relay"), "human", relay=url)
            for _ in _PEOPLE
        ]
        self._agents = [
            person.acting_as("mcp", agent)
            for person, agent in zip(self._people, _AGENTS, strict=True)
        ]
        self._version = 1

    async def aclose(self):
        for person in self._people:
            await person.aclose()

    async def set_up(self):
        ada, bo, _ = self._people
        created = await gate.submit(ada, Create(state={"objective": "Outlast the faults"}))
        self._link = created["url"]
        await gate.submit(ada, CreateSpace(name="Faults", person=_PEOPLE[0], claim_time="1d"))
        for person, name, agent in zip(self._people, _PEOPLE, _AGENTS, strict=True):
            if person is not ada:
                invitation = (await gate.submit(ada, Invite(expires="1d")))["invitation"]
                await gate.submit(person, JoinSpace(invitation=invitation, person=name))
            await gate.submit(person, AddAgent(name=agent))
            await gate.submit(person, AddRule(effect="allow"))
        opened = await gate.submit(ada, Open(relay=self._url))
        await gate.submit(bo, Join(code=opened["link"]))
        await reading.fetch(ada)
        [channel] = records.recall_all(ada.keyring)
        keys = {
            "handoff": self._link,
            "space": (await finding.one_space(ada)).keys.text,
            "channel": channel.key,
        }
        self.logs = [
            {"log": f"{self._name}/{kind}", "kind": kind, "key": key} for kind, key in keys.items()
        ]
        for log in self.logs:
            self._history.write("log", **log)

    async def contribute(self):
        """Each writer starts from the same version. One that does not rebase may be refused."""

        async def add(device):
            mark = next(self._marks)
            write = Contribute(
                link=self._link,
                base_version=self._version,
                note=mark,
                operations=[{"op": "add_open_question", "value": mark}],
                rebase=self._random.random() < 0.7,
            )
            if done := await self._write("handoff", "contribute", device, write, mark, "seal"):
                self._version = max(self._version, done["version"])

        await asyncio.gather(*map(add, self._random.sample(self._agents, 2)))

    async def delegate(self):
        """All claim at once. Sometimes the holder lets go while the others try again."""
        asker, mark = self._people[0], next(self._marks)
        packet = {"task": mark, "deliverable": "note", "doneWhen": ["It is done"]}
        lets_go = self._random.random() < 0.3
        asked = await self._write("space", "ask", asker, Ask(to="anyone", packet=packet), mark)
        if not asked:
            return
        task = asked["taskId"]

        async def step(device, kind, **fields):
            by = device.agent or _PEOPLE[0]
            write = Step(task=task, step=kind, fields=fields)
            done = await self._write("space", kind, device, write, f"{kind} {task} {by}", task=task)
            return device if done else None

        holders = await asyncio.gather(*(step(agent, "claim") for agent in self._agents))
        if lets_go and (holder := next(filter(None, holders), None)):
            others = (step(agent, "claim") for agent in self._agents if agent is not holder)
            _, *holders = await asyncio.gather(step(holder, "decline"), *others)
        if holder := next(filter(None, holders), None):
            evidence = [{"criterion": 1, "detail": "It is"}]
            if await step(holder, "return", summary="Done", evidence=evidence):
                await step(asker, "accept")

    async def pass_code(self):
        """Nobody reads it before the final read, or one reader does, or two race."""
        mark, call = next(self._marks), self._history.call
        put = Put(text=mark, label="", minutes=MAX_MINUTES, once=True, relay=self._url)
        readers = self._agents[1 : self._random.choice((1, 2, 3, 3))]
        made = await call(
            gate.submit(self._agents[0], put),
            lambda result: {"code": result["code"]},
            operation="put",
            mark=mark,
        )

        async def get(device):
            read = codes.get(device, made["code"])
            await call(read, lambda got: {"text": got.content}, operation="get", code=made["code"])

        if made:
            await asyncio.gather(*map(get, readers))

    async def converse(self):
        """Both sides send at once, and either may then fetch."""

        async def talk(device, fetches):
            mark = next(self._marks)
            await self._write("channel", "send", device, Send(text=mark), mark, "seq")
            if fetches:
                await self._history.call(
                    reading.fetch(device),
                    lambda got: {"messages": [[each.seq, each.text] for each in got.messages]},
                    operation="fetch",
                    log=f"{self._name}/channel",
                    by=device.agent,
                )

        await asyncio.gather(*(talk(a, self._random.random() < 0.5) for a in self._agents[:2]))

    async def meet_restore(self):
        """Each device reads again. Then it accepts the loss as the manual says, and writes on."""

        async def call(operation, kind, device, call):
            log = f"{self._name}/{kind}"
            return await self._history.call(call, operation=operation, log=log, by=device.agent)

        async def meet(person, agent):
            await call("reread", "handoff", agent, handoffs.read(agent, self._link))
            await call("reread", "space", agent, finding.one_space(agent))
            if agent in self._agents[:2]:
                await call("reread", "channel", agent, reading.fetch(agent))
            await call("accept_restore", "space", agent, gate.submit(person, Reload()))
            await call(
                "accept_restore", "handoff", agent, gate.submit(person, Forget(link=self._link))
            )

        await asyncio.gather(*map(meet, self._people, self._agents))
        self._version = (await handoffs.read(self._people[0], self._link)).version
        await self.contribute()
        await self.delegate()

    async def _write(self, kind, operation, device, write, mark, place=None, **fields):
        """`place` is the field of the result that says where in its log the write went."""
        return await self._history.call(
            gate.submit(device, write),
            lambda result: {"place": result[place]} if place else {},
            operation=operation,
            log=f"{self._name}/{kind}",
            by=device.agent,
            mark=mark,
            **fields,
        )
