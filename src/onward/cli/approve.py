"""The gate, from a person's side."""

import sys

import click

from onward.actions import gate, receipts
from onward.cli.device import on_device, written
from onward.cli.output import Output, say
from onward.cli.overlaps import choose_sides, out_of_date
from onward.cli.task_approval import decide_tasks, is_task
from onward.cli.terminal import is_terminal, show_whole
from onward.client.device import Device
from onward.client.spaces.records import seats
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import excerpt, iso_time


@click.command()
@click.argument("receipt_id", metavar="[RECEIPT|TASK]", required=False)
@click.option("--reason", default="", help="What to tell the asker of a task.")
@on_device
async def approve(device: Device, receipt_id: str | None, reason: str) -> Output:
    """Show each write and each task that waits for you, and decide on it. Needs a terminal."""
    if not is_terminal(sys.stdin):
        device = device.acting_as("cli", "")
    device.require_person("approve or reject a write", "onward approve")
    waiting = [
        each for each in await gate.for_review(device) if receipt_id in (None, each.receipt_id)
    ]
    results = []
    for held in waiting:
        who = excerpt(held.agent) or "A script"
        news, overlaps = await gate.since_preview(device, held)
        asked = f"{who} ({held.origin}) asked at {iso_time(held.time)}:\n{held.preview}"
        verdict = ask("\n\n".join(filter(None, [asked, news, out_of_date(overlaps)])))
        answers = choose_sides(overlaps) if verdict == "approve" else []
        if verdict is not None and answers is not None:
            results.append(await gate.decide(device, held.receipt_id, verdict, answers))
            say(_outcome(results[-1]))
    decided = None
    if is_task(receipt_id) if receipt_id else seats(device.keyring):
        decided = await decide_tasks(device, receipt_id, reason, ask)
    if not waiting and decided is None:
        say("Nothing waits for approval" + (" under that receipt." if receipt_id else "."))
    found = {"receipts": results} | ({"tasks": decided} if decided else {})
    return Output(found, "\n".join(filter(None, map(_made, results))))


def _made(result: Json) -> str:
    """The link that a write made, or else a channel's code."""
    return str(result.get("url") or result.get("code", ""))


def ask(question: str) -> gate.Verdict | None:
    """Show all of `question`, then take the person's answer. None leaves it for later."""
    show_whole(question)
    choices = click.Choice(["y", "n", "later"], case_sensitive=False)
    answer = click.prompt("Approve?", "later", type=choices, err=True)
    return None if answer == "later" else "approve" if answer == "y" else "reject"


def _outcome(result: Json) -> str:
    if "conflicts" in result:
        return "Not saved: someone has just changed the same places. Ask for it again."
    if result["status"] == "refused":
        return f"Approved, but it could not be done. {Refusal.from_result(result)}"
    if result["status"] == "rejected":
        doubt = " An earlier try may have done it all the same, so check that."
        return "Rejected." + (doubt if result.get("maybeDone") else "")
    if "taskId" in result:
        return f"Approved. Task {result['taskId']} is {result['state']}."
    if "codeExpiresAt" in result:
        return " ".join(
            ["Approved.", result["message"], result["link"], *result.get("warnings", ())]
        )
    saved = f" Version {result['version']} is saved." if "version" in result else ""
    access = f" The link can {result['access']}." if "url" in result and "access" in result else ""
    key = f" To undo: `onward revoke {result['revoke_key']}`." if "revoke_key" in result else ""
    return " ".join([f"Approved.{saved}{access}{key}", *result.get("warnings", ())])


@click.command()
@click.argument("receipt_id", metavar="RECEIPT")
@on_device
async def receipt(device: Device, receipt_id: str) -> Output:
    """Say what became of a write that the gate held."""
    if (result := receipts.find(device.keyring, receipt_id)) is None:
        raise Refusal("unknown_receipt", "This device has no write with that receipt. Check it.")
    return written(result, text=_made(result) or result["status"])._replace(result=result)
