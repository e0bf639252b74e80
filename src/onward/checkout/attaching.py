"""A checkout's unpushed work as an attachment of a handoff."""

from collections.abc import Iterable
from pathlib import Path

from onward.checkout import changes, patches
from onward.checkout.git import Git
from onward.checkout.workspace import CHANGES, changes_in, without_changes, workspace_of
from onward.core.entry import sha256
from onward.core.exports import Imported
from onward.core.operations import checked_state
from onward.core.state import Json
from onward.core.unknown import keeping_unknown


def with_changes(document: Imported, folder: Path, since: str | None = None) -> Imported:
    """`document` with the workspace and the unpushed work of the checkout around `folder`."""
    git = Git.require(folder, "Run this in the project, or leave out --with-changes.")
    state = checked_state(document.state, document.carried)
    state = keeping_unknown(state, without_changes(state) | {"workspace": workspace_of(git)})
    collected = changes.collect(git, since)
    document = document._replace(state=state, remarks=(*document.remarks, *collected.notices))
    return document.attach(CHANGES, collected.data, "text/x-diff") if collected.data else document


def attached(state: Json, attachments: Iterable[bytes]) -> str:
    """The changes that would leave with `state`, for a person to read."""
    wanted = (changes_in(state) or {}).get("sha256")
    found = next((data for data in attachments if sha256(data) == wanted), None)
    return patches.readable(patches.decode(found)) if found else ""
