"""Writes spec/vectors/rules.json: `python -m tests.spaces.rule_cases`. Each answer is stated here.

The space is "the cast" of spaces.json, and the rules are Bo's.
"""

import json

from tests.spaces.scenes import PACKET, Scene, rule
from tests.support import ROOT

ADA, ATLAS, CY = ({"from": name} for name in ("Ada", "Atlas", "Cy"))


def deny(*files, **fields):
    return rule("deny", files=list(files), **fields)


def allow(*files, **fields):
    return rule("allow", files=list(files), **fields)


def typed():
    folder = ["secrets/*", "secrets/"]
    inside = ["secrets/prod.key", "app/Secrets/a/b", "secrets", "./secrets/"]
    outside = ["secrets.md", "mysecrets/a"]
    for given, stored, shown, fits, misses in (
        (deny("secrets/"), folder, folder[:1], inside, outside),
        (deny(" secrets\\\r"), folder, folder[:1], inside, outside),
        (deny("secrets/*", "secrets/"), folder, folder[:1], inside, outside),
        (deny("/secrets/"), folder, folder[:1], [*inside, "/secrets/a"], outside),
        (deny("secrets"), ["secrets", "secrets/*"], None, inside, outside),
        (deny(".ssh"), [".ssh", ".ssh/*"], None, ["~/.ssh/config"], [".sshd"]),
        (deny("**/*.pem"), ["*.pem"], None, ["a.pem", "b/a.pem"], ["a.pem.md"]),
        (deny("prod.key", ".env*"), ["prod.key", ".env*"], None, ["a/.env.local"], ["env"]),
        (allow("docs/"), ["docs/*"], None, ["docs/a/b.md"], ["docs", "x/docs/a", "docs/../a"]),
        (allow("docs", "/tmp/"), ["docs", "/tmp/*"], None, ["/tmp/a"], ["docs/a", "tmp/a"]),
    ):
        name = f"{given['effect']} {' '.join(map(json.dumps, given['files']))}"
        answers = {"stored": stored, "shown": shown or stored, "fits": fits, "misses": misses}
        yield {"name": name, "typed": given, **answers}


def flaws():
    for name, rules, *found in (
        ("an allow before a narrower deny", [allow(**ADA), deny(".env*", **ADA)], (2, "never", 1)),
        ("a person covers their agent", [allow(**ADA), deny(**ATLAS)], (2, "never", 1)),
        ("an allow before a deny for all", [allow(**ADA), deny(".env*")], (2, "partly", 1)),
        ("an allow for all before a deny", [allow(agent="Muse"), deny(**CY)], (2, "partly", 1)),
        ("a denied file in an allowed folder", [allow("docs/*"), deny(".env*")], (2, "partly", 1)),
        ("an ask before a deny", [rule("ask", files=["a"]), deny("b")], (2, "partly", 1)),
        ("a wider pattern first", [deny("*.key"), allow("a/b.key")], (2, "never", 1)),
        ("the first cause", [allow(**CY), allow(), deny("a.b")], (3, "never", 1)),
        ("a folder from the first release's page", [deny("secrets/")], (1, "folder", 0)),
        ("a folder as it is stored now", [deny("secrets/*", "secrets/")]),
        ("the deny first", [deny(".env*"), allow(**ADA)]),
        ("an exception, then the rule", [allow(**ATLAS), deny(**ADA), deny()]),
        ("an exception for one file", [allow(".env.example"), deny(".env*")]),
        ("other askers", [allow(**ADA), deny(".env*", **CY)]),
        ("other deliverables", [allow(deliverable="Doc"), deny("a", deliverable="code")]),
        ("patterns that never meet", [allow("*.md"), deny("*.key")]),
    ):
        rows = [dict(zip(("number", "kind", "first"), each, strict=True)) for each in found]
        yield {"name": name, "rules": rules, "flaws": rows}


def changes():
    secret, plain, for_all, refused = (f"t000000000{n}" for n in range(4))
    for name, after, through in (
        ("no rules", [], {}),
        ("allow after the deny", [deny("*.key"), allow(**ADA)], {plain: ["Muse"]}),
        ("allow in place of the deny", [allow(**ADA)], {secret: ["Muse"], plain: ["Muse"]}),
        ("allow one agent", [allow(agent="Echo")], {for_all: ["Echo"]}),
        ("allow another asker", [allow(**CY)], {for_all: ["Muse", "Echo"]}),
    ):
        s = Scene(name).rules(deny("*.key"))
        s.do("Atlas", "ask", task=secret, packet=PACKET | {"files": ["a.key"]})
        s.do("Atlas", "ask", task=plain).do("Cy", "ask", task=for_all, to="anyone")
        s.do("Atlas", "ask", task=refused).do("Bo", "decide", task=refused, verdict="deny")
        yield {"name": name, "events": s.case["events"], "change": after, "letsThrough": through}


def names():
    for name, given, tidy in (
        ("a phone's apostrophe", "O\u2019Brien", "O'Brien"),
        ("another hyphen", "Jean\u2011Luc", "Jean-Luc"),
        ("copied from a contact", "\u202aAda\u00a0 King\u202c ", "Ada King"),
        ("decomposed", "Rene\u0301", "Ren\u00e9"),
        ("a letter that looks like an apostrophe", "Hawai\u02bbi", "Hawai\u02bbi"),
    ):
        yield {"name": f"a name: {name}", "typedName": given, "tidy": tidy}


if __name__ == "__main__":
    cases = [case for make in (typed, flaws, changes, names) for case in make()]
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (ROOT / "spec" / "vectors" / "rules.json").write_text(f"[\n{lines}\n]\n")
