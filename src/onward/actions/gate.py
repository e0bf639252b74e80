"""Every write passes here. With the gate on, one not made at a terminal waits for a person."""

import contextlib
import dataclasses
import importlib
import os
import pkgutil
import time
from collections.abc import Awaitable, Callable
from typing import Literal

import msgspec
from msgspec.structs import asdict, replace

from onward import actions
from onward.actions import receipts
from onward.actions.action import Action, Immediate, Plan, Since
from onward.client.device import Device
from onward.core import effort, retries, scrubbing, secrets
from onward.core.entry import Origin, newer_format
from onward.core.merge import Answers
from onward.core.refusal import Refusal, maybe_done
from onward.core.state import Json
from onward.core.text import check_amount

Verdict = Literal["approve", "reject"]

MAX_HELD = 200

# An approved write that fails for one of these can succeed later, so it stays held.
_PASSING = (*retries.PASSING, "unauthorized", "invalid_environment", "keyring_error")
# A search of more text than this runs in a thread, so that a server goes on answering.
_SEARCHED_AT_ONCE = 16_384
# A search of more than this takes longer than asking first whether the write would be refused.
_SEARCHED_UNTRIED = 262_144


class Held(msgspec.Struct, frozen=True, rename="camel"):
    """A write that waits for a person. Until it is `planned`, it may still have open defaults."""

    receipt_id: str
    kind: str
    write: Json
    nonce: bytes
    origin: Origin
    agent: str
    preview: str
    time: int
    planned: bool = False
    tried: bool = False  # It was approved, and may have reached the relay.

    def __repr__(self) -> str:
        return f"<Held {self.kind} {self.receipt_id}>"


async def prepare(device: Device, action: Action) -> Plan:
    """The plan that `submit` would perform, with a remark on any secret in it."""
    plan = await action.plan(device)
    characters = check_amount(plan.texts)
    plan = _scrubbed(replace(plan, request_id=action.request_id))
    if characters > _SEARCHED_UNTRIED:
        await plan.preview(device)
    if characters < _SEARCHED_AT_ONCE:
        found = secrets.warnings(plan.texts)
    else:
        found = await effort.in_thread(secrets.warnings, plan.texts)
    return replace(plan, remarks=tuple(dict.fromkeys([*plan.remarks, *found])))


async def submit(
    device: Device,
    action: Action,
    confirm: Callable[[Plan], Awaitable[None]] | None = None,
    hold: bool | None = None,
) -> Json:
    """The action's result, or `pending`. `confirm` is shown the plan first, and may refuse it.

    `hold` takes the place of the gate's setting, for a worker that a person has started.
    """
    if isinstance(action, Immediate):
        action.check_allowed(device)
        return await _perform(await prepare(device, action), device, os.urandom(32))
    device.keyring.require_writable()
    nonce, earlier = os.urandom(32), None
    if action.request_id:
        nonce, earlier = receipts.attempt(device, action)
    if earlier:
        return earlier
    plan, gated = await prepare(device, action), device.gated if hold is None else hold
    if action.request_id:
        earlier = receipts.from_first_release(device, action, plan)
    elif gated:
        # The same call can mean something else by now, such as a transcript that has grown.
        nonce, earlier = receipts.attempt(device, action, plan)
    if earlier:
        return earlier
    if confirm:
        await confirm(plan)
    if gated:
        return await _hold(device, plan, nonce)
    try:
        return receipts.settle(device.keyring, nonce, await _perform(plan, device, nonce))
    except Refusal as refusal:
        # The keyring is written last, when the relay has already done its part.
        if refusal.reason == "keyring_error":
            raise maybe_done(refusal, "The write may have reached the relay.") from None
        raise


def held(device: Device) -> list[Held]:
    """Oldest first."""
    return msgspec.convert(list(device.keyring.all("held").values()), list[Held])


async def for_review(device: Device) -> list[Held]:
    """`held`, after planning the writes that an earlier release left with open defaults."""
    for waiting in held(device):
        if not waiting.planned:
            with contextlib.suppress(Refusal):
                await _plan_again(device, waiting)
    return sorted(held(device), key=lambda waiting: waiting.time)


async def since_preview(device: Device, waiting: Held) -> Since:
    """Nothing, if that cannot be found out now: approving the write will then say why."""
    with contextlib.suppress(Refusal):
        return await _plan_in(waiting).since_preview(device)
    return Since()


async def decide(device: Device, receipt_id: str, verdict: Verdict, answers: Answers = ()) -> Json:
    """Carry out a person's answer. A write that is already settled stays as it is."""
    device.require_person("approve or reject a write", "onward approve")
    if (record := device.keyring.get("held", receipt_id)) is None:
        if settled := receipts.find(device.keyring, receipt_id):
            return settled
        raise Refusal("unknown_receipt", "No write has that id. Run `onward approve` to see them.")
    waiting = msgspec.convert(record, Held)
    if verdict == "reject":
        return receipts.settle(device.keyring, waiting.nonce, receipts.rejected(waiting.tried))
    plan = _plan_in(waiting)
    try:
        if not waiting.planned:
            await _plan_again(device, waiting)
            raise Refusal("busy", "This write has a new preview. Run `onward approve` again.")
        asker = dataclasses.replace(device.acting_as(waiting.origin, waiting.agent), approved=True)
        device.keyring.amend("held", receipt_id, replace(waiting, tried=True))
        result = await _perform(plan.approved(answers), asker, waiting.nonce)
    except Refusal as refusal:
        if refusal.reason in _PASSING:
            unsure = refusal.details.get("maybeDone") or refusal.reason == "keyring_error"
            if waiting.planned and not unsure:
                device.keyring.amend("held", receipt_id, waiting)
            raise
        earlier = "An earlier try may have done it all the same, so check that."
        result = (maybe_done(refusal, earlier) if waiting.tried else refusal).as_result()
    return receipts.settle(device.keyring, waiting.nonce, result)


async def _hold(device: Device, plan: Plan, nonce: bytes) -> Json:
    if len(device.keyring.all("held")) >= MAX_HELD:
        raise Refusal(
            "too_many_held",
            f"{MAX_HELD} writes already wait. Ask the person to run `onward approve` first.",
        )
    waiting = await _as_held(device, plan, nonce, int(time.time() * 1000))
    with device.keyring.transaction():
        # A repeat may have overtaken this call, and a person may have seen its preview.
        if earlier := receipts.find(device.keyring, waiting.receipt_id):
            return earlier
        device.keyring.put("held", waiting.receipt_id, waiting)
    return _with_remarks(plan, receipts.pending(waiting.receipt_id))


async def _as_held(device: Device, plan: Plan, nonce: bytes, asked_at: int) -> Held:
    preview = "\n\n".join([await plan.preview(device), *plan.remarks])
    write, receipt_id = msgspec.to_builtins(plan), receipts.id_of(nonce)
    origin, agent = device.origin, device.agent
    return Held(receipt_id, plan.kind, write, nonce, origin, agent, preview, asked_at, planned=True)


async def _plan_again(device: Device, waiting: Held) -> None:
    asker = device.acting_as(waiting.origin, waiting.agent)
    plan = await prepare(asker, _plan_in(waiting))
    planned = await _as_held(asker, plan, waiting.nonce, waiting.time)
    with device.keyring.transaction():
        # Another terminal may have planned or settled it meanwhile.
        if not (device.keyring.get("held", waiting.receipt_id) or {"planned": True}).get("planned"):
            device.keyring.put("held", waiting.receipt_id, planned)


def _plan_in(waiting: Held) -> Plan:
    for module in pkgutil.iter_modules(actions.__path__, f"{actions.__name__}."):
        importlib.import_module(module.name)
    kinds = [Plan]
    for each in kinds:
        if vars(each).get("kind") == waiting.kind:
            return msgspec.convert(waiting.write, each)
        kinds += each.__subclasses__()
    raise newer_format(f"This write is of the kind {waiting.kind}")


def _scrubbed(plan: Plan) -> Plan:
    fields = asdict(plan)
    inner = {name: _scrubbed(each) for name, each in fields.items() if isinstance(each, Plan)}
    clean = scrubbing.without_space_keys(fields)
    if clean is fields and all(each is fields[name] for name, each in inner.items()):
        return plan
    return type(plan)(**clean | inner | {"remarks": (*clean["remarks"], scrubbing.REMOVED)})


async def _perform(plan: Plan, device: Device, nonce: bytes) -> Json:
    return _with_remarks(plan, await plan.perform(device, nonce))


def _with_remarks(plan: Plan, result: Json) -> Json:
    if not plan.remarks:
        return result
    return result | {"warnings": [*plan.remarks, *result.get("warnings", ())]}
