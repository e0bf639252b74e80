"""Listing handoffs, and narrowing the list by project and by words."""

import contextlib
import json
import random
import subprocess

import pytest

from onward import Client
from tests.mcp_agent import stdio_agent
from tests.refusals import refused
from tests.support import Server

TEXTS = {
    "english": "The refreshToken in rate_limit.py of db 7",
    "german": "Die Straße zur Datenbankmigration, Café",
    "chinese": "修复数据库连接池的login问题",
    "thai": "แก้ไขฐานข้อมูล",
    "hindi": "किताब पढ़ो",
    "arabic": "الكِتاب",
    "russian": "Починить КОРЗИНУ",
}
SEARCHES = {
    "english": ["token", "RATE_LIMIT.PY", "db", "7", '"limit", (rate*', "\uff44\uff42"],
    "german": ["strasse", "migration cafe", "Cafe\u0301"],
    "chinese": ["数据", "连接池", "池", "login问题"],
    "thai": ["ข้อมูล"],
    "hindi": ["किताब"],
    "arabic": ["كتاب"],
    "russian": ["корзин"],
    None: ["token cafe", "据连", "कातिब", "token OR cafe", "objective"],
}


def titles(rows):
    return [each.title for each in rows]


def test_a_search_finds_words_in_any_script(home):
    with Client(home=home.folder) as client:
        assert client.handoffs(search="token") == []
        for name, text in TEXTS.items():
            client.save({"objective": name, "summary": text})
        for name, queries in SEARCHES.items():
            for query in queries:
                assert titles(client.handoffs(search=query)) == ([name] if name else []), query
        for query in "?!", " ", "x" * 401:
            with refused("invalid_input"):
                client.handoffs(search=query)


def test_a_search_goes_by_the_latest_version(alice, bob, server):
    with Client(home=alice.folder, relay=server.url) as writer:
        url = writer.save({"objective": "Go", "summary": "walrus"}).url
        change = [{"op": "set_summary", "value": "narwhal"}]
        writer.contribute(url, change, base_version=1, note="")
        with Client(home=bob.folder) as reader:
            for client in writer, reader:
                client.read(url)
                client.read(url, version=1)
                assert titles(client.handoffs(search="narwhal")) == ["Go"]
                assert not client.handoffs(search="walrus")
            assert [each.device for each in reader.handoffs()] == ["another device"]


@pytest.mark.parametrize("how", ["revoke", "forget", "rotate", "revoked by its owner"])
def test_no_word_stays_in_the_home(how, alice, bob, server):
    rng = random.Random(1)
    # Three letters, so that the index holds it whole, and rare enough to stand for itself.
    old, new = "ᚠᚢᚦ", "ሰላም"
    with Client(home=alice.folder, relay=server.url) as owner, Client(home=bob.folder) as other:
        url = owner.save({"objective": "Go", "summary": "Start"}).url
        for base, word in enumerate([old, new], 1):
            owner.contribute(
                url, [{"op": "set_summary", "value": word}], base_version=base, note=""
            )
            other.read(url)
            for _ in range(5):
                other.read(
                    owner.save({"objective": "Other", "summary": rng.randbytes(900).hex()}).url
                )
        file = (bob if " " in how else alice).folder / "keyring"
        assert new.encode() in file.read_bytes()
        if how == "rotate":
            owner.rotate(url, up_to=1)
        else:
            getattr(owner, "forget" if how == "forget" else "revoke")(url)
        if " " in how:
            with refused("gone"):
                other.read(url)
        assert not [word for word in (old, new) if word[1:].encode() in file.read_bytes()]
        assert len(owner.handoffs(search="other")) == 10


@pytest.mark.anyio
async def test_each_surface_shows_where_work_is_from_and_narrows_alike(home, tmp_path):
    shop = tmp_path / "shop"
    subprocess.run(["git", "init", "-q", shop], check=True)
    remote = ["git", "remote", "add", "origin", "git@example.org:ada/shop.git"]
    subprocess.run(remote, cwd=shop, check=True)
    for objective, name in ("Mend cart", "shop"), ("Mend feed", "blog"), ("Paint", "shop"):
        workspace = {"remote": f"https://example.org/ada/{name}", "branch": "fix"}
        state = {"objective": objective, "workspace": workspace}
        home.run("save", "-", input=json.dumps(state), cwd=tmp_path)

    line = home.run("list", "--here", "--search", "mend", cwd=shop).stdout
    assert line.endswith("Mend cart  (shop, on fix, a script, this device, just now)\n")
    rows = home.json("list", "--here", cwd=shop)["handoffs"]
    assert [each["title"] for each in rows] == ["Paint", "Mend cart"]
    assert "No handoff matches" in home.run("list", "--search", "walrus").stderr
    with contextlib.chdir(shop):
        with Client(home=home.folder) as client:
            assert [each.as_result() for each in client.handoffs(here=True)] == rows
        async with stdio_agent(home) as agent:
            assert (await agent.list_handoffs(here=True))["handoffs"] == rows
            assert (await agent.list_handoffs(here=True, search="mend"))["handoffs"] == rows[1:]


@pytest.mark.anyio
async def test_the_tool_pages_through_all_that_the_command_prints(home):
    with Client(home=home.folder) as client:
        made = [client.save({"objective": f"Job {n}"}).reference for n in range(45)][::-1]
    assert [each["reference"] for each in home.json("list")["handoffs"]] == made
    async with stdio_agent(home) as agent:
        for narrowed in {}, {"search": "job"}:
            page, seen = {"nextOffset": 0}, []
            while "nextOffset" in page:
                page = await agent.list_handoffs(offset=page["nextOffset"], **narrowed)
                seen += [each["reference"] for each in page["handoffs"]]
            assert seen == made


def test_what_an_earlier_release_saved_is_searched_or_said_to_be_missed(release, home, tmp_path):
    home.save({"objective": "New", "summary": "walrus"})
    release.home(home.folder).save({"objective": "Old", "summary": "walrus"})
    with Server(tmp_path / "relay") as relay:
        release.home(home.folder, ONWARD_RELAY=relay.url).save({"objective": "Out of reach"})
    found = home.run("list", "--search", "walrus", "--json")
    assert {each["title"] for each in json.loads(found.stdout)["handoffs"]} == {"New", "Old"}
    assert "may miss 1 handoff" in found.stderr
