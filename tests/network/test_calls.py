"""One call through a proxy: its deadline, what is tried again, and who is said to have answered."""

import asyncio
import contextlib
import ssl

import pytest
import trustme

from onward.actions import gate
from onward.actions.handoffs import Create
from onward.client import http
from onward.client.device import Device
from onward.client.http import HttpRelay
from onward.client.waiting import calls_within
from onward.core import retries
from onward.core.refusal import Refusal
from onward.core.wire import NewSlot, Sealed
from tests.network.support import FAR_RELAY, Gateway, Socks, answer, silence, trickle
from tests.refusals import refused
from tests.relay.support import ALL, create
from tests.support import Home

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("hurried")]

DATE, HOUR_LATER = "Mon, 01 Jan 2024 00:00:00 GMT", "Mon, 01 Jan 2024 01:00:00 GMT"


@pytest.fixture
async def relay(gateway):
    async with contextlib.aclosing(HttpRelay(gateway.url)) as opened:
        yield opened


@pytest.mark.parametrize("how", [trickle, silence])
async def test_a_call_has_a_deadline_however_its_answer_comes(relay, gateway, how, monkeypatch):
    gateway.usual = how
    with calls_within(0.3), refused("unreachable") as read:
        await relay.read("a" * 26, "view", ALL)
    monkeypatch.setattr(retries, "CALL_SECONDS", 0.3)
    with refused("unreachable") as write:
        await create(relay)
    assert "in time" in read.value.message
    assert (read.value.details, write.value.details) == ({}, {"maybeDone": True})


async def test_bytes_that_keep_coming_move_the_deadline(relay, gateway, monkeypatch):
    # Far more than a socket holds, so most has been read by the time that it is all written.
    part, skipped, loop = bytes(48 << 20), [], asyncio.get_running_loop()

    def slowly(request):
        answer(200, part, Content_Type="image/png", Content_Length=len(part) + 1)(request)
        skipped.append(10 * retries.CALL_SECONDS)
        request.server.closing.wait(0.2)
        request.wfile.write(b"!")

    gateway.script = [slowly]
    monkeypatch.setattr(http, "SILENCE_SECONDS", 3_600)
    monkeypatch.setattr(loop, "time", lambda usual=loop.time: usual() + sum(skipped))
    assert len(await relay.part("a" * 26, "view", 1, 0)) == len(part) + 1


async def test_a_large_entry_is_sent_whole_again(relay, gateway):
    log, body = await create(relay), bytes(range(256)) * 4_000
    gateway.script = [answer(502)]
    await relay.append(log, "edit", 2, Sealed(b"head", [body]))
    assert await relay.part(log, "view", 2, 0) == body


@pytest.mark.parametrize("status", retries.TURNED_AWAY)
async def test_what_a_proxy_turns_away_is_sent_again_even_a_code(relay, gateway, status):
    slot = await relay.put_slot(NewSlot("code", "Once", 60))
    gateway.script = [answer(status, Retry_After=0), answer(status, Retry_After="soon")]
    assert (await relay.take_slot(slot.code)).text == "Once"


@pytest.mark.parametrize(
    ("status", "said", "reason"),
    [(408, b'"too_slow"', "unreachable"), (503, b'"unavailable","retryAfter":0', "unavailable")],
)
async def test_what_the_relay_turns_away_was_surely_not_done(relay, gateway, status, said, reason):
    slot = await relay.put_slot(NewSlot("code", "Once", 60))
    gateway.script = [turned_away := answer(status, b'{"message":"No","reason":%b}' % said)]
    assert (await relay.take_slot(slot.code)).text == "Once"
    gateway.usual = turned_away
    with refused(reason) as caught:
        await create(relay)
    assert "maybeDone" not in caught.value.details


async def test_a_write_that_is_approved_behind_a_sign_in_page_stays_held(tmp_path, gateway):
    async with contextlib.aclosing(Device.open("human", home=tmp_path, relay=gateway.url)) as it:
        held = await gate.submit(it, Create(state={"objective": "Ship"}), hold=True)
        gateway.usual = answer(200)
        with refused("not_a_relay"):
            await gate.decide(it, held["receiptId"], "approve")
        gateway.usual = answer(502)
        with refused("unreachable"):
            await gate.decide(it, held["receiptId"], "approve")
        gateway.usual = answer(413)
        result = await gate.decide(it, held["receiptId"], "approve")
        assert (result["reason"], result["maybeDone"]) == ("too_large", True)


@pytest.mark.parametrize("asked", [3600, HOUR_LATER])
async def test_a_long_retry_after_is_told_and_not_waited_for(relay, gateway, asked):
    gateway.usual = answer(429, Retry_After=asked, Date=DATE)
    with refused("rate_limited") as caught:
        await create(relay)
    assert (caught.value.details, len(gateway.asked)) == ({"retryAfter": 3600}, 1)
    assert "3,600 s" in caught.value.message


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        *((each, "unreachable") for each in (408, 500, 502, 503, 504, 524)),
        *((each, "not_a_relay") for each in (200, 302, 401, 403, 407, 511)),
        (413, "too_large"),
        (429, "rate_limited"),
    ],
)
async def test_a_proxys_answer_is_named_as_one(relay, gateway, status, reason):
    gateway.usual = answer(status, Location="/sign-in")
    with refused(reason) as caught:
        await relay.delete("a" * 26, "owner")
    assert "proxy" in caught.value.message
    assert status == 200 or status == 413 or f"HTTP {status}" in caught.value.message
    assert not any("sign-in" in each for each in gateway.asked)


def moved(status, url):
    return lambda request: answer(status, Location=url + request.path)(request)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
async def test_a_relay_that_has_moved_is_followed(relay, gateway, server, status):
    gateway.usual = moved(status, server.url)
    assert (await relay.read(await create(relay), "view", ALL)).length == 1


@pytest.mark.parametrize("where", ["", "http://[", "ftp://127.0.0.1"])
async def test_a_redirect_to_nowhere_is_refused(relay, gateway, where):
    gateway.usual = moved(308, where)
    with pytest.raises(Refusal) as caught:
        await create(relay)
    assert caught.value.reason in ("not_a_relay", "unreachable")


async def test_a_redirect_may_enter_https_and_never_leave_it(
    server, gateway, tmp_path, monkeypatch
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    secure = Gateway(server.port)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    url = secure.url.replace("http", "https")
    gateway.usual = moved(308, url)
    with secure:
        async with contextlib.aclosing(HttpRelay(gateway.url)) as relay:
            with refused("unreachable") as caught:
                await relay.check()
        assert "set SSL_CERT_FILE" in caught.value.message and not secure.asked
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        async with contextlib.aclosing(HttpRelay(gateway.url)) as relay:
            await create(relay)
        secure.usual = moved(308, server.url)
        async with contextlib.aclosing(HttpRelay(url)) as relay:
            with refused("not_a_relay"):
                await create(relay)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_socks_proxy_is_used(server, tmp_path, scheme):
    with Socks(server.port) as socks:
        home = Home(tmp_path, ONWARD_RELAY=FAR_RELAY, ALL_PROXY=f"{scheme}://{socks.address}")
        assert home.json("read", home.save("# Far"))["objective"] == "Far"
    assert socks.hosts == {"relay.invalid"}


@pytest.mark.parametrize("name", ["ALL_PROXY", "https_proxy"])
@pytest.mark.parametrize("start", ["socks://", "socks4://", "http://["])
def test_a_proxy_that_cannot_be_used_is_named_by_its_variable(gateway, tmp_path, name, start):
    settings = {"http_proxy": gateway.url, name: f"{start}ada:hunter2@127.0.0.1:port"}
    home = Home(tmp_path, ONWARD_RELAY=FAR_RELAY, **settings)
    refusal = home.json("save", "-", input="# Far", status=1)
    assert refusal["reason"] == "invalid_environment" and f"in {name}." in refusal["message"]
    assert "hunter2" not in refusal["message"]


async def test_a_proxy_that_does_not_speak_socks_is_named(gateway, monkeypatch):
    monkeypatch.setattr(gateway, "finish_request", lambda one, _: one.sendall(one.recv(9) * 9))
    monkeypatch.setenv("ALL_PROXY", gateway.url.replace("http", "socks5"))
    async with contextlib.aclosing(HttpRelay(FAR_RELAY)) as relay:
        with refused("unreachable") as caught:
            await create(relay)
    assert "SOCKS5" in caught.value.message and "ALL_PROXY" in caught.value.message
    assert not caught.value.details


@pytest.mark.parametrize("content", [None, "", "Not a certificate"])
def test_a_stale_certificate_file_is_named_by_its_variable(gateway, tmp_path, content):
    file = tmp_path / "authority.pem"
    if content is not None:
        file.write_text(content)
    home = Home(tmp_path, ONWARD_RELAY=gateway.url.replace("http", "https"), SSL_CERT_FILE=file)
    refusal = home.json("save", "-", input="# Far", status=1)
    assert refusal["reason"] == "invalid_environment"
    assert f"SSL_CERT_FILE names {file}" in refusal["message"]
