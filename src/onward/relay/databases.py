"""From the database setting to a store. PostgreSQL's driver is optional, and loaded on demand."""

import importlib.util
import re
from pathlib import Path

from onward import home
from onward.core.refusal import Refusal
from onward.relay.secret import Secret
from onward.relay.sqlite import SqliteStore
from onward.relay.store import Store


def locate(database: str | Path) -> str | Path:
    """A PostgreSQL URL as text, or a SQLite file's path."""
    text = str(database)
    if text.startswith(("postgresql://", "postgres://")):
        if not all(map(importlib.util.find_spec, ("psycopg", "psycopg_pool"))):
            raise Refusal(
                "invalid_setting",
                "PostgreSQL needs a driver. Install Onward again with its extra, as with "
                "`pipx install --force '.[postgres]'` in its clone.",
            )
        return text
    if re.search(r"://|(^| )(host|dbname)=", text):
        raise Refusal(
            "invalid_setting",
            "The database setting is in a form that Onward does not take. "
            "Give a SQLite file's path, or a URL that starts with postgresql://.",
        )
    return Path(database).expanduser().absolute()


def secret_for(place: str | Path) -> Secret:
    beside = place if isinstance(place, Path) else home.find_home() / home.DATABASE
    return Secret(beside.with_suffix(".secret"))


async def open_store(
    place: str | Path, secret: Secret | None = None, shared: bool = False
) -> Store:
    """With `secret`, PostgreSQL refuses a node whose secret is not the other nodes'."""
    if isinstance(place, Path):
        return await SqliteStore.open(place, shared)
    from onward.relay.postgres import PostgresStore

    return await PostgresStore.open(place, secret.hash("fingerprint", "") if secret else None)
