"""The ways that the user has chosen, and when each last answered."""

from pathlib import Path

import msgspec

from onward.actions.sync.ways import RelayWay, Way
from onward.checkout.git import Git
from onward.checkout.projects import place_of
from onward.checkout.workspace import remotes_of
from onward.client.device import Device
from onward.client.keyring import Keyring
from onward.client.mine import Clone, Own
from onward.core.entry import sha256
from onward.core.refusal import Refusal
from onward.core.remotes import repository_of

FOLDER = "sync"
VISITS = "devices/way"


class Visit(msgspec.Struct, frozen=True):
    """`time` is when the way last answered. By device, `taken` is the hash of its last list."""

    time: float = 0
    taken: dict[str, str] = {}


def last_visit(keyring: Keyring, name: str) -> Visit:
    return msgspec.convert(keyring.get(VISITS, name) or {}, Visit)


def chosen(device: Device, own: Own) -> dict[str, Clone | None]:
    """By name. The relay has no clone."""
    relay = not own.no_relay and (own.relay or device.chosen_relay)
    clones = {
        f"git {place} {clone.repository}": clone
        for place, clone in own.clones.items()
        if Path(place).exists()
    }
    return {relay: None, **clones} if relay else {**clones}


def reaching(ways: dict[str, Clone | None], own: Own, project: Path) -> dict[str, Clone | None]:
    """Those of the ways that carry a project's handoffs."""
    here = own.clones.get(place_of(project))
    return {name: clone for name, clone in ways.items() if clone in (None, here)}


def label_of(name: str, clone: Clone | None) -> str:
    return f"the remote {clone.remote} of {clone.folder}" if clone else name


async def opened(device: Device, name: str, clone: Clone | None, may_prompt: bool) -> Way:
    if not clone:
        return RelayWay(*await device.relays.at(name))
    from onward.actions.sync.git_way import GitWay

    root, home = Path(clone.folder), device.keyring.folder
    if repository_of(remotes_of(Git(root)).get(clone.remote, "")) != clone.repository:
        raise Refusal(
            "no_remote",
            "It is gone, or has another address than when it was chosen. In that folder, choose "
            "with `onward sync --git REMOTE`, or stop with `onward sync --no-git`.",
        )
    assert home
    folder = home.absolute() / FOLDER / sha256(name.encode())[:16]
    return GitWay(name, root, clone.remote, folder, may_prompt)
