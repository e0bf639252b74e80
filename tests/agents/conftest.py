import contextlib

import pytest

from tests.agents.machine import Machine
from tests.agents.programs import PROGRAMS


def pytest_collection_modifyitems(items):
    """Each wait has a limit of its own, and says more than this one would."""
    for item in items:
        if "machine" in item.fixturenames:
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture
def machine(tmp_path_factory):
    # A short name, because the programs make sockets in it.
    with contextlib.closing(Machine(tmp_path_factory.mktemp("m"))) as made:
        print(f"The machine is in {made.folder}")
        yield made


@pytest.fixture(params=PROGRAMS, ids=lambda each: each.name)
def program(request):
    """Each of the four in turn."""
    return request.param
