"""`onward` commands as real processes, which can be killed at any point of their work.

Each is forked from a process that has imported Onward, so its time goes to work and not to imports.
"""

import asyncio
import json
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

from onward.cli.main import main
from onward.core.refusal import Refusal
from tests.support import environment

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["faults.loaded"])
_LONGEST_SECONDS = 300


class Commands:
    """A test gives a `flaw`, which is called in each process before its command."""

    def __init__(self, flaw=None):
        self.kills = 0
        self._flaw = flaw

    async def run(self, *words, folder, given="", lifetime=0, **settings):
        """What it printed as JSON. It is killed once it has used `lifetime` seconds of CPU."""
        with tempfile.TemporaryDirectory(prefix="onward-command-") as scratch:
            streams = [Path(scratch, name) for name in ("in", "out", "error")]
            streams[0].write_text(given)
            words, variables = list(map(str, words)), environment(**settings)
            arguments = words, variables, folder, streams, lifetime, self._flaw
            status = await _to_its_end(_FORKS.Process(target=_command, args=arguments))
            printed, errors = streams[1].read_text(), streams[2].read_text()
        if status == -signal.SIGPROF:
            self.kills += 1
            raise Refusal("killed", "It was killed.", maybeDone=True)
        if status not in (0, 1) or (status and not printed):
            raise RuntimeError(f"`onward {' '.join(words)}` ended with {status}:\n{errors}")
        result = json.loads(printed or "{}")
        if status:
            raise Refusal(result["reason"], errors, maybeDone=True)
        return result


async def _to_its_end(process):
    # Not on a thread: it polls the other processes, and two polls at once lose an exit status.
    process.start()
    try:
        async with asyncio.timeout(_LONGEST_SECONDS):
            while process.is_alive():
                await asyncio.sleep(0.02)
        return process.exitcode
    finally:
        process.kill()
        process.join()
        process.close()


def _command(words, variables, folder, streams, lifetime, flaw):
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.argv = ["onward", *words]
    if flaw:
        flaw()
    # Nothing handles its SIGPROF, so the kernel ends the process just as for SIGKILL. A timer of
    # CPU time strikes during the work, however busy the machine is.
    signal.setitimer(signal.ITIMER_PROF, lifetime)
    main()
