"""The async client. `blocking.Client` runs these same methods."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from onward.actions import channels, fetching, gate, receipts
from onward.actions.action import Action
from onward.actions.codes import Put
from onward.actions.contributing import Contribute
from onward.actions.copies import Copy
from onward.actions.documents import Capture, Revise, Save, imported
from onward.actions.handoffs import Retain
from onward.actions.revoking import Forget, Revoke
from onward.actions.rotating import Rotate
from onward.actions.settings import Configure
from onward.actions.sharing import Share
from onward.actions.unpacking import Unpack
from onward.api.spaces import SpaceMethods
from onward.client import attachments, briefing, handoffs, packs
from onward.client.channels import reading as channel_reading
from onward.client.channels.results import Channel, ChannelReceipt, Fetched
from onward.client.codes import DEFAULT_MINUTES, Code, CodeText, get
from onward.client.device import Device, Settings
from onward.client.files import replacing
from onward.client.listing import listing
from onward.core.budgets import DEFAULT_TOKENS
from onward.core.diff import Change
from onward.core.operations import Operation
from onward.core.results import Handoff, Listed, Receipt, Version
from onward.core.retention import parse_retention


class AsyncClient(SpaceMethods):
    """This device's handoffs. Every failure is a `Refusal`.

    `home` and `relay` default to ONWARD_HOME and ONWARD_RELAY; `name` is the author to record.
    A `link` argument is a link or a reference. With the gate on, a write returns `pending`.
    """

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        relay: str | None = None,
        name: str = "",
    ) -> None:
        self._device = Device.open("cli", home=home, relay=relay, agent=name, warn=warnings.warn)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._device.aclose()

    async def save(
        self,
        content: Mapping[str, Any] | str,
        *,
        retention: int | str | None = None,
        note: str = "",
        request_id: str = "",
        space: str = "",
        with_changes: bool = False,
        since: str | None = None,
    ) -> Receipt:
        """Create a handoff from a `State`, an export or a Markdown note.

        `retention` is days, or text such as "24h" or "never". In a `space`, it gets a `code`.
        `with_changes` attaches the current checkout's unpushed work, or that after `since`.
        """
        action = Save(
            document=imported(content if isinstance(content, str) else dict(content)),
            retention=retention,
            note=note,
            request_id=request_id,
            space=space,
            with_changes=with_changes,
            since=since,
        )
        return await self._submit(action)

    async def read(self, link: str, *, version: int | None = None) -> Handoff:
        return await handoffs.read(self._device, link, version)

    async def briefing(
        self, link: str, budget: int = DEFAULT_TOKENS, *, version: int | None = None
    ) -> str:
        """What a next agent needs most, as Markdown of at most four characters a token."""
        return (await briefing.opened(self._device, link, version)).briefing(budget)

    async def search(
        self, link: str, words: str, *, version: int | None = None
    ) -> list[dict[str, str]]:
        """The passages that match best, each as `where` and `text`."""
        found = await briefing.find(self._device, link, words, version)
        return [{"where": each["where"], "text": each["text"]} for each in found.passages]

    async def attachment(self, link: str, name: str, *, version: int | None = None) -> bytes:
        return (await attachments.read(self._device, link, name, version))[1]

    async def capture(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        agent: str | None = None,
        conversation: str | None = None,
        to: str | None = None,
        trace: bool = False,
        session: str | None = None,
        with_conversation: bool | None = None,
        retention: int | str | None = None,
        note: str = "",
        request_id: str = "",
        space: str = "",
        with_changes: bool = False,
        since: str | None = None,
    ) -> Receipt:
        """Save a transcript, with secrets removed, as a new handoff or as a version of `to`.

        `path` is its file, or a folder, whose newest transcript (of `agent`) is taken, unless
        `session` names one. `with_conversation` overrides the setting. The receipt's warnings
        name the transcript, and say what was removed or skipped.
        """
        action = Capture(
            path=os.fspath(path),
            folder=os.fspath(path) if Path(path).is_dir() else ".",
            agent=agent,
            conversation=conversation,
            to=to or "",
            trace=trace,
            session=session,
            with_conversation=with_conversation,
            retention=retention,
            note=note,
            request_id=request_id,
            space=space,
            with_changes=with_changes,
            since=since,
        )
        return await self._submit(action)

    async def share(
        self, link: str, only: Sequence[str], *, retention: int | str | None = None
    ) -> Receipt:
        """Make a separate handoff, with no history, of the sections named in `only`."""
        sections = [only] if isinstance(only, str) else only
        return await self._submit(Share(link=link, sections=sections, retention=retention))

    async def contribute(
        self,
        link: str,
        operations: Sequence[Operation],
        *,
        base_version: int,
        note: str = "",
        rebase: bool = False,
        request_id: str = "",
    ) -> Receipt:
        """Write the next version. Repeating the call writes no second one."""
        action = Contribute(
            link=link,
            base_version=base_version,
            note=note,
            operations=list(operations),
            rebase=rebase,
            request_id=request_id,
        )
        return await self._submit(action)

    async def revise(
        self,
        link: str,
        content: Mapping[str, Any] | str,
        *,
        base_version: int,
        note: str = "",
        reason: str = "",
        rebase: bool = False,
        request_id: str = "",
    ) -> Receipt:
        """Write a whole state or a new document. A constraint leaves only with a `reason`."""
        action = Revise(
            link=link,
            base_version=base_version,
            content=content if isinstance(content, str) else dict(content),
            note=note,
            reason=reason,
            rebase=rebase,
            request_id=request_id,
        )
        return await self._submit(action)

    async def history(self, link: str) -> list[Version]:
        """Oldest first."""
        return await handoffs.history(self._device, link)

    async def diff(self, link: str, old: int | None = None, new: int | None = None) -> list[Change]:
        """By default, what the latest version changed."""
        return (await handoffs.diff(self._device, link, old, new))[2]

    async def verify(self, link: str) -> Version:
        """Check every byte of every version, and return the latest."""
        return await handoffs.verify(self._device, link)

    async def export(self, link: str) -> dict[str, Any]:
        """Every version, unencrypted, as JSON that `save` accepts."""
        return await handoffs.export(self._device, link)

    async def handoffs(self, *, here: bool = False, search: str = "") -> list[Listed]:
        """`here` keeps the working folder's project, and `search` those with all its words."""
        await fetching.fetch(self._device, fetching.LIST_SECONDS)
        return await listing(self._device, here=Path.cwd() if here else None, search=search or None)

    async def link(self, link: str, *, view_only: bool = False) -> str:
        """The clean link for a reference or a damaged link, or its view-only form."""
        return (await handoffs.link_to(self._device, link, view_only)).url

    async def set_retention(self, link: str, retention: int | str) -> Receipt:
        return await self._submit(Retain(link=link, retention_days=parse_retention(retention)))

    async def revoke(self, link: str, *, relay: str | None = None) -> Receipt:
        """`link` can also be a revoke key: a code's, or that of a handoff made through /mcp."""
        return await self._submit(Revoke(target=link, relay=relay))

    async def rotate(self, link: str, *, up_to: int | None = None) -> Receipt:
        """Replace a leaked link, keeping all versions or those to `up_to`. They are signed anew."""
        return await self._submit(Rotate(link=link, up_to=up_to))

    async def forget(self, link: str) -> Receipt:
        """Drop a handoff's link from this device, with the memory of its history."""
        return await self._submit(Forget(link=link))

    async def put(
        self,
        content: str,
        *,
        label: str = "",
        ttl_minutes: int = DEFAULT_MINUTES,
        burn_after_read: bool = True,
        request_id: str = "",
        relay: str | None = None,
    ) -> Code:
        """Put text under a code. The relay sees it, so secrets belong in a channel."""
        action = Put(
            text=content,
            label=label,
            minutes=ttl_minutes,
            once=burn_after_read,
            relay=relay,
            request_id=request_id,
        )
        return Code.of(await gate.submit(self._device, action))

    async def get(self, code: str, *, relay: str | None = None) -> CodeText:
        """The text under a code or its link. This normally deletes it."""
        return await get(self._device, code, relay)

    async def copy(self, link: str, relay: str) -> Receipt:
        """Put a handoff and its history on another relay, or bring a copy there up to date."""
        return await self._submit(Copy(link=link, relay=relay))

    async def pack(self, link: str, path: str | os.PathLike[str]) -> Version:
        with replacing(path) as file:
            return await packs.pack(self._device, link, file)

    async def unpack(self, path: str | os.PathLike[str], link: str) -> Receipt:
        with Path(path).open("rb") as file:
            return await self._submit(Unpack(file=file, link=link))

    async def channel_open(self, *, name: str = "", request_id: str = "") -> ChannelReceipt:
        """Open a channel. The other side can join with its `code` or `link` once, for an hour."""
        return await self._on_channel(channels.Open(name=name, request_id=request_id))

    async def channel_join(self, code: str, *, name: str = "") -> ChannelReceipt:
        return await self._on_channel(channels.Join(code=code, name=name))

    async def channel_send(
        self, text: str, *, name: str = "", request_id: str = ""
    ) -> ChannelReceipt:
        """After a failure, call it again: a message that did arrive is not sent twice."""
        return await self._on_channel(channels.Send(text=text, name=name, request_id=request_id))

    async def channel_fetch(
        self, *, name: str = "", after: int | None = None, peek: bool = False, wait: float = 0
    ) -> Fetched:
        """The unread messages, or those `after` that number. It waits `wait` seconds for one."""
        return await channel_reading.fetch(self._device, name, after=after, peek=peek, wait=wait)

    async def channel_close(self, *, name: str = "", force: bool = False) -> ChannelReceipt:
        return await self._on_channel(channels.Close(name=name, force=force))

    async def channels(self) -> list[Channel]:
        """`name` above is one of these, and is needed only when there are several."""
        return await channel_reading.listing(self._device)

    async def receipt(self, receipt_id: str) -> Receipt:
        """What became of a write that was `pending`."""
        return Receipt.of(receipts.find(self._device.keyring, receipt_id) or {"status": "none"})

    async def settings(
        self,
        *,
        retention: int | str | None = None,
        require_approval: bool | None = None,
        name: str | None = None,
        conversation: bool | None = None,
    ) -> Settings:
        """Read the settings, changing those given. With the gate on, only a person can."""
        action = Configure(
            retention=retention,
            require_approval=require_approval,
            name=name,
            conversation=conversation,
        )
        await gate.submit(self._device, action)
        return self._device.settings

    async def _submit(self, action: Action) -> Receipt:
        return Receipt.of(await gate.submit(self._device, action))

    async def _on_channel(self, action: Action) -> ChannelReceipt:
        return ChannelReceipt.of(await gate.submit(self._device, action))
