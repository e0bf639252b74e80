"""Commands, from start to exit, against sending 4 KB of text with magic-wormhole.

`resume` captures a Claude Code transcript in a git checkout, and starts an agent that only says so.
"""

import os
import random
import re
import shutil
import string
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from bench.capture import write_claude
from bench.harness import ENTRY_BYTES, Figure, interleaved, listening, seconds
from tests.support import ROOT, Home, Server

TEXT = "".join(random.Random(0).choices(string.ascii_lowercase, k=ENTRY_BYTES))
NOTE = ROOT / "examples" / "handoff.md"
TRANSCRIPT_BYTES = 2_000_000
TARGETS = {
    "embedded": ("onward read, embedded", 0.2),
    "http": ("onward read, over HTTP", 0.35),
    "save": ("onward save of a note", 0.35),
    "resume": ("onward resume of 2 MB, to the agent", 0.5),
}


def _program(name: str) -> str:
    if found := shutil.which(name, path=Path(sys.executable).parent):
        return found
    raise click.ClickException(f"This topic needs {name}. Install the `bench` extra.")


def _expect_text(output: str) -> None:
    if TEXT not in output:
        raise click.ClickException("The text did not arrive.")


def _wormhole(port: int) -> None:
    # Both ends start at once with an agreed code, which is wormhole at its fastest.
    command = [_program("wormhole"), "--relay-url", f"ws://127.0.0.1:{port}/v1"]
    code = f"{random.randrange(1, 10**6)}-bench-mark"
    sending = [*command, "send", "--code", code, "--text", TEXT]
    with subprocess.Popen(sending, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        _expect_text(subprocess.check_output([*command, "receive", code], text=True, timeout=60))


def resuming(folder: Path) -> Callable[[], float]:
    user, project, programs = (folder / name for name in ("user", "shop", "bin"))
    transcripts = user / ".claude" / "projects" / re.sub(r"[\W_]", "-", str(project))
    for each in transcripts, project, programs:
        each.mkdir(parents=True)
    write_claude(transcripts / "session.jsonl", TRANSCRIPT_BYTES, project)
    (programs / "codex").write_text("#!/bin/sh\necho started\n")
    (programs / "codex").chmod(0o755)
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    home = Home(folder / "home", HOME=user, CLAUDE_CONFIG_DIR=user / ".claude", PATH=path)
    author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    for words in ["init", "-q"], [*author, "commit", "-q", "--allow-empty", "-m", "Start"]:
        subprocess.run(["git", *words], cwd=project, env=home.env, check=True)

    def resume() -> None:
        if "started" not in home.run("resume", "--with", "codex", cwd=project).stdout:
            raise click.ClickException("The agent did not start.")

    return lambda: seconds(resume)


def measure(folder: Path) -> Iterator[Figure]:
    def mailbox(port: int) -> list[str]:
        endpoint = f"--port=tcp:{port}:interface=127.0.0.1"
        return [_program("twist"), "wormhole-mailbox", endpoint]

    with Server(folder / "relay") as relay, listening(mailbox, folder) as port:
        local = Home(folder / "local")
        local_link = local.save({"markdown": TEXT})
        link = Home(folder / "sender", ONWARD_RELAY=relay.url).save({"markdown": TEXT})

        def read(home: Home, link: str) -> float:
            return seconds(lambda: _expect_text(home.run("read", link).stdout))

        times = interleaved(
            31,
            wormhole=lambda: seconds(lambda: _wormhole(port)),
            embedded=lambda: read(local, local_link),
            # On a device that has never seen the link, as a recipient's is.
            http=lambda: read(Home(tempfile.mkdtemp(dir=folder)), link),
            save=lambda: seconds(lambda: local.run("save", NOTE)),
            resume=resuming(folder / "resume"),
        )
    for key, (name, target) in TARGETS.items():
        detail = f"{times[key] * 1000:.0f} ms against {times['wormhole'] * 1000:.0f} ms"
        ratio = times[key] / times["wormhole"]
        yield Figure(f"{name} / wormhole", ratio, at_most=target, detail=detail)
