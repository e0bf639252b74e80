"""Everything end to end, through nginx with TLS to two relays on one PostgreSQL."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from onward import Client, Refusal
from onward.core import wire
from onward.core.links import parse_link
from tests.nginx import Cluster
from tests.page.spaces import Person, as_device
from tests.page.support import STATE, contribute, created, op
from tests.server.support import TOKEN, Caller, mcp_call, statuses, until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, built_page):
    with Cluster(tmp_path_factory.mktemp("cluster"), "--access-log") as running:
        yield running


@pytest.fixture(autouse=True)
def _trusted(cluster, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", cluster.ca)


@pytest.fixture
def alice(cluster, tmp_path):
    return cluster.home(tmp_path / "alice")


@pytest.fixture
def bob(cluster, tmp_path):
    return cluster.home(tmp_path / "bob")


@pytest.fixture
def caller(cluster):
    return Caller(cluster.url, http=cluster.http)


@pytest.fixture
def tab(new_tab):
    return new_tab(ignore_https_errors=True)


def logs_of(cluster):
    return cluster.nginx.log + "".join(line for relay in cluster.relays for line in relay.log)


def on_each(cluster, name, **labels):
    return [Caller(relay.url).metric(name, **labels) for relay in cluster.relays]


def test_a_write_wakes_readers_on_both_relays(cluster, caller):
    log_id = caller.create().id
    with ThreadPoolExecutor(4) as pool:
        waits = [pool.submit(caller.read, log_id, "first=2&wait=25") for _ in range(4)]
        until(lambda: min(on_each(cluster, "onward_waiting_readers")) >= 2)
        caller.append(log_id, 2)
        assert [len(each.result().json()["entries"]) for each in waits] == [1] * 4


def test_one_handoff_through_the_page_the_command_and_mcp(cluster, tab, alice):
    before = on_each(cluster, "onward_requests_total", route="/api/logs/{id}")
    link = created(tab, cluster)
    assert link.startswith(f"{cluster.url}/h/")
    assert alice.json("read", link)["objective"] == STATE["objective"]
    for version, mode in enumerate(["legacy", "auto"], 1):
        change = {"note": mode, "operations": [op("add_task", f"Added in {mode} mode")]}
        mcp_call(cluster.url, "stage_contribution", mode, link=link, baseVersion=version, **change)
        tab.sees(f"Added in {mode} mode")
    assert contribute(tab, 3, op("set_summary", "Back in the page"))["version"] == 4
    assert alice.json("verify", link)["version"] == 4
    after = on_each(cluster, "onward_requests_total", route="/api/logs/{id}")
    assert after[0] > before[0] and after[1] > before[1]


def test_racing_writers_lose_nothing_and_a_revocation_holds_everywhere(cluster, tmp_path):
    def add(number):
        with Client(home=tmp_path / str(number)) as writer:
            task = op("add_task", f"Task {number}")
            return writer.contribute(link, [task], base_version=1, rebase=True).version

    with Client(relay=cluster.url) as owner, ThreadPoolExecutor(8) as pool:
        link = owner.save({"objective": "Race"}).url
        assert sorted(pool.map(add, range(8))) == list(range(2, 10))
        assert len(owner.read(link).state["tasks"]) == 8
        owner.revoke(link)
        for _ in cluster.relays:
            with pytest.raises(Refusal, match="revoked"):
                owner.read(link)


def test_a_handoff_is_copied_from_a_laptop(cluster, home, bob):
    link = home.save({"objective": "From the laptop"})
    copy = home.run("copy", link, "--relay", cluster.url, SSL_CERT_FILE=cluster.ca).stdout.strip()
    assert bob.json("history", copy) == home.json("history", link)


def test_a_code_is_read_once_whichever_relay_is_asked(cluster, alice, bob, tab):
    code = mcp_call(cluster.url, "handoff_put", content="Only once")["code"]
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(cluster.http.get, [f"{cluster.url}/api/codes/{code}"] * 12))
    assert [each.text for each in answers if each.status_code != 404] == ["Only once"]

    code = alice.run("put", input="For Bob").stdout.strip()
    assert bob.run("get", code).stdout == "For Bob"
    assert bob.json("get", code, status=1)["reason"] == "not_found_or_expired"

    tab.open(alice.json("put", input="For the page")["url"])
    tab.page.locator("main button.primary").click()
    tab.sees("For the page")


def test_two_homes_talk_on_a_channel(cluster, alice, bob):
    bob.run("channel", "join", alice.run("channel", "open").stdout.strip())
    alice.run("channel", "send", "Ping")
    assert [each["text"] for each in bob.json("channel", "fetch")["messages"]] == ["Ping"]
    bob.run("channel", "send", "Pong")
    assert [each["text"] for each in alice.json("channel", "fetch")["messages"]] == ["Pong"]
    bob.run("channel", "close")
    assert alice.json("channel", "send", "Anyone?", status=1)["status"] == "refused"


def test_the_page_talks_to_a_hosted_agent_on_a_channel(cluster, tab):
    tab.open(f"{cluster.url}/c").click("Open a channel")
    code = tab.page.locator(".pairing-code").inner_text()
    key = mcp_call(cluster.url, "channel_join", code=code)["key"]
    tab.field("Message").fill("From the page")
    tab.click("Send")
    tab.page.get_by_role("log").get_by_text("From the page").wait_for()
    [message] = mcp_call(cluster.url, "channel_fetch", key=key)["messages"]
    assert message["text"] == "From the page"
    mcp_call(cluster.url, "channel_send", key=key, text="From the agent")
    tab.sees("From the agent")


def test_a_task_goes_round_a_space_and_only_one_agent_holds_it(cluster, tmp_path, tab):
    alice, bob = (Person(tmp_path / name, cluster) for name in ("alice", "bob"))
    alice("space", "create", "Launch", "--as", "Alice")
    bob("space", "join", alice.invitation(), "--as", "Bob")
    as_device(tab, alice.invitation("--device"))
    keys = [alice("space", "agent", name, "--hosted")["spaceKey"] for name in ("One", "Two")]
    packet = ("Write the tagline", "--deliverable", "document", "--done-when", "Under ten words")
    task = alice("task", "ask", "anyone", *packet)["taskId"]
    tab.sees("Write the tagline")

    def agent(key, tool, **arguments):
        return mcp_call(cluster.url, tool, path=f"/mcp/{key}", taskId=task, **arguments)

    with ThreadPoolExecutor() as pool:
        claims = dict(zip(keys, pool.map(agent, keys, ["task_claim"] * 2), strict=True))
    [holder] = [key for key in keys if claims[key]["status"] == "done"]
    assert agent(holder, "task_checkpoint", progress="A draft")["state"] == "claimed"
    evidence = [{"criterion": "1", "detail": "Two words"}]
    agent(holder, "task_return", summary="Done", output="Carry on", evidence=evidence)
    assert alice("task", "review", task, "accept")["state"] == "accepted"
    assert alice("task", "show", task)["result"]["output"] == "Carry on"
    assert bob("task", "show", task)["state"] == "accepted"

    alice("space", "remove", "One")
    assert [agent(keys[0], "task_inbox")["status"] for _ in cluster.relays] == ["refused"] * 2
    assert agent(keys[1], "task_inbox")["state"] == "accepted"
    for secret in *keys, task, "tagline":
        assert secret not in logs_of(cluster)


def test_the_proxy_passes_the_largest_entry(caller):
    log_id, part = caller.create().id, os.urandom(wire.MAX_ENTRY_BYTES - 1)
    path = f"/api/logs/{log_id}/entries/2"
    assert caller.request("PUT", path, wire.Sealed(b"h", [part]), TOKEN).status_code == 200
    assert caller.request("GET", f"{path}/parts/0", token=TOKEN).content == part


def test_metrics_stay_inside(cluster, caller):
    assert caller.request("GET", "/metrics").status_code == 404
    # A probe gives the database only a moment.
    until(lambda: on_each(cluster, "onward_database_up") == [1, 1])


def test_one_relay_can_stop_and_no_log_shows_a_path(cluster, caller, alice):
    link = alice.save({"objective": "Stay up"})
    keys, code, space_key = parse_link(link).keys, "kmnpqrst", "onward_sk_" + "k7" * 40
    paths = [f"/h/{keys.id}%23{keys.text}", f"/api/codes/{code}", f"/mcp/{space_key}"]

    def is_in_use(relay):
        caller.request("GET", "/api/health")
        return Caller(relay.url).metric("onward_requests_total", route="/api/health")

    for stopped in cluster.relays:
        stopped.stop()
        try:
            answers = [cluster.http.get(cluster.url + path).status_code for path in paths * 2]
            assert answers == [200, 404, 405] * 2
            assert alice.json("read", link)["objective"] == "Stay up"
        finally:
            stopped.start()
        until(lambda relay=stopped: is_in_use(relay))
    logs = logs_of(cluster)
    assert '"upstreamStatus":"502, ' in logs
    for secret in keys.id, keys.text, code, space_key:
        assert secret not in logs


def test_without_postgresql_relays_are_alive_but_not_ready(cluster, caller):
    def probes(path):
        return [Caller(relay.url).request("GET", path).status_code for relay in cluster.relays]

    log_id = caller.create().id
    cluster.postgres.stop()
    try:
        assert (probes("/api/health"), probes("/api/ready")) == ([200, 200], [503, 503])
        assert (
            "onward_database_up 0.0"
            in Caller(cluster.relays[0].url).request("GET", "/metrics").text
        )
    finally:
        cluster.postgres.start()
    until(lambda: probes("/api/ready") == [200, 200])
    assert statuses(lambda: caller.read(log_id), 2) == [200, 200]


def test_the_relays_share_one_limit_for_the_address_that_the_proxy_saw(tmp_path):
    with Cluster(tmp_path, ONWARD_LIMITS="public") as public:
        callers = [Caller(public.url, f"192.0.2.{n}", http=public.http) for n in range(24)]
        with ThreadPoolExecutor(8) as pool:
            answers = sorted(pool.map(lambda each: each.create().status_code, callers))
        assert answers == [200] * 10 + [429] * 14
        assert all(on_each(public, "onward_requests_total", method="PUT"))
