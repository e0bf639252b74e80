"""How VS Code, and Cursor after it, name files and folders."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from onward.capture.damage import loosely
from onward.capture.events import mapping, string

_URI = re.compile(r"\A[\w+-]+://[^/]*")
# A .code-workspace file may have comments and trailing commas.
_FOLDER = re.compile(rb'"path"\s*:\s*("(?:[^"\\]|\\.)*")|"(?:[^"\\]|\\.)*"|//.*|\\.')


def path_of(uri: Any) -> str:
    """The path in a URI, which is a text or an object with its parts."""
    path = unquote(_URI.sub("", uri)) if isinstance(uri, str) else string(mapping(uri).get("path"))
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path


def folders_of(storage: Path) -> list[str]:
    """The folders of the window that a folder in `workspaceStorage` belongs to."""
    try:
        about = mapping(loosely((storage / "workspace.json").read_bytes()))
        if folder := path_of(about.get("folder")):
            return [folder]
        file = Path(path_of(about.get("workspace")))
        paths = filter(None, _FOLDER.findall(file.read_bytes()))
        return [os.path.normpath(file.parent / string(loosely(each))) for each in paths]
    except (OSError, ValueError):
        return []
