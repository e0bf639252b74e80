"""The handoffs that this device knows: their keys, and the last version that it saw of each."""

import re
import time

import msgspec

from onward.client import index
from onward.client.keyring import Keyring
from onward.client.outlines import Outline, of_version
from onward.core import codes
from onward.core.entry import Entry, sha256
from onward.core.keys import Keys
from onward.core.links import Link, parse_link
from onward.core.refusal import Refusal
from onward.core.state import Json, title_of

_REFERENCE = re.compile(r"h[0-9a-f]{11}")


class Known(msgspec.Struct, frozen=True, rename="camel"):
    relay: str
    secret: str
    version: int = 0
    hash: str = ""
    title: str = ""
    expires_at: int | None = None
    gone: bool = False
    copied: bool = False  # put on its relay by `onward copy`
    outline: Outline = Outline()
    place: str = ""  # of the project in which this device made it
    repository: str = ""  # of the project in which another of my devices made it
    log_id: str = ""  # deriving it is most of what a listing would cost
    indexed: bool = False  # its words are in the index

    def __repr__(self) -> str:
        return f"<Known {self.link!r}>"

    @property
    def link(self) -> Link:
        return Link(self.relay, Keys.from_text(self.secret))

    @property
    def access(self) -> str:
        """As its link's, without decoding the key."""
        return "view" if self.secret.startswith("v") else "edit"

    @property
    def overdue(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time() * 1000


def reference_of(link: Link) -> str:
    """A name that works on this device and gives nothing away. A copy elsewhere has another."""
    return "h" + sha256(f"{link.relay}/h/{link.keys.id}".encode())[:11]


def space_code(text: str) -> str:
    """The letters of a handoff's code in a space, if `text` is one."""
    letters = codes.normalize(text) if len(text) <= 20 and "/" not in text else ""
    return letters if codes.is_code(letters, codes.SPACE_LETTERS) else ""


def is_reference(text: str) -> bool:
    """Whether it stands for a link, and holds no key."""
    return bool(_REFERENCE.fullmatch(text.strip().lower()) or space_code(text))


def resolve(keyring: Keyring, text: str) -> Link:
    """The link that `text` is, or that this device lists under it."""
    if not _REFERENCE.fullmatch(text.strip().lower()):
        return parse_link(text)
    if record := keyring.get("handoff", text.strip().lower()):
        return msgspec.convert(record, Known).link
    raise Refusal(
        "unknown_reference",
        "This device knows no handoff by that reference; references work only where they were "
        "listed. List the handoffs again, or use the link.",
    )


def recall(keyring: Keyring, link: Link) -> Known | None:
    record = keyring.remembers and keyring.get("handoff", reference_of(link))
    return msgspec.convert(record, Known) if record else None


def by_reference(keyring: Keyring) -> dict[str, Known]:
    return msgspec.convert(keyring.all("handoff"), dict[str, Known])


def recall_all(keyring: Keyring) -> list[Known]:
    """Most recently changed first."""
    return list(by_reference(keyring).values())[::-1]


def put_in_order(keyring: Keyring, links: list[Link]) -> None:
    """For those that arrived together: they go up the list in the order of their last versions."""
    with keyring.transaction():
        found = {reference_of(link): seen for link in links if (seen := recall(keyring, link))}
        for reference in sorted(found, key=lambda each: found[each].outline.time):
            keyring.put("handoff", reference, found[reference])


def facts_of(state: Json, entry: Entry) -> Json:
    """What to `remember` of a version that was opened."""
    return {"title": title_of(state), "outline": of_version(state, entry), "state": state}


def remember(keyring: Keyring, link: Link, **facts: object) -> None:
    """Note `facts` (fields of `Known`). The key only gets stronger, and the version only newer.

    With the fact `state`, its words replace those in the index.
    """
    state, version = facts.pop("state", None), facts.get("version")
    if state is not None or facts.get("gone"):
        facts["indexed"] = state is not None

    def is_behind(old: Known | None) -> bool:
        return bool(old and isinstance(version, int) and version < old.version)

    def merged(old: Known | None) -> Known:
        new = old or Known(link.relay, link.keys.text)
        if link.keys.allows("edit"):
            new = msgspec.structs.replace(new, secret=link.keys.at("edit").text)
        always = {"gone": False, "log_id": link.keys.id}
        return new if is_behind(old) else msgspec.structs.replace(new, **always | facts)

    # Most reads learn nothing new, and need no write lock. In a sandbox a read goes on unnoted.
    if not keyring.remembers or keyring.read_only or merged(old := recall(keyring, link)) == old:
        return
    from onward.core.words import words_of  # slow to import

    words = words_of(state) if isinstance(state, dict) and keyring.on_disk else None
    with keyring.transaction():
        reference, old = reference_of(link), recall(keyring, link)
        new = merged(old)
        write = keyring.amend if old and _only_fills_in(old, new) else keyring.put
        write("handoff", reference, new)
        if facts.get("gone"):
            index.drop(keyring, reference)
        elif words is not None and not is_behind(old):
            index.put(keyring, reference, words)
        if link.keys.level == "owner":
            keyring.put("owner", link.keys.id, link.keys.text)


def _only_fills_in(old: Known, new: Known) -> bool:
    """What an earlier release did not note is no change, and moves nothing up the list."""
    outline = old.outline if old.outline.time else new.outline
    filled = msgspec.structs.replace(old, outline=outline, log_id=new.log_id, indexed=new.indexed)
    return filled == new


def owner_keys(keyring: Keyring, link: Link) -> Keys:
    secret = keyring.get("owner", link.keys.id)
    return Keys.from_text(secret) if secret else link.keys.at("owner")


def owner_token(keyring: Keyring, link: Link) -> str:
    """It deletes a handoff or changes its retention, and opens nothing."""
    kept: str | None = keyring.get("owner-token", link.keys.id)
    return kept or owner_keys(keyring, link).token("owner")
