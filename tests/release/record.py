"""`python -m tests.release.record` has each release that lacks its folder in stored/ make it.

A folder is made once, by that release's own code, and never changed: it stands for users' data.
"""

import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.browser import Tab, chromiums
from tests.clock import Clock
from tests.postgres import Postgres
from tests.programs import find
from tests.release.releases import RELEASES
from tests.release.setting import BEGINNING, SECRET, at_the_address, set_postgres_clock
from tests.release.story import TEXT, Story


def record(release, scratch):
    folder, clock = scratch / "stored", Clock(scratch, BEGINNING)
    story = Story(release, folder, clock)
    release.build_page()
    with at_the_address(release.server(folder / "relay", **clock.settings)):
        story.settings()
        story.handoffs(scratch)
        story.alone()
        story.space()
        _browse(story, folder / "browser.json")
        story.removal()
        story.codes()
        story.channels()
        story.gate()
        readings = story.readings()
    operator = release.home(folder / "relay", **clock.settings)
    operator.run("admin", "backup", folder / "backup.db")
    _dump_postgres(release, story, scratch)
    _write(folder / "made.json", story.made | {"time": clock.now})
    _write(folder / "readings.json", readings)
    shutil.copy(release.tree / "tests" / "release" / "public.txt", folder)
    for path in folder.rglob("*"):
        assert path.is_dir() or bytes(scratch) not in path.read_bytes(), f"{path} names a path"
    shutil.copytree(folder, release.stored)


def _browse(story, file):
    with chromiums() as launch:
        context = launch(True).new_context()
        context.clock.set_fixed_time(story.clock.now)
        story.browser(Tab(context))
        _write(file, context.storage_state(indexed_db=True))


def _dump_postgres(release, story, scratch):
    """The same relay on PostgreSQL. A backup holds no codes, so it gets one of its own."""
    clock = story.clock
    with Postgres() as cluster:
        url = cluster.database()
        settings = clock.settings | {"ONWARD_DATABASE": url, "ONWARD_SECRET": SECRET}
        release.home(scratch / "operator", **settings).run(
            "admin", "restore", story.folder / "backup.db"
        )
        real_clock = set_postgres_clock(url, clock.now)
        with at_the_address(release.server(scratch / "operator", **settings)) as relay:
            guest = release.home(scratch / "guest", ONWARD_RELAY=relay.url, **clock.settings)
            story.made["postgresCode"] = guest.json("put", "-", input=TEXT)["code"]
        with psycopg.connect(url) as db:
            db.execute(real_clock)
        pg_dump = Path(find("pg_ctl")).resolve().with_name("pg_dump")
        dump = subprocess.check_output([pg_dump, "--inserts", "--no-owner", url], text=True)
    # Without psql's own commands, any client can load it.
    lines = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\"))]
    (story.folder / "postgres.sql").write_text("\n".join(lines) + "\n")


def _write(file, value):
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    for each in RELEASES:
        if not each.stored.exists():
            # Outside this checkout, which commands would otherwise describe.
            with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
                record(each, Path(temporary))
