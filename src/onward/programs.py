"""Finding another program, and the folder of its files."""

import os
import shutil
import sys
from pathlib import Path


def on_path(name: str) -> str | None:
    """Never from the working folder, which a handoff's changes may just have been applied to.

    On Windows, `shutil.which` looks there before it looks on the PATH.
    """
    endings = [""]
    if sys.platform == "win32":
        endings = (os.environ.get("PATHEXT") or ".COM;.EXE;.BAT;.CMD").split(";")
    folders = filter(Path.is_absolute, map(Path, os.get_exec_path()))
    places = (str(folder / (name + ending)) for folder in folders for ending in endings)
    return next(filter(shutil.which, places), None)


def app_settings() -> Path:
    """Where desktop apps keep their settings."""
    variable, usual = {
        "darwin": ("", "Library/Application Support"),
        "win32": ("APPDATA", "AppData/Roaming"),
    }.get(sys.platform, ("XDG_CONFIG_HOME", ".config"))
    return Path(os.environ.get(variable) or Path.home() / usual).expanduser().absolute()
