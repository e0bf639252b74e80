"""What a history must show. It reads the records alone, and shares no code with the product."""

from faults.checker.logs import check_codes, check_log
from faults.checker.machines import check_pair, check_work
from faults.checker.records import Violation, by_subject

PROPERTIES = {
    "kept": "every acknowledged write is there",
    "once": "no write is there twice",
    "absent": "nothing is there that was refused, or that nobody wrote",
    "chains": "every chain is whole",
    "codes": "no code was read twice",
    "tasks": "no task was held twice",
    "saves": "every turn that a hook saved is in its session's one handoff",
    "syncs": "a device holds all that the other had synced",
    "workers": "each worker's task came back once, with its work",
    "restores": "a restore brought back the backup, and writers were told what it lost",
    "stamps": "every stamp is the time on the relay's clock",
    "leaps": "a clock that was ahead erased nothing",
    "answers": "clients were refused only for a lost race, an outage or a restore",
}
EXPECTED_REFUSALS = {
    ("contribute", "stale_base"): "lost a race",
    ("claim", "already_claimed"): "lost a race",
    ("get", "not_found_or_expired"): "lost a race",
    ("reread", "tampered"): "told of a restore",
}
OUTAGES = ("unreachable", "unavailable", "killed")


def check(history):
    """`history` gives the records in order, and is gone through once."""
    found = []
    for kind, name, records in by_subject(_to_its_end(history)):
        if kind == "log":
            found += [*check_log(name, records), *check_work(name, records)]
        elif kind == "code":
            found += check_codes(records)
        elif kind == "pair":
            found += check_pair(name, records)
        found += _answers(records)
    return found


def _to_its_end(history):
    record = None
    for record in history:
        yield record
    if not record or record["record"] != "end":
        raise ValueError("This history has no end: its run was cut short.")


def _answers(records):
    for record in records:
        operation, reason = record.get("operation", "set-up"), record.get("reason")
        if reason and reason not in OUTAGES and (operation, reason) not in EXPECTED_REFUSALS:
            broken = "leaps" if operation == "outlast" else "answers"
            yield Violation(broken, f"{operation} was refused as {reason} at {record['seconds']} s")
