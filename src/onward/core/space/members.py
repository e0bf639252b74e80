"""Who is in a space. Each function gives a new roster, or refuses and changes nothing."""

import string
import unicodedata

from msgspec.structs import replace

from onward.core.refusal import Refusal
from onward.core.space import events
from onward.core.space.events import ANYONE, MAX_KEYS, MAX_NAME_CHARS
from onward.core.space.model import Member, OpenInvitation, PublicKey, Roster

MAX_INVITATIONS = 100

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# What a phone's keyboard or a paste puts in a name, none of which the fold takes.
_AS_TYPED = str.maketrans(
    "\u2018\u2019\u00b4\u2010\u2011\u2013",
    "'''---",
    "\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff",
)
_NAME_ASCII = frozenset(string.ascii_letters + string.digits + " ._-'")


def lower(text: str) -> str:
    """A to Z alone: what other letters lower to depends on the language and its release."""
    return text.translate(_LOWER)


def tidy(typed: str) -> str:
    """For a name that a person typed. The fold never calls this."""
    return " ".join(unicodedata.normalize("NFC", typed.translate(_AS_TYPED)).split())


def check_name(name: str) -> None:
    def fits(char: str) -> bool:
        return char in _NAME_ASCII or (
            char >= "\u00c0" and not "\u2000" <= char <= "\u206f" and char != "\ufeff"
        )

    plain = all(map(fits, name)) and name == name.strip(" ") and lower(name) != ANYONE
    if not (plain and 0 < len(name) <= MAX_NAME_CHARS):
        raise Refusal(
            "invalid_name",
            f"A name has 1 to {MAX_NAME_CHARS} letters, digits, spaces or . _ - ' and is not "
            f"“{ANYONE}”. Choose another.",
        )


def unknown_member(space: Roster, name: str) -> Refusal:
    return Refusal(
        "unknown_agent",
        f"{space.name} has no member called {name}. Name one of its members.",
        members=[f"{each.name} ({each.role})" for each in space.present],
    )


def create(event: events.Create, key: str) -> Roster:
    check_name(event.name)
    space = Roster(event.name, event.person, event.claim_seconds)
    person = Member(event.person, "person", event.person)
    return _with_key(space, person, PublicKey(key, event.box, False, key))


def invite(space: Roster, person: Member, event: events.Invite, time: int) -> Roster:
    still_open = [each for each in space.invitations if time < each.until]
    if len(still_open) >= MAX_INVITATIONS:
        raise Refusal("too_large", "Too many invitations are open. Wait for one to expire.")
    _check_unused(space, event.key)
    invitation = OpenInvitation(event.key, person.name, event.device, time + event.seconds * 1000)
    return replace(space, invitations=[*still_open, invitation])


def invitation_of(space: Roster, key: str, time: int) -> OpenInvitation:
    for invitation in space.invitations:
        if invitation.key == key and time < invitation.until:
            return invitation
    raise spent_invitation()


def spent_invitation() -> Refusal:
    return Refusal(
        "invitation_spent",
        "This invitation was already used, has expired, or ended when a member was removed. "
        "Ask for a new one.",
    )


def join(space: Roster, key: str, event: events.Join, time: int) -> Roster:
    invitation, name = invitation_of(space, key, time), event.person
    if invitation.device and name != invitation.by:
        raise Refusal(
            "not_allowed",
            f"This invitation adds a device of {invitation.by}. Join under that name.",
        )
    if not invitation.device and space.named(name):
        raise _taken(name)
    own = PublicKey(event.key, event.box, False, event.key)
    joined = _with_key(space, Member(name, "person", name), own)
    return replace(joined, invitations=[each for each in space.invitations if each.key != key])


def agent(space: Roster, person: Member, event: events.Agent, signer: str) -> Roster:
    """A new agent, or one more key for an agent of the same owner."""
    known = space.named(event.name)
    if known and (known.kind, known.owner) != ("agent", person.name):
        raise _taken(event.name)
    key = PublicKey(event.key, event.box, event.hosted, signer)
    return _with_key(space, Member(event.name, "agent", person.name), key)


def rules(space: Roster, person: Member, event: events.Rules) -> Roster:
    return _replacing(space, replace(person, rules=event.rules))


def without(space: Roster, keys: list[str]) -> Roster:
    """Without these keys, and without the agents of a person who has no key left."""
    gone = set(keys)
    left = [replace(m, keys=[key for key in m.keys if key.key not in gone]) for m in space.members]
    owners = {each.name for each in left if each.kind == "person" and each.keys}
    return replace(space, members=[m if m.owner in owners else replace(m, keys=[]) for m in left])


def remove(space: Roster, person: Member, event: events.Remove) -> Roster:
    if person.name != space.creator:
        raise Refusal("not_allowed", f"Only the creator can remove. Ask {space.creator}.")
    if not all(space.holding(key) for key in event.keys):
        raise Refusal("unknown_key", "No member has that key. See `onward space show`.")
    after = without(space, event.keys)
    if not any(each.name == space.creator for each in after.present):
        raise Refusal("not_allowed", "The creator cannot be removed. Name another member.")
    if [box.key for box in event.boxes] != [key.key for key in after.keys]:
        raise Refusal("bad_boxes", "Every key that stays must get the new secret. Try again.")
    # The removed one may have seen any open invitation.
    return replace(after, invitations=[], logs=[*space.logs, event.next])


def _with_key(space: Roster, member: Member, key: PublicKey) -> Roster:
    check_name(member.name)
    _check_unused(space, key.key)
    if max(len(space.keys), len(space.members)) >= MAX_KEYS:
        raise Refusal("too_large", f"A space holds at most {MAX_KEYS} keys. Make another space.")
    if known := space.named(member.name):
        return _replacing(space, replace(known, keys=[*known.keys, key]))
    if any(lower(each.name) == lower(member.name) for each in space.members):
        raise _taken(member.name)
    return replace(space, members=[*space.members, replace(member, keys=[key])])


def _replacing(space: Roster, member: Member) -> Roster:
    return replace(space, members=[member if m.name == member.name else m for m in space.members])


def _check_unused(space: Roster, key: str) -> None:
    if space.holding(key) or any(each.key == key for each in space.invitations):
        raise Refusal("key_taken", "That key is already in this space. Try again.")


def _taken(name: str) -> Refusal:
    return Refusal(
        "name_taken",
        f"This space has or had a member called {name}. Choose another name. To add a device of "
        "your own, get an invitation from `onward space invite --device`.",
    )
