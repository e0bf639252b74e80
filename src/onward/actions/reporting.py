"""A checkpoint or a result that carries the work itself."""

from typing import Literal, Self

from msgspec import to_builtins
from msgspec.structs import replace

from onward.actions.handoffs import Create
from onward.actions.tasks import Step, opened
from onward.checkout import attaching
from onward.client import known
from onward.client.device import Device
from onward.core.keys import derive
from onward.core.space.events import Pointer
from onward.core.state import Json, title_of
from onward.core.text import excerpt


class Report(Step, kw_only=True):
    """`work` becomes a handoff that every member can view. `flag` is set in the entry's `extra`."""

    kind = "task_report"

    work: Create | None = None
    flag: Literal["", "question", "released"] = ""

    async def plan(self, device: Device) -> Self:
        plan = await super().plan(device)
        if not self.work:
            return plan
        space, _ = await opened(device, plan.space)
        return replace(
            plan, work=replace(await self.work.plan(device), relay=space.seat.creates_on)
        )

    @property
    def texts(self) -> Json:
        return (self.work.texts if self.work else {}) | self.fields

    async def preview(self, device: Device) -> str:
        lines = [await super().preview(device)]
        if self.work and (diff := attaching.attached(self.work.state, self.work.attachments)):
            lines.append(f"It lets every member read these changes:\n{diff}")
        return "\n".join(lines)

    async def _extra(self, device: Device, nonce: bytes) -> Json:
        extra: Json = {self.flag: True} if self.flag else {}
        if not self.work:
            return extra
        link, receipt = await self.work.make(device, derive(nonce, "space/work"))
        # It is the asker's work, and no project of this device's should offer to resume it.
        known.remember(device.keyring, link, place="")
        secret, title = link.keys.at("view").text, excerpt(title_of(self.work.state), 200)
        pointer = Pointer(secret=secret, version=1, seal=receipt.seal, title=title)
        return extra | {"handoff": to_builtins(pointer)}
