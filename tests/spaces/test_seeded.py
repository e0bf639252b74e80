"""Reads are damaged, withheld and repeated at random while members write and are removed."""

import contextlib
import copy
import random
from collections import Counter

import pytest
from msgspec import to_builtins

from onward.actions.spaces import Renew
from onward.core.refusal import Refusal
from onward.core.space.events import well_formed
from tests.spaces.between import Between, flip, junk, signed
from tests.spaces.page_client import page_client
from tests.spaces.scenes import DEFAULTS

pytestmark = pytest.mark.anyio

# `tampered` is what a run of stale pages looks like.
EXPECTED = {"damaged", "tampered", "removed", "newer_format", "unreadable_entry"}


class Weather:
    """Now and then a fault sets in, and stays the same for a few reads."""

    def __init__(self, seed):
        self.chance, self.pages, self.left = random.Random(seed), {}, 0

    def __call__(self, log, page):
        chance, entries = self.chance, page["entries"]
        if not self.left and entries and chance.random() < 0.3:
            how = chance.choice(["head", "body", "no body", "withheld", "cut", "twice", "stale"])
            self.fault = how, chance.choice(entries[-3:])["seq"], chance.randrange(8_000)
            self.left = chance.choice([1, 1, 2, 3, 9])
        earlier, self.pages[log] = self.pages.get(log), copy.deepcopy(page)
        if not self.left:
            return
        self.left -= 1
        how, seq, bit = self.fault
        if how == "stale" and earlier:
            page.update(earlier)
        for index, entry in [each for each in enumerate(entries) if each[1]["seq"] == seq]:
            if how in ("head", "body") and entry.get(how):
                flip(entry, how, bit)
            elif how == "no body":
                entry.pop("body", None)
            elif how == "withheld":
                del entries[index]
            elif how == "cut":
                page.update(entries=entries[:index], length=seq - 1)
            elif how == "twice":
                entries.insert(index, entry)


def python_client(person):
    """The same calls as the page's client takes."""

    async def call(what, /, event=None, name=None):
        if what == "remove":
            return await person.remove(name)
        if what == "renew":
            return await person.do(Renew())
        space = await person.space()
        if what == "write":
            return await space.write(space.signer(), lambda: well_formed(event))
        tasks = space.state.tasks.loaded() | space.state.tasks.finished()
        stuck = {"stuck": space.troubles[0].reason} if space.troubles else {}
        return to_builtins({"space": space.roster, "tasks": tasks} | stuck)

    return call


@pytest.mark.parametrize("seed", range(2))
async def test_all_end_on_one_state_and_nobody_writes_past_damage(team, seed):
    chance, clients, lines = random.Random(seed), {}, {}
    async with contextlib.AsyncExitStack() as stack:
        for name in "laptop", "browser", "Cy", "Di", "Ed", "Flo":
            line = lines[name] = stack.enter_context(Between(team.url))
            adas = name in ("laptop", "browser")
            text, person = line.through(await team.ada.invite(device=adas)), "Ada" if adas else name
            if name in ("browser", "Cy"):
                clients[name] = await stack.enter_async_context(page_client(line.url))
                await clients[name]("join", text=text, name=person)
            else:
                await (device := team.outsider(name)).join(text, person)
                clients[name] = python_client(device)
        for name, line in lines.items():
            line.change = Weather(f"{seed} {name}")

        asked, refusals, leaving = set(), Counter(), ["Ed", "Flo"]
        for turn in range(90):
            creator, who = clients[chance.choice(["laptop", "browser"])], chance.choice([*clients])
            try:
                if turn % 30 == 10:
                    await signed(team.bo, chance.choice([b"{", {"type": "poll", "id": "1"}]))
                elif turn % 30 in (13, 15):
                    await creator("renew")
                elif turn % 30 in (20, 22) and turn < 60:
                    await creator("remove", name=leaving[turn // 30])
                elif chance.random() < 0.1:
                    await junk(await team.bo.space(), [chance.randbytes(300), chance.randbytes(9)])
                else:
                    ask = {"type": "ask", "id": str(turn), "task": f"t{turn:010x}"}
                    await clients[who]("write", event=ask | DEFAULTS["ask"])
                    asked.add(ask["task"])
            except Refusal as refusal:
                refusals[refusal.reason] += 1

        for line in lines.values():
            line.change = lambda *_: None
        for name in leaving:
            await team.ada.remove(name)
            with pytest.raises(Refusal, match="was removed"):
                await clients.pop(name)("state")
        await team.ada.do(Renew())
        truth = await python_client(await team.joined("Newcomer"))("state")
        for name, client in clients.items():
            assert await client("state") == truth, name
        assert "stuck" not in truth
        assert len(asked) > 20 and asked <= set(truth["tasks"])
        assert {"damaged"} <= set(refusals) <= EXPECTED
        assert {name: line.past_damage for name, line in lines.items() if line.past_damage} == {}
