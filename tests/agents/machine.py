"""One user's machine: a fresh home, a git project, Onward, the four programs and their model."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.agents import install
from tests.agents.isolation import Isolation
from tests.agents.model import PATIENCE, Model
from tests.agents.programs import PROGRAMS, write
from tests.agents.terminal import Terminal


class Machine:
    """Whatever it starts is isolated, and gets `variables` and no others.

    Its folder keeps the home, the project and requests.jsonl, which is all that the model was sent.
    """

    def __init__(self, folder):
        self.folder, self.home, self.project = folder, folder / "home", folder / "project"
        path = os.pathsep.join([install.path(), str(Path(sys.executable).parent), os.defpath])
        self.isolation = Isolation()
        self.model = Model(self.isolation.socket(), folder / "requests.jsonl")
        self._started = []
        self.variables = {
            "HOME": self.home,
            "PATH": path,
            "TMPDIR": folder / "tmp",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
        }
        for program in PROGRAMS:
            self.variables |= program.configure(self.home, self.project, self.model.url)
        (folder / "tmp").mkdir()
        write(self.home / ".gitconfig", "[user]\nname = User\nemail = user@example.org\n")
        # A login shell, as Codex starts, would otherwise take the system's PATH.
        write(self.home / ".profile", f"export PATH={shlex.quote(path)}\n")
        write(self.project / "old.txt", "one\n")
        for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
            write(self.project / name, "The project's own instructions.\n")
        self.run("sh", "-c", "git init -qb main && git add . && git commit -qm Start")

    def start(self, *command, **options):
        """A process in the project's folder. It ends with the machine at the latest."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = pipes | {"text": True, "errors": "replace"} | options
        self._started.append(self.isolation.popen(command, self.project, self.variables, **options))
        return self._started[-1]

    def run(self, *command, status=0, input=""):
        """A command, to its end. With `status=None`, any exit status will do."""
        process = self.start(*command, stdin=subprocess.PIPE)
        try:
            output = process.communicate(input, PATIENCE)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"{command} did not end:\n{self.kill(process)}") from None
        assert status in (None, process.returncode), "".join(output)
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def kill(self, process):
        """As a crash would. Gives what it had written to standard error."""
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.set_blocking(process.stderr.fileno(), False)
        return (process.stderr.buffer.read() or b"").decode(errors="replace")

    def onward(self, *words, **options):
        """The command's result."""
        return json.loads(self.run("onward", *words, "--json", **options).stdout)

    def set_up(self, program, *flags):
        self.onward("setup", program.name, *flags)
        program.after_setup(self.home)

    def relay(self, port=0, **variables):
        """Start a relay on the machine's loopback, and give its address."""
        database = self.folder / "relay" / "relay.db"
        given = [f"{name}={value}" for name, value in variables.items()]
        process = self.start(
            "env", *given, "onward", "serve", "--port", port, "--database", database
        )
        lines = (re.search(r"[Ll]istening on (http://[\d.:]+)", line) for line in process.stderr)
        return next(filter(None, lines))[1]

    def captured(self, *words):
        """The state that `onward save --last` would save."""
        return self.onward("save", "--last", "--dry-run", *words)

    def ask(self, program, prompt, *steps, again=False, status=0):
        """One headless turn, in which the model plays `steps`. Gives the model's last request.

        `again` continues the program's last session.
        """
        self.model.play(*steps)
        done = self.run(*program.headless(prompt, again), status=None)
        said = done.stdout + done.stderr
        assert self.model.is_done and status in (None, done.returncode), said
        return self.model.requests[-1]

    def until(self, attempt):
        """Repeat `attempt`, which runs a command, for what a program does with no sign outside."""
        deadline = time.monotonic() + PATIENCE
        while not (result := attempt()):
            assert time.monotonic() < deadline, "It never came true."
        return result

    def terminal(self, *command):
        return Terminal(self, command, self.folder / f"tmux-{len(self._started)}")

    def close(self):
        self.isolation.close()
        self.model.close()
        for process in self._started:
            with contextlib.suppress(BrokenPipeError), process:
                pass
