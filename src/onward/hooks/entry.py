"""`onward hook WHAT [--as PROGRAM] [--home FOLDER]`, with the program's JSON on standard input.

An agent waits for this after every turn, so it imports nothing before it has let the agent go.
"""

import os
import sys

_IN_BACKGROUND = ("turn", "end")
_DETACHED = "--detached"


def main(words: list[str]) -> None:
    """Never returns. The exit status is always 0, since 2 would block the agent."""
    what, home = "".join(words[:1]), _option(words, "--home")
    try:
        if home:
            os.environ["ONWARD_HOME"] = home
        given = sys.stdin.buffer.read()
        # As in `capture.resume_prompt`: a stranger's task is neither saved nor told of other work.
        if os.environ.get("ONWARD_WORKING"):
            return
        if what in _IN_BACKGROUND and _DETACHED not in words and not _detach(words, given):
            return
        from onward.hooks import running

        running.run(what, _option(words, "--as"), given, is_detached=what in _IN_BACKGROUND)
    except BaseException as error:
        from onward.hooks import failures

        failures.log(what, error)
    finally:
        os._exit(0)


def _option(words: list[str], name: str) -> str:
    return words[words.index(name) + 1] if name in words[:-1] else ""


def _detach(words: list[str], given: bytes) -> bool:
    """True in a process that the program neither waits for nor ends with its hook."""
    if sys.platform == "win32":
        import subprocess

        command = [sys.executable, "-P", "-m", "onward.hooks", *words, _DETACHED]
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        away = subprocess.DEVNULL
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=away, stderr=away, creationflags=flags
        )
        assert child.stdin
        child.stdin.write(given)
        child.stdin.close()
        return False
    reading, writing = os.pipe()
    if os.fork():
        # Until the child has left this process group, the program could kill it with the group.
        os.close(writing)
        os.read(reading, 1)
        return False
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)
    os.closerange(3, 1024)
    return True
