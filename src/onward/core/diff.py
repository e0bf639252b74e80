"""What differs between two states, as changes to show and as operations to apply."""

from collections.abc import Iterator
from typing import Any, Literal, NotRequired, TypedDict

from onward.core.operations import ORDER, section_schema
from onward.core.state import SECTIONS, Json, Section
from onward.core.text import excerpt
from onward.core.unknown import as_text, same, section_named, unknown_sections


class Change(TypedDict):
    """One difference. `id` is an item's id or a record's field; it is empty for a text."""

    section: str
    id: str
    change: Literal["added", "removed", "changed", "reordered"]
    before: NotRequired[Any]
    after: NotRequired[Any]


def changes_between(old: Json, new: Json) -> list[Change]:
    """Unknown sections come last, by name."""
    sections = map(section_named, [*SECTIONS, *sorted(unknown_sections(old | new))])
    return [
        change
        for section in sections
        for change in _changes(section.name, _by_id(section, old), _by_id(section, new))
    ]


def _by_id(section: Section, state: Json) -> Json:
    if section.name not in SECTIONS:
        return {"": state[section.name]} if section.name in state else {}
    if not (value := state.get(section.name)):
        return {}
    if section.shape == "list":
        return {item["id"]: item for item in value}
    return dict(sorted(value.items())) if section.shape == "record" else {"": value}


def _changes(name: str, old: Json, new: Json) -> Iterator[Change]:
    for key, before in old.items():
        if key not in new:
            yield {"section": name, "id": key, "change": "removed", "before": before}
    for key, after in new.items():
        if key not in old:
            yield {"section": name, "id": key, "change": "added", "after": after}
        elif not same(before := old[key], after):
            yield {
                "section": name,
                "id": key,
                "change": "changed",
                "before": before,
                "after": after,
            }
    if [key for key in old if key in new] != [key for key in new if key in old]:
        yield {"section": name, "id": ORDER, "change": "reordered"}


def in_brief(change: Change) -> str:
    """One line, for an agent that has to decide what to read again."""
    if not (section := SECTIONS.get(change["section"])):
        return f"{excerpt(change['section'])}: {change['change']}"
    value = change.get("after", change.get("before"))
    if value is None or section.name == "markdown":
        return f"{section.name}: {change['change']}"
    if section.shape == "list":
        status = f" ({excerpt(as_text(value['status']))})" if "status" in value else ""
        text = f"“{excerpt(value[section.primary], 120)}”{status}"
    else:
        text = f"“{excerpt(as_text(value), 120)}”"
    return " ".join(filter(None, [f"{section.name}:", change["change"], change["id"], text]))


def operations_between(old: Json, new: Json, reason: str = "") -> list[Json]:
    """Operations that turn `old` into `new`, a whole state whose items may lack ids.

    `reason` goes on each constraint that changes or leaves; without one, applying them is refused.
    No operation names an unknown section or field, so those stay as they are in `old`.
    """
    operations: list[Json] = []
    for name, section in SECTIONS.items():
        op = f"set_{section.noun}"
        if section.shape == "list":
            operations += _list_operations(section, old.get(name, []), new.get(name, []), reason)
        elif section.shape == "text":
            if old.get(name, "") != new.get(name, ""):
                operations.append({"op": op, "value": new.get(name, "")})
        else:
            before, after = old.get(name, {}), new.get(name, {})
            operations += [
                {"op": op, "value": key, "text": after.get(key, "")}
                for key in section_schema(section)["properties"]
                if before.get(key, "") != after.get(key, "")
            ]
    return operations


def _list_operations(
    section: Section, old: list[Json], new: list[Json], reason: str
) -> Iterator[Json]:
    why = {"reason": reason} if reason and section.name == "constraints" else {}
    known = [key for key in section_schema(section)["properties"] if key != "id"]
    pairs = paired(section, old, new)
    kept = {before["id"] for before, _ in pairs if before}
    for item in old:
        if item["id"] not in kept:
            yield {"op": f"remove_{section.noun}", "value": item["id"], **why}
    # The kept items that are not yet in place; all of them lie after the ones that are.
    waiting = [item["id"] for item in old if item["id"] in kept]
    for position, (before, after) in enumerate(pairs, 1):
        if before is None:
            fields = {key: after[key] for key in ("id", *known) if key in after}
            place = {"position": position} if waiting else {}
            value = fields.pop(section.primary)
            yield {"op": f"add_{section.noun}", "value": value, **fields, **place}
            continue
        fields = {
            "text" if key == section.primary else key: after.get(key, _CLEARED.get(key, ""))
            for key in known
            if before.get(key) != after.get(key)
        }
        if waiting[0] != before["id"]:
            fields["position"] = position
        waiting.remove(before["id"])
        if fields:
            yield {"op": f"update_{section.noun}", "value": before["id"], **fields, **why}


_CLEARED = {"basis": "agent"}


def paired(section: Section, old: list[Json], new: list[Json]) -> list[tuple[Json | None, Json]]:
    """Each new item with the old one that it continues: by id, or else by its exact text."""
    by_id = {item["id"]: item for item in old}
    named = {item.get("id") for item in new}
    by_text: dict[str | None, list[Json]] = {}
    for item in reversed(old):
        if item["id"] not in named:
            by_text.setdefault(item[section.primary], []).append(item)
    pairs = []
    for item in new:
        before = by_id.get(item.get("id"))
        if before is None and (alike := by_text.get(item.get(section.primary))):
            before = alike.pop()
        pairs.append((before, item))
    return pairs
