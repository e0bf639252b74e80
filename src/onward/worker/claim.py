"""A task that the worker holds: keeping the claim alive, and all that it tells the space."""

import asyncio
import contextlib
import math
import os
import time

from msgspec.structs import replace

from onward.actions import gate
from onward.actions.handoffs import Create
from onward.actions.reporting import Report
from onward.actions.revoking import RevokeLink
from onward.actions.tasks import Step
from onward.checkout import patches
from onward.checkout.git import shown
from onward.checkout.workspace import CHANGES, without_changes
from onward.client.spaces import inbox, shared
from onward.client.spaces.space import Space
from onward.client.waiting import Wait
from onward.core import retries, secrets
from onward.core.entry import sha256
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.space import rules, tasks
from onward.core.space.events import Pointer, encoded
from onward.core.space.model import Progress, Task
from onward.core.state import Json
from onward.core.text import excerpt, iso_time
from onward.worker.bench import Bench, in_thread

CHECKPOINT_SECONDS = 60
# A takeover that comes later starts from the packet.
CHECKPOINT_DAYS = 30
_LISTED = 50


class Claim:
    """With `hold`, its checkpoints have nothing that an agent wrote."""

    def __init__(self, space: Space, task_id: str, hold: bool) -> None:
        self.space = space
        self.name = space.member(space.device.agent).name
        self.bench: Bench | None = None
        self.doing = "The worker is getting ready."
        self._id = task_id
        self._hold = hold
        self._saved = ""
        self._inherited = _worth_telling(self.task.checkpoints, self.name)
        self._writing = asyncio.Lock()
        self._renewed = time.monotonic()

    @property
    def task(self) -> Task:
        return self.space.task(self._id)

    @property
    def to_brief(self) -> Task:
        """With the checkpoints that were there before, which this claim's own would hide."""
        return replace(self.task, checkpoints=self._inherited)

    def lost(self) -> str:
        """Why the work must stop. Empty while it may go on."""
        task, roster = self.task, self.space.roster
        member = self.space.member(self.space.device.agent)
        if rules.ruling(roster, task, member) != "allow":
            return f"{member.owner} no longer allows it"
        if task.holder != self.name:
            return (
                f"{task.holder} holds it" if task.holder else f"it is {tasks.phase(roster, task)}"
            )
        return ""

    async def keep(self) -> str:
        """Write checkpoints until the claim is lost, and say why it is."""
        pause = min(CHECKPOINT_SECONDS, self.task.claim_seconds / 4)
        while not self.lost():
            try:
                if not await inbox.changed([self.space], self.lost, pause, ""):
                    async with self._writing:
                        await self._keep_up()
            except Refusal as refusal:
                if refusal.reason in ("removed", "gone", "tampered"):
                    raise
                if refusal.reason not in retries.PASSING and not self.lost():
                    self.space.device.warn(f"Task {self._id}: no checkpoint. {refusal.message}")
                    await asyncio.sleep(pause)
        return self.lost()

    async def _keep_up(self) -> None:
        work, fields = await self._progress()
        if _digest(work, fields) != self._saved:
            await self._write(work, fields)
        elif time.monotonic() - self._renewed >= self.task.claim_seconds / 5:
            last = self.task.checkpoints[-1]
            await self.step("checkpoint", **fields | {"progress": last.progress})
            self._renewed = time.monotonic()

    async def checkpoint(self, released: bool = False) -> bool:
        """Whether it has the work."""
        async with self._writing:
            return await self._write(*await self._progress(), released)

    async def _progress(self) -> tuple[Imported | None, Json]:
        if self._hold or not (bench := self.bench):
            return None, {"progress": self.doing}
        try:
            document = await in_thread(bench.so_far)
            data = await in_thread(bench.changes)
        except (Refusal, OSError) as error:
            why = excerpt(getattr(error, "message", str(error)), 400)
            return None, {"progress": f"{self.doing} Its newest work could not be saved: {why}"}
        state = document.state
        done = state.get("stop", {}).get("done", "")
        todo = [each for each in state.get("tasks", ()) if each.get("status") != "done"]
        fields = {
            "progress": f"{self.doing} {excerpt(done, 2_000)}".strip(),
            "decisions": _lines([each["decision"] for each in state.get("decisions", ())]),
            "filesTouched": _lines(files_in(data)),
            "nextSteps": _lines([each["title"] for each in todo]),
        }
        return with_changes(document, data), fields

    async def _write(self, work: Imported | None, fields: Json, released: bool = False) -> bool:
        earlier = [each.handoff for each in self.task.checkpoints if each.handoff][-1:]
        # The fold ignores what comes with a repeated text, so no two are the same.
        stamp = f" (At {iso_time(self.space.now)}, {os.urandom(2).hex()}.)"
        stamped = fields | {"progress": fields["progress"] + stamp}
        report = self._report("checkpoint", stamped, work, CHECKPOINT_DAYS)
        report.flag = "released" if released else ""
        try:
            await gate.submit(self.space.device, report, hold=False)
        except Refusal as refusal:
            # A relay that has no room for the work can still keep the claim.
            if not work or refusal.reason not in ("too_large", "rate_limited"):
                raise
            progress = f"{self.doing} The relay did not take its newest work."
            await self._write(None, fields | {"progress": progress}, released)
            return False
        self._saved, self._renewed = _digest(work, fields), time.monotonic()
        await self.space.sync()
        for pointer in earlier if work else ():
            await self._revoke(pointer)
        return bool(work)

    async def _revoke(self, pointer: Pointer) -> None:
        device, link = self.space.device, shared.link_in(self.space.seat, pointer)
        # Only what this device's checkpoints made, whatever another member's points to.
        made = [each.handoff for each in self.task.checkpoints if each.by == self.name]
        if pointer in made and device.keyring.get("owner", link.keys.id):
            with contextlib.suppress(Refusal):
                await gate.submit(device, RevokeLink(link=link.url), hold=False)

    async def deliver(self, fields: Json, work: Imported | None, is_question: bool) -> Json:
        """A result or a question. With `hold`, the receipt of one that waits."""
        report = self._report("return", fields, work, 0)
        report.flag = "question" if is_question else ""
        report.request_id = os.urandom(16).hex()
        device = self.space.device
        return await Wait(device.warn, math.inf).outlast(
            lambda: gate.submit(device, report, hold=self._hold)
        )

    def _report(self, step: str, fields: Json, work: Imported | None, days: int) -> Report:
        create = work and Create(
            state=work.state,
            attachments=work.attachments,
            carried=work.carried,
            retention_days=days,
        )
        fields = secrets.redact_all(fields, [])
        return Report(
            task=self._id, step=step, fields=fields, space=self.space.seat.id, work=create
        )

    async def step(self, step: str, **fields: object) -> Json:
        clean = secrets.redact_all(fields, [])
        action = Step(task=self._id, step=step, fields=clean, space=self.space.seat.id)
        return await gate.submit(self.space.device, action, hold=False)


def with_changes(document: Imported, data: bytes) -> Imported:
    """With no workspace, which would tell of the owner's remote, and make it that project's."""
    state = without_changes(document.state)
    state.pop("workspace", None)
    document = document._replace(state=state)
    return document.attach(CHANGES, data, "text/x-diff") if data else document


def files_in(data: bytes) -> list[str]:
    files = patches.decode(data).files if data else []
    return list(dict.fromkeys(shown(file.names[1]) for file in files))


def _worth_telling(checkpoints: list[Progress], name: str) -> list[Progress]:
    """The last one, and the last that another member wrote."""
    others = [each for each in checkpoints if each.by != name][-1:]
    return others + [each for each in checkpoints[-1:] if each.by == name]


def _lines(texts: list[str]) -> list[str]:
    return [line for text in texts[:_LISTED] if (line := excerpt(text, 900))]


def _digest(work: Imported | None, fields: Json) -> str:
    state = work.state if work else {}
    attached = [each["sha256"] for each in state.get("attachments", ())]
    return sha256(encoded([fields, attached, [hop.get("digest") for hop in state.get("hops", ())]]))
