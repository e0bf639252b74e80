"""What tools observed: the map of files, the searches, and the commands with their outcomes."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from onward.core import hops, passages
from onward.core.briefing import ranks
from onward.core.briefing.fitting import Offer, bullet
from onward.core.conversation import Entry
from onward.core.state import Json
from onward.core.text import excerpt

_SHARE = 0.85
_LEADS = 45
_SEARCHES = 20
_COMMANDS = 30
_RECENT_COMMANDS = 8
_LOOKS = re.compile(
    r"(?:cd \S+ && )?(?:ls|pwd|find|cat|which|git (?:-C \S+ )?(?:status|diff|log|branch))\b"
)
_OUTCOMES = {"unknown": "outcome not seen", "refused": "not allowed to run"}


@dataclass
class _File:
    change: str = ""
    last: int = -1
    edited: dict[str, None] = field(default_factory=dict)
    seen: dict[str, None] = field(default_factory=dict)
    removed: dict[str, None] = field(default_factory=dict)


def _change(file: Json) -> str:
    change = str(file.get("change", "changed"))
    if change == "deleted" and (place := file.get("movedTo")):
        change = f"moved to {excerpt(str(place), 300)}"
    is_attempt = hops.hop_of(file) and file.get("basis") == "agent"
    return f"{change}, but the result was not seen" if is_attempt else change


def files(state: Json, entries: Sequence[Entry]) -> Iterator[Offer]:
    known = {each["path"]: _File(_change(each)) for each in state.get("files", ())}
    for index, entry in enumerate(entries):
        for path in entry.files:
            file = known.setdefault(path, _File())
            file.last = index
            for name in entry.names if len(entry.files) == 1 else ():
                names = file.edited if entry.action == "edit" else file.seen
                # Inserted anew, so that the latest are last.
                names.pop(name, None)
                names[name] = None
                file.removed.pop(name, None)
            for name in entry.removed if len(entry.files) == 1 else ():
                file.edited.pop(name, None)
                file.seen.pop(name, None)
                file.removed[name] = None
    folders = {posixpath.dirname(path) for path in known}
    places = {path: n for n, path in enumerate(sorted({*known, *folders}))}
    yield from _mentioned(entries, known)
    for index, path in enumerate(sorted(known, key=lambda path: known[path].last)):
        file, (folder, name) = known[path], posixpath.split(path)
        edited = list(file.edited)
        seen = [each for each in file.seen if each not in file.edited]
        removed = list(file.removed)[-6:]
        first = ranks.CHANGED_FILES if file.change else ranks.MAP
        lengths = [
            (first, edited[-4:], []),
            (max(first, ranks.MAP), edited[-12:], seen[-4:]),
            (max(first, ranks.BACKGROUND), edited[-30:], seen[-12:]),
        ]
        for rank, touched, shown in lengths:
            parts = [f"{name or folder} ({file.change or 'read'})"]
            parts += [f"edits touched {', '.join(touched)}"] if touched else []
            parts += [f"edits removed {', '.join(removed)}"] if removed else []
            parts += [f"has {', '.join(shown)}"] if shown else []
            yield Offer(
                ranks.newest_first(rank, index, len(known)),
                "files",
                (places[folder], places[path]),
                bullet("; ".join(parts)),
                (touched, shown) == lengths[-1][1:],
                _SHARE,
                f"In {excerpt(folder or '.', 300)}/",
            )


def _mentioned(entries: Sequence[Entry], known: Collection[str]) -> Iterator[Offer]:
    """The likeliest leads among the files that searches, listings and errors showed."""
    folders = {posixpath.dirname(path) for path in known}
    # An output can name a file from any of its folders on.
    opened = {path.split("/", at)[-1] for path in known for at in range(path.count("/") + 1)}
    scores: Counter[str] = Counter()
    for index, entry in enumerate(entries):
        recency = 0.3 + 0.5 ** ((len(entries) - index) / 30)
        for path in entry.mentions:
            folder = posixpath.dirname(path)
            if path not in opened:
                scores[path] += (
                    recency * (2 if folder in folders else 1) / len(entry.mentions) ** 0.4
                )
    placed = {posixpath.basename(path) for path in scores if "/" in path}
    best = [path for path, _ in scores.most_common() if path not in placed][:_LEADS]
    by_folder: dict[str, list[str]] = {}
    order = {folder: n for n, folder in enumerate(sorted({posixpath.dirname(p) for p in best}))}
    for index, path in enumerate(best):
        folder, name = posixpath.split(path)
        (names := by_folder.setdefault(folder, [])).append(name)
        text = bullet((f"{folder}/: " if folder else "") + ", ".join(sorted(names)))
        rank = (ranks.MAP if index < _LEADS // 3 else ranks.BACKGROUND) + index / _LEADS
        is_last = all(posixpath.dirname(later) != folder for later in best[index + 1 :])
        yield Offer(rank, "mentioned", (order[folder],), text, is_last, _SHARE)


def commands(state: Json, entries: Sequence[Entry]) -> Iterator[Offer]:
    """The latest run of each. An earlier failure of a command that has since passed is stale."""
    steps = [each for each in entries if each.kind == "step"]
    if not steps:
        steps = [
            Entry(
                0,
                "step",
                each["command"],
                0,
                "",
                "check",
                str(each.get("outcome", "unknown")),
                str(each.get("output", "")),
            )
            for each in state.get("commands", ())
        ]
    last_edit = max((n for n, each in enumerate(steps) if each.action == "edit"), default=-1)
    latest = {(each.action, each.text): n for n, each in enumerate(steps)}
    order = sorted(latest.values())
    ran = [n for n in order if _is_telling(steps[n])][-_COMMANDS:]
    shown = passages.lines_of(str(state.get("stop", {}).get("output", "")))
    for index, at in enumerate(ran):
        step = steps[at]
        matters = step.action == "check" or step.outcome in ("failed", "refused")
        is_recent = len(ran) - index <= _RECENT_COMMANDS
        if not (matters or is_recent):
            continue
        rank = ranks.MAP if matters and is_recent else ranks.BACKGROUND
        stale = ", before later edits" if step.action == "check" and at < last_edit else ""
        outcome = f": {_OUTCOMES.get(step.outcome, step.outcome)}{stale}" if matters else ""
        outcome = outcome or (": succeeded" if step.outcome == "passed" else "")
        line = f"`{excerpt(step.text, 160)}`{outcome}"
        shows = step.output and step.outcome == "failed" and at > last_edit
        shows = shows and not passages.repeats(step.output, shown)
        for each, text in (
            (rank, line),
            (ranks.BACKGROUND, _with_output(line, step) if shows else line),
        ):
            order_within = ranks.newest_first(each, index, len(ran))
            yield Offer(
                order_within, "commands", (at,), bullet(text), text != line or not shows, _SHARE
            )
    searched = [n for n in order if steps[n].action == "search" and steps[n].text][-_SEARCHES:]
    for index, at in enumerate(searched):
        step = steps[at]
        found = ", ".join(posixpath.basename(path) for path in step.mentions[:3])
        line = f"`{excerpt(step.text, 120)}`" + (f" in {found}" if found else "")
        rank = ranks.MAP if len(searched) - index <= 12 else ranks.BACKGROUND
        yield Offer(
            ranks.newest_first(rank, index, len(searched)),
            "searches",
            (at,),
            bullet(line),
            share=_SHARE,
        )


def _is_telling(step: Entry) -> bool:
    """A look at the checkout says nothing without its output."""
    return step.action == "check" or (step.action == "run" and not _LOOKS.match(step.text))


def _with_output(line: str, step: Entry) -> str:
    return f"{line}\n{passages.start_of(step.output, 300)}"
