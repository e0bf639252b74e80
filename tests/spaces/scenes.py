"""The cases of spec/vectors/spaces.json that are made of events, keys or invitations.

Each event's outcome and each task's phase is stated here, and only the final state is recorded.
"""

from msgspec import to_builtins

from onward.core.entry import sha256
from onward.core.keys import Keys
from onward.core.space import fold, rules, tasks
from onward.core.space.keys import Invitation, MemberKey, seal_box, space_key
from onward.core.space.members import without

TASK = "t0123456789"
SECRET = Keys("edit", bytes(32)).text
PACKET = {
    "task": "Draft hero copy",
    "deliverable": "document",
    "doneWhen": ["Short headline", "Clear call to action"],
    "context": "",
    "files": ["brand.md", "src/hero.tsx"],
}
RUN = {"command": "wc -w", "exit": 0, "output": "7", "commit": "", "dirty": False, "criteria": [0]}
EVIDENCE = [{"criterion": 0, "detail": "Seven words"}, {"criterion": 1, "detail": "One verb"}]
DEFAULTS = {
    "ask": {"to": "Muse", "packet": PACKET, "deadline": 0, "claimSeconds": 60},
    "decide": {"verdict": "allow", "agents": ["Muse"], "reason": ""},
    "claim": {},
    "checkpoint": {"progress": "Half", "decisions": [], "filesTouched": [], "nextSteps": []},
    "return": {"summary": "Done", "output": "Ship it", "evidence": EVIDENCE, "runs": []},
    "accept": {"result": 1, "reason": ""},
    "challenge": {"result": 1, "reason": "Too vague"},
    "verify": {"result": 1, "reason": "", "criteria": [0], "runs": []},
    "deadline": {},
} | {kind: {"reason": ""} for kind in ("decline", "reassign", "cancel")}


def key_of(name):
    return MemberKey(bytes.fromhex(sha256(name.encode())))


def announced(name):
    return {"key": key_of(name).public, "box": key_of(name).box}


def rule(effect, **fields):
    return {"effect": effect, "from": "", "agent": "", "deliverable": "", "files": []} | fields


def outlook(state, time):
    """What a client shows of each task at `time`."""
    return {
        name: {
            "phase": tasks.phase(state.space, task := tasks.at(stored, time)),
            "standing": tasks.evidence_levels(task),
            "gates": {m.name: rules.ruling(state.space, task, m) for m in state.space.present},
        }
        for name, stored in state.tasks.items()
    }


class Scene:
    """Ada owns Atlas; Bo owns Muse and the hosted Echo; Cy owns no agent."""

    def __init__(self, name, cast=True):
        self.state, self.time, self.count = fold.State(), 1_000_000, 0
        self.format = 1
        self.case = {"name": name, "events": []}
        if cast:
            self.create()
            for person in ("Bo", "Cy"):
                self.invite("Ada", f"for {person}").join(f"for {person}", person)
            self.agent("Ada", "Atlas").agent("Bo", "Muse").agent("Bo", "Echo", hosted=True)
            if name != "the cast":
                self.case = {"name": name, "after": "the cast", "events": []}

    def raw(self, who, event, outcome, extra=None):
        signer, _, origin = who.partition("@")
        origin = origin or ("mcp" if signer in ("Atlas", "Muse", "Echo") else "human")
        signed = fold.Signed(self.time, key_of(signer).public, origin, event, extra, self.format)
        assert (got := fold.apply(self.state, signed)) == outcome, (self.case["name"], event, got)
        self.case["events"].append(signed._asdict() | {"outcome": outcome})
        return self

    def do(self, who, kind, outcome="ok", /, extra=None, **fields):
        self.count += 1
        base = {"task": TASK} | DEFAULTS[kind] if kind in DEFAULTS else {}
        return self.raw(who, {"type": kind, "id": str(self.count)} | base | fields, outcome, extra)

    def wait(self, seconds):
        self.time += round(seconds * 1000)
        return self

    def create(self, outcome="ok", **fields):
        fixed = {"format": 1, "name": "Launch", "person": "Ada", "claimSeconds": 60}
        return self.do("Ada", "create", outcome, **fixed | {"box": "0" * 64} | fields)

    def invite(self, who, label, outcome="ok", device=False):
        return self.do(who, "invite", outcome, key=key_of(label).public, seconds=10, device=device)

    def join(self, label, person, outcome="ok", key=None):
        return self.do(label, "join", outcome, person=person, **announced(key or person))

    def agent(self, who, name, outcome="ok", hosted=False, key=None):
        keys = announced(key or name)
        return self.do(who, "agent", outcome, name=name, hosted=hosted, **keys)

    def rules(self, *given):
        return self.do("Bo", "rules", rules=list(given))

    def remove(self, who, name, outcome="ok", skip=0):
        keys = [key_of(name).public]
        staying = without(self.state.space, keys).keys[skip:]
        boxes = [{"key": each.key, "sealed": "0" * 160} for each in staying]
        return self.do(who, "remove", outcome, keys=keys, next="a" * 26, boxes=boxes)

    def claimed(self, **fields):
        return self.do("Atlas", "ask", **fields).do("Bo", "decide").do("Muse", "claim")

    def ends(self, phase=None, standing=None):
        seen = outlook(self.state, self.time)
        assert seen.get(TASK, {}).get("phase") == phase, (self.case["name"], seen)
        assert standing is None or seen[TASK]["standing"] == standing
        state = to_builtins(self.state)
        return self.case | {"state": state, "now": self.time, "outlook": seen}


def membership():
    yield Scene("the cast").ends()
    s = Scene("a space is created once, first", cast=False).do("Atlas", "ask", "out_of_order")
    s.create("invalid_input", format=2).create("invalid_name", name=" x")
    yield s.create(claimSeconds=60.0).create("out_of_order").ends()
    s = Scene("an invitation works once").invite("Bo", "i").join("other", "Di", "invitation_spent")
    s.join("i", "cy", "name_taken").join("i", "Di", "key_taken", key="Bo").join("i", "Di")
    yield s.join("i", "Ed", "invitation_spent").invite("Muse", "j", "not_allowed").ends()
    s = Scene("an invitation expires").invite("Bo", "i").wait(10)
    yield s.join("i", "Di", "invitation_spent").ends()
    s = (
        Scene("only a device invitation adds a device")
        .invite("Cy", "i")
        .invite("Cy", "j", "ok", True)
    )
    s.join("i", "Bo", "name_taken", key="phone").join("j", "Bo", "not_allowed", key="phone")
    yield s.join("j", "Cy", key="phone").do("phone", "ask").ends("waiting")
    s = Scene("names").agent("Cy", "Muse", "name_taken", key="x").agent("Bo", "Bo", "name_taken")
    for name in ("Anyone", "a/b", "a\n", "a\u202eb", "x "):
        s.agent("Cy", name, "invalid_name")
    s.agent("Cy", "😀" * 41, "invalid_input").agent("Cy", "😀" * 40).agent("Cy", "__proto__")
    yield s.agent("Cy", "Éa").agent("Cy", "éa").agent("Bo", "Muse", key="laptop").ends()
    s = Scene("removal").claimed().invite("Cy", "i").remove("Bo", "Cy", "not_allowed")
    s.remove("Ada", "Ada", "not_allowed").remove("Ada", "Di", "unknown_key")
    s.remove("Ada", "Bo", "bad_boxes", skip=1).remove("Ada", "Bo")
    s.do("Muse", "return", "not_a_member").join("i", "Di", "invitation_spent")
    yield s.do("Atlas", "reassign", "unknown_agent", to="Echo").ends("open")
    s = Scene("a removed person's request ends").do("Cy", "ask").remove("Ada", "Cy")
    yield s.invite("Ada", "i").join("i", "Cy", "name_taken").ends("cancelled")
    s = Scene("a removed Space Key can be replaced").remove("Ada", "Echo")
    yield s.agent("Bo", "Echo", hosted=True, key="new").do("Echo", "ask", "not_a_member").ends()
    pointer = {"secret": SECRET, "version": 2, "seal": "0" * 8, "title": "Notes"}
    moved = {"task": TASK, "handoff": pointer | {"secret": Keys("view", bytes(32)).text}}
    s = Scene("a packet is repointed once for each removal")
    s.do("Muse", "ask", to="Atlas", packet=PACKET | {"handoff": pointer})
    s.do("Bo", "repoint", "out_of_order", **moved).remove("Ada", "Echo")
    s.do("Cy", "repoint", "not_allowed", **moved).do("Bo", "repoint", **moved)
    s.do("Ada", "repoint", "out_of_order", **moved).do("Bo", "cancel").remove("Ada", "Cy")
    yield s.do("Ada", "repoint", **moved).ends("cancelled")
    s = Scene("a packet with no handoff gets none").do("Atlas", "ask").remove("Ada", "Cy")
    yield s.do("Ada", "repoint", "out_of_order", **moved).ends("waiting")
    s = Scene("a task's recipient is removed").do("Atlas", "ask").remove("Ada", "Bo")
    assert s.state.tasks[TASK].route[-1].step == "removed"
    yield s.remove("Ada", "Cy").ends("declined")
    shared = {"code": "abcdef", "secret": SECRET, "title": "Notes"}
    s = Scene("codes").do("Muse", "share", **shared).do("Cy", "share", "not_allowed", **shared)
    s.do("Ada", "share", **shared).do("Bo", "unshare", code="abcdef")
    yield s.do("Bo", "unshare", "unknown_code", code="aaaaaa").ends()


def forgeries():
    s = Scene("bodies that are no event")
    for body in (None, 7, "ask", [], {}, {"type": "future", "id": "1"}, {"type": "claim"}):
        s.raw("Ada", body, "invalid_input")
    s.do("Atlas", "ask", "invalid_input", badge="human written")
    s.do("Atlas", "ask", "invalid_input", task=TASK + "\n")
    for seconds in (True, "60", 0, 1.5):
        s.do("Atlas", "ask", "invalid_input", claimSeconds=seconds)
    yield s.ends()
    s = Scene("nobody speaks as another").do("Mallory", "ask", "not_a_member")
    for who in ("Bo", "Muse", "Ada@mcp", "Atlas@human"):
        s.do(who, "ask", "not_allowed", **{"for": "Atlas"})
    s.do("Ada", "ask", "not_allowed", **{"for": "Bo"})
    yield s.do("Ada", "ask", **{"for": "Atlas"}).ends("waiting")
    s = Scene("an agent neither approves nor sets rules").do("Atlas@human", "ask")
    s.do("Muse@human", "decide", "not_allowed").do("Muse", "rules", "not_allowed", rules=[])
    yield s.do("Ada", "decide").do("Muse", "claim", "needs_approval").ends("waiting")
    s = Scene("a repeat changes nothing").do("Atlas", "ask", id="x").do("Cy", "ask", "duplicate")
    yield s.do("Atlas", "cancel", "duplicate", id="x").do("Bo", "decide", id="x").ends("open")
    s = Scene("a bad request").do("Atlas", "ask", "unknown_agent", to="muse")
    s.do("Atlas", "ask", "not_allowed", to="Atlas").do("Muse", "claim", "unknown_task")
    s.do("Atlas", "ask", "too_large", packet=PACKET | {"context": "é" * 8_160})
    yield s.do("Atlas", "ask", "invalid_deadline", deadline=s.time).ends()


def gates():
    for name, given, phase in (
        ("no rule", [], "waiting"),
        ("by owner", [rule("allow", **{"from": "Ada"})], "open"),
        ("by agent that asks", [rule("deny", **{"from": "Atlas"})], "denied"),
        ("another asker", [rule("allow", **{"from": "Cy"})], "waiting"),
        ("another agent", [rule("allow", agent="Echo")], "waiting"),
        ("the first that fits", [rule("ask", deliverable="DOCUMENT"), rule("allow")], "waiting"),
        ("another deliverable", [rule("deny", deliverable="code"), rule("allow")], "open"),
        ("allow needs every file", [rule("allow", files=["*.md"])], "waiting"),
        ("allow with every file", [rule("allow", files=["*.MD", "./src/h*o.*"])], "open"),
        ("deny needs one file, in any folder", [rule("deny", files=["hero.tsx"])], "denied"),
        ("only a star is special", [rule("deny", files=["brand.m?", "[b]rand.md"])], "waiting"),
        ("stars do not overlap", [rule("deny", files=["brand.*.md"])], "waiting"),
    ):
        yield Scene(f"rules: {name}").rules(*given).do("Atlas", "ask").ends(phase)
    for name, effect, files, phase in (
        ("no file is not every file", "allow", [], "waiting"),
        ("backslashes", "allow", [".\\docs\\\\a.md"], "open"),
        ("climbing out is not allowed", "allow", ["docs/../.env"], "waiting"),
        ("climbing is denied", "deny", ["a/../b"], "denied"),
    ):
        s = Scene(f"rules: {name}").rules(rule(effect, files=["docs/*"]))
        yield s.do("Atlas", "ask", packet=PACKET | {"files": files}).ends(phase)
    yield Scene("an owner's own request").do("Echo", "ask").ends("open")
    s = Scene("denied").do("Atlas", "ask").do("Bo", "decide", verdict="deny")
    yield s.do("Muse", "claim", "denied").ends("denied")
    s = Scene("an approval beats no deny rule").rules(rule("deny")).do("Atlas", "ask")
    yield s.do("Bo", "decide").ends("denied")
    s = Scene("an agent singled out").rules(rule("ask", agent="Echo")).claimed().wait(60)
    s.do("Echo", "claim", "needs_approval").do("Bo", "decide", agents=["Echo"])
    yield s.do("Echo", "claim").ends("claimed")
    s = Scene("a denial of a claimed task").claimed().do("Bo", "decline", **{"for": "Muse"})
    yield s.do("Bo", "decide", verdict="deny").do("Muse", "return", "out_of_order").ends("denied")
    s = Scene("a person at work").do("Atlas", "ask", to="anyone")
    s.do("Cy@cli", "claim", "needs_approval").do("Atlas", "claim", "not_allowed")
    yield s.do("Cy", "claim").do("Cy", "return").ends("returned")


def lives():
    s = Scene("the whole route").claimed().do("Echo", "claim", "already_claimed")
    s.wait(59).do("Muse", "checkpoint").wait(59).do("Muse", "checkpoint").wait(59.999)
    s.do("Echo", "claim", "already_claimed").wait(0.001).do("Muse", "checkpoint", "claim_lapsed")
    s.do("Echo", "claim").do("Muse", "return", "late").do("Muse", "return", "not_allowed")
    s.do("Echo", "return").do("Atlas", "challenge").do("Echo", "return", "out_of_order")
    s.do("Echo", "claim").do("Echo", "return").do("Cy", "verify", "stale_result")
    s.do("Cy", "verify", result=2, runs=[RUN]).do("Atlas", "accept", result=2)
    yield s.do("Atlas", "cancel", "out_of_order").ends("accepted", ["verified", "claimed"])
    yield Scene("a claim lapses with no event").claimed().wait(60).ends("open")
    s = Scene("evidence").claimed().do("Muse", "return", "missing_evidence", evidence=EVIDENCE[:1])
    s.do("Muse", "return", "unknown_criterion", runs=[RUN | {"criteria": [2]}])
    s.do("Muse", "return", runs=[RUN, RUN | {"exit": 1, "criteria": [1]}])
    yield s.ends("returned", ["recorded", "claimed"])
    s = Scene("who reviews").claimed().do("Atlas", "accept", "out_of_order").do("Muse", "return")
    s.do("Muse", "verify", "not_allowed").do("Muse", "challenge", "not_allowed")
    yield s.do("Cy", "accept", "not_allowed").do("Ada", "accept").ends("accepted")
    s = Scene("declined").do("Atlas", "ask").do("Echo", "decline", "not_allowed")
    yield s.do("Muse", "decline").ends("declined")
    s = Scene("reassigned").claimed().do("Muse", "reassign", "not_allowed", to="Echo")
    s.do("Atlas", "reassign", to="Echo").do("Muse", "claim", "not_allowed")
    yield s.do("Muse", "return", "late").ends("open")
    s = Scene("a deadline passes").claimed(deadline=1_030_000).wait(30)
    yield s.do("Muse", "return", "late").do("Muse", "claim", "out_of_order").ends("expired")
    s = Scene("a deadline is lifted").claimed(deadline=1_090_000).wait(100)
    yield s.do("Atlas", "deadline", deadline=0).do("Echo", "claim").ends("claimed")
    s = Scene("cancelled").claimed().do("Cy", "cancel", "not_allowed").do("Atlas", "cancel")
    yield s.do("Muse", "return", "out_of_order").ends("cancelled")


def secrets():
    member, log = key_of("Bo"), Keys("edit", bytes(32))
    sealed = seal_box(log, member.box)
    known = {"seed": member.seed.hex(), **announced("Bo")}
    yield {"name": "a box", **known, "sealed": sealed, "opens": log.text}
    yield {"name": "an altered box", **known, "sealed": sealed[:-8] + "0" * 8, "opens": None}
    yield {"name": "an empty box", **known, "sealed": "0" * 160, "opens": None}
    for purpose, keys in (("space/rekey/2", log), ("space/owner", Keys("owner", bytes(32)))):
        box = known | {"sealed": seal_box(keys, member.box, purpose)}
        yield {"name": f"a box for {purpose}", **box, "purpose": purpose, "opens": keys.text}
        yield {"name": f"a box for {purpose} opens for no other", **box, "opens": None}
    yield {"name": "a Space Key", **known, "secret": log.text, "spaceKey": space_key(log, member)}
    invitation = Invitation("https://relay.example.org/x", Keys("owner", bytes(range(32))))
    url = invitation.url
    parsed = {"relay": invitation.relay, "id": invitation.keys.id, "key": invitation.signer.public}
    for name, text in (
        ("clean", url),
        ("in a sentence", f"Join us: <{url}>."),
        ("escaped", url.replace("#", "%23").replace("_", "\\_")),
        ("wrapped", f"{url[:70]}\r\n> {url[70:]}\n> Thanks"),
    ):
        yield {"name": f"an invitation, {name}", "invitation": text, "parsed": parsed}
    for name, text in (
        ("cut", url[:-1]),
        ("with no key", url.partition("#")[0]),
        ("changed", url[:-9] + "7" + url[-8:]),
    ):
        yield {"name": f"an invitation, {name}", "invitation": text, "error": "invalid_invitation"}


def extras():
    pointer = {"secret": SECRET, "version": 1, "seal": "0" * 8, "title": "The work"}
    work = {"handoff": pointer}
    s = Scene("a checkpoint and a result carry a handoff").claimed()
    s.do("Muse", "checkpoint", extra=work).do("Muse", "checkpoint", extra={"released": True})
    yield s.do("Muse", "return", extra={"handoff": pointer | {"version": 2.0}}).ends("returned")
    s = Scene("extra data that does not fit is ignored").claimed()
    for number, odd in enumerate([SECRET, pointer | {"seal": "x"}, pointer | {"more": 1}, None]):
        s.do("Muse", "checkpoint", progress=str(number), extra={"handoff": odd, "released": 1})
    yield s.do("Muse", "return", extra={"question": "yes", "released": True}).ends("returned")
    s = Scene("a challenge replies to a question").claimed()
    s.do("Muse", "return", extra=work | {"question": True})
    yield s.do("Atlas", "challenge").ends("open")
    s = Scene("in format 1 a released claim runs on").claimed()
    yield s.do("Muse", "checkpoint", extra={"released": True}).ends("claimed")
    s = Scene("in format 2 a release ends the claim").claimed()
    s.format = 2
    s.do("Muse", "checkpoint", extra={"released": True}).do("Echo", "claim")
    yield s.do("Muse", "return", "late", extra=work).ends("claimed")
