"""Makes this checkout's .venv with nothing but Python, and runs programs from it."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "constraints.txt"


def prepare(*extras: str, page: bool = True) -> None:
    """Install the package with these extras, unless that is done already.

    With `page`, installing also builds the page.
    """
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Onward needs Python 3.11 or later.")
    inputs = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"ready-{'-'.join(extras)}-{hashlib.sha256(inputs).hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Setting up {VENV.name}; this happens once.", file=sys.stderr)
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    package = f".[{','.join(extras)}]" if extras else "."
    pip = [BIN / "python", "-m", "pip", "--disable-pip-version-check", "install", "--quiet"]
    # Standard output is the command's result, so the installer gets none of it.
    install = [*pip, "--constraint", PINS.name, "--editable", package]
    env = os.environ | ({} if page else {"HATCH_BUILD_NO_HOOKS": "true"})
    done = subprocess.run(install, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    if done.returncode:
        sys.exit("The set-up failed. Mend what pip reports above, and run this again.")
    stamp.touch()


def run(*arguments: str, cwd: Path | None = None) -> int:
    """Run the environment's Python, and give its exit status."""
    path = os.pathsep.join([str(BIN), *os.get_exec_path()])
    command = [BIN / "python", *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": path}).returncode


def become(*arguments: str) -> None:
    """Like `run`, but signals reach the program itself, where the system allows that."""
    if os.name == "nt":
        sys.exit(run(*arguments))
    os.execv(BIN / "python", [BIN / "python", *arguments])
