"""Flat JSON Schemas made from types, and validation that names every problem by field."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import check_depth, decode_json, excerpt

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_SURROGATE = re.compile("[\ud800-\udfff]")
_ONLY_FOR_INPUT = ("additionalProperties", "minLength")
_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}


@functools.cache
def schema_of(kind: Any, closed: bool = True) -> Json:
    """With no `$ref`, which many agent clients cannot read. `closed` forbids unknown fields."""
    schema = msgspec.json.schema(kind)
    definitions = schema.pop("$defs", {})

    def flatten(node: Json) -> Json:
        node = dict(node)
        if choices := node.pop("anyOf", None):
            # None stands for an omitted field, and no other union has a flat schema.
            [only] = [each for each in choices if each != {"type": "null"}]
            node = only | node
        if reference := node.pop("$ref", None):
            node = definitions[reference.rpartition("/")[2]] | node
        node.pop("title", None)
        if "enum" in node:
            node["type"] = "string"
        if "items" in node:
            node["items"] = flatten(node["items"])
        if "properties" in node:
            node["properties"] = {key: flatten(each) for key, each in node["properties"].items()}
            if closed:
                node["additionalProperties"] = False
        return node

    return flatten(schema)


def widened(schema: Json) -> Json:
    """For data that a newer release may have written: any field and any word, in today's limits."""
    wide = {key: rule for key, rule in schema.items() if key not in _ONLY_FOR_INPUT}
    if "items" in wide:
        wide["items"] = widened(wide["items"])
    if "properties" in wide:
        wide["properties"] = {
            key: widened(each) for key, each in wide["properties"].items() if "enum" not in each
        }
    return wide


def checked(value: Any, schema: Json, what: str) -> Any:
    """`value`, tidied, if it fits `schema`."""
    value, problems = examine(value, schema)
    if problems:
        raise invalid(what, problems)
    return value


def invalid(what: str, problems: list[str], reason: str = "invalid_input") -> Refusal:
    count = "a problem" if len(problems) == 1 else f"{len(problems)} problems"
    return Refusal(
        reason, f"Nothing was done: found {count} in {what}. Mend and try again.", problems=problems
    )


def examine(value: Any, schema: Json, path: str = "") -> tuple[Any, list[str]]:
    """`value`, tidied, and its problems."""
    problems: list[str] = []
    # Tidying goes no deeper than the schema, and cuts a list that is too long to walk.
    value = _tidy(value, schema, path, problems)
    check_depth(value)
    for error in _validator(msgspec.json.encode(schema)).iter_errors(value):
        problems += _describe(error, functools.reduce(path_to, error.absolute_path, path))
    return value, list(dict.fromkeys(problems))


@functools.lru_cache(128)
def _validator(schema: bytes) -> "Validator":
    """Making one costs more than checking a small value with it."""
    from jsonschema import Draft202012Validator

    return Draft202012Validator(msgspec.json.decode(schema))


def _tidy(value: Any, schema: Json, path: str, problems: list[str]) -> Any:
    """Undo what clients do to arguments: JSON in a string, null for no field, loose spelling."""
    wanted = schema.get("type")
    if isinstance(value, str) and wanted in _TYPES and wanted != "string":
        try:
            value = decode_json(value)
        except Refusal:
            return value
    if isinstance(value, str) and value not in schema.get("enum", [value]):
        value = next((each for each in schema["enum"] if _letters(each) == _letters(value)), value)
    if isinstance(value, float) and wanted == "integer" and value.is_integer():
        return int(value)
    if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        problems.append(f"{path}: holds half of a character (a lone surrogate)")
    elif isinstance(value, list) and "items" in schema:
        # One item past the limit is enough to refuse, however long the list is.
        kept = value[: schema.get("maxItems", len(value)) + 1]
        return [
            _tidy(each, schema["items"], path_to(path, index), problems)
            for index, each in enumerate(kept)
        ]
    elif isinstance(value, dict) and (fields := schema.get("properties")):
        return {
            key: _tidy(each, fields.get(key, {}), path_to(path, key), problems)
            for key, each in value.items()
            if each is not None or key not in fields
        }
    return value


def _letters(word: str) -> str:
    """So that "In progress" is `in_progress`."""
    return re.sub(r"[\s\ufeff_.-]", "", word[:100].lower())


def path_to(path: str, step: str | int) -> str:
    if isinstance(step, int):
        return f"{path}[{step}]"
    step = excerpt(step, 60).encode(errors="backslashreplace").decode()
    return f"{path}.{step}" if path else step


def _describe(error: "ValidationError", path: str) -> Iterator[str]:
    """jsonschema's own messages quote the value, which can be huge or secret."""
    limit: Any = error.validator_value
    value: Any = error.instance
    schema: Any = error.schema
    if error.validator == "required":
        yield from (f"{path_to(path, key)}: is required" for key in limit if key not in value)
        return
    if error.validator == "additionalProperties":
        known = list(schema["properties"])
        for key in [str(key) for key in value if key not in known][:100]:
            yield f"{path_to(path, key)}: is not a known field; {_nearest(key, known)}"
        return
    match error.validator:
        case "type":
            fault = f"must be {_TYPES[limit]}"
        case "enum":
            fault = f"is not a known value; {_nearest(str(value), limit)}"
        case "maxLength":
            fault = f"has {len(value):,} characters; the limit is {limit:,}"
        case "maxItems":
            fault = f"has more than {limit:,} items, which is the limit"
        case "minLength" | "minItems":
            fault = "must not be empty"
        case "minimum":
            fault = f"must be at least {limit:,}"
        case "maximum":
            fault = f"must be at most {limit:,}"
        case _:
            fault = f"must match {limit}"
    yield f"{path or 'the input'}: {fault}"


def _nearest(word: str, known: list[str]) -> str:
    import difflib

    if len(known) > 6 and (close := difflib.get_close_matches(word[:60], known, 1, 0.75)):
        return f"did you mean {close[0]}?"
    return f"use one of: {', '.join(known)}" if known else "there are none"
