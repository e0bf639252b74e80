"""What the keyring keeps of a handoff's latest version, so that finding work opens no handoff."""

import msgspec

from onward.core.entry import Entry, fingerprint
from onward.core.remotes import repository_of
from onward.core.state import Json
from onward.core.text import excerpt

# The latest hops are enough to tell which sessions a handoff has taken in.
_MAX_SESSIONS = 50


class Outline(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """`time` is the version's, in milliseconds. `session` is the one in which the work stopped.

    `digests` say, by session, how much of each the version holds. A history that was set apart
    from another device's has its `first_signer`, and that `rival`'s reference and last hash.
    """

    time: int = 0
    signer: str = ""
    author: str = ""
    agent: str = ""
    session: str = ""
    digests: dict[str, str] = {}
    repository: str = ""
    branch: str = ""
    commit: str = ""
    unfinished: bool = False
    first_signer: str = ""
    rival: tuple[str, ...] = ()


def of_version(state: Json, entry: Entry) -> Outline:
    outline = of_state(state, entry.time, fingerprint(entry.author_key), entry.head.author)
    match entry.head.extra:
        case {"signer": str(signer), "rival": [str(reference), str(last)]}:
            rival = reference[:12], last[:64]
            return msgspec.structs.replace(outline, first_signer=signer[:16], rival=rival)
    return outline


def of_state(state: Json, time: int = 0, signer: str = "", author: str = "") -> Outline:
    hops, workspace = state.get("hops", []), state.get("workspace", {})
    stopped_in = state.get("stop", {}).get("hop")
    last: Json = next((each for each in hops if each["id"] == stopped_in), hops[-1] if hops else {})
    return Outline(
        time=time,
        signer=signer,
        author=excerpt(author, 60),
        agent=_text(last, "agent") or _text(state.get("capture", {}), "agent"),
        session=_text(last, "session"),
        digests={
            session: _text(each, "digest")
            for each in hops[-_MAX_SESSIONS:]
            if (session := _text(each, "session"))
        },
        repository=repository_of(_text(workspace, "remote")),
        branch=_text(workspace, "branch"),
        commit=_text(workspace, "commit"),
        unfinished=_is_unfinished(state),
    )


def _text(record: Json, name: str) -> str:
    """Any editor can put anything in a record."""
    value = record.get(name)
    return value[:300] if isinstance(value, str) else ""


def _is_unfinished(state: Json) -> bool:
    tasks = state.get("tasks", [])
    if any(each.get("status") != "done" for each in tasks):
        return True
    if "stop" in state:
        return bool(state["stop"].get("status") != "answered")
    # A note is written to be taken up, unless it says that all is done.
    return not tasks
