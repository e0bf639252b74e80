"""Changing this device's settings."""

import msgspec

from onward.actions.action import Immediate
from onward.client.device import Device
from onward.core.links import parse_relay
from onward.core.retention import parse_retention
from onward.core.state import Json


class Configure(Immediate, kw_only=True):
    """Changes the settings that are given: all of them or none. Anyone may turn the gate on."""

    does, command = "change a setting", "settings"

    retention: int | str | None = None
    require_approval: bool | None = None
    name: str | None = None
    conversation: bool | None = None

    def check_allowed(self, device: Device) -> None:
        if self.require_approval is False:
            device.require_person("turn the gate off", "onward settings --gate off")
        if self._changes(device):
            super().check_allowed(device)

    async def perform(self, device: Device, nonce: bytes) -> Json:
        if changes := self._changes(device):
            with device.keyring.transaction():
                for key, value in changes.items():
                    device.keyring.put("setting", key, value)
        return {"status": "ok"}

    def _changes(self, device: Device) -> Json:
        given = {
            "retentionDays": None if self.retention is None else parse_retention(self.retention),
            "requireApproval": self.require_approval,
            "name": self.name,
            "conversation": self.conversation,
        }
        now = msgspec.to_builtins(device.settings)
        return {key: value for key, value in given.items() if value not in (None, now[key])}


class UseRelay(Immediate, kw_only=True):
    """Checks a relay, and remembers it for new things. No `address` is the embedded relay."""

    does, command = "change the relay", "relay use URL"

    address: str | None

    async def perform(self, device: Device, nonce: bytes) -> Json:
        url = parse_relay(self.address) if self.address else ""
        if url:
            await device.own_relays.remote(url).check()
        device.keyring.put("setting", "relay", url)
        return {"status": "ok", "relay": url}
