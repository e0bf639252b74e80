"""Whether a briefing of 8,000 tokens holds what the agent went on to need.

Each long sample is cut at several points in mid-work. The truth is what the real agent did next,
taken from the raw file by `bench.sessions`. Beside each figure stands that of pasting the last
8,000 tokens of the transcript's messages, calls and results.

To read a cut: `cut = cuts()[0]`, then `cut.briefing()` and `cut.what_happened_next()`.
"""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click

from bench import sessions
from bench.harness import Figure
from bench.sessions import Item, Session
from onward.capture.transcripts import Capture, capture_file
from onward.core.briefing import brief
from onward.core.budgets import CHARS_PER_TOKEN, DEFAULT_TOKENS
from tests.support import SAMPLES

POINTS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.92)
NEXT_CALLS = 20
_FILE = re.compile(
    r"(?<![\w.-])((?:[\w.-]+/)*[\w-][\w.-]*\.(?:go|tsx?|m?js|py|rs|md|json|ya?ml|toml|sh|css|svg))\b"
    r"(?![.(]\w)"
)
_IDENTIFIER = re.compile(
    r"\b(?=\w{6})[A-Za-z]\w*(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z])\w*\b(?!\.(?:go|ts|md)\b)"
)
_PIPED_CHECK = re.compile(r"\b(?:test|lint|build|check|tsc|vet|vitest|pytest)\b[^|]*\|(?!\|)")
_ONLY_LOOKS = re.compile(r"(?:cd \S+ && )?(?:grep|rg|cat|ls|find|git|gh|sed)\b")
_FAILED = re.compile(r"^(?:--- )?FAIL|\b[1-9]\d* (?:failed|failing)|error TS|ERR!|ERROR task", re.M)


class Cut(NamedTuple):
    """A session as it was before its record with this number."""

    session: Session
    record: int

    def __repr__(self) -> str:
        return f"<{self.session.path.name} before record {self.record + 1}>"

    @property
    def before(self) -> list[Item]:
        return [item for item in self.session.items if item.record < self.record]

    @property
    def after(self) -> list[Item]:
        """Up to the last of the next calls."""
        rest = [item for item in self.session.items if item.record >= self.record]
        calls = [at for at, item in enumerate(rest) if item.kind == "call"][:NEXT_CALLS]
        return rest[: calls[-1] + 1] if calls else rest

    def captured(self) -> Capture:
        captured = capture_file(io.BytesIO(self.session.upto(self.record)))
        assert captured
        return captured

    def briefing(self, budget: int = DEFAULT_TOKENS) -> str:
        captured = self.captured()
        return brief(captured.state, captured.conversation, budget)

    def pasted(self) -> str:
        return _printed(self.before)[-DEFAULT_TOKENS * CHARS_PER_TOKEN :]

    def what_happened_next(self, chars: int = 400) -> str:
        """The next messages, calls and results, each cut to `chars`."""
        return _printed(item._replace(text=item.text[:chars]) for item in self.after)


def _printed(items: Iterable[Item]) -> str:
    return "\n".join(f"[{item.kind}] {item.text}" for item in items)


def samples() -> list[Session]:
    return [sessions.load(path) for path in sorted(SAMPLES.glob("long/*"))]


def cuts(loaded: Iterable[Session] | None = None, points: Iterable[float] = POINTS) -> list[Cut]:
    """Each follows a tool's result, where the agent went on without a word from the user."""
    found = []
    for session in loaded or samples():
        places = [
            one.record + 1
            for one, following in pairwise(session.items)
            if one.kind == "result"
            and following.kind in ("agent", "call")
            and following.record > one.record
        ]
        chosen = sorted({places[int(len(places) * point)] for point in points})
        found += [Cut(session, record) for record in chosen]
    return found


def compactions(loaded: Iterable[Session]) -> list[Cut]:
    return [Cut(s, item.record) for s in loaded for item in s.items if item.kind == "summary"]


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[*`#>]", "", text).split())


def _asked(cut: Cut) -> list[Item]:
    """The prompts, less those that the user went back from: a later one has the same parent."""
    prompts = [item for item in cut.before if item.kind == "user"]
    parents = [cut.session.records[item.record].get("parentUuid") for item in prompts]
    return [
        item
        for at, item in enumerate(prompts)
        if not parents[at] or parents[at] not in parents[at + 1 :]
    ]


def openings(cut: Cut) -> list[str]:
    return [_plain(item.text)[:60] for item in _asked(cut)]


def questions(cut: Cut) -> list[str]:
    """The end of the last question in a message that a short reply follows."""
    talk = [item for item in cut.before if item.kind in ("user", "agent")]
    asked = _asked(cut)
    return [
        _plain(found[-1])[-60:]
        for said, reply in pairwise(talk)
        if said.kind == "agent" and reply in asked and len(reply.text.strip()) < 80
        if (found := re.findall(r"[^.!?\n]{8,}\?(?=[\s*]|$)", said.text[-600:]))
    ]


def _files_in(text: str) -> set[str]:
    return {path.rpartition("/")[2] for path in _FILE.findall(text)}


def _identifiers_in(text: str) -> set[str]:
    return set(_IDENTIFIER.findall(text))


def _used_unshown(cut: Cut, known: set[str], names_in: Callable[[str], set[str]]) -> list[str]:
    used, shown = set[str](), set[str]()
    for item in cut.after:
        if item.kind == "call":
            used |= names_in(item.text.partition(" ")[2]) & known - shown
        elif item.kind != "agent":
            shown |= names_in(item.text)
    return sorted(used)


def files(cut: Cut) -> list[str]:
    return _used_unshown(cut, _files_in(_printed(cut.before)), _files_in)


def identifiers(cut: Cut) -> list[str]:
    said = _printed(item for item in cut.before if item.kind in ("user", "agent"))
    return _used_unshown(cut, _identifiers_in(said), _identifiers_in)


def summarised(cut: Cut) -> list[str]:
    """The names in the program's own summary that the transcript held before it."""
    summary = next(item.text for item in cut.after if item.kind == "summary")
    before = _printed(cut.before)
    known = _files_in(before) | _identifiers_in(before)
    return sorted((_files_in(summary) | _identifiers_in(summary)) & known)


def missing(wanted: Iterable[str], text: str) -> list[str]:
    """A name counts only as a whole word."""
    plain = _plain(text)
    return [
        each
        for each in wanted
        if each not in plain
        or (
            re.fullmatch(r"[\w.-]{,59}", each)
            and not re.search(rf"(?<!\w){re.escape(each)}(?!\w)", plain)
        )
    ]


def _share(
    name: str, target: int, truth: Callable[[Cut], list[str]], texts: list[tuple[Cut, str]]
) -> Figure:
    total = briefed = pasted = 0
    for cut, briefing in texts:
        wanted = truth(cut)
        total += len(wanted)
        briefed += len(wanted) - len(missing(wanted, briefing))
        pasted += len(wanted) - len(missing(wanted, cut.pasted()))
    detail = f"{briefed} of {total} in {len(texts)} cuts; pasting {100 * pasted / total:.0f}%"
    return Figure(f"{name}, %", 100 * briefed / total, at_least=target, detail=detail)


def _piped_failures(loaded: Iterable[Session]) -> Figure:
    found = [
        Cut(session, item.record + 1)
        for session in loaded
        for item in session.items
        if item.kind == "result" and not item.failed and _FAILED.search(item.text)
        if _PIPED_CHECK.search(item.command) and not _ONLY_LOOKS.match(item.command)
    ]
    outcomes = [cut.captured().state["commands"][-1]["outcome"] for cut in found]
    told = len(outcomes) - outcomes.count("passed")
    detail = f"{told} of {len(found)}, of which {outcomes.count('failed')} are called failed"
    return Figure(
        "failed piped checks not called passed, %", 100 * told / len(found), 100, detail=detail
    )


def measure(folder: Path) -> Iterator[Figure]:
    if not (loaded := samples()):
        raise click.ClickException(f"This topic needs whole sessions in {SAMPLES / 'long'}.")
    texts = [(cut, cut.briefing()) for cut in cuts(loaded)]
    yield _share("openings of requests", 100, openings, texts)
    yield _share("questions before a short reply", 100, questions, texts)
    yield _share("files seen, then used unshown", 95, files, texts)
    yield _share("identifiers said, then used unshown", 97, identifiers, texts)
    compacted = [(cut, cut.briefing()) for cut in compactions(loaded)]
    yield _share("names in the program's own summary", 75, summarised, compacted)
    yield _piped_failures(loaded)
    sizes = [len(text) / CHARS_PER_TOKEN for _, text in texts + compacted]
    mean = f"{sum(sizes) / len(sizes):,.0f} on average"
    yield Figure("longest briefing, tokens", max(sizes), at_most=DEFAULT_TOKENS, detail=mean)
