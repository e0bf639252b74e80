"""The relay as one caller may use it: every call is charged against the operator's limits."""

import contextlib
import functools
import ipaddress
import math
from collections.abc import AsyncIterator, Iterable

from onward.core import wire
from onward.core.refusal import Refusal
from onward.core.wire import LogInfo, NewLog, NewSlot, Page, Range, Sealed, SlotInfo, SlotText
from onward.relay import checks
from onward.relay.limits import ALLOWANCES, STORAGE, WINDOW, Limits
from onward.relay.rules import size_of
from onward.relay.service import Service
from onward.relay.store import Charge, Exceeded

# Once the relay-wide allowance of wrong codes is gone, a caller still gets this many.
LAST_GUESSES = 3
_STORAGE_RETRY_SECONDS = 3_600
_NO_ENTRIES = Range(last=0)


class Policy:
    """What the operator allows, on one service."""

    def __init__(self, service: Service, limits: Limits, create_tokens: Iterable[str]) -> None:
        self.service = service
        self.limits = limits
        self.create_tokens = {wire.token_hash(token) for token in create_tokens}
        self.counts_uses = limits.counts("calls", "uses")
        self.counts_creates = limits.counts("calls", "creates", "pairings", "bytes", STORAGE)


class Metered:
    """`wire.Relay` for the caller at `address`, who may have shown an operator's `token`."""

    def __init__(self, policy: Policy, address: str, token: str) -> None:
        self._policy = policy
        self._limits = policy.limits
        self._service = policy.service
        self._address = address
        self._token = token
        self._charged = False

    @property
    def network(self) -> str:
        """The same for all the addresses of one subscriber."""
        # All of an IPv4 address, and the /64 of an IPv6 one, which is what one subscriber gets.
        return address.packed[:8].hex() if (address := _parsed(self._address)) else "unknown"

    async def create(self, log_id: str, new: NewLog) -> LogInfo:
        if not (self._policy.counts_creates or self._policy.create_tokens):
            return await self._service.create(log_id, new)
        # A resend after a lost reply stores nothing, and must get the first one's answer.
        new_things = not await self._exists(log_id, new.access.view)
        async with self._creating(1, creates=new_things, bytes=new_things * size_of(new.entry)):
            return await self._service.create(log_id, new)

    async def _exists(self, log_id: str, proof: bytes) -> bool:
        checks.log_id(log_id)
        with contextlib.suppress(Refusal):
            await self._service.store.read(log_id, proof, _NO_ENTRIES)
            return True
        return False

    async def append(self, log_id: str, token: str, seq: int, entry: Sealed) -> LogInfo:
        await self._use(log_id, token)
        async with self._paying(writes=1, bytes=size_of(entry)):
            return await self._service.append(log_id, token, seq, entry)

    async def read(self, log_id: str, token: str, span: Range) -> Page:
        if self._policy.counts_uses:
            await self._use(log_id, token)
        return await self._service.read(log_id, token, span)

    async def part(self, log_id: str, token: str, seq: int, index: int) -> bytes:
        await self._use(log_id, token)
        return await self._service.part(log_id, token, seq, index)

    async def retain(self, log_id: str, token: str, ttl: int | None) -> LogInfo:
        await self._use(log_id, token)
        async with self._paying(writes=1):
            return await self._service.retain(log_id, token, ttl)

    async def delete(self, log_id: str, token: str) -> None:
        async with self._free_if_it_works():
            await self._service.delete(log_id, token)

    async def put_slot(self, new: NewSlot) -> SlotInfo:
        size = len((new.text + new.label).encode(errors="replace"))
        # A channel is a log and a nameplate, and must count as one new thing and one call.
        pairing = new.kind == "nameplate"
        calls = 0 if pairing and "pairings" in self._limits.caller else 1
        async with self._creating(calls, pairings=pairing, creates=not pairing, bytes=size):
            return await self._service.put_slot(new)

    async def take_slot(self, code: str) -> SlotText:
        # Not against the relay-wide calls, which guessers could use up for everyone.
        await self._spend(self._own(calls=1))
        # Paid first and returned on success, or simultaneous guesses would all get in.
        own = self._own(guesses=1)
        charges = own | self._shared(guesses=1)
        exceeded = await self._try_to_spend(charges)
        if exceeded and exceeded.charge not in own:
            key, factor = self._counter("guesses")
            charges = {Charge(key, 1, LAST_GUESSES * factor, WINDOW): ALLOWANCES["guesses"]}
            exceeded = await self._try_to_spend(charges)
        if exceeded:
            raise _limited(charges[exceeded.charge], exceeded)
        text = await self._service.take_slot(code)
        await self._refund(charges)
        return text

    async def revoke_slot(self, revoke_key: str) -> None:
        async with self._free_if_it_works():
            await self._service.revoke_slot(revoke_key)

    async def count_failure(self) -> None:
        """For a request that was refused, so that it is a call even if it never got this far."""
        if not self._charged:
            await self._spend(self._own(calls=1))

    async def count_repeatable(self) -> None:
        """For a call whose request id is to be looked up and claimed, which writes.

        It may use a link or repeat the last call allowed, so it draws on the larger allowance.
        """
        charges = dict.fromkeys(self._own("requestId", uses=1), "calls with a requestId")
        await self._spend(charges)

    async def aclose(self) -> None:
        """The service is the server's to close."""

    @contextlib.asynccontextmanager
    async def _creating(self, calls: int, **amounts: int) -> AsyncIterator[None]:
        if self._policy.create_tokens and not self._has_token():
            raise Refusal(
                "unauthorized",
                "This relay creates only for holders of a token. Ask whoever runs it for one, "
                "and set ONWARD_RELAY_TOKEN to it, or send it as a bearer token.",
            )
        await self._spend(self._own(calls=calls))
        # Relay-wide, the call is paid with the rest, so that a refused caller takes none of it.
        async with self._paying(self._shared(calls=calls), **amounts):
            yield

    @contextlib.asynccontextmanager
    async def _paying(
        self, also: dict[Charge, str] | None = None, /, **amounts: int
    ) -> AsyncIterator[None]:
        """Charge for what is about to be stored, and give it back if it is not."""
        room = self._limits.relay.get(STORAGE)
        size = amounts.get("bytes")
        if size and room is not None and await self._service.store.stored_bytes() + size > room:
            raise Refusal(
                "rate_limited",
                "This relay is full. Try again in an hour, or use another relay.",
                retryAfter=_STORAGE_RETRY_SECONDS,
            )
        charges = self._own(**amounts) | self._shared(**amounts) | (also or {})
        await self._spend(charges)
        try:
            yield
        except Refusal:
            await self._refund(charges)
            raise

    @contextlib.asynccontextmanager
    async def _free_if_it_works(self) -> AsyncIterator[None]:
        """No limit ever stops an owner from revoking."""
        try:
            yield
        except Refusal:
            await self._spend(self._own(calls=1) | self._shared(calls=1))
            raise

    async def _use(self, log_id: str, token: str) -> None:
        if not self._policy.counts_uses:
            return
        async with self._free_if_it_works():
            await self._service.read(log_id, token, _NO_ENTRIES)
        # By link and caller together: those who share only one of them cannot starve each other.
        await self._spend(self._own(f"{log_id} {token}", uses=1) | self._shared(uses=1))

    def _has_token(self) -> bool:
        return wire.token_hash(self._token) in self._policy.create_tokens

    def _counter(self, name: str) -> tuple[bytes, int]:
        """The key of this caller's counter, and how many times the usual limit it holds."""
        if self._has_token():
            caller, factor = f"token {self._token}", self._limits.token_factor
        else:
            address = _parsed(self._address)
            caller, factor = self.network, self._limits.factor(address) if address else 1
        return self._service.secret.hash("counter", f"{caller} {name}"), factor

    def _own(self, link: str = "", /, **amounts: int) -> dict[Charge, str]:
        charges = {}
        for name, amount in amounts.items():
            if amount and name in self._limits.caller:
                key, factor = self._counter(f"{name} {link}".strip())
                limit = self._limits.caller[name] * factor
                charges[Charge(key, int(amount), limit, WINDOW)] = ALLOWANCES[name]
        return charges

    def _shared(self, **amounts: int) -> dict[Charge, str]:
        return {
            Charge(name.encode(), int(amount), self._limits.relay[name], WINDOW): (
                f"{ALLOWANCES[name]} from all of its callers"
            )
            for name, amount in amounts.items()
            if amount and name in self._limits.relay
        }

    async def _try_to_spend(self, charges: dict[Charge, str]) -> Exceeded | None:
        self._charged = True
        return await self._service.store.spend(list(charges)) if charges else None

    async def _spend(self, charges: dict[Charge, str]) -> None:
        if exceeded := await self._try_to_spend(charges):
            raise _limited(charges[exceeded.charge], exceeded)

    async def _refund(self, charges: dict[Charge, str]) -> None:
        # The call's own outcome matters more than the refund.
        with contextlib.suppress(Refusal):
            if charges:
                await self._service.store.refund(list(charges))


@functools.lru_cache(4_096)
def _parsed(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if address.version == 6 else address


def _limited(what: str, exceeded: Exceeded) -> Refusal:
    seconds, charge = exceeded.retry_after, exceeded.charge
    allows = f"This relay allows {charge.limit:,} {what} a day"
    if charge.amount > charge.limit > 0:
        return Refusal("too_large", f"{allows}, and this is more. Send less.")
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    spared = what in (ALLOWANCES["calls"], ALLOWANCES["creates"], ALLOWANCES["guesses"])
    meanwhile = "Links and channels that you hold still work. " if spared else ""
    return Refusal(
        "rate_limited",
        f"{allows}, and that is used up. {meanwhile}Try again in {hours} h {minutes} min.",
        retryAfter=seconds,
    )
