"""A chat service's export, as it is delivered."""

import io
import json
import zipfile

import pytest

from tests.capture import formats

LINK = "https://claude.example/export/1/download/2"
MANIFEST = {
    "total_files": 1,
    "data_files": [
        {"category": "conversations", "filename": "conversations-000.zip", "export_url": LINK}
    ],
}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def part(title, number, prompt):
    chats = json.dumps([formats.chatgpt(title, number, prompt)])
    return zipped({"file-1.dat": b"\0" * 99_999, f"conversations-00{number}.json": chats})


def test_the_privacy_portals_zip_of_zips_is_read_in_all_its_parts(home, tmp_path):
    files = {
        "report.html": "<html>",
        "User Online Activity/Conversations_1-chatgpt-0001.zip": part("Old", 1, "To Rome"),
        "User Online Activity/Conversations_1-chatgpt-0002.zip": part("New", 2, "To Oslo"),
        "User Online Activity/Files_1-files-0001.zip": b"never opened",
        "__MACOSX/._Conversations_1-chatgpt-0001.zip": b"never opened",
    }
    (path := tmp_path / "export.zip").write_bytes(zipped(files))
    for title, prompt in ("Old", "To Rome"), ("New", "To Oslo"):
        assert prompt in home.run("save", path, "--conversation", title, "--dry-run").stdout


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (json.dumps(MANIFEST, indent=2).encode(), "Open the export_url of conversations-000.zip"),
        (zipped({"users.json": "[]"}), "give conversations-000.zip"),
        (zipped({"Conversations_1.zip": b"cut short"}), "Download it again"),
        (
            zipped({"conversations.zip": zipped({"conversations.zip": b""})}),
            "no conversations.json",
        ),
    ],
    ids=["manifest", "another part", "damaged inner zip", "three deep"],
)
def test_the_wrong_file_of_an_export_is_told_which_to_give(home, tmp_path, data, advice):
    (path := tmp_path / "download").write_bytes(data)
    said = home.run("save", path, status=1).stderr
    assert advice in said and LINK not in said
