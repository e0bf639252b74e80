"""What a history must show. It reads the records alone, and shares no code with the product."""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

PROPERTIES = {
    "kept": "every acknowledged write is there",
    "once": "no write is there twice",
    "absent": "nothing is there that was refused, or that nobody wrote",
    "chains": "every chain is whole",
    "codes": "no code was read twice",
    "tasks": "no task was held twice",
    "answers": "clients were refused only for a lost race or an outage",
}
# A stamp falls only by more than this many milliseconds, after the relay's clock is set back.
LEAP = 300_000
LOST_RACES = {
    ("contribute", "stale_base"),
    ("claim", "already_claimed"),
    ("get", "not_found_or_expired"),
}
OUTAGES = ("unreachable", "unavailable")


class Violation(NamedTuple):
    property: str
    what: str


def check(records):
    if not records or records[-1]["record"] != "end":
        raise ValueError("This history has no end: its run was cut short.")
    kinds = _grouped(records, "record")
    operations = kinds["operation"]
    by_log, stored = _grouped(operations, "log"), _grouped(kinds["stored"], "log")
    found = []
    for log in (each["log"] for each in kinds["log"]):
        [held] = stored[log]
        found += _writes(log, by_log[log], held)
        found += _fetches(log, by_log[log], held["entries"])
        found += _chain(log, held)
    return [
        *found,
        *_codes(operations, kinds["unread"]),
        *_tasks(operations),
        *_answers(operations, kinds["abandoned"]),
    ]


def _grouped(records, field):
    groups = defaultdict(list)
    for record in records:
        if record.get(field):
            groups[record[field]].append(record)
    return groups


def _writes(log, operations, held):
    written, stored = _grouped(operations, "mark"), _grouped(held["entries"], "mark")
    for mark, calls in written.items():
        for call in calls:
            places = [each.get("place") for each in stored.get(mark, ())]
            if call["outcome"] == "acknowledged" and call.get("place") not in places:
                yield Violation("kept", f"{log}: {mark} is not where its writer was told")
    for mark, entries in stored.items():
        if len(entries) > 1:
            yield Violation("once", f"{log}: {mark} is there {len(entries)} times")
        if all(call["outcome"] == "refused" for call in written.get(mark, ())):
            yield Violation("absent", f"{log}: {mark} is there")
    # An entry opens only at its own position, so a copy of it elsewhere has no mark.
    for copies in _grouped(held["entries"], "bytes").values():
        if len(copies) > 1:
            yield Violation("once", f"{log}: entry {copies[0]['seq']} has a copy")
    if held["state"] is not None:
        in_state, in_log = Counter(held["state"]), Counter(stored.keys())
        for mark in in_log - in_state:
            yield Violation("kept", f"{log}: a later version dropped {mark}")
        for mark in in_state - in_log:
            yield Violation("once" if mark in in_log else "absent", f"{log}: the state has {mark}")


def _fetches(log, operations, entries):
    """A message may come again if its receipt failed, but none may be passed over."""
    stored = {(each.get("place"), each.get("mark")) for each in entries}
    for reader, fetches in _grouped((o for o in operations if "messages" in o), "by").items():
        reached = 0
        for number, mark in (message for each in fetches for message in each["messages"]):
            if (number, mark) not in stored:
                yield Violation("kept", f"{log}: {reader} fetched {mark}, which is not there")
            if number > reached + 1:
                yield Violation("kept", f"{log}: {reader} never got message {reached + 1}")
            reached = max(reached, number)


def _chain(log, held):
    entries = held["entries"]
    if [each["seq"] for each in entries] != list(range(1, held["length"] + 1)):
        yield Violation("chains", f"{log}: its entries are not 1 to {held['length']}")
    for before, entry in itertools.pairwise([{"hash": None, "time": 0}, *entries]):
        if "hash" not in entry:
            yield Violation("chains", f"{log}: entry {entry['seq']} does not open")
        elif entry["parent"] != before.get("hash") or 0 < before["time"] - entry["time"] <= LEAP:
            yield Violation("chains", f"{log}: entry {entry['seq']} does not follow the one before")


def _codes(operations, unread):
    for code, records in _grouped([*operations, *unread], "code").items():
        put = [each["mark"] for each in records if each.get("operation") == "put"]
        texts = [each["text"] for each in records if "text" in each]
        # Once a code is spent, the relay may give out its letters again.
        for text, count in Counter(texts).items():
            if count > 1:
                yield Violation("codes", f"{code} was read {count} times")
            if text not in put:
                yield Violation("absent", f"{code} gave {text}")
        if len(set(put) - set(texts)) > sum(each.get("outcome") == "unsure" for each in records):
            yield Violation("kept", f"{code} is gone, and no reader may have spent it")


def _tasks(operations):
    """An agent surely holds a task from being told so until it first tries to let go."""
    for task, steps in _grouped(operations, "task").items():
        holds = {}
        for agent, own in _grouped(steps, "by").items():
            claims = [each for each in own if each["operation"] == "claim"]
            if told := [each["end"] for each in claims if each["outcome"] == "acknowledged"]:
                ends = [each["start"] for each in own if each["operation"] != "claim"]
                holds[agent] = min(told), min(ends, default=math.inf)
        for (one, a), (other, b) in itertools.combinations(holds.items(), 2):
            if max(a[0], b[0]) < min(a[1], b[1]):
                yield Violation("tasks", f"{one} and {other} both held {task}")


def _answers(operations, abandoned):
    refusals = Counter((each["operation"], each.get("reason")) for each in operations)
    refusals.update(("set-up", each["reason"]) for each in abandoned)
    for (operation, reason), count in refusals.items():
        if reason and reason not in OUTAGES and (operation, reason) not in LOST_RACES:
            yield Violation("answers", f"{operation} was refused as {reason} {count} times")
