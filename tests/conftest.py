import os

import pytest
from hypothesis import HealthCheck, settings

from tests.postgres import postgres  # noqa: F401
from tests.release.releases import RELEASES
from tests.support import Home, Server

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=3_000
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test sees the real home or the developer's settings."""
    for name in [name for name in os.environ if name.startswith("ONWARD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ONWARD_HOME", str(tmp_path / "default-home"))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `onward serve` for the tests that neither stop it nor read its files."""
    with Server(tmp_path_factory.mktemp("relay")) as running:
        yield running


@pytest.fixture
def home(tmp_path):
    """A device with no relay configured."""
    return Home(tmp_path / "home")


@pytest.fixture
def alice(tmp_path, server):
    return Home(tmp_path / "alice", ONWARD_RELAY=server.url)


@pytest.fixture
def bob(tmp_path, server):
    return Home(tmp_path / "bob", ONWARD_RELAY=server.url)


@pytest.fixture(params=RELEASES, ids=str)
def release(request):
    """Each released commit in turn."""
    return request.param
