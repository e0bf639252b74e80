"""Reading the handoff that a packet, a checkpoint or a result points to."""

from dataclasses import replace

from onward.checkout import patches
from onward.checkout.patches import Changes
from onward.checkout.workspace import changes_in, without_changes
from onward.client import handoffs
from onward.client.keyring import Keyring
from onward.client.spaces import shared
from onward.client.spaces.space import Space
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.space.events import Pointer
from onward.core.space.model import LateResult, Progress, Task


async def read(space: Space, pointer: Pointer) -> tuple[Imported, Changes | None]:
    """The handoff less its changes, and those.

    This device does not remember it, or it would pass for the owner's own unfinished work.
    """
    device = replace(space.device, keyring=Keyring(None))
    try:
        async with handoffs.reading(device, shared.link_in(space.seat, pointer)) as reader:
            entry, whole, *_ = await reader.snapshot(pointer.version)
            if entry.seal != pointer.seal:
                raise Refusal(
                    "tampered",
                    "The task's handoff is not the version that the task names. Ask its sender "
                    "to send it again.",
                )
            state, item = without_changes(whole), changes_in(whole)
            changes = patches.decode(await reader.attachment(item["sha256"])) if item else None
            return Imported(state, await reader.attachments(state), carried=True), changes
    finally:
        device.keyring.close()


def newest(task: Task) -> list[Progress | LateResult]:
    """The last checkpoint and the last result that carry work, the newer first."""
    saved = [each for each in task.checkpoints if each.handoff][-1:]
    returned = [each for each in task.results if each.handoff][-1:]
    found: list[Progress | LateResult] = [*returned, *saved]
    return sorted(found, key=lambda each: -each.time)
