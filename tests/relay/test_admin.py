"""`onward admin`, on both databases."""

import asyncio
import json

import psycopg
import pytest
from click.testing import CliRunner

from onward.cli.root import onward
from onward.core.wire import NewSlot, Sealed
from tests.refusals import refused
from tests.relay.support import ALL, Database, Load, create, entry, until
from tests.support import Home

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("no_sweeper")]


async def admin(database, *arguments):
    command = ["admin", *map(str, arguments), "--database", str(database.place), "--json"]
    done = await asyncio.to_thread(CliRunner().invoke, onward, command, catch_exceptions=False)
    result = json.loads(done.stdout)
    assert done.exit_code == (result.get("status") == "refused")
    return result


async def stock(relay, database):
    """One of everything. Returns the live logs, the revoked one and the code."""
    await create(relay, entry(5, 5), ttl=60)
    logs = [await create(relay, entry(10, 0, 30)), await create(relay, Sealed(b"bare"), ttl=None)]
    await relay.append(logs[0], "edit", 2, entry(20))
    revoked = await create(relay)
    await relay.delete(revoked, "owner")
    code = (await relay.put_slot(NewSlot("code", "text", 600))).code
    database.pass_time(60)
    return logs, revoked, code


async def test_usage_and_sweep(relay, database):
    assert (await admin(database, "usage"))["logs"] == 0
    await stock(relay, database)
    usage = await admin(database, "usage")
    assert usage.pop("diskBytes") > 8_192
    assert usage == {
        "logs": 2,
        "entries": 3,
        "logBytes": 144,
        "keptForEver": 1,
        "expired": 1,
        "tombstones": 1,
        "slots": 1,
    }
    assert await admin(database, "sweep") == {"status": "swept", "removed": 1}
    assert (await admin(database, "usage"))["expired"] == 0


async def test_take_down_takes_an_id_as_it_is_reported(relay, database):
    kept = await create(relay)
    for form in "{}", " {}\n", "https://relay.example/h/{}", "<https://r.example/h/{}%23e{}>.":
        log = await create(relay)
        for text in form.format(log, "a" * 52), log.upper():
            assert await admin(database, "take-down", text) == {"status": "taken_down", "id": log}
        with refused("revoked"):
            await relay.read(log, "owner", ALL)
    for text, reason in [
        (kept[:-1], "invalid_input"),
        (f"{kept} {log}", "invalid_input"),
        ("a" * 26, "not_found"),
    ]:
        assert (await admin(database, "take-down", text))["reason"] == reason
    assert database.count("entries") == 1


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_backup_restores_to_either_database(
    relay, database, kind, node, postgres, tmp_path
):
    logs, revoked, code = await stock(relay, database)
    file = tmp_path / "backups" / "one"
    file.parent.mkdir()
    made = await admin(database, "backup", file)
    assert (made["logs"], made["expired"], made["slots"]) == (2, 0, 0)
    pages = [await relay.read(log, "view", ALL) for log in logs]
    part = await relay.part(logs[0], "view", 1, 2)
    await relay.delete(logs[0], "owner")

    target = Database(tmp_path / "new.db" if kind == "sqlite" else postgres.database())
    saved = file.read_bytes()
    assert "undo a revocation" in " ".join((await admin(target, "restore", file))["warnings"])
    assert [*file.parent.iterdir()] == [file] and file.read_bytes() == saved
    assert file.stat().st_mode & 0o777 == 0o600
    restored = await node(target)
    for log, page in zip(logs, pages, strict=True):
        found = await restored.read(log, "view", ALL)
        assert (found.entries, found.ttl, found.expires_at) == (
            page.entries,
            page.ttl,
            page.expires_at,
        )
    assert await restored.part(logs[0], "view", 1, 2) == part
    assert (await restored.append(logs[0], "edit", 3, entry())).length == 3
    assert await restored.store.stored_bytes() >= 284
    with refused("revoked"):
        await restored.read(revoked, "view", ALL)
    with refused("not_found_or_expired"):
        await restored.take_slot(code)
    assert (await admin(target, "restore", file))["reason"] == "not_empty"
    assert (await admin(database, "backup", file))["reason"] == "file_exists"


async def test_a_backup_under_load_is_one_moment_and_can_be_served(relay, database, node, tmp_path):
    load = Load(relay)
    await until(lambda: len(load.acknowledged) > 100)
    before = dict(load.acknowledged)
    await admin(database, "backup", tmp_path / "backup")
    load.writers.cancel()
    with pytest.raises(asyncio.CancelledError):
        await load.writers
    assert len(load.acknowledged) > len(before)
    load.acknowledged = before
    copy = Database(tmp_path / "backup")
    await load.check(await node(copy))
    assert copy.sql("PRAGMA journal_mode") == [("wal",)]


async def test_a_bad_backup_restores_nothing(database, node, tmp_path):
    source, good = Database(tmp_path / "source.db"), tmp_path / "good"
    await create(await node(source), entry(200_000))
    await admin(source, "backup", good)
    data = good.read_bytes()
    files = {"empty": b"", "cut": data[: len(data) // 2], "text": b"words " * 200}
    for name, content in (files | {"holed": data, "newer": data}).items():
        (tmp_path / name).write_bytes(content)
    Database(tmp_path / "holed").sql("DELETE FROM entries")
    Database(tmp_path / "newer").sql("PRAGMA user_version = 99")
    reasons = {"absent": "not_found", "empty": "not_found", "newer": "newer_format"}
    for name in "absent", *files, "holed", "newer":
        result = await admin(database, "restore", tmp_path / name)
        assert result["reason"] == reasons.get(name, "damaged"), name
    assert (await admin(database, "restore", good))["logs"] == 1


async def test_a_mistyped_path_makes_no_database(on_sqlite, tmp_path):
    for command in ["usage"], ["sweep"], ["take-down", "a" * 26], ["backup", tmp_path / "backup"]:
        assert (await admin(on_sqlite, *command))["reason"] == "not_found"
    assert not [*tmp_path.iterdir()]


async def test_another_postgres_database_is_not_taken_for_an_empty_relay(postgres, tmp_path):
    other = Database(postgres.database())
    for command in ["usage"], ["sweep"], ["take-down", "a" * 26], ["backup", tmp_path / "backup"]:
        assert (await admin(other, *command))["reason"] == "not_found"
    assert not [*tmp_path.iterdir()]
    with psycopg.connect(other.place) as db:
        assert not db.execute("SELECT FROM pg_namespace WHERE nspname = 'onward'").rowcount


async def test_a_new_secret_keeps_links_and_loses_codes(relay, database, node, monkeypatch):
    logs, _, _ = await stock(relay, database)
    assert (await admin(database, "reset-secret"))["reason"] == "needs_confirmation"
    assert (await admin(database, "reset-secret", "--yes"))["slotsDeleted"] == 1
    monkeypatch.setenv("ONWARD_SECRET", "quite another secret")
    assert (await (await node(database)).read(logs[0], "view", ALL)).length == 2


def test_links_outlast_a_move_to_postgres(on_sqlite, on_postgres, tmp_path):
    operator = Home(tmp_path / "operator", ONWARD_DATABASE=on_sqlite.place)
    move = "admin", "move", "--to", on_postgres.place
    with on_sqlite.server(tmp_path / "old") as old:
        alice = Home(tmp_path / "alice", ONWARD_RELAY=old.url)
        link = alice.save("# Ship it\n")
        assert operator.json(*move, status=1)["reason"] == "in_use"
    assert "Copied logs: 1;" in operator.run(*move).stdout
    new = on_postgres.server(tmp_path / "new")
    new.port = old.port
    with new:
        bob = Home(tmp_path / "bob")
        bob.run("contribute", link, "--base", 1, "-", input="# Ship it\n\nShipped.\n")
        assert "Shipped." in alice.run("read", link).stdout
