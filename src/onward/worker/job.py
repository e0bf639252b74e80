"""One task, from its claim to its end: returned, released, declined or stopped."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

from onward.actions import receipts
from onward.checkout.git import Git
from onward.checkout.task_trees import TaskTree
from onward.client.waiting import Wait
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import excerpt, iso_time
from onward.worker import processes
from onward.worker.claim import Claim
from onward.worker.doing import AtLimit, Doing, Resting
from onward.worker.ledger import Begun, Ledger, new_mark
from onward.worker.orders import Orders

T = TypeVar("T")

MAX_FAILURES = 3
# Trying again would change nothing.
_HOPELESS = ("not_allowed", "invalid_changes", "gone", "tampered", "newer_format")
# How long a release or a decline waits for the relay. After that, the claim lapses by itself.
_PARTING_SECONDS = 20
_PAUSE_SECONDS = 1


class Outcome(NamedTuple):
    """`kind` is returned, asked, released, declined or stopped."""

    kind: str
    reason: str = ""


class _Lost(Exception):
    """The claim has ended, for the reason that this gives."""


class Job:
    """It `is_waiting` while its result is held, and then needs no agent."""

    def __init__(
        self, claim: Claim, orders: Orders, ledger: Ledger, begun: Begun, resting: Resting
    ) -> None:
        self.is_waiting = False
        self._claim = claim
        self._orders = orders
        self._ledger = ledger
        self._begun = begun
        self._resting = resting

    def _say(self, line: str) -> None:
        self._claim.space.device.warn(f"Task {self._begun.task}: {line}")

    async def run(self, on_waiting: Callable[[], None]) -> Outcome:
        """Cancelling it releases the task."""
        try:
            try:
                outcome = await self._run(on_waiting)
            except _Lost as lost:
                outcome = await self._stop(str(lost))
        except asyncio.CancelledError:
            outcome = await self._release("The worker was stopped.")
        self._say(f"{outcome.kind}. {outcome.reason}".strip())
        return outcome

    async def _run(self, on_waiting: Callable[[], None]) -> Outcome:
        begun = self._begun
        why = "The worker was killed while it worked." if begun.is_running else ""
        while not begun.receipt:
            if why:
                begun.failures += 1
                self._note(is_running=False)
                if begun.failures >= MAX_FAILURES:
                    return await self._decline(f"It failed {MAX_FAILURES} times. Last time: {why}")
                self._say(f"{why} Trying again.")
                await asyncio.sleep(_PAUSE_SECONDS)
            try:
                if outcome := await self._attempt():
                    return outcome
            except Refusal as refusal:
                if refusal.reason == "removed":
                    raise
                why = self._for_the_asker(refusal)
                if refusal.reason in _HOPELESS:
                    return await self._decline(why)
            except OSError as error:
                why = f"The worker's machine said: {error.strerror}."
            except _Lost:
                raise
            except Exception as error:
                # Whatever a task holds, it must not end the worker.
                why = f"The worker met an error of its own ({type(error).__name__})."
        self.is_waiting = True
        on_waiting()
        self._claim.doing = "The result waits for its owner's approval."
        self._say("Its result waits for you. To read it and decide, run: onward approve")
        return await self._decided()

    def _for_the_asker(self, refusal: Refusal) -> str:
        """A message about the worktree can quote the agent, as in the name of a file."""
        may_quote = self._begun.basis and refusal.reason != "agent_failed"
        if not (self._orders.hold and may_quote):
            return refusal.message
        self._say(refusal.message)
        return f"The worker met a fault ({refusal.reason}). Its owner has the details."

    async def _attempt(self) -> Outcome | None:
        """None if the result is held."""
        claim, begun = self._claim, self._begun
        doing = Doing(claim, self._orders, self._resting, self._say)
        # A mark of its own, since a killed worker's guard may still be ending those with the last.
        self._note(is_running=True, mark=new_mark())
        try:
            with processes.guarded(begun.mark):
                async with asyncio.timeout(self._orders.seconds):
                    finished = await self._while_held(doing.run(self._ledger, begun))
        except AtLimit:
            return await self._release("Every agent of this worker is at its usage limit.")
        except TimeoutError:
            begun.failures += 1
            if begun.failures < MAX_FAILURES:
                return await self._release("It reached this worker's time limit.")
            return await self._decline(
                f"It failed {MAX_FAILURES} times. Last time: the time limit."
            )
        try:
            result = await claim.deliver(*finished)
        except Refusal as refusal:
            await claim.space.sync()
            if claim.lost():
                raise _Lost(excerpt(refusal.message, 400).rstrip(".")) from None
            raise
        if result["status"] == "pending":
            self._note(is_running=False, receipt=result["receiptId"])
            return None
        return await self._delivered()

    async def _while_held(self, work: Coroutine[Any, Any, T]) -> T:
        working, keeping = asyncio.create_task(work), asyncio.create_task(self._claim.keep())
        try:
            await asyncio.wait([working, keeping], return_when=asyncio.FIRST_COMPLETED)
            if working.done():
                return working.result()
            raise _Lost(keeping.result())
        finally:
            working.cancel()
            keeping.cancel()
            await asyncio.gather(working, keeping, return_exceptions=True)

    async def _decided(self) -> Outcome:
        keyring, receipt_id = self._claim.space.device.keyring, self._begun.receipt

        async def settled() -> Json:
            while True:
                found = receipts.find(keyring, receipt_id) or {}
                if found.get("status") != "pending":
                    return found
                await asyncio.sleep(_PAUSE_SECONDS)

        try:
            result = await self._while_held(settled())
        except _Lost:
            # An approval ends the claim a moment before its receipt says so.
            for last in self._claim.task.results[-1:]:
                if last.by == self._claim.name and last.time >= self._begun.claimed:
                    return await self._delivered()
            raise
        if result.get("status") == "done":
            return await self._delivered()
        return await self._decline("The worker's owner did not let its result leave.")

    async def _delivered(self) -> Outcome:
        with contextlib.suppress(Refusal):
            await self._claim.space.sync()
        forget(self._orders, self._ledger, self._begun)
        if any(result.question for result in self._claim.task.results[-1:]):
            return Outcome("asked", "It goes on when the asker has replied.")
        return Outcome("returned")

    async def _release(self, why: str) -> Outcome:
        """The worktree stays unless the checkpoint has its work."""
        claim = self._claim
        claim.doing = f"Released. {why}"
        self._note(is_running=False)
        try:
            wait = Wait(self._say, _PARTING_SECONDS)
            is_saved = await wait.outlast(lambda: claim.checkpoint(released=True))
        except Refusal as refusal:
            return Outcome("stopped", f"{why} It could not be released: {refusal.message}")
        if is_saved and claim.bench:
            self._note(basis="")
            claim.bench.tree.remove()
        if claim.task.holder == claim.name:
            why += (
                " This space is in format 1, so others can take it only when the claim lapses, at "
                f"{iso_time(claim.task.until)}, or once {claim.task.asker} reassigns it."
            )
        return Outcome("released", why)

    async def _decline(self, why: str) -> Outcome:
        claim, reason = self._claim, excerpt(why, 2_000)
        self._note(is_running=False)
        if claim.bench and not claim.lost():
            claim.doing = "The worker has given up."
            with contextlib.suppress(Refusal):
                await claim.checkpoint()
        try:
            wait = Wait(self._say, _PARTING_SECONDS)
            await wait.outlast(lambda: claim.step("decline", reason=reason))
        except Refusal as refusal:
            return Outcome("stopped", f"{why} It could not be declined: {refusal.message}")
        forget(self._orders, self._ledger, self._begun)
        return Outcome("declined", why)

    async def _stop(self, why: str) -> Outcome:
        """The worktree stays for as long as the task may come back, as after a lapse."""
        claim, reason = self._claim, f"{why[:1].upper()}{why[1:]}."
        self._note(is_running=False)
        if claim.task.holder == claim.name:
            await self._decline(reason)
        return Outcome("stopped", reason)

    def _note(self, **changes: object) -> None:
        for name, value in changes.items():
            setattr(self._begun, name, value)
        self._ledger.keep(self._begun)


def forget(orders: Orders, ledger: Ledger, begun: Begun) -> None:
    """End its processes, and delete its worktree and its record."""
    processes.end(begun.mark)
    TaskTree(Git(orders.checkout), ledger.worktree(begun)).remove()
    ledger.drop(begun)
