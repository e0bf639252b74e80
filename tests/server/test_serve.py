"""`onward serve` as an operator runs it: settings, workers, probes, metrics and stopping."""

import contextlib
import http.client
import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import apsw
import httpx2
import pytest

from onward.server import run
from tests.nginx import Authority
from tests.server.support import Caller, sent, until, waiter
from tests.support import Home, Server


def events(relay, name):
    return [line for line in map(json.loads, relay.log) if line["event"] == name]


def afresh(relay):
    """A caller with a new connection each time, which any worker may accept."""
    return Caller(relay.url, http=httpx2.Client(headers={"Connection": "close"}, trust_env=False))


def worker_pids(relay, count):
    caller = afresh(relay)

    def seen():
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: caller.request("GET", "/api/health"), range(8)))
        pids = {line["pid"] for line in events(relay, "request")}
        return len(pids) == count and pids

    return until(seen)


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_metrics_add_up_over_workers_and_outlive_one(tmp_path):
    with Server(tmp_path, ONWARD_WORKERS=2, ONWARD_ACCESS_LOG="true") as relay:
        caller = afresh(relay)
        first, _ = worker_pids(relay, 2)
        with ThreadPoolExecutor(8) as pool:
            ids = list(pool.map(lambda _: caller.create().id, range(40)))
        assert caller.read(ids[0], token="wrong").status_code == 404
        route = {"route": "/api/logs/{id}"}

        def counted():
            return (
                caller.metric("onward_requests_total", method="PUT", status="200", **route),
                caller.metric("onward_requests_total", method="GET", status="404", **route),
                caller.metric("onward_request_duration_seconds_bucket", le="+Inf", **route),
            )

        until(lambda: caller.metric("onward_open_requests") == 1)
        assert [counted() for _ in range(3)] == [(40, 1, 41)] * 3
        assert caller.metric("onward_request_duration_seconds_sum", **route) > 0
        assert caller.metric("onward_stored_bytes") > 0
        assert caller.metric("onward_database_up") == 1
        assert ids[0] not in caller.request("GET", "/metrics").text

        os.kill(first, signal.SIGKILL)
        until(lambda: events(relay, "worker_ended"))
        worker_pids(relay, 3)
        assert counted() == (40, 1, 41)


def test_a_write_wakes_readers_on_every_worker(tmp_path):
    with Server(tmp_path, "--workers", "2") as relay, contextlib.ExitStack() as held:
        caller = afresh(relay)
        log_id = caller.create().id
        waiters = [held.enter_context(waiter(relay.port, log_id)) for _ in range(20)]
        until(lambda: caller.metric("onward_waiting_readers") == 20)
        caller.append(log_id, 2)
        assert [answer(each)["length"] for each in waiters] == [2] * 20
        until(lambda: caller.metric("onward_waiting_readers") == 0)
        until(lambda: caller.metric("onward_requests_total", route="/api/logs/{id}?wait") == 20)


def answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    assert response.status == 200
    return json.load(response)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_releases_waiters_and_exits_though_a_request_stalls(tmp_path, workers):
    with Server(tmp_path, "--workers", workers) as relay, contextlib.ExitStack() as held:
        caller = Caller(relay.url)
        log_id = caller.create().id
        waiters = [held.enter_context(waiter(relay.port, log_id)) for _ in range(50)]
        stalled = "POST /api/slots HTTP/1.1\r\nHost: relay\r\nContent-Length: 99\r\n\r\n{"
        held.enter_context(sent(relay.port, stalled))
        until(lambda: caller.metric("onward_open_requests") == 52)
        relay.process.terminate()
        assert [answer(each)["entries"] for each in waiters] == [[]] * 50
        assert relay.process.wait() == 0
    assert not accepts(relay.port)
    assert len(events(relay, "stopping")) == int(workers)


# A relay whose writes never give up, so that only the limit on stopping can end it.
WAITS_FOR_EVER = """
from onward.relay.sqlite import schema
schema.BUSY_MS = 10**9
import onward.__main__
"""


def test_a_database_that_hangs_does_not_hold_up_the_exit(tmp_path):
    program = [sys.executable, "-c", WAITS_FOR_EVER]
    with Server(tmp_path, program=program) as relay, ThreadPoolExecutor() as pool:
        caller, other = Caller(relay.url), apsw.Connection(str(tmp_path / "relay.db"))
        other.set_busy_timeout(20_000)
        other.execute("BEGIN IMMEDIATE")
        pool.submit(caller.create)
        until(lambda: caller.metric("onward_open_requests") == 2)
        relay.process.terminate()
        assert relay.process.wait() == 0
        other.close()
    assert run._STOP_SECONDS < 5


def test_workers_do_not_outlive_a_killed_parent(tmp_path):
    relay = Server(tmp_path, "--workers", "2").start()
    relay.stop(kill=True)
    assert len(events(relay, "stopping")) == 2
    assert not accepts(relay.port)


def test_metrics_pass_a_proxy_only_with_a_token(tmp_path, server):
    assert Caller(server.url, "192.0.2.1").request("GET", "/metrics").status_code == 403
    with Server(tmp_path, ONWARD_METRICS_TOKEN="scraper") as relay:
        caller = Caller(relay.url, "192.0.2.1")
        answers = [caller.request("GET", "/metrics", token=t) for t in (None, "other", "scraper")]
    assert [each.status_code for each in answers] == [401, 401, 200]
    assert answers[2].headers["content-type"].startswith("text/plain; version=0.0.4")


@pytest.mark.parametrize("by", ["flag", "environment"])
def test_tls_and_a_sub_path(tmp_path, by):
    tls = Authority(tmp_path / "tls")
    given = {"tls-cert": tls.cert, "tls-key": tls.key, "base-path": "tools/onward/"}
    flags = [f"--{name}={value}" for name, value in given.items()]
    settings = {f"ONWARD_{n.replace('-', '_').upper()}": value for n, value in given.items()}
    folder = tmp_path / "relay"
    with Server(folder, *flags) if by == "flag" else Server(folder, **settings) as relay:
        assert relay.url == f"https://127.0.0.1:{relay.port}/tools/onward"
        assert tls.client().get(f"{relay.url}/api/ready").json() == {"status": "ready"}
        device = Home(tmp_path / "device", ONWARD_RELAY=relay.url, SSL_CERT_FILE=tls.ca)
        link = device.save({"objective": "Over TLS"})
        assert link.startswith(f"{relay.url}/h/")
        assert device.json("read", link)["objective"] == "Over TLS"


@pytest.mark.parametrize(
    ("flags", "warned"),
    [
        ([], []),
        (["--public-url", "http://relay.example.org"], ["insecure_context"]),
        (["--public-url", "relay.example.org"], []),
        (["--public-url", "relay.example.org", "--limits", "public"], ["one_caller"]),
    ],
)
def test_warnings(tmp_path, flags, warned):
    with Server(tmp_path, *flags) as relay:
        pass
    lines = map(json.loads, relay.log)
    assert [line["event"] for line in lines if line["level"] == "warning"] == warned


@pytest.mark.parametrize(
    ("flags", "status", "says"),
    [
        (["--tls-cert", "missing.pem"], 1, "TLS files cannot be used"),
        (["--tls-key", __file__], 1, "TLS files cannot be used"),
        (["--tls-cert", __file__, "--tls-key", __file__], 1, "TLS files cannot be used"),
        (["--workers", "2", "--database", "."], 1, "database"),
        (["--workers", "0"], 2, "--workers"),
        (["--trusted-proxies", "the proxy"], 2, "--trusted-proxies"),
        (["--base-path", "/a b"], 2, "a path like"),
        (["--limits", "pubic"], 2, "pubic"),
    ],
)
def test_a_wrong_setting_stops_the_start(home, tmp_path, flags, status, says):
    done = home.run("serve", "--port", "0", *flags, status=status, cwd=tmp_path)
    assert says in done.stderr and "Listening" not in done.stderr


def test_a_weak_secret_stops_the_start(home):
    assert "too short" in home.run("serve", "--port", "0", status=1, ONWARD_SECRET="x").stderr


def test_a_port_in_use_is_named(home, server):
    assert home.json("serve", "--port", server.port, status=1)["reason"] == "port_in_use"
