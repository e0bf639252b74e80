"""/mcp on a real relay."""

import json
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onward import Client, Refusal
from onward.core.results import HOSTED_CAVEAT
from onward.server.mcp import MAX_BODY_BYTES, MAX_ENVELOPE_BYTES
from onward.tools.table import tools_on
from tests.hosted.support import agent, call, fetch, post, tool_names
from tests.support import Server

STATE = {"objective": "Move checkout to Quillfeather", "tasks": [{"title": "Migrate refunds"}]}
DONE = [{"op": "set_task_status", "value": "Migrate refunds", "status": "done"}]
CODE_TOOLS = {"handoff_put", "handoff_get", "handoff_revoke"}
NEWEST = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": NEWEST,
    "io.modelcontextprotocol/clientCapabilities": {},
}


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_sdk_client_takes_a_handoff_through_its_life(server, mode):
    async with agent(server.url, mode) as hosted:
        assert (hosted.client.protocol_version == NEWEST) == (mode == "auto")
        made = await hosted("stage_handoff", **STATE)
        link = made["url"]
        assert link.startswith(f"{server.url}/h/")
        assert not {"receiptId", "reference"} & made.keys()
        write = {"link": link, "baseVersion": 1, "note": "Refunds", "operations": DONE}
        assert (await hosted("stage_contribution", **write))["version"] == 2
        assert (await hosted("stage_contribution", **write))["duplicate"]
        assert (await hosted("read_handoff", link=link))["tasks"][0]["status"] == "done"
        versions = (await hosted("get_handoff_history", link=link))["versions"]
        assert [(v["origin"], v["caveat"]) for v in versions] == [("hosted", HOSTED_CAVEAT)] * 2
        assert len({version["fingerprint"] for version in versions}) == 1

        assert (await hosted("handoff_revoke", revoke_key=link))["reason"] == "invalid_revoke_key"
        assert await hosted("handoff_revoke", revoke_key=made["revoke_key"]) == {"status": "done"}
        assert (await hosted("read_handoff", link=link))["reason"] == "gone"


def test_the_listing_is_the_table_and_says_what_the_relay_sees(server):
    tools = post(server.url, "tools/list").json()["result"]["tools"]
    assert [tool["name"] for tool in tools] == list(tools_on("hosted"))
    assert {tool["name"] for tool in tools} == CODE_TOOLS | {
        *("stage_handoff", "read_handoff", "stage_contribution", "get_handoff_history"),
        *(f"channel_{verb}" for verb in ("open", "join", "send", "fetch", "close")),
    }
    for tool in tools:
        assert "relay" in tool["description"] and " sees " in tool["description"], tool["name"]
    assert call(server.url, "capture_handoff")["reason"] == "unknown_tool"


@pytest.mark.parametrize(
    "given", [{"path": "/mcp/onward_sk_abc"}, {"authorization": "Bearer onward_sk_abc"}]
)
def test_a_space_key_adds_the_members_tools(server, given):
    assert tool_names(server.url, **given) == {*tools_on("hosted"), *tools_on("member")}
    assert "task_inbox" in tool_names(server.url, **given) - tool_names(server.url)
    assert call(server.url, "task_inbox")["reason"] == "needs_space_key"
    assert post(server.url, "tools/list", path="/mcp/something").status_code == 404


@pytest.mark.parametrize("protocol", [None, "2024-11-05", "2025-06-18", "2025-11-25", NEWEST])
def test_a_long_message_is_answered_as_a_short_one(server, protocol):
    link = call(server.url, "stage_handoff", **STATE, summary="Ünï 支払い 🧾")["url"]
    headers = {"content-type": "application/json"}
    headers |= {"mcp-protocol-version": protocol} if protocol else {}
    params = {"name": "read_handoff"}
    if protocol == NEWEST:
        headers |= {"mcp-method": "tools/call", "mcp-name": "read_handoff"}
        params["_meta"] = META
    for arguments in ({"link": link}, {"link": link[:-1]}, {"x": 1}):
        message = {"jsonrpc": "2.0", "id": "a", "method": "tools/call"}
        body = json.dumps(message | {"params": params | {"arguments": arguments}})
        padded = body.replace('"arguments": {', '"arguments": {' + " " * MAX_ENVELOPE_BYTES)
        short, long = (
            fetch(f"{server.url}/mcp", "POST", content=each, headers=headers)
            for each in (body, padded)
        )
        assert short.json() == long.json()
        assert short.json()["result"]["isError"] == (arguments != {"link": link})
        assert short.headers["cache-control"] == long.headers["cache-control"] == "no-store"


def test_the_author_is_the_client_that_each_call_names(server):
    headers = {"mcp-protocol-version": NEWEST, "mcp-method": "tools/call"}
    for name in "Ann's agent", "Ben's agent":
        meta = META | {"io.modelcontextprotocol/clientInfo": {"name": name, "version": "1"}}
        params = {"name": "stage_handoff", "arguments": STATE, "_meta": meta}
        reply = post(server.url, "tools/call", params, **headers, **{"mcp-name": "stage_handoff"})
        link = reply.json()["result"]["structuredContent"]["url"]
        assert call(server.url, "read_handoff", link=link)["written"]["author"] == name


def test_a_call_whose_headers_disagree_is_not_made(server):
    code = call(server.url, "handoff_put", content="kept")["code"]
    params = {"name": "handoff_get", "arguments": {"code": code}, "_meta": META}
    headers = {"mcp-protocol-version": NEWEST, "mcp-method": "tools/call", "mcp-name": "other"}
    assert post(server.url, "tools/call", params, **headers).status_code == 400
    assert call(server.url, "handoff_get", code=code)["content"] == "kept"


def test_it_never_reaches_another_address(server):
    link = call(server.url, "stage_handoff", **STATE)["url"]
    with socket.create_server(("127.0.0.1", 0)) as other:
        elsewhere = f"http://127.0.0.1:{other.getsockname()[1]}"
        moved = link.replace(server.url, elsewhere)
        results = [
            call(server.url, "read_handoff", link=moved),
            call(server.url, "get_handoff_history", link=moved),
            call(
                server.url,
                "stage_contribution",
                link=moved,
                baseVersion=1,
                note="",
                operations=DONE,
            ),
            call(server.url, "handoff_get", code=f"{elsewhere}/abcdefgh"),
        ]
        assert [result["reason"] for result in results] == ["other_relay"] * 4
        assert elsewhere in results[0]["message"]
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    by_name = link.replace("127.0.0.1", "localhost")
    assert call(server.url, "read_handoff", link=by_name)["version"] == 1


def test_a_repeated_call_creates_once_and_nothing_readable_is_kept(tmp_path):
    def stage(request_id, **headers):
        return call(relay.url, "stage_handoff", headers, **STATE, requestId=request_id)

    def put(_):
        return call(relay.url, "handoff_put", content="Marzipan notes", requestId="one")

    with Server(tmp_path, "--access-log") as relay, ThreadPoolExecutor(6) as pool:
        first, *rest = pool.map(stage, ["one"] * 6)
        assert first["status"] == "created" and rest == [first] * 5
        code, *rest = pool.map(put, range(6))
        assert rest == [code] * 5
        assert stage("two")["url"] != first["url"]
        assert stage("one", authorization="Bearer another")["url"] != first["url"]
        call(relay.url, "read_handoff", {"path": "/mcp/onward_sk_hidden"}, link=first["url"])
        broken = json.dumps({"jsonrpc": "2.0", "id": 1, "method": 7, "params": first["url"]})
        headers = {"content-type": "application/json"}
        assert fetch(f"{relay.url}/mcp", "POST", content=broken, headers=headers).status_code == 400
        stored = relay.stored_bytes()
    with relay:
        assert stage("one") == first
    log = "".join(relay.log)
    assert "/mcp/{key}" in log
    secrets = [first["url"].partition("#")[2], first["revoke_key"], code["code"]]
    for secret in [*secrets, code["revoke_key"], "Quillfeather", "Marzipan", "onward_sk_hidden"]:
        assert secret.encode() not in stored and secret not in log


def test_the_command_takes_a_hosted_handoffs_revoke_key(server, home):
    made = call(server.url, "stage_handoff", **STATE)
    refused = home.json("revoke", made["revoke_key"], status=1)
    assert refused["reason"] == "not_found_or_expired"
    home.run("revoke", made["revoke_key"], "--relay", server.url)
    assert call(server.url, "read_handoff", link=made["url"])["reason"] == "gone"


def test_a_device_that_read_the_handoff_knows_its_relay(server):
    made = call(server.url, "stage_handoff", **STATE)
    with Client() as client:
        client.read(made["url"])
        with pytest.raises(Refusal, match="Only the owner"):
            client.revoke(made["url"])
        assert client.revoke(f" `{made['revoke_key'].upper()}`\n").status == "done"
        assert client.handoffs() == []


def test_calls_count_against_the_callers_limits_and_need_the_operators_token(tmp_path):
    with Server(tmp_path, "--limits", "public creates=2", ONWARD_CREATE_TOKENS="t0ken") as relay:
        assert call(relay.url, "stage_handoff", **STATE)["reason"] == "unauthorized"
        token = {"authorization": "Bearer t0ken"}
        link = call(relay.url, "stage_handoff", token, **STATE)["url"]
        for _ in range(2):
            assert call(relay.url, "handoff_put", token, content="x", requestId="a")["code"]
        refused = call(relay.url, "stage_handoff", token, **STATE)
        assert refused["reason"] == "rate_limited" and refused["retryAfter"] > 0
        assert call(relay.url, "read_handoff", link=link)["version"] == 1


def test_an_operator_can_switch_the_tools_off(tmp_path):
    with Server(tmp_path, ONWARD_MCP="codes") as relay:
        assert tool_names(relay.url, path="/mcp/onward_sk_abc") == CODE_TOOLS
        assert call(relay.url, "stage_handoff", **STATE)["reason"] == "unknown_tool"
    with Server(tmp_path, "--mcp", "off") as relay:
        reply = post(relay.url, "tools/list")
        assert reply.status_code == 404 and "switched /mcp off" in reply.text
        found = fetch(f"{relay.url}/api/discover").json()
        assert (found["mcp"], found["tools"]) == (None, [])
        for path in ("/", "/h/abc", "/llms.txt"):
            assert "/mcp" not in fetch(relay.url + path).text
        assert fetch(f"{relay.url}/api/codes", "POST", content="x").json()["code"]


def test_behind_a_public_url_links_name_it_and_other_names_are_refused(tmp_path):
    with Server(tmp_path, "--public-url", "https://relay.test/team", TEST_NO_FORK=1) as relay:
        maps = Path(f"/proc/{relay.process.pid}/maps")
        assert not maps.exists() or "pydantic_core" not in maps.read_text()
        public = {"host": "relay.test", "origin": "https://relay.test"}
        made = call(relay.url, "stage_handoff", public, **STATE)
        assert made["url"].startswith("https://relay.test/team/h/") and "warnings" not in made
        assert call(relay.url, "read_handoff", link=made["url"])["version"] == 1
        assert post(relay.url, "tools/list", host="relay.test:443").status_code == 200
        for headers in ({"host": "other.test"}, public | {"origin": "https://other.test"}):
            assert post(relay.url, "tools/list", **headers).status_code == 403


def test_a_proxy_may_drop_the_public_urls_port(tmp_path):
    with Server(tmp_path, "--public-url", "https://relay.test:8443") as relay:
        headers = {"host": "relay.test", "origin": "https://relay.test:8443"}
        made = call(relay.url, "stage_handoff", headers, **STATE)
        assert made["url"].startswith("https://relay.test:8443/h/")


def test_an_oversized_body_is_refused_unread_and_there_is_no_stream(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        head = f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {MAX_BODY_BYTES + 1}"
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert fetch(f"{server.url}/mcp").status_code == 405


def test_the_longest_document_fits(server):
    made = call(server.url, "stage_handoff", markdown="支払い。" * 500_000)
    assert call(server.url, "read_handoff", link=made["url"])["nextOffset"]


@pytest.mark.parametrize("accept", [{}, {"Accept": ""}])
def test_a_request_that_names_no_type_to_accept_gets_json(server, accept):
    def ask(method, **params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        headers = {"Content-Type": "application/json"} | accept
        request = urllib.request.Request(f"{server.url}/mcp", body.encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)["result"]

    assert "stage_handoff" in {tool["name"] for tool in ask("tools/list")["tools"]}
    made = ask("tools/call", name="stage_handoff", arguments=STATE)
    assert made["structuredContent"]["status"] == "created"
