"""Asking another member for work."""

import asyncio
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from onward.actions.action import Plan
from onward.actions.handoffs import Create
from onward.actions.space_handoffs import pointer
from onward.actions.tasks import digest_of, opened, standing
from onward.checkout import attaching
from onward.checkout.workspace import changes_in, without_changes
from onward.client import handoffs
from onward.client.device import Device
from onward.client.spaces import finding, shared
from onward.client.spaces.space import Signer, Space
from onward.core.exports import Imported
from onward.core.keys import derive
from onward.core.refusal import Refusal
from onward.core.space import events, fold, tasks
from onward.core.space.render import render_event
from onward.core.space.times import parse_deadline
from onward.core.state import MAX_ITEM_CHARS, Json, title_of
from onward.core.text import excerpt


class Ask(Plan, kw_only=True):
    """`deadline` is as typed. `handoff` is a link, a reference or a code.

    With changes, the packet points to a new handoff that has them, on `handoff`'s state if given.
    """

    kind = "task_ask"

    to: str
    packet: Json
    space: str = ""
    deadline: str = ""
    claim_seconds: int = 0
    handoff: str = ""
    version: int | None = None
    with_changes: bool = False
    since: str | None = None
    # What `plan` fills in. `asked` is the request before that, which a repeat has too.
    changes: Create | None = None
    deadline_at: int = 0
    asked: Sequence[Any] = ()

    async def plan(self, device: Device) -> Self:
        space, _ = await opened(device, self.space)
        to, due = finding.member_name(space, self.to), parse_deadline(self.deadline, space.now)
        asked = [to, self.packet, self.deadline, self.claim_seconds, self.handoff, self.version]
        plan = replace(self, to=to, space=space.seat.id, deadline_at=due, asked=asked)
        changes = self.changes
        if self.with_changes or self.since:
            changes = await self._collected(device)
        if changes:
            asked.append(digest_of(changes.state))
            made = replace(await changes.plan(device), relay=space.seat.creates_on)
            remarks = (*self.remarks, *made.remarks)
            return replace(plan, changes=made, handoff="", version=None, remarks=remarks)
        if self.handoff:
            async with handoffs.reading(device, self.handoff) as reader:
                version = (await reader.snapshot(self.version)).entry.seq
            return replace(plan, handoff=reader.link.url, version=version)
        return plan

    @property
    def texts(self) -> Json:
        return (self.changes.texts if self.changes else {}) | self.packet

    @property
    def timeless(self) -> Self:
        return replace(self, deadline_at=0)

    async def preview(self, device: Device) -> str:
        space, signer = await opened(device, self.space)
        event = self._event(space, signer)
        lines = [f"In {space.name}, ask {event.to} for this:", render_event(event)]
        if self.handoff:
            title = title_of(dict((await handoffs.read(device, self.handoff, self.version)).state))
            lines.append(
                f"It lets every member read “{title}” (version {self.version}), which is then "
                "kept until it is revoked."
            )
        if self.changes:
            made = await self.changes.preview(device)
            lines.append(f"It lets every member read this new handoff. {made}")
        if event.task not in space.state.tasks:
            space.checked(signer, event)
        return "\n".join(lines)

    async def perform(self, device: Device, nonce: bytes) -> Json:
        space, signer = await opened(device, self.space)
        event, warnings = self._event(space, signer), shared.hosted_notice(space)
        pointing: Json = {}
        if (self.handoff or self.changes) and event.task not in space.state.tasks:
            space.checked(signer, event)
            handoff = self.handoff
            if self.changes:
                handoff = (await self.changes.make(device, derive(nonce, "space/changes")))[0].url
            pointing["handoff"], note = await pointer(space, handoff, self.version, nonce)
            warnings += [note] if note else []

        def build() -> events.Ask:
            nonlocal event
            event = self._event(space, signer)
            return replace(event, packet=replace(event.packet, **pointing))

        done = await space.write(signer, build)
        result = standing(space, event.task, done)
        return result | ({"warnings": warnings} if warnings else {})

    async def _collected(self, device: Device) -> Create:
        objective = excerpt(str(self.packet.get("task", "")), MAX_ITEM_CHARS)
        document = Imported({"objective": objective or "Review the changes"})
        if self.handoff:
            async with handoffs.reading(device, self.handoff) as reader:
                state = without_changes((await reader.snapshot(self.version)).state)
                document = Imported(state, await reader.attachments(state), carried=True)
        state, attachments, remarks, carried = await asyncio.to_thread(
            attaching.with_changes, document, Path.cwd(), self.since
        )
        if not changes_in(state):
            raise Refusal(
                "no_changes",
                "This checkout has no unpushed or uncommitted work, so no task was asked. For "
                "work that is pushed, name the commit before it with `--since COMMIT`.",
            )
        return Create(
            state=state, attachments=attachments, remarks=remarks, carried=carried, retention_days=0
        )

    def _event(self, space: Space, signer: Signer) -> events.Ask:
        # The id follows from the request, so a repeat finds its task. Once that task is finished,
        # the same words ask anew, unless a request id says that it is the same call.
        for turn in itertools.count():
            digest = digest_of(space.roster.name, signer.name, self.asked, self.request_id, turn)
            event_id, task_id = digest[:32], f"t{digest[:10]}"
            task = space.state.tasks.get(task_id)
            if task is None:
                break
            mine = fold.done_key(signer.name, event_id) in space.state.done
            if mine and (self.request_id or task.state not in tasks.FINISHED):
                break
        fields = {
            "to": self.to,
            "packet": {"context": "", "files": []} | self.packet,
            "deadline": self.deadline_at,
            "claimSeconds": self.claim_seconds or space.roster.claim_seconds,
        }
        event = events.well_formed({"type": "ask", "id": event_id, "task": task_id} | fields)
        assert isinstance(event, events.Ask)
        return event
