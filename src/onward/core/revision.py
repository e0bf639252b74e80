"""A whole state that someone gives in place of a stored one. Only what they changed is checked."""

from typing import Any, NamedTuple

from onward.core.diff import operations_between, paired
from onward.core.operations import refuse_faulty, section_schema, spelled_out, tidy_item
from onward.core.refusal import Refusal
from onward.core.schema import examine, invalid, path_to, schema_of
from onward.core.state import SECTIONS, Json, Section, State
from onward.core.text import check_depth
from onward.core.unknown import listed, same, unknown_sections


class Revision(NamedTuple):
    operations: list[Json]
    remarks: tuple[str, ...] = ()


def revision(base: Json, given: Any, reason: str = "") -> Revision:
    """The operations from `base` to `given`. Unknown fields that `given` leaves out stay."""
    state = revised_state(base, given)
    operations = operations_between(base, state, reason)
    if not (names := _left_out(base, state)):
        return Revision(operations)
    remark = f"Kept, since only a newer Onward can remove it: {listed(names)}."
    if not operations:
        raise Refusal("no_change", f"No version was written. {remark} Upgrade Onward to do that.")
    return Revision(operations, (remark,))


def revised_state(base: Json, given: Any) -> Json:
    """`checked_state`, except that whatever is the same as in `base` is taken as it is."""
    check_depth(given)
    given, problems = examine(given, {"type": "object"})
    if problems:
        raise invalid("the handoff's state", problems)
    schema = schema_of(State)
    # Items and records are checked below, each against the one that it continues.
    shallow = {
        name: {key: rule for key, rule in each.items() if key in ("type", "maxItems", "maxLength")}
        for name, each in schema["properties"].items()
    }
    state = _checked_changes(base, given, schema | {"properties": shallow}, "", problems)
    for name, section in SECTIONS.items():
        value = state.get(name)
        if section.shape == "record" and isinstance(value, dict):
            before = base.get(name, {})
            state[name] = _checked_changes(before, value, section_schema(section), name, problems)
        elif section.shape == "list" and isinstance(value, list):
            before = base.get(name, [])
            if len(value) <= max(len(before), shallow[name]["maxItems"]):
                state[name] = _checked_items(section, before, value, problems)
    refuse_faulty(state, problems)
    return state


def _checked_items(
    section: Section, old: list[Json], given: list[Any], problems: list[str]
) -> list[Json]:
    given, schema, items = spelled_out(section.name, given), section_schema(section), []
    names = [_names_of(section, item) for item in given]
    for index, (before, _) in enumerate(paired(section, old, names)):
        item, path = given[index], path_to(section.name, index)
        if not isinstance(item, dict):
            problems.append(f"{path}: must be an object")
        elif before and same(before, item):
            items.append(item)
        else:
            item = _checked_changes(before or {}, item, schema, path, problems)
            items.append(tidy_item(section, item))
    return items


def _names_of(section: Section, item: Any) -> Json:
    """The id and the text of an item that is not checked yet, as far as it has them."""
    fields = item if isinstance(item, dict) else {}
    return {key: fields[key] for key in ("id", section.primary) if isinstance(fields.get(key), str)}


def _checked_changes(old: Json, given: Json, schema: Json, path: str, problems: list[str]) -> Json:
    """`given`, with the fields that differ from `old` tidied. Their faults go to `problems`."""
    kept, changed = {}, {}
    for key, value in given.items():
        if key in old and same(old[key], value):
            kept[key] = value
        elif key in old and key not in schema["properties"]:
            problems.append(
                f"{path_to(path, key)}: is from a newer Onward, and this one cannot change it; "
                "put it back as it was, or upgrade Onward"
            )
        else:
            changed[key] = value
    required = [key for key in schema.get("required", ()) if key not in kept]
    tidied, found = examine(changed, schema | {"required": required}, path)
    problems += found
    return {**kept, **tidied}


def _left_out(base: Json, state: Json) -> list[str]:
    """The unknown sections and fields of `base` that `state` lacks, but for removed items'."""
    names = [name for name in unknown_sections(base) if name not in state]
    for name, section in SECTIONS.items():
        if section.shape == "text" or name not in base:
            continue
        known = section_schema(section)["properties"]
        pairs = (
            paired(section, base[name], state.get(name, []))
            if section.shape == "list"
            else [(base[name], state.get(name, {}))]
        )
        names += [
            f"{name}.{key}"
            for before, after in pairs
            for key in before or ()
            if key not in known and key not in after
        ]
    return list(dict.fromkeys(names))
