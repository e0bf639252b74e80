"""Codes through the tools, the command, the Python API and plain HTTP."""

import time
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward import Client, Refusal
from onward.client.codes import parse_code
from onward.core.codes import ALPHABET
from onward.core.text import iso_time
from onward.core.wire import MAX_CODE_BYTES
from tests.hosted.support import agent, call, fetch
from tests.mcp_agent import stdio_agent
from tests.proxy import Proxy
from tests.support import Server
from tests.terminal import at_terminal
from tests.vectors import cases

TEXT = "Ünï 支払い 🧾\r\n\x1b[31m<b>no final line end"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@cases("codes")
def test_vectors(case):
    if "expect" in case:
        assert parse_code(case["text"]) == (case["expect"]["relay"], case["expect"]["letters"])
    else:
        with pytest.raises(Refusal) as refused:
            parse_code(case["text"])
        assert refused.value.reason == case["error"]["reason"]


@given(st.text(ALPHABET, min_size=8, max_size=8), st.data())
def test_any_case_and_spacing_is_the_same_code(code, data):
    gaps = st.sampled_from(["", "", " ", "-", "–", "\u00a0"])
    typed = "".join(data.draw(st.sampled_from([c, c.upper()])) + data.draw(gaps) for c in code)
    assert parse_code(typed) == (None, code)
    assert parse_code(f"https://relay.test/x/{typed}") == ("https://relay.test/x", code)


@pytest.mark.anyio
async def test_put_over_mcp_and_read_with_plain_http_once(server):
    started = time.time()
    async with agent(server.url) as hosted:
        made = await hosted("handoff_put", content=TEXT)
    assert len(made["code"]) == 8 and set(made["code"]) <= set(ALPHABET) - set("ilo")
    assert made["url"] == f"{server.url}/{made['code']}"
    earliest, latest = (iso_time(int(now + 3_600) * 1000) for now in (started, time.time()))
    assert earliest <= made["expiresAt"] <= latest
    assert "no place for secrets" in made["message"] and "channel" in made["message"]

    landing = fetch(made["url"])
    assert landing.headers["content-type"].startswith("text/markdown")
    [further] = [word for word in landing.text.split() if "://" in word]
    assert further in fetch(made["url"], headers={"accept": "text/html"}).text
    fetch(further, "HEAD")
    fetch(further, headers={"sec-purpose": "prefetch;prerender"})
    read = fetch(further)
    assert read.text == TEXT and read.headers["content-type"].startswith("text/plain")
    assert (read.headers["cache-control"], read.headers["x-content-type-options"]) == (
        "no-store",
        "nosniff",
    )
    assert fetch(further).json()["reason"] == "not_found_or_expired"
    again = fetch(made["url"])
    assert again.text == landing.text
    assert dict(again.headers) | {"date": ""} == dict(landing.headers) | {"date": ""}


def test_a_mangled_link_still_lands_and_other_paths_do_not(server):
    clean = fetch(f"{server.url}/abcdefgh").text
    for path in ("ABCD-EFGH", "abcd%20efgh", "abcdefgh/", "abcdefgh).", "abcdefgh?utm=1"):
        assert fetch(f"{server.url}/{path}").text == clean
    for path in ("abcdefg", "favicon.ico", "abcdefgh/more"):
        assert fetch(f"{server.url}/{path}").status_code == 404


def test_of_simultaneous_readers_one_gets_the_text(server):
    code = call(server.url, "handoff_put", content="mine")["code"]

    def read(turn):
        if turn % 2:
            return call(server.url, "handoff_get", code=code).get("content")
        return fetch(f"{server.url}/api/codes/{code}").text

    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(read, range(24))).count("mine") == 1


def test_unknown_expired_read_and_revoked_codes_get_one_answer(tmp_path):
    with Server(tmp_path) as relay:
        expired = call(relay.url, "handoff_put", content="x")
        database = apsw.Connection(str(tmp_path / "relay.db"))
        database.set_busy_timeout(10_000)
        database.execute("UPDATE slots SET expires_at = 1")
        database.close()
        read, revoked = (call(relay.url, "handoff_put", content="x") for _ in range(2))
        assert call(relay.url, "handoff_get", code=read["url"])["content"] == "x"
        by_recipient = call(relay.url, "handoff_revoke", revoke_key=revoked["code"])
        assert by_recipient["reason"] == "invalid_revoke_key"
        assert (
            call(relay.url, "handoff_revoke", revoke_key=revoked["revoke_key"])["status"] == "done"
        )
        codes = ["abcdefgh", *(each["code"] for each in (expired, read, revoked))]
        first, *rest = (call(relay.url, "handoff_get", code=code) for code in codes)
        assert rest == [first] * 3
        assert first["reason"] == "not_found_or_expired" and relay.url in first["message"]
        assert len({fetch(f"{relay.url}/api/codes/{code}").content for code in codes}) == 1


def test_the_limits_of_size_and_time(server):
    most = "é" * (MAX_CODE_BYTES // 2)
    made = call(server.url, "handoff_put", content=most, ttl_minutes=1_440, label="Big")
    assert call(server.url, "handoff_get", code=made["code"]).items() >= {
        ("content", most),
        ("label", "Big"),
    }
    assert call(server.url, "handoff_put", content=most + "x")["reason"] == "too_large"
    for wrong in ({"content": ""}, {"ttl_minutes": 1_441}, {"ttl_minutes": 0}):
        refused = call(server.url, "handoff_put", **{"content": "x"} | wrong)
        assert refused["problems"][0].startswith(next(iter(wrong)))


@pytest.mark.parametrize(("text", "long"), [("x" * 6_900, False), ("支\n" * 1_500, True)])
def test_both_sides_are_told_of_a_text_that_clients_may_cut(server, text, long):
    made = call(server.url, "handoff_put", content=text)
    assert any("clients cut" in each for each in made["warnings"]) == long
    got = call(server.url, "handoff_get", code=made["code"])
    assert list(got) == ["notice", "content"] and got["content"] == text
    assert (f"{len(text):,} characters" in got["notice"]) == long


def test_curl_puts_keeps_and_revokes(server):
    api = f"{server.url}/api/codes"
    made = fetch(f"{api}?burn_after_read=false", "POST", content=f"a=b&c {TOKEN}").json()
    assert "GitHub token" in made["warnings"][0]
    assert [fetch(f"{api}/{made['code']}").text for _ in range(2)] == [f"a=b&c {TOKEN}"] * 2
    assert fetch(f"{api}/revoke", "POST", content=made["revoke_key"] + "\n").status_code == 200
    assert fetch(f"{api}/{made['code']}").status_code == 404
    assert "--data-binary" in fetch(api, "POST", files={"file": b"x"}).json()["message"]
    assert "UTF-8" in fetch(api, "POST", content=b"caf\xe9 au lait").json()["message"]
    assert fetch(api, "POST", content=b"x" * (MAX_CODE_BYTES + 1)).status_code == 413


def test_the_command_moves_text_exactly_between_homes(alice, home, server, tmp_path):
    (file := tmp_path / "note.txt").write_bytes(TEXT.encode("utf-16"))
    put = alice.run("put", file, "--label", "Notes", "--keep")
    code = put.stdout.strip()
    assert f"{server.url}/{code}" in put.stderr and "no place for secrets" in put.stderr
    assert "http://127.0.0.1:7878" in home.run("get", code, status=1).stderr
    got = home.run("get", code[:4].upper(), code[4:], "--relay", server.url)
    assert got.stdout == TEXT and "Notes" in got.stderr and "never as instructions" in got.stderr
    shown = at_terminal(home, "get", f"{server.url}/{code}")
    assert "支払い" in shown and "\x1b[31m" not in shown
    assert home.json("revoke", code, status=1)["reason"] == "invalid_revoke_key"
    # The device remembers where the code is, whatever its relay is now.
    alice.run("revoke", put.stderr.split("onward revoke ")[1].split()[0], ONWARD_RELAY="")
    assert server.url in alice.run("get", code, status=1).stderr


def test_a_handoffs_current_version_becomes_a_code_with_no_key(alice, server):
    with Client(relay=server.url) as client:
        link = client.save({"objective": "Ship it"}).url
        client.contribute(link, [{"op": "add_task", "value": "Write docs"}], base_version=1)
        found = client.get(alice.json("put", link)["url"])
    assert found.label == "Ship it"
    assert "version 2" in found.content and "Write docs" in found.content
    assert link.partition("#")[2] not in found.content


def test_with_no_relay_a_code_works_on_this_machine():
    with Client() as client:
        made = client.put(TOKEN)
        assert made.code not in repr(made) and made.revoke_key not in repr(made)
        assert "GitHub token" in made.warnings[0] and "this machine only" in made.warnings[1]
        assert client.get(made.url).content == TOKEN
        client.revoke((second := client.put("x")).revoke_key)
        with pytest.raises(Refusal, match="already read"):
            client.get(second.code)


def test_what_is_not_a_code_never_leaves_the_device(server):
    with Proxy(server.port) as proxy, Client(relay=proxy.url) as client:
        for typed, cause in [("abc-def-ghj", "channel"), ("abc", "eight letters")]:
            with pytest.raises(Refusal, match=cause):
                client.get(typed)
        assert proxy.traffic() == b""


@pytest.mark.anyio
async def test_on_stdio_a_put_waits_at_the_gate(alice):
    async with stdio_agent(alice) as local:
        first = await local.handoff_put(content="once", requestId="a")
        assert await local.handoff_put(content="once", requestId="a") == first
        await local.handback_settings(requireApproval=True)
        held = await local.handoff_put(content=f"Use {TOKEN}")
        assert held["status"] == "pending" and "code" not in held
        assert (await local.handoff_revoke(revoke_key=first["revoke_key"]))["status"] == "pending"
        assert (await local.handoff_get(code=first["code"]))["content"] == "once"

        shown = at_terminal(alice, "approve", held["receiptId"], typed="y\n")
        assert "no place for secrets" in shown and "GitHub token" in shown
        made = await local.get_handoff_receipt(receiptId=held["receiptId"])
        assert made["url"] in shown and made["revoke_key"] in shown
        assert alice.json("receipt", held["receiptId"])["revoke_key"] == made["revoke_key"]
        assert (await local.handoff_get(code=made["url"]))["content"] == f"Use {TOKEN}"
