"""Tasks as text. What a member wrote never starts a line, so it cannot pass for a heading."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import to_builtins

from onward.core.render import UNTRUSTED
from onward.core.space.events import Event
from onward.core.space.views import GROUPS
from onward.core.state import Json
from onward.core.text import iso_time


def render_row(row: Json) -> str:
    lines = [f"{row['taskId']}  {row['state']:<9}  {row['from']} → {row['to']}  in {row['space']}"]
    said = [
        row.get("task") or row["hidden"],
        *(f"{name.capitalize()}: {row[name]}" for name in _REMARKS if name in row),
        *_standing(row),
    ]
    return "\n".join(lines + [f"    {each}" for each in said])


_REMARKS = ("question", "summary", "progress", "reason")


def render_inbox(inbox: Json) -> str:
    return "\n\n".join(
        "\n".join([f"{title}:", *map(render_row, inbox[name])])
        for name, title in GROUPS.items()
        if inbox[name]
    )


def render_task(task: Json) -> str:
    head = [
        f"# Task {task['taskId']}: {task['state']}",
        UNTRUSTED,
        *task.get("warnings", ()),
        f"From {task['from']} to {task['to']}, in {task['space']} ({task['badge']}).",
        *_standing(task),
    ]
    if "hidden" in task:
        return "\n".join([*head, task["hidden"]])
    parts = [head, ["## Packet", *_fields(task["packet"])]]
    if "reason" in task:
        parts[0] += _fields({"reason": task["reason"]})
    parts += _records("Checkpoint", [task["checkpoint"]] if "checkpoint" in task else [])
    asks = task.get("result", {}).get("question")
    parts += _records(
        "Question" if asks else "Result", [task["result"]] if "result" in task else []
    )
    if not asks and (criteria := task.get("criteria")):
        rows = (f"- {each['status']}: {_line(each['criterion'])}" for each in criteria)
        parts.append(["## Criteria", *rows])
    parts += _records("Review", task.get("reviews", []))
    parts += _records("Late result", task.get("lateResults", []))
    parts += _records("Earlier checkpoint", task.get("earlierCheckpoints", []))
    route = (" ".join(each.get(k, "") for k in _ROUTE).rstrip() for each in task["route"])
    parts.append(["## Route", *(f"- {each}" for each in route)])
    return "\n\n".join("\n".join(lines) for lines in parts)


_ROUTE = ("time", "step", "by", "note")


def render_event(event: Event, criteria: Sequence[str] = ()) -> str:
    """All that an event would say, for the person who approves it. `criteria` are its task's."""
    skipped = ("type", "id", "task", "packet")
    whole, names = to_builtins(event), dict(enumerate(criteria))
    if "deadline" in whole:
        whole["deadline"] = iso_time(whole["deadline"]) if whole["deadline"] else "none"
    for record in whole, *whole.get("evidence", ()), *whole.get("runs", ()):
        if "criterion" in record:
            record["criterion"] = names.get(record["criterion"], record["criterion"])
        if "criteria" in record:
            record["criteria"] = [names.get(index, index) for index in record["criteria"]]
    fields = {name: value for name, value in whole.items() if name not in skipped}
    return "\n".join(_fields(fields | whole.get("packet", {})))


def _standing(task: Json) -> Iterator[str]:
    if "deniedBy" in task:
        yield f"Denied by {', '.join(task['deniedBy'])}."
    if task.get("takeover"):
        yield "An earlier claim lapsed. Whoever takes it over gets any checkpoint."
    if "waitingFor" in task:
        until = f", until {task['claimUntil']}" if "claimUntil" in task else ""
        yield f"Waits for {task['waitingFor']}{until}."
    if "deadline" in task:
        yield f"Deadline: {task['deadline']}."


def _records(title: str, records: Iterable[Json]) -> Iterator[list[str]]:
    for record in records:
        rest = {k: v for k, v in record.items() if k not in ("by", "badge", "time", "question")}
        heading = f"## {title} by {record['by']} at {record['time']} ({record['badge']})"
        yield [heading, *_fields(rest)]


def _fields(record: Json, margin: str = "") -> Iterator[str]:
    for name, value in record.items():
        words = "".join(f" {char.lower()}" if char.isupper() else char for char in name)
        label = f"{margin}{words.capitalize()}:"
        if value in ("", []):
            continue
        if isinstance(value, dict):
            yield from (label, *_fields(value, margin + "    "))
        elif isinstance(value, list):
            yield label
            for number, each in enumerate(value, 1):
                if isinstance(each, dict):
                    yield from (f"{margin}  {number}.", *_fields(each, margin + "     "))
                else:
                    yield f"{margin}  {number}. {_line(str(each))}"
        elif len(lines := str(value).splitlines()) > 1:
            yield from (label, *(f"{margin}    {line}" for line in lines))
        else:
            yield f"{label} {_line(str(value))}"


def _line(text: str) -> str:
    return " ".join(text.splitlines())
