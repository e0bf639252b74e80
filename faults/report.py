"""The summed figures of some histories and their verdict, as text."""

from collections import Counter, defaultdict

from faults.checker import EXPECTED_REFUSALS, PROPERTIES
from faults.history import FORMAT

_SHOWN = 5
_TRAFFIC = {
    "answers 1": "answers by relay 1",
    "answers 2": "answers by relay 2",
    "dropped": "replies dropped",
    "unavailable": "answered unavailable",
}
_FIGURES = (
    "operations",
    "faults",
    *_TRAFFIC.values(),
    "acknowledged",
    *dict.fromkeys(EXPECTED_REFUSALS.values()),
    "killed",
    "failed",
    "codes spent unread",
    "set-ups abandoned",
    "entries read back",
    "undone by restores",
)


class Report:
    def __init__(self):
        self.violations = []
        self._runs = {}
        # Each figure, by the names of its parts. One that has no parts is under "".
        self._figures = defaultdict(Counter)

    def counting(self, records):
        """Passes on the records of one history."""
        run = None
        for record in records:
            run = run or self._name_of(record)
            self._runs[run] = record["seconds"]
            for figure, part, count in _counts(record):
                self._figures[figure][part] += count
            yield record

    def _name_of(self, plan):
        if plan.get("format") != FORMAT:
            raise ValueError(f"It is not a history of format {FORMAT}.")
        run = f"{plan['database']}, seed {plan['seed']}"
        if run in self._runs:
            raise ValueError(f"Another history is of {run} too. Give each run a seed of its own.")
        return run

    def __str__(self):
        rows = [("run", f"{run}, {seconds:,.0f} s") for run, seconds in self._runs.items()]
        rows += [(name, _counted(self._figures[name])) for name in _FIGURES]
        lines = [f"{name:<21} {figure}" for name, figure in rows] + [""]
        for name, claim in PROPERTIES.items():
            broken = [each.what for each in self.violations if each.property == name]
            lines.append(f"BROKEN {claim} ({len(broken):,})" if broken else f"holds  {claim}")
            lines += [f"         {what}" for what in broken[:_SHOWN]]
        return "\n".join(lines)


def _counts(record):
    kind = record["record"]
    if "text" in record:
        yield "codes spent unread", "", -1
    if kind == "operation":
        yield from _counts_of_operation(record)
    elif kind == "fault":
        yield "faults", record["kind"], 1
    elif kind == "traffic":
        yield from ((figure, "", record.get(name, 0)) for name, figure in _TRAFFIC.items())
    elif kind == "abandoned":
        yield "set-ups abandoned", record["reason"], 1
    elif kind == "stored" and record["is_final"]:
        yield "entries read back", "", len(record["entries"])
    elif kind == "stored":
        yield "undone by restores", "", record["length"]
    elif kind == "restored" and "log" in record:
        yield "undone by restores", "", -record["length"]


def _counts_of_operation(record):
    operation, reason = record["operation"], record.get("reason")
    yield "operations", operation, 1
    if not reason:
        yield "acknowledged", "", 1
        if operation == "put":
            yield "codes spent unread", "", 1
    elif expected := EXPECTED_REFUSALS.get((operation, reason)):
        yield expected, "", 1
    elif reason == "killed":
        yield "killed", operation, 1
    else:
        yield "failed", f"{operation} {record['outcome']}", 1


def _counted(parts):
    each = ", ".join(f"{name} {count:,}" for name, count in sorted(parts.items()) if name)
    return f"{parts.total():,} ({each})" if each else f"{parts.total():,}"
