import pytest

from tests.worker.support import Team


@pytest.fixture
def team(tmp_path, monkeypatch):
    (settings := tmp_path / "gitconfig").write_text("[user]\nname = U\nemail = u@example.org\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    with Team(tmp_path) as made:
        yield made
