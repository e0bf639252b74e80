"""The place and time in which a release's data is recorded, and later opened again."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

import psycopg
from filelock import FileLock

from tests.support import environment

# Links name their relay, even inside sealed entries, so the data only opens at this address.
# The port is below those that systems hand out by themselves.
PORT = 17878
URL = f"http://127.0.0.1:{PORT}"
# Long ago on purpose: by the real clock the data has expired, so a test that uses that clock
# fails today and not on some later day.
BEGINNING = 1_700_000_000
SECRET = "the secret of a recorded relay"


@contextlib.contextmanager
def at_the_address(server):
    """Runs the relay at URL. Test runs on one machine take turns."""
    server.port = PORT
    with FileLock(Path(tempfile.gettempdir(), f"onward-tests-{PORT}.lock")), server:
        yield server


def set_postgres_clock(url, now):
    """A relay on PostgreSQL asks the database for the time. Gives the SQL that undoes this."""
    with psycopg.connect(url) as db:
        [(real,)] = db.execute("SELECT pg_get_functiondef('onward.clock'::regproc)")
        db.execute(
            "CREATE OR REPLACE FUNCTION onward.clock() RETURNS bigint STABLE LANGUAGE sql "
            f"AS 'SELECT {now * 1000}::bigint'"
        )
    return real


def checkout(folder):
    """A git repository whose one commit has the same id wherever it is made."""
    folder.mkdir()
    (folder / "pay.py").write_text("RETRIES = 1\n")
    fixed = {"NAME": "Ada", "EMAIL": "ada@example.org", "DATE": f"{BEGINNING} +0000"}
    env = environment(
        GIT_CONFIG_GLOBAL="/dev/null",
        GIT_CONFIG_NOSYSTEM=1,
        **{f"GIT_{role}_{key}": fixed[key] for role in ("AUTHOR", "COMMITTER") for key in fixed},
    )
    for arguments in ["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]:
        subprocess.run(["git", *arguments], cwd=folder, env=env, check=True)
    return folder


def contribute(home, link, base, *operations, flags=()):
    change = json.dumps({"note": f"After version {base}", "operations": operations})
    return home.json("contribute", link, "-", "--base", base, *flags, input=change)


def ask(home, agent, to, text, *flags):
    packet = ["--deliverable", "document", "--done-when", "It is short", "--file", "brand.md"]
    return home.json("task", "ask", to, text, *packet, "--agent", agent, *flags)


def finish(home, agent, task):
    result = ["Drafted", "--output", "Pay once", "--evidence", "1=Two words"]
    return home.json("task", "return", task, *result, "--agent", agent)


def message_texts(home, *flags):
    return [each["text"] for each in home.json("channel", "fetch", *flags)["messages"]]
