"""Namespaces in which a program reaches nothing but loopback, and which no process outlives.

Left to themselves the agent programs call their makers' servers, and leave daemons behind.
"""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

# The first process of the namespaces. When it ends, the kernel ends every other.
_FIRST = """
import fcntl, signal, socket, struct, sys

assert [name for _, name in socket.if_nameindex()] == ["lo"], "there is more than loopback"
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
test = socket.socket(fileno=0)
while test.recv(1):
    with socket.socket() as made:
        socket.send_fds(test, [b"."], [made.fileno()])
"""


class Isolation:
    def __init__(self):
        self._first, theirs = socket.socketpair()
        spaces = ["--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
        with theirs:
            command = ["unshare", *spaces, sys.executable, "-ISc", _FIRST]
            self._process = subprocess.Popen(command, stdin=theirs, env={"PATH": os.defpath})
        try:
            self.socket().close()
        except (OSError, ValueError):
            raise RuntimeError("The agent tests need Linux, with user namespaces on.") from None

    def socket(self):
        """A TCP socket on the loopback inside, for the test to listen or connect with."""
        self._first.send(b".")
        [descriptor] = socket.recv_fds(self._first, 1, 1)[1]
        return socket.socket(fileno=descriptor)

    def popen(self, command, folder, variables, **options):
        """Start a command inside, in a process group of its own, with only these variables."""
        spaces = f"/proc/{self._process.pid}/ns"
        enter = ["nsenter", f"--user={spaces}/user", "--preserve-credentials"]
        enter += [f"--net={spaces}/net", f"--mount={spaces}/mnt"]
        enter += [f"--pid={spaces}/pid_for_children", "env", f"--chdir={folder}"]
        variables = {name: str(value) for name, value in variables.items()} | {"PWD": str(folder)}
        return subprocess.Popen(
            [*enter, *map(str, command)], env=variables, start_new_session=True, **options
        )

    def processes(self):
        """The arguments and the variables of each process inside."""
        found = []
        for folder in Path(f"/proc/{self._process.pid}/root/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words, pairs = (
                    (folder / name).read_text(errors="replace").split("\0")[:-1]
                    for name in ("cmdline", "environ")
                )
                found.append((words, dict(pair.partition("=")[::2] for pair in pairs)))
        return found

    def close(self):
        self._first.close()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
