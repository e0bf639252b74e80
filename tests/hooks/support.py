"""A Claude Code session that grows, and calls its hooks as the program does."""

import contextlib
import json
import random
import subprocess
import sys
import time
import uuid
from pathlib import Path

from onward.hooks import saving
from onward.hooks.sessions import Event, Notes

HOOK = [sys.executable, "-P", "-m", "onward.hooks"]
_WORDS = Path(__file__).parents[2].joinpath("docs", "handoffs.md").read_text("utf-8").split()


class Session:
    def __init__(self, home, user, folder):
        self.home, self.folder, self.id = home, folder, str(uuid.uuid4())
        self.path = user / ".claude" / "projects" / "project" / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._count = 0

    def _add(self, kind, content, **more):
        record = {
            "parentUuid": f"{self.id}-{self._count}" if self._count else None,
            "uuid": f"{self.id}-{self._count + 1}",
            "cwd": str(self.folder),
            "sessionId": self.id,
            "type": kind,
            "message": {"role": kind, "content": content, **more},
        }
        self._count += 1
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
        return self

    def asks(self, text):
        return self._add("user", text)

    def answers(self, text="It is done."):
        return self._add("assistant", [{"type": "text", "text": text}], stop_reason="end_turn")

    def uses(self, tool, given, output=""):
        key = f"call-{self._count}"
        self._add("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": given}])
        return self._add("user", [{"type": "tool_result", "tool_use_id": key, "content": output}])

    def takes_a_turn(self, number):
        def prose(words):
            return " ".join(chance.choices(_WORDS, k=words))

        chance = random.Random(number)
        self.asks(f"Request {number}: {prose(40)}")
        self.uses("Bash", {"command": f"pytest tests/test_{number}.py"}, prose(80))
        return self.answers(prose(150))

    def event(self, **more):
        given = {"session_id": self.id, "transcript_path": str(self.path), "cwd": str(self.folder)}
        return json.dumps(given | more).encode()

    def hook(self, what, program="claude", command=HOOK, **more):
        """What the hook tells the model."""
        words = [*command, what, *(["--as", program] if program else [])]
        done = subprocess.run(
            words, input=self.event(**more), env=self.home.env, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        told = json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}
        return told.get("additionalContext", "")

    def save_here(self):
        """What the background process does, in this one. ONWARD_HOME has to name the home."""
        Notes(self.id).begin()
        with contextlib.chdir(self.folder):
            saving.after_turn(Event("claude", self.id, self.folder, self.path, {}))
        return self


def in_background(home):
    """The hooks' processes for this home."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_hook = b"onward.hooks" in (folder / "cmdline").read_bytes()
            if is_hook and bytes(home.folder) + b"\0" in (folder / "environ").read_bytes():
                found.append(folder.name)
    return found


def settle(home):
    while in_background(home):
        time.sleep(0.05)


def stored_bytes(home):
    return sum(file.stat().st_size for file in home.folder.rglob("*") if file.is_file())
