"""What a write is. Every surface builds an `Action` and passes it to `gate.submit`."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
from msgspec.structs import fields, replace

from onward.client import handoffs
from onward.client.device import Device
from onward.client.known import is_reference
from onward.core.merge import Answers, Overlap
from onward.core.state import Json


class Since(NamedTuple):
    """What has happened since a plan was previewed, and what a person has to decide for that."""

    news: str = ""
    overlaps: Sequence[Overlap] = ()


# Defaults are not stored, so a new option does not change what an earlier request hashes to.
class Action(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True):
    """A write as its caller gave it.

    With a `request_id`, repeating it gives the first one's result. `remarks` are shown to whoever
    approves it, and are among its result's warnings.
    """

    request_id: str = ""
    remarks: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    async def plan(self, device: Device) -> "Plan":
        """Check the input and resolve every default, without writing anything."""
        raise NotImplementedError

    def scope(self, device: Device) -> object:
        """What it is aimed at without saying so. The same request elsewhere is no repeat."""
        return device.chosen_relay

    def as_first_released(self, plan: "Plan") -> Json:
        """The fields that the first release hashed to recognise a repeat of this request."""
        return {each.encode_name: getattr(plan, each.name) for each in fields(plan)}


class Plan(Action, kw_only=True):
    """An action that can leave nothing open, so it means the same whenever it is performed.

    The keyring stores a held plan under its `kind`, so that name, and its fields' names and
    defaults, never change. `plan` fills in the fields that its caller left open.
    """

    kind: ClassVar[str]

    async def plan(self, device: Device) -> Self:
        return self

    @property
    def texts(self) -> Json:
        """What others will read, by name. The gate searches it for secrets."""
        return {}

    @property
    def timeless(self) -> Self:
        """Without what it worked out from the clock, so that a repeat is equal to it."""
        return self

    async def preview(self, device: Device) -> str:
        """What a person is asked to approve. Refuses what `perform` would refuse."""
        raise NotImplementedError

    async def since_preview(self, device: Device) -> Since:
        return Since()

    def approved(self, answers: Answers) -> "Plan":
        """What to perform once a person has approved this, and answered for its overlaps."""
        return self

    async def perform(self, device: Device, nonce: bytes) -> Json:
        """Do it. `nonce` is 32 secret random bytes, the same on every attempt at this write."""
        raise NotImplementedError


class Immediate(Plan, kw_only=True):
    """A plan that is never held and leaves no receipt. With the gate on, it takes a person.

    `does` and `command` complete the refusal that anyone else gets.
    """

    does: ClassVar[str]
    command: ClassVar[str]

    def check_allowed(self, device: Device) -> None:
        device.keyring.require_writable()
        if device.gated:
            device.require_person(f"{self.does} while the gate is on", f"onward {self.command}")


class OnHandoff(Plan, kw_only=True):
    """Its plan holds the link itself, because a space's code can move to another handoff."""

    link: str
    by_reference: bool = False

    async def plan(self, device: Device) -> Self:
        link = await handoffs.locate(device, self.link, to_write=True)
        by_reference = self.by_reference or is_reference(self.link)
        return replace(self, link=link.url, by_reference=by_reference)

    def shown(self, url: str) -> dict[str, Any]:
        """A caller that had only a reference does not get the key by writing."""
        return {} if self.by_reference else {"url": url}
