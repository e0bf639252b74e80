import os

import pytest

from tests.resume.support import Repo, StandIns

_PLACES = ("GIT_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "OPENCODE_", "SSL_CERT_")


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The folder that git and every agent take for the user's home."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in [name for name in os.environ if name.startswith(_PLACES)]:
        monkeypatch.delenv(name)
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Sender")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "sender@example.org")
    return folder


@pytest.fixture
def origin(tmp_path, user):
    repo = Repo(tmp_path / "origin")
    lines = "".join(f"line {number}\n" for number in range(30))
    files = {"a.txt": lines, "b.txt": "b\n", "src/c.py": "c = 1\n" * 9, ".gitignore": "*.log\n"}
    repo.commit(files, "Start")
    return repo


@pytest.fixture
def sender(tmp_path, origin):
    return Repo(tmp_path / "sender", origin.folder)


@pytest.fixture
def receiver(tmp_path, origin):
    return Repo(tmp_path / "receiver", origin.folder)


@pytest.fixture
def agents(tmp_path):
    return StandIns(tmp_path / "bin")
