"""The worker's loop: which task to take next, and what to clear away."""

import asyncio
import contextlib
import time
from pathlib import Path

from onward.actions import receipts
from onward.checkout.git import Git
from onward.checkout.task_trees import repository_of
from onward.client.device import Device
from onward.client.spaces import finding, inbox
from onward.client.spaces.space import Space
from onward.client.waiting import Wait
from onward.core.refusal import Refusal
from onward.core.space import rules, tasks
from onward.core.space.model import Task
from onward.core.state import Json
from onward.worker import processes
from onward.worker.claim import Claim
from onward.worker.doing import Resting
from onward.worker.job import Job, Outcome, forget
from onward.worker.ledger import Begun, Ledger
from onward.worker.orders import Orders

# A rest or a pause ends with no event, so the worker looks again after this long.
_ROUND_SECONDS = 30


class Worker:
    """`device` acts as the agent. `outcomes` has a row for each task that it has worked on."""

    def __init__(self, space: Space, orders: Orders) -> None:
        self.outcomes: list[Json] = []
        self.name = space.member(space.device.agent).name
        self._space = space
        self._device: Device = space.device
        self._orders = orders
        self._ledger = Ledger(Git(orders.checkout), space.seat.id, self.name)
        self._resting = Resting()
        self._jobs: dict[str, tuple[Job, asyncio.Task[Outcome]]] = {}
        self._not_before: dict[str, float] = {}
        self._litter: list[Path] = []
        self._woken = asyncio.Event()
        self._is_stopping = False

    def stop(self) -> None:
        """Release the tasks in hand, and end."""
        self._is_stopping = True
        self._woken.set()

    async def serve(self) -> None:
        with self._ledger.lock as lock:
            if not lock.acquire(0):
                raise Refusal(
                    "already_working",
                    f"Another worker runs {self.name} in this checkout. Stop it first; with "
                    "--jobs, one worker does several tasks at a time.",
                )
            for begun in self._ledger.all().values():
                processes.end(begun.mark)
            try:
                try:
                    await self._loop()
                finally:
                    await self._release_all()
            except Refusal as refusal:
                # No later start could clear these away.
                for begun in self._ledger.all().values() if refusal.reason == "removed" else ():
                    forget(self._orders, self._ledger, begun)
                raise

    async def _release_all(self) -> None:
        going = [running for _, running in self._jobs.values()]
        for running in going:
            running.cancel()
        await asyncio.gather(*going, return_exceptions=True)
        self._reap()

    async def _loop(self) -> None:
        space, waiting = self._space, Wait(self._device.warn)
        while not self._is_stopping:
            self._woken.clear()
            self._reap()
            try:
                await space.sync()
                self._sweep()
                while task_id := self._next():
                    await self._take(task_id)
                    await space.sync()
            except Refusal as refusal:
                if self._orders.once:
                    raise
                await self._until_woken(asyncio.create_task(waiting.pause_after(refusal)))
                continue
            waiting.mended()
            if self._orders.once and not self._jobs:
                return
            await self._until_woken(asyncio.create_task(self._news()))

    async def _news(self) -> None:
        def look() -> object:
            return self._space.position.cursor, self._next()

        # The loop's own read then meets the same trouble, and decides.
        with contextlib.suppress(Refusal):
            await inbox.changed([self._space], look, _ROUND_SECONDS, look())

    async def _until_woken(self, wait: asyncio.Task[None]) -> None:
        woken = asyncio.create_task(self._woken.wait())
        try:
            await asyncio.wait([wait, woken], return_when=asyncio.FIRST_COMPLETED)
            if wait.done():
                wait.result()
        finally:
            wait.cancel()
            woken.cancel()

    def _next(self) -> str:
        """The oldest task to take now, and first any that was begun here."""
        orders, now = self._orders, time.time()
        if self._is_stopping or (orders.once and (self._jobs or self.outcomes)):
            return ""
        busy = sum(not job.is_waiting for job, _ in self._jobs.values())
        if busy >= orders.jobs or all(map(self._resting.left, orders.starts)):
            return ""
        begun = self._ledger.all()
        free = [
            task.id
            for task in self._space.unfinished()
            if task.id not in self._jobs
            and self._not_before.get(task.id, 0) <= now
            and self._may_take(task, begun.get(task.id))
        ]
        return min(free, key=lambda task_id: task_id not in begun, default="")

    def _may_take(self, task: Task, begun: Begun | None) -> bool:
        if rules.ruling(self._space.roster, task, self._space.member(self.name)) != "allow":
            return False
        if task.state == "open":
            return rules.is_offered(task, self.name)
        if task.holder != self.name:
            return False
        # The same agent may be at work elsewhere: in its own client, or on another machine.
        if tasks.is_released(task):
            return True
        if not begun or begun.is_away:
            return False
        return not begun.claimed or _claimed_at(task) <= begun.claimed

    async def _take(self, task_id: str) -> None:
        space = await finding.one_space(self._device, self._space.seat.id, self.name)
        claim = Claim(space, task_id, self._orders.hold)
        begun = self._ledger.all().get(task_id) or Begun(task_id)
        begun.is_away = False
        if claim.task.holder == self.name:
            # So that no other worker of this agent's takes it for released.
            await claim.checkpoint()
        else:
            # First, so that after a kill the claim is known as this worker's.
            begun.claimed = 0
            earlier = receipts.find(self._device.keyring, begun.receipt) or {}
            if earlier.get("status") not in ("pending", "rejected"):
                begun.receipt = ""
            self._ledger.keep(begun)
            try:
                is_ours = not (await claim.step("claim")).get("duplicate")
            except Refusal as refusal:
                if "state" not in refusal.details:
                    raise
                is_ours = False
            await space.sync()
            if not is_ours:
                self._set_aside(begun, claim.task)
                return
        begun.claimed = _claimed_at(claim.task) or space.now
        self._ledger.keep(begun)
        self._device.warn(f"Task {task_id}: taken, from {claim.task.asker}.")
        if not self._jobs:
            self._litter = _litter_to_come(self._orders)
        job = Job(claim, self._orders, self._ledger, begun, self._resting)
        running = asyncio.create_task(job.run(self._woken.set))
        running.add_done_callback(lambda _: self._woken.set())
        self._jobs[task_id] = job, running
        # A task that is cancelled before its first step would release nothing.
        await asyncio.sleep(0)

    def _reap(self) -> None:
        for task_id, (_, running) in list(self._jobs.items()):
            if running.done():
                del self._jobs[task_id]
                kind, reason = running.result()
                self.outcomes.append({"taskId": task_id, "outcome": kind, "reason": reason})
                task = self._space.task(task_id)
                if kind == "released" or (kind == "stopped" and task.holder == self.name):
                    # Other agents get the first turn, once they can take it.
                    self._not_before[task_id] = time.time() + task.claim_seconds + _ROUND_SECONDS
        # Not while a sandbox may be using them.
        while self._litter and not self._jobs:
            with contextlib.suppress(OSError):
                self._litter.pop(0).rmdir()

    def _sweep(self) -> None:
        """Clear away each task that cannot come back to this worker as it was left."""
        for task_id, begun in self._ledger.all().items():
            if task_id in self._jobs:
                continue
            task = self._space.task(task_id) if task_id in self._space.state.tasks else None
            if not (task and self._may_take(task, begun)):
                self._set_aside(begun, task)

    def _set_aside(self, begun: Begun, task: Task | None) -> None:
        """Failures still count, or two workers would release one task to each other for ever."""
        failures = begun.failures + int(begun.is_running)
        still_counts = failures and task and task.state in ("open", "claimed")
        if begun.is_away and still_counts:
            return
        if begun.receipt in self._device.keyring.all("held"):
            receipts.withdraw(self._device.keyring, begun.receipt)
        forget(self._orders, self._ledger, begun)
        if still_counts:
            self._ledger.keep(Begun(begun.task, failures=failures, is_away=True))


def _litter_to_come(orders: Orders) -> list[Path]:
    main = repository_of(Git(orders.checkout)).parent
    folders = (main / name for start in orders.starts for name in start.agent.litter)
    return [folder for folder in folders if not folder.exists()]


def _claimed_at(task: Task) -> int:
    """0 if the route no longer reaches back so far."""
    return max((step.time for step in task.route if step.step == "claim"), default=0)
