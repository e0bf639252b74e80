import pytest

from tests.devices.support import Bare, Machine, pair
from tests.resume.conftest import agents, origin, user  # noqa: F401


@pytest.fixture
def bare(tmp_path, origin):  # noqa: F811
    return Bare(tmp_path / "remote.git", origin)


@pytest.fixture
def machine(tmp_path, bare):
    return lambda name, *flags: Machine(tmp_path / name, bare.folder, *flags)


@pytest.fixture(params=["git", "relay"])
def way(request):
    """The flags with which `sync` chooses it."""
    if request.param == "git":
        return ["--git"]
    return ["--relay", request.getfixturevalue("server").url]


@pytest.fixture
def two(machine, way):
    """A desk and a laptop that have heard of each other."""
    desk, laptop = machine("desk"), machine("laptop")
    pair(desk, laptop)
    laptop.sync(*way)
    desk.sync(*way)
    return desk, laptop


by_git = pytest.mark.parametrize("way", ["git"], indirect=True)
by_relay = pytest.mark.parametrize("way", ["relay"], indirect=True)
