"""What a tool is: one definition, whose schemas drive both its listing and its validation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, TypedDict

from msgspec.structs import fields

from onward.actions import gate
from onward.actions.action import Action
from onward.client.device import Device
from onward.core.schema import schema_of
from onward.core.state import Json, about

# `member` is /mcp with a Space Key. Its tools come on top of the hosted ones.
Surface = Literal["stdio", "hosted", "member"]

# Clients cut results or move them to a file past 8 KB. This leaves room for the envelope.
PAGE_BYTES = 5_600

_STRICTURES = ("required", "enum", "pattern", "minLength", "maxLength", "maxItems", "default")


@dataclass
class Session:
    """One agent's calls. `last_receipt` is the id of its last write, if that got a receipt."""

    device: Device
    last_receipt: str = ""
    space_key: str = field(default="", repr=False)

    async def submit(self, action: Action) -> Json:
        result = await gate.submit(self.device, action)
        self.last_receipt = result["receiptId"]
        return result


Run = Callable[[Session, Any], Awaitable[Json]]


def writes(action: type[Action], **renamed: str) -> Run:
    """A `run` that gives each argument to the action's field of that name, or to its `renamed`."""
    names = {each.encode_name: each.name for each in fields(action)} | renamed
    return lambda session, given: session.submit(action(**{names[k]: v for k, v in given.items()}))


class Refused(TypedDict):
    status: Literal["refused"]
    reason: Annotated[str, about("Why it was refused, for a program to branch on.")]
    message: Annotated[str, about("What happened, and what to do next.")]
    problems: Annotated[list[str], about("Everything wrong with the input, by field.")]


@dataclass(frozen=True)
class Tool:
    """`results` are the types whose fields a result can hold, beside those of a refusal."""

    name: str
    title: str
    description: str
    arguments: Any
    results: tuple[Any, ...]
    run: Run
    surfaces: tuple[Surface, ...] = ("stdio",)
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False
    reaches_relay: bool = True
    uses_folder: bool = False

    @property
    def input_schema(self) -> Json:
        return schema_of(self.arguments)

    @cached_property
    def output_schema(self) -> Json:
        return output_schema(*self.results)


def output_schema(*results: Any) -> Json:
    """One open object, since a page may hold part of an item and a newer release more fields."""
    schemas = [schema_of(each, closed=False)["properties"] for each in (Refused, *results)]
    properties = {name: _loose(one) for each in schemas for name, one in each.items()}
    statuses = {value for each in schemas for value in each.get("status", {}).get("enum", ())}
    properties["status"]["enum"] = sorted(statuses)
    return {"type": "object", "properties": properties}


def _loose(schema: Json) -> Json:
    loose = {key: value for key, value in schema.items() if key not in _STRICTURES}
    if "items" in loose:
        loose["items"] = _loose(loose["items"])
    if "properties" in loose:
        loose["properties"] = {name: _loose(each) for name, each in loose["properties"].items()}
    return loose
