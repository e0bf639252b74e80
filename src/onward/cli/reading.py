"""The commands that read a handoff."""

from pathlib import Path
from typing import cast

import click

from onward.cli.device import FILE, link_argument, on_device
from onward.cli.output import Output, json_text, say
from onward.client import attachments, handoffs
from onward.client.device import Device
from onward.client.files import replacing
from onward.core.budgets import MAX_TOKENS, MIN_TOKENS
from onward.core.render import UNTRUSTED, render_changes, render_handoff, render_version
from onward.core.state import SECTIONS, Json

_VERSION = click.IntRange(1)


@click.command()
@link_argument
@click.option("--version", type=_VERSION, help="An earlier version.")
@click.option(
    "--section",
    "sections",
    multiple=True,
    type=click.Choice(list(SECTIONS)),
    metavar="NAME",
    help="Only this section; repeat it for more. A single text section prints bare.",
)
@click.option(
    "--budget",
    type=click.IntRange(MIN_TOKENS, MAX_TOKENS),
    metavar="TOKENS",
    help="A briefing of what matters most, within this many tokens of four characters.",
)
@click.option("--search", metavar="WORDS", help="The passages that match best.")
@click.option(
    "--attachment",
    metavar="NAME",
    help="Print this attachment instead. `conversation` is all that was said.",
)
@click.option("--output", "-o", type=FILE, help="Write the attachment's exact bytes to a file.")
@on_device
async def read(
    device: Device,
    link: str,
    version: int | None,
    sections: tuple[str, ...],
    budget: int | None,
    search: str | None,
    attachment: str | None,
    output: str | None,
) -> Output:
    """Print a handoff as Markdown to paste into any agent."""
    asked = [budget, search, attachment or sections or None]
    if sum(each is not None for each in asked) > 1:
        raise click.UsageError(
            "--budget and --search go alone, without each other, --section or --attachment."
        )
    if attachment:
        return await _attachment(device, link, attachment, version, output)
    if output:
        raise click.UsageError("--output needs --attachment. For the rest, use `onward export`.")
    if budget:
        return await _briefing(device, link, budget, version)
    if search is not None:
        return await _search(device, link, search, version)
    handoff = await handoffs.read(device, link, version)
    left_out = set(SECTIONS) - set(sections or SECTIONS)
    result = {key: value for key, value in handoff.as_result().items() if key not in left_out}
    if len(sections) == 1 and SECTIONS[sections[0]].shape == "text":
        say(UNTRUSTED)
        text = cast(Json, handoff.state).get(sections[0], "")
    else:
        text = render_handoff(handoff, sections or SECTIONS)
    if result.get("workspace"):
        from onward.checkout.workspace import differences

        result["checkout"] = differences(cast(Json, handoff.state), Path.cwd())
        say("\n".join(result["checkout"]))
    return Output({"notice": UNTRUSTED} | result, text, markdown=True)


async def _briefing(device: Device, link: str, budget: int, version: int | None) -> Output:
    from onward.checkout.workspace import differences
    from onward.client import briefing

    opened = await briefing.opened(device, link, version)
    text = opened.briefing(budget, differences(opened.state, Path.cwd(), opened.link))
    return Output({"version": opened.version, "briefing": text}, text)


async def _search(device: Device, link: str, words: str, version: int | None) -> Output:
    from onward.client import briefing
    from onward.core.search import render

    found = await briefing.find(device, link, words, version)
    say(f"{found.remark()} {UNTRUSTED}")
    result = {"notice": UNTRUSTED, "version": found.version, "passages": found.passages}
    return Output(result | {"message": found.remark()}, render(found.passages), markdown=True)


async def _attachment(
    device: Device, link: str, name: str, version: int | None, output: str | None
) -> Output:
    version, data = await attachments.read(device, link, name, version)
    if not output or output == "-":
        say(UNTRUSTED)
        text = attachments.as_text(data)
        result = {"notice": UNTRUSTED, "version": version, "attachment": name, "text": text}
        return Output(result, text)
    with replacing(output) as file:
        file.write(data)
    return Output({"status": "done", "file": output}, output)


@click.command()
@link_argument
@on_device
async def history(device: Device, link: str) -> Output:
    """List a handoff's versions, newest first."""
    versions = (await handoffs.history(device, link))[::-1]
    result = {
        "notice": UNTRUSTED,
        "currentVersion": versions[0].version,
        "versions": [version.as_result() for version in versions],
    }
    say(UNTRUSTED)
    return Output(result, "\n".join(map(render_version, versions)))


@click.command()
@link_argument
@click.argument("old", type=click.IntRange(0), required=False)
@click.argument("new", type=_VERSION, required=False)
@on_device
async def diff(device: Device, link: str, old: int | None, new: int | None) -> Output:
    """Compare two versions, field by field.

    NEW defaults to the latest version, and OLD to the one before it.
    """
    old, new, changes = await handoffs.diff(device, link, old, new)
    say(f"From version {old} to {new}{'' if changes else ': no change'}. {UNTRUSTED}")
    result = {"notice": UNTRUSTED, "old": old, "new": new, "changes": changes}
    return Output(result, render_changes(changes))


@click.command()
@link_argument
@on_device
async def verify(device: Device, link: str) -> Output:
    """Check every version's content, signatures and chain."""
    latest = await handoffs.verify(device, link)
    checked = f"content, attachments, signatures and chain of versions 1 to {latest.version}"
    result = {"status": "ok", "version": latest.version, "seal": latest.seal, "checked": checked}
    return Output(result, f"Sound, seal {latest.seal}. Checked the {checked}.")


@click.command()
@link_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "markdown"]),
    help="json holds every version, markdown the latest. Default: markdown for a .md file.",
)
@click.option("--output", "-o", type=FILE, default="-", help="A file to write instead.")
@on_device
async def export(device: Device, link: str, form: str | None, output: str) -> Output:
    """Write a handoff out unencrypted. `onward save` takes it back."""
    if form == "markdown" or (form is None and output.lower().endswith(".md")):
        text = render_handoff(await handoffs.read(device, link))
        result: Json = {"markdown": text}
    else:
        result = await handoffs.export(device, link)
        text = json_text(result) + "\n"
    if output == "-":
        return Output(result, text)
    with replacing(output) as file:
        file.write(text.encode())
    return Output({"status": "done", "file": output}, output)
