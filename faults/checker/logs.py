"""The properties of what relays hold: logs, tasks and codes."""

import itertools
import math
from collections import Counter

from faults.checker.records import Violation, grouped

# A stamp falls only by more than this many milliseconds, after the relay's clock is set back.
LEAP = 300_000


def check_log(log, records):
    """Each `stored` is judged by the operations before it, less those that a restore undid."""
    operations, held, undone_for = [], None, set()
    for record in records:
        if record["record"] == "operation":
            operations.append(record)
            yield from _after_restore(log, record, undone_for)
        elif record["record"] == "stored":
            held = record
            yield from _writes(log, operations, held)
            yield from _fetches(log, operations, held["entries"])
            yield from _chain(log, held)
            yield from _stamps(log, operations, held["entries"])
            yield from _tasks(operations)
        elif record["record"] == "restored":
            left = grouped(record["entries"], "mark")
            writes = [each for each in operations if "mark" in each]
            undone = [e for e in writes if e["outcome"] == "acknowledged" and e["mark"] not in left]
            yield from _restore(log, undone, held, record)
            undone_for = {each["by"] for each in undone}
            operations = [_without_task(each) for each in writes if each["mark"] in left]
    if records[-1]["record"] != "stored":
        raise ValueError(f"The log {log} was not read back.")


def _without_task(operation):
    """Who held a task is judged once, before a restore undoes some of its steps."""
    return operation | {"task": None}


def _restore(log, undone, before, restored):
    entries = restored["entries"]
    if entries != before["entries"][: restored["length"]]:
        yield Violation("restores", f"{log}: what was restored is not how the log began")
    for call in undone:
        if call["end"] < restored["backup_began"]:
            yield Violation("restores", f"{log}: the backup lacks {call['mark']}")


def _after_restore(log, call, undone_for):
    is_acknowledged = call["outcome"] == "acknowledged"
    if call["operation"] == "reread" and call["by"] in undone_for and is_acknowledged:
        yield Violation("restores", f"{log}: {call['by']} was not told that its write is lost")
    if call["operation"] == "accept_restore" and not is_acknowledged:
        yield Violation("restores", f"{log}: {call['by']} cannot go on")


def _stamps(log, operations, entries):
    """`clock` is what the relay's clock showed as a call began and ended, if it did not jump."""
    written = grouped(operations, "mark")
    for before, entry in itertools.pairwise([{"time": 0}, *entries]):
        calls = written.get(entry.get("mark"), ())
        if len(calls) != 1 or calls[0]["outcome"] != "acknowledged" or "clock" not in calls[0]:
            continue
        began, ended = calls[0]["clock"]
        is_held_up = ended < entry["time"] == before["time"] <= ended + LEAP
        if not (began <= entry["time"] <= ended or is_held_up):
            error = entry["time"] - ended
            yield Violation("stamps", f"{log}: entry {entry['seq']} is off by {error:,} ms")


def _writes(log, operations, held):
    written, stored = grouped(operations, "mark"), grouped(held["entries"], "mark")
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
    for copies in grouped(held["entries"], "bytes").values():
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
    for reader, fetches in grouped((o for o in operations if "messages" in o), "by").items():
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


def check_codes(history):
    for code, records in grouped(history, "code").items():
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
    for task, steps in grouped(operations, "task").items():
        holds = {}
        for agent, own in grouped(steps, "by").items():
            claims = [each for each in own if each["operation"] == "claim"]
            if told := [each["end"] for each in claims if each["outcome"] == "acknowledged"]:
                ends = [each["start"] for each in own if each["operation"] != "claim"]
                holds[agent] = min(told), min(ends, default=math.inf)
        for (one, a), (other, b) in itertools.combinations(holds.items(), 2):
            if max(a[0], b[0]) < min(a[1], b[1]):
                yield Violation("tasks", f"{one} and {other} both held {task}")
