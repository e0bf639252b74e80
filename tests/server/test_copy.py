import itertools
import json
import os

import pytest

from onward import Client
from onward.actions import documents, gate
from onward.client import attachments as stored
from onward.client.device import Device
from onward.core.links import parse_link
from onward.core.wire import Access, NewLog, Sealed, token_hash
from onward.relay import rules
from tests.refusals import refusal_of
from tests.server.support import TOKEN, Caller
from tests.support import Server


@pytest.fixture
def laptop(home):
    with Client(home=home.folder) as client:
        yield client


@pytest.fixture
def colleague(tmp_path):
    with Client(home=tmp_path / "colleague") as client:
        yield client


def advance(client, link, *summaries):
    for summary in summaries:
        now = client.read(link)
        client.revise(link, now.state | {"summary": summary}, base_version=now.version)


def made(client, versions=3, **options):
    link = client.save({"objective": "Move house"}, **options).url
    advance(client, link, *(f"Step {n}" for n in range(2, versions + 1)))
    return link


def test_a_handoff_moves_from_the_embedded_relay_with_its_history(
    home, laptop, colleague, server, monkeypatch
):
    with monkeypatch.context() as earlier:
        earlier.setattr(
            rules, "clock", itertools.count(rules.clock() - 86_400_000, 60_000).__next__
        )
        link = made(laptop, retention="30d")
    done = home.run("copy", f"<{link}>", "--relay", server.url.removeprefix("http://") + "/")
    copy = done.stdout.strip()
    assert copy == server.url + link[link.index("/h/") :]
    assert "Copied 3 of 3" in done.stderr and "onward revoke h" in done.stderr
    assert colleague.history(copy) == laptop.history(link)
    assert colleague.verify(copy).seal == laptop.read(link).seal
    keys = parse_link(copy).keys
    assert Caller(server.url).read(keys.id, token=keys.token("view")).json()["ttl"] == 30 * 86_400

    advance(colleague, copy, "Theirs")
    assert (laptop.read(copy).version, laptop.read(link).version) == (4, 3)
    laptop.revoke(link)
    assert laptop.read(copy).state["summary"] == "Theirs"


def test_the_owner_can_revoke_a_copy_whoever_made_it(tmp_path, colleague, server):
    with Server(tmp_path / "other") as other, Client(relay=server.url) as owner:
        link = made(owner)
        copy = colleague.copy(link, other.url).url
        assert refusal_of(colleague.revoke, copy).reason == "not_owner"
        owner.revoke(copy)
        assert refusal_of(colleague.read, copy).reason == "gone"
        assert refusal_of(colleague.copy, link, other.url).reason == "gone"
        assert [each.relay for each in colleague.handoffs()] == [server.url]


@pytest.mark.anyio
async def test_attachments_come_along(tmp_path, server):
    data = os.urandom(300_000)
    one, two = (Device.open("cli", home=tmp_path / name) for name in ("one", "two"))
    document = documents.imported({"objective": "Carry a file"})
    document = document.attach("dump.bin", data, "application/octet-stream")
    link = (await gate.submit(one, documents.Save(document=document)))["url"]
    await one.aclose()
    with Client(home=tmp_path / "one") as client:
        copy = client.copy(link, server.url).url
    assert await stored.read(two, copy, "dump.bin") == (1, data)
    await two.aclose()


def test_a_copy_that_is_cut_off_resumes(tmp_path, laptop, colleague):
    link = made(laptop, versions=5)
    with Server(tmp_path / "team", "--limits", "off writes=2") as team:
        stopped = refusal_of(laptop.copy, link, team.url)
    assert stopped.reason == "rate_limited" and "carries on" in stopped.message
    team.flags = ()
    with team:
        receipt = laptop.copy(link, team.url)
        assert (receipt.status, receipt.version) == ("committed", 5)
        assert "Copied 2 of 5" in receipt.message
        assert colleague.verify(receipt.url).seal == laptop.read(link).seal


def test_copying_again_adds_only_what_is_new(laptop, colleague, server):
    link = made(laptop)
    copy = laptop.copy(link, server.url).url
    assert laptop.copy(link, server.url).duplicate
    advance(laptop, link, "Later")
    assert "Copied 1 of 4" in laptop.copy(link, server.url).message
    advance(colleague, copy, "Ahead")
    again = laptop.copy(link, server.url)
    assert (again.duplicate, again.version) == (True, 5)


def test_a_fork_is_refused_and_changes_nothing(laptop, colleague, server):
    link = made(laptop)
    copy = laptop.copy(link, server.url).url
    advance(colleague, copy, "Theirs")
    advance(laptop, link, "Ours", "More of ours")
    fork = refusal_of(laptop.copy, link, server.url)
    assert (fork.reason, fork.details) == ("fork", {"version": 4})
    assert colleague.read(copy).version == 4


def test_a_log_there_that_the_owner_could_not_revoke_is_refused(tmp_path, laptop, server):
    link = made(laptop)
    keys = parse_link(link).keys
    laptop.pack(link, tmp_path / "pack")
    first = json.loads((tmp_path / "pack").read_bytes().splitlines()[1])
    access = Access(*map(token_hash, [keys.token("view"), keys.token("edit"), TOKEN]))
    new = {"access": access, "entry": first, "ttl": None}
    assert Caller(server.url).request("PUT", f"/api/logs/{keys.id}", new).is_success
    assert "could not revoke" in refusal_of(laptop.copy, link, server.url).message


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_only_the_owner_sets_a_time_and_never_out_of_order(tmp_path, postgres, store):
    database = postgres.database() if store == "postgres" else tmp_path / "relay.db"
    with Server(tmp_path, ONWARD_DATABASE=database) as relay:
        caller, path = Caller(relay.url), "/api/logs/" + "b" * 26
        access = Access(*map(token_hash, ["view", "edit", "owner"]))
        caller.request("PUT", path, NewLog(access, Sealed(b"1", time=5_000), 60))

        def append(seq, time, token="owner"):
            return caller.request("PUT", f"{path}/entries/{seq}", Sealed(b"n", time=time), token)

        assert append(2, 6_000, "edit").status_code == 403
        for seq, time in enumerate([6_000, 1_000, 32_000_000_000_000], 2):
            assert append(seq, time).status_code == 200
        page = caller.request("GET", path + "?first=1", token="view").json()
    *kept, latest = (each["time"] for each in page["entries"])
    assert kept == [5_000, 6_000, 6_000] and latest <= page["now"] < page["expiresAt"]


def test_what_cannot_be_copied(laptop, server, tmp_path):
    link = made(laptop, versions=1)
    viewer = laptop.copy(link, server.url).url
    with Client(home=tmp_path / "viewer") as client:
        view = laptop.link(viewer, view_only=True)
        assert refusal_of(client.copy, view, server.url + "/other").reason == "view_only"
    assert refusal_of(laptop.copy, viewer, server.url).reason == "no_change"
    assert refusal_of(laptop.copy, link, "not a relay").reason == "invalid_relay"


@pytest.mark.anyio
async def test_with_the_gate_on_nothing_leaves_until_a_person_approves(
    home, laptop, colleague, server
):
    link = made(laptop)
    copy = server.url + link[link.index("/h/") :]
    laptop.settings(require_approval=True)
    pending = laptop.copy(link, server.url)
    assert pending.status == "pending"
    assert refusal_of(colleague.read, copy).reason == "local_link"

    person = Device.open("human", home=home.folder)
    [held] = gate.held(person)
    assert "Move house" in held.preview and server.url in held.preview
    await gate.decide(person, pending.receipt_id, "approve")
    await person.aclose()
    assert laptop.receipt(pending.receipt_id).url == copy
    assert colleague.read(copy).version == 3
