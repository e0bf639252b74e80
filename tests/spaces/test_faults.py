"""Races, lost replies, and entries that no honest client would write."""

import asyncio
import json
import os
import random
from collections import Counter
from dataclasses import replace

import pytest

from onward.actions import gate
from onward.actions.tasks import Step
from onward.client.device import Device
from onward.client.keyring import Keyring
from onward.client.log import Log
from onward.client.spaces import finding, inbox, records
from onward.core.entry import Actor, Head
from onward.core.refusal import Refusal
from onward.core.space import fold
from onward.core.wire import Sealed
from tests.refusals import refused
from tests.spaces.scenes import key_of
from tests.spaces.support import REQUEST, RESULT, Tools, launched
from tests.support import Server

pytestmark = pytest.mark.anyio


class Faulty:
    """A device's relays, whose appends and reads can be watched or lose their replies."""

    def __init__(self, device):
        self.inner = device.relays
        self.device = replace(device, relays=self)
        self.lose_requests = self.lose_replies = self.lose_reads = self.entries_read = 0

    async def holding(self, link):
        self.relay = await self.inner.holding(link)
        return self

    async def read(self, *arguments):
        if self.lose_reads and self.wrote:
            self.lose_reads -= 1
            raise Refusal("unreachable", "No answer.")
        page = await self.relay.read(*arguments)
        self.entries_read += len(page.entries)
        return page

    wrote = False

    async def append(self, *arguments):
        if self.lose_requests:
            self.lose_requests -= 1
            raise Refusal("unreachable", "No answer.")
        info, self.wrote = await self.relay.append(*arguments), True
        if self.lose_replies:
            self.lose_replies -= 1
            raise Refusal("unreachable", "No answer.")
        return info


@pytest.mark.slow
async def test_32_agents_race_for_100_tasks(team):
    await team.bo.rule("allow")
    ids = [
        (await team.atlas.task_ask(to="anyone", **REQUEST | {"task": f"Task {n}"}))["taskId"]
        for n in range(100)
    ]
    for number in range(32):
        await team.bo.agent(f"Racer {number}")
    space = await team.bo.space()
    won, lost = Counter(), []

    async def race(number):
        # A keyring of its own, so that only the relay stands between it and the others.
        keyring = Keyring(None)
        keyring.put("space", space.seat.id, space.seat)
        device = Device(keyring, team.bo.device.relays, "mcp", f"Racer {number}")
        pick = random.Random(number)
        while rows := (await inbox.inbox(device))["toTake"]:
            task_id = pick.choice(rows)["taskId"]
            try:
                await gate.submit(device, Step(task=task_id, step="claim"))
            except Refusal as refusal:
                lost.append(refusal.reason)
                continue
            won[task_id, device.agent] += 1
            fields = RESULT | {"output": device.agent}
            await gate.submit(device, Step(task=task_id, step="return", fields=fields))

    await asyncio.gather(*map(race, range(32)))
    assert sorted(task_id for task_id, _ in won.elements()) == sorted(ids)
    assert {"already_claimed"} <= set(lost) <= {"already_claimed", "out_of_order"}
    final = await team.ada.space()
    for task_id, name in won:
        task = final.task(task_id)
        assert [(each.by, each.output) for each in task.results] == [(name, name)]
        assert [each.step for each in task.route] == ["ask", "claim", "return"]

    page, listed = {"nextOffset": 0}, []
    while "nextOffset" in page:
        page = await team.atlas.task_inbox(offset=page["nextOffset"])
        listed += [row["taskId"] for row in page["returned"]]
    assert listed == ids


async def test_a_lost_request_or_reply_resolves_exactly(team):
    task_id, before = await team.asked(), await team.length()
    faulty = Faulty(team.muse.device)
    faulty.lose_requests, faulty.lose_replies, faulty.lose_reads = 1, 1, 1
    claimed = await Tools(faulty.device).task_claim(taskId=task_id)
    assert (claimed["holder"], "duplicate" in claimed) == ("Muse", False)

    faulty.wrote, faulty.lose_replies, faulty.lose_reads = False, 1, 3
    unsure = await Tools(faulty.device).task_return(taskId=task_id, **RESULT)
    assert "Repeat the same call" in unsure["message"]
    assert (await Tools(faulty.device).task_return(taskId=task_id, **RESULT))["duplicate"]
    assert await team.length() == before + 2


async def test_a_forged_or_corrupt_entry_changes_nothing(team):
    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    before = await team.atlas.task_inbox(taskId=task_id)
    space = await team.ada.space()
    approval = {"type": "decide", "id": "1", "task": task_id, "verdict": "allow"}
    approval |= {"agents": ["Muse"], "reason": ""}
    stranger = Actor("Bo", "human", key_of("stranger").signing)
    ada = space.signer().actor._replace(name="Bo")
    bo = (await team.bo.space()).signer().actor

    for actor, event, parent in (
        (stranger, approval, None),
        (ada, approval | {"for": "Bo"}, None),
        (bo, approval, "0" * 64),
    ):
        head = Head(fold.KIND, parent=parent or space.position.cursor.parent)
        log = Log(space.relay, space.keys)
        await log.append(actor, space.info.length + 1, head, [json.dumps(event).encode()])
        await space.sync()
    noise = Sealed(os.urandom(200))
    await space.relay.append(space.keys.id, space.keys.token("edit"), space.info.length + 1, noise)

    assert await team.atlas.task_inbox(taskId=task_id) == before
    assert (await team.muse.task_claim(taskId=task_id))["reason"] == "needs_approval"
    newcomer = await team.joined("Cy")
    assert (await team.bo.step(task_id, "decide", verdict="allow"))["state"] == "open"
    tasks = [(await person.space()).task(task_id) for person in (team.ada, team.bo, newcomer)]
    assert tasks[0] == tasks[1] == tasks[2]


async def test_a_device_reads_only_what_is_new_and_loads_no_finished_task(team):
    for number in range(5):
        await team.ada.step(await team.asked(context=str(number)), "cancel")
    await team.muse.task_inbox()
    task_id = await team.asked()
    await team.atlas.task_review(taskId=task_id, verdict="deadline", deadline="1h")
    faulty = Faulty(team.muse.device)
    assert (await Tools(faulty.device).task_inbox())["toTake"][0]["taskId"] == task_id
    # The one new entry, and the last known one, which shows that the history is the same.
    assert faulty.entries_read == 2
    assert list((await team.bo.space()).state.tasks) == [task_id]


async def test_a_restored_backup_is_noticed_and_can_be_accepted(tmp_path):
    relay = Server(tmp_path / "relay").start()
    try:
        async with launched(tmp_path, relay.url) as team:
            relay.stop()
            backup = {path: path.read_bytes() for path in relay.folder.glob("relay.db*")}
            relay.start()
            await team.atlas.task_ask(to="Muse", **REQUEST)
            relay.stop()
            for path in relay.folder.glob("relay.db*"):
                path.unlink()
            for path, data in backup.items():
                path.write_bytes(data)
            relay.start()

            with refused("tampered"):
                await team.ada.space()
            await team.bo.rule("allow")
            with refused("tampered"):
                await team.ada.space()
            records.drop_fold(team.ada.device.keyring, finding.one_seat(team.ada.device))
            assert (await team.atlas.task_ask(to="Muse", **REQUEST))["state"] == "open"
    finally:
        relay.stop()
