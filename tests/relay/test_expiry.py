"""Expiry, revocation, slots and counters, on both databases."""

import asyncio

import pytest

from onward.core import codes, wire
from onward.core.wire import Access, NewLog, NewSlot, SlotText, token_hash
from onward.relay.store import SWEEP_ROWS, Charge
from tests.refusals import refused
from tests.relay.support import ACCESS, ALL, DAY, create, entry, outcomes, until

pytestmark = pytest.mark.anyio

CODE = NewSlot("code", "текст \0 🙂", 600, "label")


def every_use(relay, log):
    return [
        relay.read(log, "view", ALL),
        relay.part(log, "view", 1, 1),
        relay.append(log, "edit", 2, entry()),
        relay.retain(log, "owner", None),
        relay.delete(log, "owner"),
    ]


async def test_an_expired_log_is_absent_before_any_sweep(no_sweeper, relay, database):
    log = await create(relay, entry(5, 5))
    database.pass_time(DAY)
    assert await outcomes(every_use(relay, log)) == ([], ["not_found"] * 5)
    assert database.count("logs") == 1
    fresh = entry(7)
    await relay.create(log, NewLog(Access(*[token_hash("new")] * 3), fresh, DAY))
    assert [each.head for each in (await relay.read(log, "new", ALL)).entries] == [fresh.head]
    assert database.count("parts") == 0
    database.pass_time(DAY)
    assert (await relay.adopt(log, ACCESS, DAY, [(1, 1, entry())])).length == 1


async def test_retention_counts_from_the_last_change(relay, database):
    log = await create(relay)
    for seq in 2, 3:
        database.pass_time(DAY - 600)
        info = await relay.append(log, "edit", seq, entry())
        assert info.expires_at == info.now + DAY * 1000
    assert (await relay.retain(log, "owner", None)).expires_at is None
    database.pass_time(1_000 * DAY)
    assert (await relay.append(log, "edit", 4, entry())).expires_at is None
    info = await relay.retain(log, "owner", wire.MAX_TTL)
    assert (await relay.read(log, "view", ALL)).expires_at == info.now + wire.MAX_TTL * 1000


async def test_the_operator_caps_every_ttl(node, database):
    relay = await node(database, max_ttl=300)
    log = await create(relay, ttl=None)
    page = await relay.read(log, "view", ALL)
    assert page.ttl == (await relay.retain(log, "owner", DAY)).ttl == 300
    assert (await relay.retain(log, "owner", 200)).ttl == 200
    code = (await relay.put_slot(CODE)).code
    database.pass_time(300)
    with refused("not_found_or_expired"):
        await relay.take_slot(code)


async def test_a_revoked_id_never_comes_back(relay, other, database):
    first = entry(5, 5)
    log = await create(relay, first)
    await relay.delete(log, "owner")
    database.pass_time(1_000 * DAY)
    await relay.store.sweep()
    again = [
        other.create(log, NewLog(ACCESS, first, DAY)),
        other.adopt(log, ACCESS, DAY, [(1, 1, first)]),
    ]
    assert await outcomes(every_use(other, log) + again) == ([], ["revoked"] * 7)
    assert database.count("entries") == database.count("parts") == 0
    [row] = database.sql("SELECT * FROM " + ("tombstones" if database.is_sqlite else "logs"))
    assert [value for value in row if value is not None] == [log]


async def test_two_relays_sweep_all_that_expired_and_no_more(no_sweeper, relay, other, database):
    count = 2 * SWEEP_ROWS + 5
    await asyncio.gather(*(create(relay, entry(9_000, 5), ttl=600) for _ in range(count)))
    kept = [await create(relay, entry(5, 5), ttl) for ttl in (DAY, None)]
    await relay.put_slot(CODE)
    await relay.store.spend([Charge(b"key", 1, 1, 600)])
    database.pass_time(600)
    full = await other.store.stored_bytes()

    async def sweep(at):
        batches = []
        while swept := await at.store.sweep():
            batches.append(swept)
        return batches

    first, second = await asyncio.gather(sweep(relay), sweep(other))
    assert sum(first + second) == count + 2 and max(first + second) <= SWEEP_ROWS + 2
    tables = "logs", "entries", "parts", "slots", "counters"
    assert [database.count(table) for table in tables] == [2, 2, 2, 0, 0]
    assert (await relay.read(kept[0], "view", ALL)).length == 1
    assert full - await other.store.stored_bytes() >= count * 9_000


async def test_a_running_relay_sweeps_by_itself_in_real_time(relay, database):
    await create(relay, ttl=1)
    await until(lambda: database.count("entries") == 0)


async def test_opening_sweeps(no_sweeper, relay, node, database):
    await create(relay)
    database.pass_time(DAY)
    await node(database)
    assert database.count("entries") == 0


async def test_of_racing_readers_on_two_relays_one_gets_a_code(relay, other):
    for _ in range(5):
        code = (await relay.put_slot(CODE)).code
        assert await outcomes(at.take_slot(code) for at in [relay, other] * 16) == (
            [SlotText(CODE.text, CODE.label)],
            ["not_found_or_expired"] * 31,
        )


async def test_a_lasting_slot_is_read_until_revoked_or_expired(no_sweeper, relay, database):
    first, second = [await relay.put_slot(NewSlot("code", "text", 600, once=False)) for _ in "12"]
    for _ in range(2):
        assert (await relay.take_slot(first.code)).text == "text"
    await relay.revoke_slot(first.revoke_key)
    assert (await relay.take_slot(second.code)).text == "text"
    with refused("not_found_or_expired"):
        await relay.take_slot(first.code)
    database.pass_time(600)
    calls = [relay.take_slot(second.code), relay.revoke_slot(second.revoke_key)]
    assert await outcomes(calls) == ([], ["not_found_or_expired"] * 2)


async def test_a_code_in_use_is_never_given_again(no_sweeper, relay, database, monkeypatch):
    code, draw = (await relay.put_slot(CODE)).code, codes.random_letters
    monkeypatch.setattr(codes, "random_letters", lambda n: code if n == len(code) else draw(n))
    with refused("unavailable"):
        await relay.put_slot(CODE)
    database.pass_time(600)
    assert (await relay.put_slot(NewSlot("code", "next", 600))).code == code
    assert (await relay.take_slot(code)).text == "next"


async def test_a_slot_is_stored_without_its_text_code_or_key(relay, database):
    info = await relay.put_slot(NewSlot("code", "plain words", 600, "plain label"))
    [row] = database.sql("SELECT * FROM slots")
    stored = b"".join(value for value in row if isinstance(value, bytes))
    assert not [text for text in ("plain", info.code, info.revoke_key) if text.encode() in stored]


async def test_bad_slots_are_refused(relay):
    for reason, new in [
        ("invalid_input", NewSlot("code", "", 600)),
        ("invalid_input", NewSlot("code", "\ud800", 600)),
        ("invalid_input", NewSlot("code", "x", wire.MAX_CODE_TTL + 1)),
        ("too_large", NewSlot("code", "é" * (wire.MAX_CODE_BYTES // 2 + 1), 600)),
        ("too_large", NewSlot("nameplate", "x" * (wire.MAX_NAMEPLATE_BYTES + 1), 600)),
        ("too_large", NewSlot("code", "x", 600, "x" * (wire.MAX_LABEL_CHARS + 1))),
    ]:
        with refused(reason):
            await relay.put_slot(new)


async def test_counters_are_exact_across_relays(relay, other, database):
    a, b = Charge(b"a", 1, 25, 600), Charge(b"b", 2**33, 2**40, 600)
    calls = [at.store.spend(order) for at, order in [(relay, [a, b]), (other, [b, a])] * 40]
    refusals = list(filter(None, await asyncio.gather(*calls)))
    assert len(refusals) == 55
    assert all(each.charge == a and 300 < each.retry_after <= 600 for each in refusals)
    assert database.sql("SELECT used FROM counters ORDER BY key") == [(25,), (25 * 2**33,)]
    await other.store.refund([a, Charge(b"never charged", 1, 1, 600)])
    assert await relay.store.spend([a]) is None
    assert await relay.store.spend([a]) is not None
    database.pass_time(600)
    assert await other.store.spend([a._replace(amount=25)]) is None
    await other.store.refund([a._replace(amount=1_000)])
    assert await other.store.spend([a._replace(amount=26)]) is not None


async def test_sweeping_goes_on_after_a_fault(node, on_sqlite, monkeypatch, caplog):
    monkeypatch.setattr("onward.relay.service.SWEEP_SECONDS", 0.01)
    relay, sweeps = await node(on_sqlite), []

    async def sweep(_now):
        sweeps.append(None)
        return 0 // (len(sweeps) - 1)

    monkeypatch.setattr(relay.store, "sweep", sweep)
    await until(lambda: len(sweeps) > 1)
    assert [record.fields for record in caplog.records] == [{"event": "sweep_failed"}]
