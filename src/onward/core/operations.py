"""The only ways that state comes to be: checked from input, or changed by operations."""

from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict

import msgspec
from msgspec import Meta

from onward.core.edited_text import EditedText
from onward.core.entry import MAX_PART_PLAIN, Reason
from onward.core.refusal import Refusal
from onward.core.schema import examine, invalid, schema_of, widened
from onward.core.state import (
    MAX_ITEMS,
    MAX_MARKDOWN_CHARS,
    SECTIONS,
    Basis,
    ConstraintKind,
    ItemId,
    Json,
    Section,
    State,
    TaskStatus,
    Text,
    about,
    new_id,
)
from onward.core.text import excerpt

MAX_OPERATIONS = 2_000
ORDER = "#order"

_VERBS = {"text": ("set",), "record": ("set",), "list": ("add", "update", "remove")}
OPERATIONS: dict[str, tuple[str, Section]] = {
    **{
        f"{verb}_{section.noun}": (verb, section)
        for section in SECTIONS.values()
        for verb in _VERBS[section.shape]
    },
    "set_task_status": ("update", SECTIONS["tasks"]),
    "append_markdown": ("append", SECTIONS["markdown"]),
    "replace_text": ("replace", SECTIONS["markdown"]),
}
_TEXT_SECTIONS = [name for name, section in SECTIONS.items() if section.shape == "text"]
_Document = Annotated[str, Meta(max_length=MAX_MARKDOWN_CHARS)]
_UNSTATED = ("basis", "agent")
_NEEDS_CONTENT = "objective: a handoff needs an objective or a markdown document"


class Operation(TypedDict, total=False):
    """One change to a handoff."""

    op: Required[Annotated[str, Meta(extra_json_schema={"enum": list(OPERATIONS)})]]
    value: Required[
        Annotated[
            _Document,
            about(
                "set_*, add_*, append_markdown, replace_text: the new text (empty clears). "
                "update_*, remove_*, set_task_status: the item's id or its exact text. "
                "set_workspace, set_capture: the field's name."
            ),
        ]
    ]
    text: Annotated[Text, about("update_*, set_workspace, set_capture: the new text.")]
    kind: Annotated[
        Literal[ConstraintKind, "prompt", "answer", "plan"], about("Of a constraint or request.")
    ]
    status: Annotated[TaskStatus, about("Of a task.")]
    rationale: Annotated[Text, about("Of a decision.")]
    reason: Annotated[
        Text, about("Why an option is ruled out. Required to update or remove a constraint.")
    ]
    url: Annotated[Text, about("Of a source.")]
    basis: Basis
    find: Annotated[_Document, about("replace_text: the old text, which must occur exactly once.")]
    section: Annotated[
        str,
        Meta(extra_json_schema={"enum": _TEXT_SECTIONS}),
        about("replace_text: where to look; markdown by default."),
    ]
    position: Annotated[int, Meta(ge=1), about("add_*, update_*: the item's place, from 1.")]
    id: Annotated[ItemId, about("add_*: omit it, and one is made.")]
    change: Literal["added", "changed", "deleted"]
    movedTo: Text
    outcome: Literal["passed", "failed", "unknown"]
    output: Text
    mediaType: Text
    size: int
    sha256: str
    caveat: Text
    session: Text
    conclusion: Text
    digest: Text


Operations = Annotated[list[Operation], Meta(max_length=MAX_OPERATIONS)]


class Applied(NamedTuple):
    """`operations` name every item by id, so they mean the same on a later version."""

    state: Json
    operations: list[Json]
    touched: set[tuple[str, str]]
    reasons: list[Reason]


class _Problem(Exception):
    """What is wrong with one operation: each argument is `field: fault`."""


def section_schema(section: Section) -> Json:
    """The schema of a text or a record, or of one item of a list."""
    schema: Json = schema_of(State)["properties"][section.name]
    return schema["items"] if section.shape == "list" else schema


def checked_state(given: Any, carried: bool = False) -> Json:
    """State, valid and tidy. Items have only the ids that they came with.

    In what someone typed, an unknown field or value is a slip. In state that is `carried` from a
    handoff it is a newer release's, and stays as it is.
    """
    if isinstance(given, dict):
        given = {name: spelled_out(name, value) for name, value in given.items()}
    state, problems = examine(given, widened(schema_of(State)) if carried else schema_of(State))
    refuse_faulty(state, problems)
    return _storable(_tidied(state)) if carried else _tidied(state)


def _tidied(state: Json) -> Json:
    tidy: Json = {}
    for name, section in SECTIONS.items():
        if section.shape == "list":
            tidy[name] = [tidy_item(section, item) for item in state.get(name, [])]
        elif section.shape == "record":
            tidy[name] = _without_blanks(section, state.get(name, {}))
        else:
            tidy[name] = state.get(name)
    return {name: value for name, value in tidy.items() if value} | {
        name: value for name, value in state.items() if name not in SECTIONS
    }


def refuse_faulty(state: Any, problems: list[str]) -> None:
    """Refuse with the `problems` that a schema found, and those that no schema can find."""
    if isinstance(state, dict) and not _has_content(state):
        problems.append(_NEEDS_CONTENT)
    if not problems:
        for name, section in SECTIONS.items():
            items = state.get(name, []) if section.shape == "list" else []
            ids = [item["id"] for item in items if "id" in item]
            if len(set(ids)) < len(ids):
                problems.append(f"{name}: two items have the same id; leave out a new item's id")
    if problems:
        raise invalid("the handoff's state", problems)


def _storable(state: Json) -> Json:
    """No schema covers unknown data, so only the limit on a whole state bounds it."""
    try:
        size = len(msgspec.json.encode(state))
    except (TypeError, ValueError):
        raise invalid("the handoff's state", ["the input: holds what JSON cannot"]) from None
    if size > MAX_PART_PLAIN:
        raise Refusal(
            "too_large", f"This state is over {MAX_PART_PLAIN >> 20} MiB. Make it smaller."
        )
    return state


def new_state(given: Any, carried: bool = False) -> Json:
    """The state of a first version."""
    return _with_ids(checked_state(given, carried))


def own_state(made: Json) -> Json:
    """`new_state` of what Onward itself made, unchecked. Whatever saves it checks it then."""
    return _with_ids(_tidied(made))


def _with_ids(state: Json) -> Json:
    for name, section in SECTIONS.items():
        if section.shape == "list" and (items := state.get(name)):
            taken = {item.get("id") for item in items}
            for index, item in enumerate(items):
                items[index] = {"id": item.get("id") or new_id(section, taken), **item}
                taken.add(items[index]["id"])
    return state


def spelled_out(name: str, value: Any) -> Any:
    """A bare text in a list is an item with that text."""
    section = SECTIONS.get(name)
    if section and section.shape == "list" and isinstance(value, list):
        return [{section.primary: each} if isinstance(each, str) else each for each in value]
    return value


def tidy_item(section: Section, item: Json) -> Json:
    item = item | {key: default for key, default in section.defaults if key not in item}
    return {k: v for k, v in _without_blanks(section, item).items() if (k, v) != _UNSTATED}


def _without_blanks(section: Section, fields: Json) -> Json:
    """An unknown field may mean something when empty, and an item needs its id and its text."""
    optional = section_schema(section)["properties"].keys() - {"id", section.primary}
    return {key: value for key, value in fields.items() if value != "" or key not in optional}


def _has_content(state: Json) -> bool:
    return any(str(state.get(name, "")).strip() for name in ("objective", "markdown"))


def apply_operations(state: Json, operations: Any) -> Applied:
    """Apply all of them, or refuse with every problem. `state` itself is never changed."""
    listing = schema_of(Operations)
    operations, problems = examine(operations, listing | {"items": {}}, "operations")
    if problems:
        raise invalid("the operations", problems, "invalid_operation")
    applied = Applied(dict(state), [], set(), [])
    for index, given in enumerate(operations):
        path = f"operations[{index}]"
        operation, found = examine(given, listing["items"], path)
        if not found:
            try:
                _apply(applied, operation)
            except _Problem as problem:
                found = [f"{path}.{each}" for each in problem.args]
        problems += found
    for name in applied.state.keys() & _TEXT_SECTIONS:
        applied.state[name] = str(applied.state[name])
    if not problems and not _has_content(applied.state):
        problems.append(_NEEDS_CONTENT)
    if problems:
        raise invalid("the operations", problems, "invalid_operation")
    return applied


def _apply(applied: Applied, operation: Json) -> None:
    verb, section = OPERATIONS[operation["op"]]
    if verb == "replace":
        section = SECTIONS[operation.get("section", "markdown")]
    takes = _fields_taken(verb, section)
    extra = [key for key, each in operation.items() if key not in takes and each != ""]
    if stray := [key for key in extra if key not in ("op", "value", "reason", "rationale")]:
        raise _Problem(*(f"{key}: does not apply to {operation['op']}" for key in stray))
    fields = {key: each for key, each in operation.items() if key in takes}
    # Where it is no field of the item, either word says why the change is made.
    why = " ".join(operation[key] for key in ("reason", "rationale") if key in extra).strip()
    old = applied.state.get(section.name)
    subject = value = operation["value"]
    new: Any
    if section.shape == "text":
        new = _new_text(verb, section, applied.state, value, fields)
        applied.touched.add((section.name, ""))
    elif section.shape == "record":
        _require(section_schema(section), {value: fields.get("text", "")}, {value: "value"})
        new = _without_blanks(section, (old or {}) | {value: fields.get("text", "")})
        applied.touched.add((section.name, value))
    else:
        if operation["op"] == "set_task_status" and "status" not in fields:
            raise _Problem("status: is required")
        new = list(old or [])
        item = _change_list(verb, section, new, value, fields)
        moved_only = set(fields) == {"position"}
        if section.name == "constraints" and verb != "add" and not (why or moved_only):
            raise _Problem(
                f"reason: is required to {verb} the constraint “{excerpt(item['text'])}”"
            )
        subject = item[section.primary]
        operation = operation | {"id" if verb == "add" else "value": item["id"]}
        applied.touched.add((section.name, item["id"]))
        if "position" in fields:
            applied.touched.add((section.name, ORDER))
    if new:
        applied.state[section.name] = new
    else:
        applied.state.pop(section.name, None)
    applied.operations.append(operation)
    if why:
        applied.reasons.append(Reason(operation["op"], excerpt(subject), why))


def _fields_taken(verb: str, section: Section) -> set[str]:
    if verb in ("add", "update"):
        own = set(section_schema(section)["properties"]) - {"id", section.primary}
        return own | {"position", "id" if verb == "add" else "text"}
    if verb == "replace":
        return {"find", "section"}
    return {"text"} if section.shape == "record" else set()


def _new_text(
    verb: str, section: Section, state: Json, value: str, fields: Json
) -> str | EditedText:
    """An `EditedText` is changed in place, and stays in `state` until the last operation."""
    if verb == "set":
        _check_length(section, len(value))
        return value
    text: str | EditedText = state.get(section.name, "")
    if isinstance(text, str):
        text = state[section.name] = EditedText(text)
    if verb == "append":
        value = value if text.ends_a_line else f"\n{value}"
        _check_length(section, len(text) + len(value))
        text.append(value)
        return text
    if not (find := fields.get("find")):
        raise _Problem("find: is required")
    if not (places := text.places(find)):
        raise _Problem(f"find: does not occur in {section.name}; copy it exactly")
    if places[1:]:
        raise _Problem(f"find: occurs more than once in {section.name}; quote more around it")
    _check_length(section, len(text) - len(find) + len(value))
    text.replace(places[0], find, value)
    return text


def _check_length(section: Section, length: int) -> None:
    if length > (limit := section_schema(section)["maxLength"]):
        raise _Problem(
            f"value: {section.name} would have {length:,} characters; the limit is {limit:,}"
        )


def _change_list(verb: str, section: Section, items: list[Json], value: str, fields: Json) -> Json:
    """Change `items` in place. Returns the added item, or the named one as it was."""
    given = {key: each for key, each in fields.items() if key not in ("position", "text")}
    if verb == "add":
        if len(items) >= MAX_ITEMS:
            raise _Problem(f"op: {section.name} already has {MAX_ITEMS} items, which is the limit")
        taken = {item["id"] for item in items}
        if given.get("id") in taken:
            raise _Problem("id: is taken; leave it out")
        index, named = len(items), {"id": new_id(section, taken), section.primary: value} | given
        _require(section_schema(section), named, {section.primary: "value"})
    else:
        index = _find(section, items, value)
        named = items.pop(index)
        if verb == "remove":
            return named
        if not fields:
            raise _Problem("op: names nothing to change; give text or another field")
        if "text" in fields:
            given[section.primary] = fields["text"]
        _require(section_schema(section) | {"required": []}, given, {section.primary: "text"})
    place = min(fields.get("position", index + 1) - 1, len(items))
    items.insert(place, tidy_item(section, named | given))
    return named


def _require(schema: Json, fields: Json, spelled: dict[str, str]) -> None:
    """Check an item's fields, and report them under the operation's names for them."""
    if found := [problem.partition(": ") for problem in examine(fields, schema)[1]]:
        raise _Problem(*(f"{spelled.get(key, key)}: {fault}" for key, _, fault in found))


def _find(section: Section, items: list[Json], name: str) -> int:
    for key in ("id", section.primary):
        matches = [index for index, item in enumerate(items) if item[key] == name]
        if len(matches) == 1:
            return matches[0]
        if matches:
            ids = ", ".join(items[index]["id"] for index in matches[:10])
            raise _Problem(f"value: is the text of several {section.name}; use an id: {ids}")
    known = "; ".join(f"{each['id']} “{excerpt(each[section.primary], 40)}”" for each in items[:8])
    more = "; and more" if len(items) > 8 else ""
    raise _Problem(
        f"value: is not the id or exact text of any of the {section.name} ({known or 'none'}{more})"
    )
