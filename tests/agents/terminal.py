"""A program at a terminal. tmux keeps the screen, and in control mode tells of every change."""

import queue
import re
import shlex
import subprocess
import threading
import time

from tests.agents.model import PATIENCE
from tests.programs import find

_ENDED = "The program has ended with status"


class Terminal:
    def __init__(self, machine, command, socket):
        line = f'{shlex.join(map(str, command))}; echo "{_ENDED} $?."; exec tail -f /dev/null'
        tmux = [find("tmux"), "-uC", "-S", socket, "-f", "/dev/null"]
        self._tmux = machine.start(
            *tmux, "new-session", "-x", "160", "-y", "60", line, stdin=subprocess.PIPE
        )
        self._model = machine.model
        self._changed = threading.Event()
        self._replies = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._replies.get(timeout=PATIENCE)

    @property
    def screen(self):
        return self._ask("capture-pane -pJ")

    @property
    def modes(self):
        """What a program has left turned on, or else "plain"."""
        flags = "#{?alternate_on,screen ,}#{?mouse_any_flag,mouse ,}#{?cursor_flag,,no-cursor}"
        return self._ask(f"display-message -p '{flags}'") or "plain"

    def expect(self, pattern):
        """Wait until the screen matches. It fails at once if the program ends first."""
        deadline = time.monotonic() + PATIENCE
        while True:
            self._changed.clear()
            if match := re.search(pattern, screen := self.screen):
                return match
            left = deadline - time.monotonic()
            if _ENDED in screen or left < 0 or not self._changed.wait(left):
                raise AssertionError(f"{pattern!r} is not on the screen:\n{screen.rstrip()}")

    def press(self, *keys):
        """Keys by tmux's names, such as Enter, Down or C-c."""
        self._ask(f"send-keys {' '.join(keys)}")

    def paste(self, text):
        self._ask(f"set-buffer -- {shlex.quote(text)}")
        self._ask("paste-buffer -p")
        self.expect(re.escape(text[-40:]))

    def say(self, prompt, *steps):
        """Send a prompt, to which the model plays `steps`. It returns once the model has it."""
        self._model.play(*steps)
        self.paste(prompt)
        # A program that has only just taken a paste, or is starting a server, does not send.
        for _ in range(PATIENCE):
            self.press("Enter")
            if self._model.wait(lambda: self._model.requests, 1):
                return
        raise AssertionError(f"The prompt was not sent:\n{self.screen}")

    def status(self):
        """The exit status, once the program has ended."""
        return int(self.expect(rf"{_ENDED} (\d+)\.")[1])

    def _ask(self, command):
        print(command, file=self._tmux.stdin, flush=True)
        return self._replies.get(timeout=PATIENCE)

    def _listen(self):
        for line in self._tmux.stdout:
            if line.startswith("%begin"):
                ends = {line.replace("%begin", word) for word in ("%end", "%error")}
                rows = []
                while (row := next(self._tmux.stdout, "")) and row not in ends:
                    rows.append(row.rstrip())
                self._replies.put("\n".join(rows))
            else:
                self._changed.set()
