"""The properties of what runs on people's machines: hooks, syncs and workers."""

from collections import Counter, defaultdict

from faults.checker.records import Violation, grouped


def check_pair(pair, records):
    """Follows which marks each of two devices must hold, and compares that at every `look`."""
    written, own, due, sent = set(), defaultdict(set), defaultdict(set), defaultdict(set)
    for record in records:
        if record["record"] == "restored":
            # The relay may have lost what was sent. The next sync has to send it again.
            sent.clear()
            continue
        operation, device = record["operation"], record["by"]
        written.update(record.get("marks", ()))
        if record["outcome"] != "acknowledged":
            if operation == "look" or record.get("is_last_try"):
                broken = "saves" if operation == "hook" else "syncs"
                yield Violation(broken, f"{pair}: {operation} does not work on {device}")
        elif operation == "look":
            yield from _look(f"{pair}: {device}", record, written, own[device], due[device])
        elif operation.startswith("sync"):
            due[device] = due[device].union(*sent.values())
            sent[device] = set(due[device])
        else:
            due[device].update(record["marks"])
            own[device].update(record["marks"] if operation == "hook" else ())


def _look(who, look, written, saved_here, due):
    held = Counter(mark for marks in look["handoffs"] for mark in set(marks))
    for mark in due - held.keys():
        yield Violation("saves" if mark in saved_here else "syncs", f"{who} lacks {mark}")
    for mark in held.keys() - written:
        yield Violation("absent", f"{who} holds {mark}")
    for marks in look["handoffs"]:
        for mark, count in Counter(marks).items():
            if count > 1:
                yield Violation("once", f"{who} holds {mark} {count} times in one handoff")
    # Other marks are in two handoffs after both devices added to one while apart.
    for mark in saved_here:
        if held[mark] > 1:
            yield Violation("saves", f"{who} holds {mark} in {held[mark]} handoffs")


def check_work(log, records):
    """`worked` is how a task stood once both workers had been left to finish."""
    for task in grouped(records, "record")["worked"]:
        name, mark = f"{log}: {task['task']}", task["asked"]
        workers = [result["by"] for result in task["results"]]
        if len(workers) != 1:
            yield Violation("workers", f"{name} has {len(workers)} results")
        elif set(task["ran"]) != set(workers):
            yield Violation("workers", f"{name} was run by {task['ran']}, for {workers[0]}")
        for result in task["results"]:
            if mark not in result["output"] or result["files"] != [mark]:
                yield Violation("workers", f"{name} came back without its agent's work")
        if task["worktrees"]:
            yield Violation("workers", f"{name} left a worktree behind")
