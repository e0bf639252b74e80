import contextlib
import os

import pytest
from hypothesis import HealthCheck, settings

from tests import quick
from tests.forking import forked_commands
from tests.postgres import postgres  # noqa: F401
from tests.release.releases import RELEASES
from tests.support import Home, Server

# They run only when they are named, as by `scripts/test --agents`.
collect_ignore = ["agents"]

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


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="the quick tests only; implies --fork")
    parser.addoption("--fork", action="store_true", help="fork each `onward` from a loaded one")
    parser.addoption("--bad-network", action="store_true", help="slow and lost replies in each tab")
    parser.addoption("--firefox", action="store_true", help="open each tab in Firefox")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes seconds of CPU, so --quick leaves it out")
    config.addinivalue_line(
        "markers", "journey: runs again with slow and lost replies, and in Firefox"
    )
    quick.on = config.option.quick


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("journey"):
        ways = [("chromium", "good"), ("chromium", "bad"), ("firefox", "good")]
        metafunc.parametrize(("engine", "network"), ways, indirect=True)


def pytest_ignore_collect(collection_path):
    return True if quick.on and collection_path in quick.FULL_ONLY else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        quick.leave_to_the_full_run("seconds of CPU")


@pytest.fixture(scope="session", autouse=True)
def _forking(pytestconfig):
    wanted = pytestconfig.option.fork or quick.on
    with forked_commands() if wanted else contextlib.nullcontext():
        yield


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
