import contextlib

import pytest

from onward.relay.service import Service
from tests.relay.support import DAY, SECRET, Database


@pytest.fixture(scope="session")
def _shared_url(postgres):
    return postgres.database()


@pytest.fixture
def on_postgres(_shared_url):
    """An empty database. Making a new one for each test would take most of the suite's time."""
    database = Database(_shared_url)
    database.sql("DROP SCHEMA IF EXISTS onward CASCADE")
    return database


@pytest.fixture
def on_sqlite(tmp_path):
    return Database(tmp_path / "relay.db")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def no_sweeper(monkeypatch):
    monkeypatch.setattr("onward.relay.service.SWEEP_SECONDS", 86_400)


@pytest.fixture
async def node(monkeypatch):
    """Opens a relay on a database, in this process."""
    monkeypatch.setenv("ONWARD_SECRET", SECRET)
    # No limit ends a wait, so a slow machine fails no test and a lost wake-up passes none.
    monkeypatch.setattr("onward.core.wire.MAX_WAIT", DAY)
    monkeypatch.setattr("onward.relay.postgres.pool._PATIENCE_SECONDS", DAY)
    async with contextlib.AsyncExitStack() as stack:

        async def start(database, **options):
            service = await Service.open(database.place, **options)
            stack.push_async_callback(service.aclose)
            return service

        yield start


@pytest.fixture
async def relay(node, database):
    return await node(database)


@pytest.fixture
async def other(node, database):
    """A second relay on the same database."""
    return await node(database)
