"""A device: its keyring, its settings, the relays it reaches, and who acts on it now."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from onward.client.keyring import Keyring
from onward.client.relays import AnyRelay, Relays
from onward.core.entry import UNNAMED, Actor, Origin, fingerprint
from onward.core.links import parse_relay
from onward.core.refusal import Refusal
from onward.core.retention import DEFAULT_DAYS
from onward.core.text import excerpt
from onward.home import DATABASE, KEYRING, find_home


class Settings(msgspec.Struct, frozen=True, rename="camel"):
    """This device's choices. `retention_days` is 0 for never; no `relay` means the embedded one.

    `conversation` is whether a capture attaches all that was said.
    """

    retention_days: int = DEFAULT_DAYS
    require_approval: bool = False
    name: str = ""
    relay: str = ""
    conversation: bool = True


@dataclass(frozen=True)
class Device:
    """`agent` names the agent that acts; `relay` overrides where new things go."""

    keyring: Keyring
    relays: Relays
    origin: Origin
    agent: str = ""
    relay: str | None = None
    approved: bool = False  # a person has approved the write that is being made
    warn: Callable[[str], None] = lambda line: None  # told when a read may be out of date

    @classmethod
    def open(
        cls,
        origin: Origin,
        *,
        home: str | os.PathLike[str] | None = None,
        relay: str | None = None,
        agent: str = "",
        warn: Callable[[str], None] = lambda line: None,
    ) -> Self:
        folder = find_home(home)
        relay = relay or os.environ.get("ONWARD_RELAY")
        chosen = parse_relay(relay) if relay else None
        keyring, relays = Keyring(folder / KEYRING), AnyRelay(folder / DATABASE)
        return cls(keyring, relays, origin, agent, chosen, warn=warn)

    async def aclose(self) -> None:
        await self.relays.aclose()
        self.keyring.close()

    def acting_as(self, origin: Origin, agent: str) -> Self:
        return replace(self, origin=origin, agent=agent)

    @property
    def actor(self) -> Actor:
        """The person and each agent sign with a key of their own."""
        role = "person" if self.origin == "human" else f"agent:{self.agent}"
        seed = self.keyring.setdefault("actor", role, os.urandom(32).hex())
        name = self.agent or self.settings.name or UNNAMED.get(self.origin, "an agent")
        key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(seed))
        return Actor(excerpt(name), self.origin, key)

    @property
    def signers(self) -> set[str]:
        """The fingerprints of all the keys that this device has signed with."""
        seeds = map(bytes.fromhex, self.keyring.all("actor").values())
        keys = (Ed25519PrivateKey.from_private_bytes(seed).public_key() for seed in seeds)
        return {fingerprint(key.public_bytes_raw()) for key in keys}

    @property
    def settings(self) -> Settings:
        return msgspec.convert(self.keyring.all("setting"), Settings)

    @property
    def chosen_relay(self) -> str | None:
        """Where new things go; None is the embedded relay."""
        return self.relay or self.settings.relay or None

    def relay_or(self, given: str | None) -> str | None:
        """The relay that a caller named, or else the chosen one."""
        return parse_relay(given) if given else self.chosen_relay

    @property
    def own_relays(self) -> AnyRelay:
        """For what only a device with a home can do, unlike one that a relay hosts."""
        assert isinstance(self.relays, AnyRelay)
        return self.relays

    @property
    def gated(self) -> bool:
        return self.origin != "human" and self.settings.require_approval

    def require_person(self, action: str, command: str) -> None:
        if self.origin != "human":
            raise Refusal(
                "human_only",
                f"Only a person can {action}. Ask them to run `{command}` at a terminal.",
            )
