"""A merge, rebase or the like that a checkout is in the middle of."""

import contextlib
from pathlib import Path

from onward.checkout.git import UNFINISHED, Git
from onward.core.refusal import Refusal
from onward.core.text import excerpt

_MARKS = UNFINISHED | {"BISECT_LOG": "A bisection"}


def unfinished(folder: Path) -> str | None:
    """A sentence, which is empty if there is none. None if git cannot tell."""
    with contextlib.suppress(Refusal):
        if git := Git.find(folder):
            own = Path(git.text("rev-parse", "--absolute-git-dir"))
            if not (what := next((v for k, v in _MARKS.items() if (own / k).exists()), "")):
                return ""
            unmerged = (each.partition("\t")[2] for each in git.text("ls-files", "-uz").split("\0"))
            paths = ", ".join(dict.fromkeys(filter(None, unmerged)))
            conflicts = f", with conflicts in {excerpt(paths, 600)}" if paths else ""
            return f"{what} was in progress in the checkout{conflicts}."
    return None
