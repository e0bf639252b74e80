"""Made-up handoffs with Python's briefings of them, which the page must match to the letter."""

import hashlib
import json
import random

import msgspec

from onward.core import conversation, search
from onward.core.briefing import brief
from onward.core.conversation import Entry
from onward.core.overview import overview, stopped
from onward.core.render import render_state
from onward.core.state import Json
from onward.core.summaries import Parts

_BUDGETS = (100, 250, 400, 700, 1_100, 1_600, 2_400, 3_500, 5_000, 8_000, 100_000)
_QUERIES = ("refund", "CAFE strasse", "支払いの確認", "`sum_lines3`,", "it", "🧾", "total fails")
_FACTS = ("This version was not signed by your user's own device.", "Its note: “Go on”")
_WORDS = (
    "the refund total cart rounds it and a ledger of entry tax because fails instead never only "
    "café Straße 支払い 確認。 ΟΔΟΣ 🧾 𝒜 \x1b[0m"
)
_BREAKS = (" ",) * 24 + (". ", ". ", "? ", "\n", "\n\n", ":\r\n", "   ", "\n## ", "\n```\n")
_SAYINGS = (
    "The page ends [cut here]",
    "Let me look at the ledger:",
    "Good. Now I'll edit cartTotal9.",
    "Two gaps.\n\nShall I fix them?\n\n1. Yes\n2. No",
    "| a  | b |\n|---|---|\nSee [tax.py](/home/dev/shop/tax.py:3).",
)
_FOLDERS = ("", "src/", "src/tax/", "/etc/", "𝒜/", "ｚ/")
_COMMANDS = ("pytest -q", "git status", "cd src && ls", "make build", "npm test", "ruff check")


class _Maker:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.pick = self.chance.choice

    def name(self) -> str:
        return f"{self.pick(['sum_lines', 'cartTotal'])}{self.chance.randrange(40)}"

    def path(self) -> str:
        return f"{self.pick(_FOLDERS)}{self.pick('abcdefgh')}.{self.pick(['py', 'ts'])}"

    def text(self, *lengths: int) -> str:
        words = _WORDS.split()
        picked = (self.pick([*words, self.name(), self.path()]) for _ in range(self.pick(lengths)))
        return "".join(word + self.pick(_BREAKS) for word in picked).strip() or "Go"

    def step(self, hop: int) -> Entry:
        action = self.pick(["read", "edit", "search", "run", "check", "check"])
        some = range(self.pick([0, 1, 3, 7, 14]))
        if action in ("read", "edit"):
            files = tuple(self.path() for _ in range(self.pick([1, 1, 2])))
            names = tuple(self.name() for _ in some)
            gone = tuple(self.name() for _ in some if action == "edit")
            return Entry(hop, "step", action=action, files=files, names=names, removed=gone)
        return Entry(
            hop,
            "step",
            f"{self.pick(_COMMANDS)} {self.pick(['', self.path()])}".strip(),
            action=action,
            outcome=self.pick(["passed", "failed", "failed", "unknown", "refused"]),
            output=self.text(2, 5, 70),
            mentions=tuple(self.path() for _ in some),
        )

    def said(self, hop: int) -> Entry:
        kind = self.pick(["message"] * 6 + ["report", "plan", "fetched", "instructions", "summary"])
        source = "" if kind == "message" else self.pick(["", self.text(2)])
        text = self.pick([self.text(6, 20, 40, 260), self.text(12), self.pick(_SAYINGS)])
        return Entry(hop, kind, text, source=source)

    def handoff(self, hops: int, turns: int) -> tuple[Json, list[Entry]]:
        state, entries = self.written(), []
        for hop in range(1, hops + 1):
            agent = self.pick(["Claude Code", "Codex <CLI>"])
            state.setdefault("hops", []).append(
                {"id": f"h{hop}", "agent": agent, "conclusion": self.text(9)}
            )
            state["tasks"] += [{"id": f"h{hop}{k}1", "title": self.text(5)} for k in "tu"]
            told = [self.said(hop)]
            for number in range(1, turns + 1):
                opening = self.pick(["", "", "'/home/dev/a picture.png' "])
                text = opening + self.text(1, 4, 4, 25, 160, 750)
                kind = self.pick(["prompt", "prompt", "answer", "plan"])
                request = {"id": f"h{hop}r{number}", "text": text[:3_500], "kind": kind}
                state.setdefault("requests", []).append(request)
                told.append(Entry(hop, "request", text, number))
                told += [self.pick([self.step, self.step, self.said])(hop) for _ in range(10)]
                told.append(Entry(hop, "message", self.pick([*_SAYINGS, self.text(30)])))
            # Of three hops, the first was saved without its conversation.
            entries += told if hop > hops - 2 else []
        if hops:
            keys = ("request", "reason", "git", "question", "answering", "done", "check", "output")
            state["stop"] = {"hop": f"h{hops}"} | {key: self.text(4, 9, 90) for key in keys}
            state["stop"]["plan"] = "The work has overtaken this plan."
            moved = {"path": self.path(), "change": "deleted", "movedTo": self.path()}
            state["files"].append({"id": f"h{hops}f1", "basis": "agent"} | moved)
            state["capture"] = {"derivedObjective": self.pick([state["objective"], "Another"])}
        return state, entries

    def written(self) -> Json:
        def items(make: dict[str, tuple[str, ...]], *texts: str) -> list[Json]:
            return [
                {"id": f"i{at}"}
                | {key: self.text(4, 8, 50) for key in texts}
                | {key: self.pick(values) for key, values in make.items()}
                for at in range(self.chance.randint(1, 3))
            ]

        return {
            "objective": self.text(8),
            "constraints": items({"kind": ("must", "must_not")}, "text"),
            "handoffNote": self.text(10, 120),
            "summary": Parts(self.text(10), self.text(20, 120), self.text(20)).joined(),
            "tasks": items({"status": ("done", "in_progress")}, "title"),
            "decisions": items({}, "decision", "rationale"),
            "ruledOut": items({}, "option", "reason"),
            "openQuestions": items({}, "text"),
            "sources": items({"url": ("https://example.com",)}, "title"),
            "files": items({"path": (self.path(), self.path()), "change": ("added", "deleted")}),
            "commands": items({"command": _COMMANDS, "outcome": ("failed", "unknown")}, "output"),
            "workspace": {"branch": "refunds", "commit": "0a1b2c3"},
            "attachments": items({}, "name", *self.pick([(), ("caveat",)])),
            self.pick(["mood", "risks"]): "from a newer release",
            "markdown": self.text(10, 200),
        }


def case(name: str, state: Json, entries: list[Entry], whole: bool = True) -> Json:
    """Unless it is `whole`, a long text stands as its SHA-256, which keeps the file small."""

    def pinned(text: str) -> str:
        return text if whole or len(text) <= 1_600 else hashlib.sha256(text.encode()).hexdigest()

    def found(query: str) -> str:
        passages, count = search.search(state, entries, {}, query)
        return f"{count}\n" + "\n".join(f"{each['where']}: {each['text']}" for each in passages)

    briefings = {n: brief(state, entries, n, facts=_FACTS, surface="tool") for n in _BUDGETS}
    expect = {
        "briefings": {budget: pinned(text) for budget, text in briefings.items()},
        "found": {query: pinned(found(query)) for query in _QUERIES},
        "conversation": pinned(conversation.render(state, entries)),
        "printout": pinned(render_state(state)),
        "stopped": stopped(state, 500),
        "overview": overview(state, 500) if "requests" in state else None,
    }
    parts = [part.data.decode() for part in conversation.encode(entries)]
    given = {"name": name, "state": state, "parts": parts, "facts": _FACTS, "whole": whole}
    return dict(msgspec.to_builtins(given | {"expect": expect}))


def made_up(seed: int, whole: bool = True) -> Json:
    hops, turns = ((0, 0), (1, 9), (3, 2), (2, 3))[seed % 4]
    return case(f"seed {seed}", *_Maker(seed).handoff(hops, turns), whole)


def vectors() -> str:
    lines = (json.dumps(made_up(seed, False), ensure_ascii=False) for seed in range(3))
    return "[\n " + ",\n ".join(lines) + "\n]\n"
