import pytest

from tests.hooks.support import Session
from tests.resume.conftest import origin, sender, user  # noqa: F401
from tests.support import Home


@pytest.fixture
def home(tmp_path, user, monkeypatch):  # noqa: F811
    monkeypatch.setenv("ONWARD_HOME", str(tmp_path / "home"))
    return Home(tmp_path / "home")


@pytest.fixture
def begin(home, user, sender):  # noqa: F811
    """Gives a new session in the project."""
    return lambda: Session(home, user, sender.folder)
