"""What a newer release wrote in a state: sections, fields and values that this one does not know.

This release shows them and carries them along. It never makes, changes or removes one.
"""

from typing import Any

import msgspec

from onward.core.operations import section_schema
from onward.core.state import SECTIONS, Json, Section
from onward.core.text import excerpt

NEWER = "From a newer Onward"


def section_named(name: str) -> Section:
    """An unknown section is one value, whatever its shape."""
    return SECTIONS.get(name) or Section(name, f"{NEWER}: {excerpt(name)}", "text", name)


def unknown_sections(state: Json) -> Json:
    return {name: value for name, value in state.items() if name not in SECTIONS}


def unknown_part(section: Section, fields: Json) -> Json:
    """The fields of an item or a record that have an unknown name or an unknown value."""
    known = section_schema(section)["properties"]
    return {
        key: value
        for key, value in fields.items()
        if key not in known or value not in known[key].get("enum", [value])
    }


def unknown_names(state: Json) -> list[str]:
    """Where a state holds unknown data, as in `mood` or `tasks.due`."""
    names = list(unknown_sections(state))
    for name, section in SECTIONS.items():
        value = state.get(name)
        # An export's state is not checked yet, so it can have any shape.
        for fields in value if isinstance(value, list) else [value]:
            if section.shape != "text" and isinstance(fields, dict):
                names += [f"{name}.{key}" for key in unknown_part(section, fields)]
    return list(dict.fromkeys(names))


def listed(names: list[str]) -> str:
    return excerpt(", ".join(names), 200)


def carried_remarks(state: Json) -> tuple[str, ...]:
    """What to tell someone who saves a file: a slip in an edited export looks the same."""
    if not (names := unknown_names(state)):
        return ()
    return (f"Kept as it is, though this Onward does not know it: {listed(names)}.",)


def not_shown(state: Json) -> str:
    """For a tool's result, where an unknown section could pass for one of the result's fields."""
    if not (names := list(unknown_sections(state))):
        return ""
    return f"Sections from a newer Onward are kept, but not shown here: {listed(names)}."


def keeping_unknown(old: Json, new: Json) -> Json:
    """`new`, which was rebuilt from `old`, with the unknown sections and record fields of `old`."""
    state = new | unknown_sections(old)
    for name, section in SECTIONS.items():
        if section.shape == "record" and (fields := unknown_part(section, old.get(name, {}))):
            state[name] = new.get(name, {}) | fields
    return state


def as_text(value: Any) -> str:
    """A stored value of any type."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def same(first: Any, second: Any) -> bool:
    """Equal as JSON, in which `true` is not `1`."""
    if first != second:
        return False
    if isinstance(first, dict):
        return all(same(value, second[key]) for key, value in first.items())
    if isinstance(first, list):
        return all(map(same, first, second))
    return isinstance(first, bool) == isinstance(second, bool)
