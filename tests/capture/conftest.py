import pytest

from onward.agents import PROGRAMS


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The folder in which agents keep their transcripts, in place of the real home."""
    moved = [name for each in PROGRAMS.values() for name in each.reader_variables]
    own = "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "COPILOT_AGENT_SESSION_ID", "PI_SESSION_ID"
    for name in (*moved, *own, "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    return tmp_path / "user"


@pytest.fixture
def project(user, monkeypatch):
    """The current folder, of this process and of those that it starts."""
    folder = user / "shop"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder
