"""Races, lost replies and tampering, against a real relay."""

import asyncio
import contextlib
import json
import shutil
import subprocess

import pytest

import onward
from onward.client.http import HttpRelay
from onward.client.log import Log
from onward.core.entry import Head, open_blob, seal_blob
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.wire import NewLog, Range, Sealed
from tests.proxy import Proxy
from tests.support import ONWARD, Home, Server
from tests.vectors import cases, sealed_entries


def task(title):
    return [{"op": "add_task", "value": title}]


@pytest.mark.anyio
@pytest.mark.parametrize(("rebase", "winners"), [(False, 1), (True, 32)])
@pytest.mark.slow
async def test_32_writers_on_one_base(server, tmp_path, rebase, winners):
    async with contextlib.AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(
                onward.AsyncClient(home=tmp_path / str(index), relay=server.url)
            )
            for index in range(32)
        ]
        link = (await clients[0].save({"objective": "Race"})).url
        writes = [
            client.contribute(link, task(f"Task {index}"), base_version=1, rebase=rebase)
            for index, client in enumerate(clients)
        ]
        results = await asyncio.gather(*writes, return_exceptions=True)
        latest = await clients[0].read(link)
    lost = [each.reason for each in results if isinstance(each, onward.Refusal)]
    won = {f"Task {i}" for i, each in enumerate(results) if isinstance(each, onward.Receipt)}
    assert lost == ["stale_base"] * (32 - winners)
    assert (len(won), latest.version) == (winners, 1 + winners)
    assert {each["title"] for each in latest.state["tasks"]} == won


def test_processes_race_on_the_embedded_relay_from_its_very_first_use(home):
    def together(*arguments, texts):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": home.env}
        processes = [subprocess.Popen([*ONWARD, *arguments, "--json"], **options) for _ in texts]
        for process, text in zip(processes, texts, strict=True):
            process.stdin.write(text.encode())
            process.stdin.close()
        results = []
        for process in processes:
            with process:
                results.append(json.load(process.stdout))
        return results

    saved = together("save", "-", texts=["# Plan"] * 6)
    assert len(home.json("list")["handoffs"]) == 6
    texts = [json.dumps(task(str(index))) for index in range(6)]
    results = together("contribute", saved[0]["url"], "--base", "1", "-", texts=texts)
    assert sorted(each.get("reason", "won") for each in results) == ["stale_base"] * 5 + ["won"]


def test_a_lost_reply_writes_nothing_twice(server, tmp_path):
    with Proxy(server.port) as proxy, onward.Client(home=tmp_path, relay=proxy.url) as client:
        proxy.lose_reply_to(b"PUT")
        link = client.save({"objective": "Once"}).url
        proxy.lose_reply_to(b"PUT")
        assert client.contribute(link, task("One"), base_version=1).version == 2
        client.contribute(link, task("Two"), base_version=2)
        again = client.contribute(link, task("One"), base_version=1, rebase=True)
        assert (again.version, again.duplicate, len(client.history(link))) == (2, True, 3)
        proxy.lose_reply_to(b"DELETE")
        assert client.revoke(link).status == "done"
    assert proxy.dropped == 3


@pytest.mark.anyio
@cases("entries", "error")
async def test_a_relay_that_serves_a_tampered_log_is_caught(case, tmp_path):
    """Each vector has the same id, so each gets an embedded relay of its own."""
    keys = Keys("owner", bytes(range(32)))
    first, *rest = sealed_entries(case)
    async with onward.AsyncClient(home=tmp_path) as client:
        url, relay = await client._device.relays.at(None)
        await relay.create(keys.id, NewLog(keys.access(), first, None))
        for seq, sealed in enumerate(rest, 2):
            await relay.append(keys.id, keys.token("edit"), seq, sealed)
        link = Link(url, keys).url
        for check in (client.verify, client.export, lambda url: client.pack(url, tmp_path / "p")):
            with pytest.raises(onward.Refusal) as caught:
                await check(link)
            assert case["error"].items() <= caught.value.as_result().items()
    assert not (tmp_path / "p").exists()


@pytest.mark.anyio
async def test_a_version_that_a_viewer_forged_is_never_printed(server, home):
    home.run("relay", "use", server.url)
    link = home.save({"objective": "True"})
    keys = Keys.from_text(link.partition("#")[2])
    async with contextlib.aclosing(HttpRelay(server.url)) as relay:
        [first] = (await relay.read(keys.id, keys.token("view"), Range(1, 1))).entries
        view = keys.at("view")
        head = seal_blob(view, 2, 0, open_blob(view, 1, 0, first.head))
        forged = Sealed(head, [seal_blob(view, 2, 1, b'{"objective":"Forged"}')])
        with pytest.raises(onward.Refusal, match="may not"):
            await relay.append(keys.id, keys.token("view"), 2, forged)
        # As if the relay had helped.
        await relay.append(keys.id, keys.token("edit"), 2, forged)
    for command in ("read", "history", "diff", "verify"):
        done = home.run(command, link, status=1)
        assert done.stdout == ""
        assert "Version 2 was not signed by a holder of the edit link" in done.stderr


def test_a_history_that_differs_from_what_this_device_saw_is_reported(tmp_path):
    folder, backup = tmp_path / "relay", tmp_path / "backup"
    server = Server(folder)
    with (
        onward.Client(home=tmp_path / "alice") as alice,
        onward.Client(home=tmp_path / "bob") as bob,
    ):
        with server:
            link = Home(tmp_path / "alice", ONWARD_RELAY=server.url).save({"objective": "Plan"})
        shutil.copytree(folder, backup)
        with server:
            alice.contribute(link, task("Mine"), base_version=1)
        shutil.rmtree(folder)
        backup.rename(folder)

        def complaint(call, **options):
            with pytest.raises(onward.Refusal) as caught:
                call(link, **options)
            return caught.value.reason, caught.value.details["check"]

        with server:
            assert complaint(alice.read) == ("tampered", "rollback")
            for base in (1, 2):
                bob.contribute(link, task(f"Other {base}"), base_version=base)
                for call in (alice.read, alice.history, alice.verify):
                    assert complaint(call) == ("tampered", "fork")
            assert complaint(alice.read, version=1) == ("tampered", "fork")
            Home(tmp_path / "alice").run("forget", link)
            assert alice.read(link).version == 3


@pytest.mark.anyio
async def test_fields_from_a_newer_release_survive_a_write(tmp_path):
    future = {"objective": "Plan", "mood": [1], "tasks": [{"id": "t1", "title": "A", "due": "May"}]}
    async with onward.AsyncClient(home=tmp_path) as client:
        url, relay = await client._device.relays.at(None)
        link = Link(url, Keys.generate())
        body = json.dumps(future).encode()
        await Log(relay, link.keys).create(client._device.actor, Head("handoff"), [body], None)
        await client.revise(link.url, {"objective": "New", "tasks": ["A"]}, base_version=1)
        state = (await client.read(link.url)).state
    assert (state["objective"], state["mood"], state["tasks"][0]["due"]) == ("New", [1], "May")
