"""The commands that write a handoff's next version."""

import os
import tempfile
from pathlib import Path
from typing import Any, Required, TypedDict, cast

import click

from onward.actions import gate
from onward.actions.action import Action
from onward.actions.contributing import Contribute
from onward.actions.documents import Revise
from onward.capture.documents import as_json
from onward.cli.device import FILE, link_argument, on_device, read_text, request_id_option, written
from onward.cli.output import Output, json_text, say
from onward.client import handoffs
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.schema import checked, schema_of
from onward.core.state import Json, Text

_note = click.option("--note", default="", help="A line for the history.")
_reason = click.option("--reason", default="", help="Why a constraint changes or leaves.")


class _Contribution(TypedDict, total=False):
    note: Text
    operations: Required[Any]
    baseVersion: int
    rebase: bool


@click.command()
@link_argument
@click.argument("file", type=FILE)
@click.option("--base", type=click.IntRange(1), required=True, help="The version that you read.")
@click.option("--rebase", is_flag=True, help="Merge with others' changes, unless they overlap.")
@_note
@_reason
@request_id_option
@on_device
async def contribute(
    device: Device,
    link: str,
    file: str,
    base: int,
    rebase: bool,
    note: str,
    reason: str,
    request_id: str,
) -> Output:
    """Write the next version from FILE, and print its number.

    FILE is {"note": ..., "operations": [...]}, a new Markdown document, what `onward read`
    printed with your edits, the whole new state as JSON, or - for standard input.
    """
    text = read_text(file)
    value = as_json(text)
    if isinstance(value, dict) and "op" in value:
        value = [value]
    if isinstance(value, list):
        value = {"operations": value}
    if isinstance(value, dict) and value.keys() & {"operations", "note"}:
        given = checked(value, schema_of(_Contribution), "the contribution")
        if given.get("baseVersion", base) != base:
            raise Refusal("invalid_input", "The file's baseVersion is not --base. Make them agree.")
        action: Action = Contribute(
            link=link,
            base_version=base,
            note=note or given.get("note", ""),
            operations=given["operations"],
            rebase=rebase or given.get("rebase", False),
        )
    else:
        action = Revise(
            link=link, base_version=base, content=text, note=note, reason=reason, rebase=rebase
        )
    action.request_id = request_id
    return written(await gate.submit(device, action), "version")


@click.command()
@link_argument
@click.option("--fields", is_flag=True, help="Edit every field, as JSON, not just the document.")
@_note
@_reason
@on_device
async def edit(device: Device, link: str, fields: bool, note: str, reason: str) -> Output:
    """Edit a handoff in $EDITOR and save the result as its next version.

    It opens the document, or the fields if the handoff has no document.
    """
    (await handoffs.locate(device, link)).keys.at("edit")
    handoff = await handoffs.read(device, link)
    state = cast(Json, handoff.state)
    fields = fields or "markdown" not in state
    before = json_text(state) + "\n" if fields else state["markdown"]
    descriptor, name = tempfile.mkstemp(".json" if fields else ".md", "onward-")
    with os.fdopen(descriptor, "wb") as file:
        file.write(before.encode())
    receipt = None
    try:
        click.edit(filename=name)
        action = Revise(
            link=link,
            base_version=handoff.version,
            content=read_text(name),
            note=note,
            reason=reason,
            rebase=True,
        )
        receipt = await gate.submit(device, action)
    finally:
        if receipt or Path(name).read_bytes() == before.encode():
            Path(name).unlink()
        else:
            say(
                f"Your edit is kept. Send it with `onward contribute LINK --base {handoff.version} "
                f"--rebase {name}`, adding --reason if a constraint changes."
            )
    return written(receipt, "version")
