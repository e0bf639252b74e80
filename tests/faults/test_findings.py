"""What fuzzing has found, each as the one input that shows it."""

import io
import json
import zipfile

import pytest

from onward.capture.transcripts import capture_file
from onward.client.network import check_host
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.operations import apply_operations, new_state
from onward.core.state import is_well_formed
from tests.capture import formats
from tests.hosted.support import fetch
from tests.refusals import refused


@pytest.mark.parametrize(
    "host",
    [
        "127.0.0.999",
        "127.0.0.01",
        "12٣.0.0.1",
        "loc①host",
        "a..invalid",
        "axn--.invalid-",
        "a" * 64,
    ],
)
def test_a_host_that_cannot_exist_is_refused(host):
    with refused("invalid_relay"):
        check_host(f"http://{host}")


@pytest.mark.parametrize("host", ["bücher.example", "my_relay:7878", "[::1]", "127.0.0.1"])
def test_an_unusual_host_is_not(host):
    assert check_host(f"http://{host}") is None


def test_a_link_with_such_a_host_gets_a_message(home):
    link = Link("http://127.0.0.999", Keys.generate()).url
    assert home.json("read", link, status=1)["reason"] == "invalid_relay"


def test_the_description_has_the_answers_of_mcp_that_are_no_refusals(server):
    described = fetch(f"{server.url}/api/openapi.json").json()["paths"]["/mcp"]["post"]["responses"]
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    accept = {"accept": "application/json, text/event-stream"}
    taken, wrong = (
        fetch(f"{server.url}/mcp", "POST", json=body, headers=accept) for body in (notice, {})
    )
    assert (taken.status_code, wrong.status_code, "error" in wrong.json()) == (202, 400, True)
    assert {"202", "4XX"} <= described.keys()


@pytest.mark.parametrize("position", [3, 2**63, 10**30])
def test_a_position_past_the_end_is_the_end(position):
    state = new_state({"objective": "Ship", "openQuestions": ["Who?"]})
    added = {"op": "add_open_question", "value": "Why?", "position": position}
    questions = apply_operations(state, [added]).state["openQuestions"]
    assert [each["text"] for each in questions] == ["Who?", "Why?"]


@pytest.mark.parametrize(("item_id", "title"), [("", "Test"), ("t1", "")])
def test_an_item_that_another_client_left_half_empty_stays_readable(item_id, title):
    state = {"objective": "Ship", "tasks": [{"id": item_id, "title": title, "status": "todo"}]}
    done = {"op": "set_task_status", "value": item_id or title, "status": "done"}
    changed = apply_operations(state, [done]).state
    assert is_well_formed(changed) and changed["tasks"][0]["status"] == "done"


# A field of the zip's directory, by its record's signature and its offset there.
ZIP_DAMAGE = {
    "an offset before the start": (b"PK\5\6", 18, b"\x0c"),
    "bzip2 that is none": (b"PK\1\2", 10, b"\x0c"),
    "LZMA that is none": (b"PK\1\2", 10, b"\x0e"),
}


@pytest.mark.parametrize("damage", ZIP_DAMAGE)
def test_a_zip_with_a_damaged_directory_is_refused(damage, tmp_path):
    with zipfile.ZipFile(made := io.BytesIO(), "w") as archive:
        archive.writestr("conversations.json", json.dumps([formats.chatgpt("A", 1, "Hi " * 9_000)]))
    data, (signature, offset, byte) = made.getvalue(), ZIP_DAMAGE[damage]
    at = data.rindex(signature) + offset
    (path := tmp_path / "export.zip").write_bytes(data[:at] + byte + data[at + 1 :])
    with path.open("rb") as file, refused("damaged_transcript"):
        capture_file(file, path)
