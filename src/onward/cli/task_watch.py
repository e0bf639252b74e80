"""`onward task watch`: printing announcements, and passing them to the user's command."""

import asyncio
import os
import subprocess
import sys

import msgspec

from onward.cli.output import say, wants_json
from onward.cli.terminal import is_terminal
from onward.client.device import Device
from onward.client.spaces.watching import announcements
from onward.core.text import printable


async def announce(device: Device, which: str, command: str | None) -> None:
    async for news in announcements(device, which, say):
        line = msgspec.json.encode(news).decode()
        bell = "\a" if is_terminal(sys.stdout) else ""
        print(printable(line if wants_json() else news["message"]) + bell, flush=True)
        if not command:
            continue
        # Names reach the command as variables, never as part of its text.
        named = {name: news[name] for name in ("event", "space", "member", "message")}
        variables = {
            f"ONWARD_{k.upper()}": v for k, v in (named | {"task": news["taskId"]}).items()
        }
        done = await asyncio.to_thread(
            subprocess.run,
            command,
            shell=True,
            input=line.encode(),
            stdout=sys.stderr,
            env=os.environ | variables,
        )
        if done.returncode:
            say(f"The command exited with {done.returncode}.")
