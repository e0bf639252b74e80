"""Choosing how work travels between my devices."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.action import Immediate
from onward.actions.devices import prepared
from onward.checkout.git import Git
from onward.checkout.projects import place_of
from onward.checkout.workspace import remotes_of
from onward.client import mine
from onward.client.device import Device
from onward.client.mine import Clone, Own
from onward.core.links import parse_relay
from onward.core.refusal import Refusal
from onward.core.remotes import repository_of
from onward.core.state import Json
from onward.core.text import excerpt


class ChooseWays(Immediate, kw_only=True):
    """None leaves a choice as it is. `remote` may be empty for a clone that has only one."""

    does, command = "choose where your work is sent", "sync"

    folder: str
    remote: str | None = None
    no_git: bool = False
    relay: str | None = None
    no_relay: bool = False
    auto: bool | None = None

    async def perform(self, device: Device, nonce: bytes) -> Json:
        relay = self.relay and parse_relay(self.relay)
        place, clone = place_of(Path(self.folder)), None
        if self.remote is not None:
            earlier = (mine.own(device.keyring) or Own("")).clones.get(place)
            clone = _clone(Path(self.folder), place, self.remote, earlier)
        prepared(device, "")

        def chosen(own: Own) -> Own:
            clones = {at: each for at, each in own.clones.items() if at != place or not self.no_git}
            return replace(
                own,
                clones=clones | {place: clone} if clone else clones,
                relay="" if self.no_relay else relay or own.relay,
                no_relay=self.no_relay or (own.no_relay and not relay),
                auto=own.auto if self.auto is None else self.auto,
            )

        mine.change_own(device.keyring, chosen)
        return {"status": "done", "remote": clone.remote if clone else ""}


def _clone(folder: Path, place: str, remote: str, earlier: Clone | None) -> Clone:
    git = Git.require(folder, "Run this in the project whose remote is to carry its handoffs.")
    remotes = remotes_of(git)
    only = next(iter(remotes)) if len(remotes) == 1 else ""
    if (name := remote or only or (earlier.remote if earlier else "")) not in remotes:
        fault = f"no remote called {excerpt(remote)}" if remote else "several remotes"
        advice = f"Name one: `onward sync --git REMOTE`, of {', '.join(sorted(remotes))}."
        if not remotes:
            fault, advice = "no remote", "Add one with `git remote add`."
        raise Refusal("no_remote", f"This repository has {fault}. {advice}")
    # The clone outlasts its worktrees.
    root = Path(place).parent if Path(place).name == ".git" else git.root
    return Clone(str(root), name, repository_of(remotes[name]))
