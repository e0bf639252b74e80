"""Whoever holds a key can seal anything. Readers must show it or refuse it, and never crash."""

import asyncio
import copy
import io
import json
import os
from unittest import mock

import msgspec
import pytest
from hypothesis import given, note

from onward.actions import gate
from onward.actions.contributing import Contribute
from onward.actions.unpacking import Unpack
from onward.client import attachments, handoffs, packs
from onward.client.device import Device
from onward.core import entry, messages
from onward.core.entry import Head, Reason, seal_blob, sha256
from onward.core.keys import Keys
from onward.core.links import EMBEDDED_RELAY, Link
from onward.core.pairing import Paired
from onward.core.refusal import Refusal
from onward.core.render import render_changes, render_handoff, render_version
from onward.core.space import fold, tasks, views
from onward.core.space.render import render_inbox, render_task
from onward.core.text import decode_strictly
from onward.core.wire import NewLog, Stored
from onward.tools import table
from onward.tools.tool import Session
from tests.faults import mutations
from tests.faults.mutations import attempt, chances
from tests.faults.seeds import ATTACHED, STATE, vectors

SCENES = {case["name"]: case for case in vectors("spaces") if "events" in case}
OPERATIONS = [
    {"op": "set_task_status", "value": "Test", "status": "done"},
    {"op": "remove_constraint", "value": "Keep the API", "reason": "It is gone"},
    {"op": "set_workspace", "value": "branch", "text": "next"},
]


@pytest.fixture(scope="module")
def loop():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(scope="module")
def device(loop, tmp_path_factory):
    opened = Device.open("mcp", home=tmp_path_factory.mktemp("home"), agent="Reader")
    yield opened
    loop.run(opened.aclose())


async def stored(device, body, change_head=msgspec.json.encode):
    """The link to a handoff of one version, truly signed whatever its head and body hold."""
    keys = Keys("owner", os.urandom(32))
    access = keys.access()
    head = Head(
        handoffs.KIND,
        note="First",
        changed=("tasks",),
        reasons=(Reason("remove_task", "Test", "Done"),),
        access=(access.edit.hex(), access.owner.hex()),
    )
    actor = device.actor
    with mock.patch.object(entry.msgspec.json, "encode", change_head):
        sealed, _ = entry.seal_entry(keys, actor, 1, head, [body, ATTACHED])
    await (await device.own_relays.embedded()).create(keys.id, NewLog(access, sealed, 60))
    return Link(EMBEDDED_RELAY, keys).url


async def packed(device, link):
    await packs.pack(device, link, file := io.BytesIO())
    return file.getvalue()


async def use_in_every_way(device, link):
    async def read():
        render_handoff(await handoffs.read(device, link))
        [render_version(each) for each in await handoffs.history(device, link)]
        render_changes((await handoffs.diff(device, link))[2])

    async def by_tools():
        for name in "read_handoff", "get_handoff_history":
            tool = table.tools_on("stdio")[name]
            msgspec.json.encode(await table.call(tool, Session(device), {"link": link}))

    async def repack():
        await gate.submit(device, Unpack(file=io.BytesIO(await packed(device, link)), link=link))

    write = Contribute(link=link, base_version=1, note="", operations=OPERATIONS)
    uses = (
        read,
        by_tools,
        repack,
        lambda: handoffs.export(device, link),
        lambda: attachments.read(device, link, "trace.md", None),
        lambda: write.preview(device),
        lambda: gate.submit(device, write),
    )
    refused = 0
    for use in uses:
        try:
            await use()
        except Refusal:
            refused += 1
    return refused


def test_the_unchanged_handoff_can_be_used_in_every_way(loop, device):
    link = loop.run(stored(device, json.dumps(STATE).encode()))
    assert loop.run(use_in_every_way(device, link)) == 0


@given(chance=chances)
def test_a_version_with_hostile_state(loop, device, chance):
    note(body := mutations.encoded(chance, STATE))
    try:
        link = loop.run(stored(device, body))
    except Refusal:
        return
    loop.run(use_in_every_way(device, link))


@given(chance=chances)
def test_a_version_with_a_hostile_head(loop, device, chance):
    def change(head):
        note(text := mutations.encoded(chance, json.loads(json.dumps(msgspec.to_builtins(head)))))
        return text[:200_000]

    link = loop.run(stored(device, json.dumps(STATE).encode(), change))
    loop.run(use_in_every_way(device, link))


@given(chance=chances)
def test_a_damaged_pack_gives_the_true_handoff_or_nothing(loop, device, tmp_path_factory, chance):
    def unpack(data):
        return loop.run(gate.submit(other, Unpack(file=io.BytesIO(data), link=link)))

    link = loop.run(stored(device, json.dumps(STATE).encode()))
    lines = loop.run(packed(device, link)).splitlines()
    at = chance.randrange(len(lines))
    lines[at] = mutations.encoded(chance, json.loads(lines[at]))
    other = Device.open("cli", home=tmp_path_factory.getbasetemp() / "unpacked")
    try:
        if attempt(unpack, b"\n".join(lines)):
            # A pack's own time to live may be one second.
            found = attempt(loop.run, handoffs.read(other, link))
            assert found is None or found.state == STATE
    finally:
        loop.run(other.aclose())


@given(chances)
def test_a_channel_entry_with_a_hostile_head(chance):
    paired = Paired("a", Keys("owner", bytes(32)), bytes(32))
    keys = paired.directions["b"]
    body = seal_blob(keys, 5, 1, mutations.data(chance, b"Hello"))
    tally = {"name": "Bo", "hosted": True, "sent": 1, "read": 1, "readAt": 3, "part": 2}
    head = {"parent": "p", "a": {"sent": 1}, "b": tally, "body": sha256(body), "id": "1"}
    before = messages.Head("", messages.Tally(), messages.Tally(sent=1))

    def receive(plain):
        found = messages.open_entry(paired, Stored(5, 0, b"b" + seal_blob(keys, 5, 0, plain)))
        messages.check_follows(messages.Entry(4, 0, "p", "a", before), found)
        assert found.head.b.sent == bool(found.head.body)
        messages.open_text(paired, found, body).encode()

    attempt(receive, mutations.encoded(chance, head))


@given(chances)
def test_a_hostile_event_changes_nothing_or_leaves_a_space_that_can_be_shown(chance):
    scene = chance.choice(list(SCENES.values()))
    events = (SCENES[scene["after"]]["events"] if "after" in scene else []) + scene["events"]
    state = fold.State()
    for each in events:
        signed = fold.Signed(each["time"], each["key"], each["origin"], each["event"])
        # Most are refused, so several are tried before the true one.
        for _ in range(chance.choice((0, 0, 4))):
            event = attempt(decode_strictly, mutations.encoded(chance, signed.event))
            before = copy.deepcopy(state)
            assert (
                fold.apply(state, signed._replace(event=event)) in ("ok", "late") or state == before
            )
        fold.apply(state, signed)
    now = [tasks.at(task, scene["now"]) for task in state.tasks.values()]
    for member in state.space.present:
        viewer = views.Viewer(state.space, member, member.kind == "person", EMBEDDED_RELAY)
        render_inbox(viewer.inbox(now)).encode()
        for task in now:
            render_task(viewer.detail(task)).encode()
