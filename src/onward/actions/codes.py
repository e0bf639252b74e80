"""Putting text under a one-shot code."""

from typing import Self

from msgspec.structs import replace

from onward.actions import receipts
from onward.actions.action import Plan
from onward.client.codes import DEFAULT_MINUTES, MAX_MINUTES, NO_SECRETS, Code, may_be_cut
from onward.client.device import Device
from onward.core import wire
from onward.core.links import is_loopback
from onward.core.results import expiry
from onward.core.state import Json
from onward.relay import checks

_MAY_BE_CUT = (
    "Some agent clients cut a result this long, and a read uses up the code even then. Tell the "
    "recipient to save it with `onward get` or curl, or use a handoff, which is read in pages."
)
_LOCAL_ONLY = "This code works on this machine only. To reach another, put it on a shared relay."


class Put(Plan, kw_only=True):
    kind = "put"

    text: str
    label: str = ""
    minutes: int = DEFAULT_MINUTES
    once: bool = True
    relay: str | None = None

    async def plan(self, device: Device) -> Self:
        checks.number("ttl_minutes", self.minutes, 1, MAX_MINUTES)
        checks.slot(self._slot)
        return replace(self, relay=device.relay_or(self.relay))

    @property
    def texts(self) -> Json:
        return {"the text": self.text, "the label": self.label}

    async def preview(self, device: Device) -> str:
        return "\n".join(
            [
                f"Put this text under a code on {self.relay or 'this machine'}. {self._terms}",
                NO_SECRETS,
                *([f"Label: {self.label}"] if self.label else []),
                f"\n{self.text}",
            ]
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        url, relay = await device.relays.at(self.relay)
        made = await relay.put_slot(self._slot)
        with device.keyring.transaction():
            device.keyring.put("code", made.revoke_key, {"relay": self.relay})
            device.keyring.trim("code", receipts.KEPT)
        warnings = [_LOCAL_ONLY] if is_loopback(url) else []
        if self.once and may_be_cut(self.text):
            warnings.append(_MAY_BE_CUT)
        return Code(
            status="created",
            code=made.code,
            url=f"{url}/{made.code}",
            revoke_key=made.revoke_key,
            expires_at=expiry(made.expires_at),
            message=f"{self._terms} {NO_SECRETS}",
            warnings=tuple(warnings),
        ).as_result()

    @property
    def _slot(self) -> wire.NewSlot:
        return wire.NewSlot("code", self.text, self.minutes * 60, self.label, self.once)

    @property
    def _terms(self) -> str:
        return f"It can be read {'once' if self.once else 'any number of times'} until it expires."
