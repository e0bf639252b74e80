"""Imports all of Onward, then forks for each stub that connects, until standard input closes."""

import atexit
import contextlib
import gc
import importlib
import marshal
import os
import pkgutil
import select
import signal
import socket
import sys
import threading
import traceback
from pathlib import Path

import onward
from onward.cli.main import main

# An interpreter reads these only as it starts. A test sets TEST_NO_FORK to get a new one.
_START_UP = ("PYTHON", "LANG", "LC_", "TZ", "TEST_NO_FORK")
_LOADED_ON_USE = ("httpcore2", "anyio._backends._asyncio", "encodings.idna")


def serve(address):
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        own = {each.name for each in pkgutil.walk_packages(onward.__path__, "onward.")}
        for name in [*sorted(own - {"onward.__main__"}), *_LOADED_ON_USE]:
            importlib.import_module(name)
        # The first save compiles the secret rules and the schemas.
        with onward.Client(home=Path(address).with_name("home")) as client:
            client.read(client.save(Path("examples/handoff.md").read_text("utf-8")).url)
        gc.freeze()
        signal.signal(signal.SIGCHLD, _reap)
        print("ready", flush=True)
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as stub:
                if os.fork() == 0:
                    try:
                        listener.close()
                        _run_for(stub)
                    finally:
                        os._exit(1)


def _reap(*_):
    """Ignoring the signal would do too, but would hide the children's CPU time from `time`."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _run_for(stub):
    """The command gets a process of its own, since it may be killed or become another program."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(stub, 1, 3)[1]
    arguments, env, cwd = marshal.load(stub.makefile("rb"))
    if _start_up(env) != _start_up(os.environ):
        return  # With no answer, the stub starts an interpreter of its own.
    stub.sendall(b"forked\n")
    if (command := os.fork()) == 0:
        stub.close()
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv[1:] = arguments
        _use_streams(streams)
        os._exit(_status_of_main())
    for each in streams:
        os.close(each)
    threading.Thread(target=_pass_signals, args=[stub, command], daemon=True).start()
    stub.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))


def _pass_signals(stub, command):
    with contextlib.suppress(OSError):
        while number := stub.recv(1):
            os.kill(command, ord(number))
        # The stub was killed.
        os.kill(command, signal.SIGKILL)


def _start_up(env):
    return {name: value for name, value in env.items() if name.startswith(_START_UP)}


def _use_streams(descriptors):
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        os.dup2(descriptors[number], number)
        os.close(descriptors[number])
        # A stream notes, when it is made, whether it is a terminal and whether it can seek.
        stream = os.fdopen(
            number,
            "w" if number else "r",
            buffering=1 if name == "stderr" else -1,
            errors=getattr(sys, name).errors,
            newline="\n",
            closefd=False,
        )
        setattr(sys, name, stream)


def _status_of_main():
    """Ends as an interpreter does, but without the slow taking apart of every module."""
    status = 0
    try:
        main()
    except SystemExit as stop:
        status = stop.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    return status


if __name__ == "__main__":
    serve(sys.argv[1])
