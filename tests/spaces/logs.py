"""Adds new cases to spec/vectors/spaces.json: `python -m tests.spaces.logs`.

The cases here are sealed logs. Each entry's outcome, and what stays unread, is stated by hand.
"""

import base64
import json
from unittest import mock

from onward.core import entry
from onward.core.entry import Actor, Head, seal_entry
from onward.core.keys import Keys
from tests.spaces import scenes
from tests.spaces.scenes import DEFAULTS, TASK, Scene, announced, key_of
from tests.support import ROOT

KEYS = Keys("edit", bytes(32))
ASK = {"type": "ask", "id": "a", "task": TASK} | DEFAULTS["ask"] | {"to": "anyone"}


def flipped(blob):
    return blob[:-1] + bytes([blob[-1] ^ 1])


def sealed_as(version, *arguments):
    with mock.patch.object(entry, "FORMAT_VERSION", version):
        return seal_entry(*arguments)


class Written:
    """Ada's space, with Bo in it and an open invitation for Cy, in entries 1 to 4."""

    def __init__(self, name, cast=True):
        self.name, self.entries, self.parent = name, [], None
        if cast:
            events = [each["event"] for each in Scene("the cast").case["events"]]
            for who, event in zip(("Ada", "Ada", "for Bo", "Ada"), events, strict=False):
                self.add(who, event, "ok")

    def add(self, who, event, outcome, chained=True, head=bytes, part=bytes, version=1, **changes):
        """`head` and `part` change the sealed bytes."""
        seq, actor = len(self.entries) + 1, Actor(who, "human", key_of(who).signing)
        body = event if isinstance(event, bytes) else json.dumps(event).encode()
        plain = Head(**{"kind": "space", "parent": self.parent} | changes)
        sealed, digest = sealed_as(version, KEYS, actor, seq, plain, [body])
        self.parent, self.last = digest if chained else self.parent, digest
        blobs = {"head": head(sealed.head), "body": part(sealed.parts[0])}
        intact = version == 1 and [*blobs.values()] == [sealed.head, *sealed.parts]
        encoded = {name: base64.b64encode(blob).decode() for name, blob in blobs.items()}
        stated = {"intact": intact, "outcome": outcome, "parent": self.parent}
        self.entries.append({"seq": seq, "time": seq, **encoded, **stated})
        return self

    def ends(self, *unread, format=1):
        rows = [dict(zip(("seq", "by", "invited", "why"), each, strict=True)) for each in unread]
        ending = {"unread": rows, "format": format}
        return {"name": self.name, "secret": KEYS.text, "log": self.entries, **ending}


def logs():
    s = Written("junk that no member signed")
    s.add("Bo", ASK, "skipped", False, head=lambda _: b"\x09anything")
    s.add("Mallory", ASK, "skipped", False, version=2).add("Mallory", b"{", "skipped")
    s.add("Mallory", ASK, "skipped", part=flipped).add("Mallory", {"type": "x"}, "invalid_input")
    yield s.add("Mallory", ASK, "not_a_member").add("Bo", ASK, "ok").ends()
    s = Written("an event that breaks a rule, or names the wrong parent")
    s.add("Bo", ASK | {"to": "Di"}, "unknown_agent")
    yield s.add("Bo", ASK, "skipped", False, parent="0" * 64).add("Bo", ASK, "ok").ends()
    s = Written("extra data is ignored")
    yield s.add("Bo", ASK, "ok", extra={"mood": [1]}).add("Bo", ASK, "duplicate", extra=7).ends()

    for name, why, event, outcome, changes in (
        ("a newer field", "newer", ASK | {"urgent": True}, "invalid_input", {}),
        ("a newer type", "newer", {"type": "question", "id": "1"}, "invalid_input", {}),
        ("a newer kind", "newer", ASK, "skipped", {"kind": "poll", "chained": False}),
        ("a newer seal", "newer", ASK, "skipped", {"version": 2, "chained": False}),
        ("no JSON", "unreadable", b"{", "skipped", {}),
        ("a body that does not open", "unreadable", ASK, "skipped", {"part": flipped}),
    ):
        s = Written(f"a member signs {name}").add("Bo", event, outcome, **changes)
        yield s.add("Ada", ASK, "ok").ends((5, "Bo", False, why))

    join = {"type": "join", "id": "j", "person": "Cy", **announced("Cy")}
    s = Written("each signer is noted once, and an invitation's holder too")
    s.add("Bo", b"{", "skipped").add("Bo", [], "invalid_input")
    s.add("for Cy", join | {"avatar": ""}, "invalid_input")
    yield s.ends((5, "Bo", False, "unreadable"), (7, "Ada", True, "newer"))
    s = Written("a member follows an entry that does not open")
    s.add("Ada", ASK, "skipped", False, head=flipped)
    s.add("Bo", ASK, "skipped", False, parent=s.last)
    yield s.ends((6, "Bo", False, "lost"))
    create = Scene("the cast").case["events"][0]["event"]
    s = Written("a space that is created in a newer format", cast=False)
    yield s.add("Ada", create | {"format": 3}, "invalid_input").ends(format=3)


if __name__ == "__main__":
    file = ROOT / "spec" / "vectors" / "spaces.json"
    kept = {case["name"]: case for case in json.loads(file.read_bytes())}
    for make in (
        scenes.membership,
        scenes.forgeries,
        scenes.gates,
        scenes.lives,
        scenes.secrets,
        scenes.extras,
        logs,
    ):
        for case in make():
            kept.setdefault(case["name"], case)
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in kept.values())
    file.write_text(f"[\n{lines}\n]\n")
