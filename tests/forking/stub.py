"""`stub.py ADDRESS ARGUMENT…` stands for a forked `onward`: it passes on signals and the status."""

import marshal
import os
import signal
import socket
import sys

address, *arguments = sys.argv[1:]
connection = socket.socket(socket.AF_UNIX)
connection.connect(address)
socket.send_fds(connection, [b"\0"], [0, 1, 2])
connection.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd())))  # noqa: PTH109
replies = connection.makefile()
if replies.readline() != "forked\n":
    os.execv(sys.executable, [sys.executable, "-m", "onward", *arguments])

for each in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
    signal.signal(each, lambda number, _frame: connection.send(bytes([number])))
if (status := int(replies.readline())) < 0:
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    signal.raise_signal(-status)
os._exit(status)
