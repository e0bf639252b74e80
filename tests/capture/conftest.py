import pytest


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The folder in which agents keep their transcripts, in place of the real home."""
    moved = "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"
    for name in (*moved, "PI_CODING_AGENT_DIR", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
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
