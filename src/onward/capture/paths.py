"""Files as the project names them, and how changes to one add up."""

import ntpath
import posixpath
import re
from functools import lru_cache
from itertools import islice

from onward.capture.events import Change

MAX_NAMED = 60
_ENDING = re.compile(
    r"\.(?:py|go|rs|[cm]?[jt]sx?|java|kt|swift|rb|php|cs|cc?|cpp|hp{0,2}|exs?|scala|dart|lua|zig|sh"
    r"|sql|vue|svelte|s?css|html|mdx?|rst|txt|json|ya?ml|toml|ini|xml|proto|tf|gradle|ipynb)"
    r"(?![\w(-]|\.\w)"
)
_BACKWARDS = re.compile(r"\w[\w@./-]*+(?![*\\:}$])")


def combined(old: Change | None, new: Change) -> Change:
    if new == "changed":
        return old or new
    return "changed" if (old, new) == ("deleted", "added") else new


@lru_cache(4_096)
def relative(path: str, project: str, folder: str = "") -> str:
    """`path`, which starts from `folder`, as the project names it. Outside, it is absolute."""
    windows = re.match(r"[A-Za-z]:|\\\\", project or path)
    paths = ntpath if windows else posixpath
    root, full = (
        # On macOS, /tmp and /var are links into /private.
        re.sub(r"^/private(?=/(?:tmp|var|etc)\b)", "", paths.normpath(each))
        for each in (project, paths.join(project, folder, path))
    )
    root = root.rstrip(paths.sep) + paths.sep
    if project and paths.normcase(full).startswith(paths.normcase(root)):
        full = full[len(root) :]
    return str(full.replace(paths.sep, "/"))


def is_outside(name: str) -> bool:
    """Of a name that `relative` gave."""
    return bool(re.match(r"/|\.\./|\w:", name))


def named_in(text: str, project: str, folder: str = "") -> tuple[str, ...]:
    """The project's files that a text names first. A name with no folder stays so."""
    paths: dict[str, None] = {}
    # Going back from each ending is many times quicker than trying every word.
    for ending in islice(_ENDING.finditer(text), 4 * MAX_NAMED):
        start = _BACKWARDS.match(text[max(ending.start() - 200, 0) : ending.start()][::-1])
        if start:
            paths[start[0][::-1] + ending[0]] = None
    names = (
        # A diff puts a/ and b/ before its paths, and shortens some with dots.
        relative(re.sub(r"^[ab]/", "", path), project, folder) if "/" in path else path
        for path in paths
        if "..." not in path and "node_modules/" not in path
    )
    return tuple(dict.fromkeys(name for name in names if not is_outside(name)))[:MAX_NAMED]
