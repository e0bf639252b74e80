"""Logs, on both databases."""

import asyncio
import random

import pytest

from onward.core import wire
from onward.core.wire import LEAP_SECONDS, Access, NewLog, Range, Sealed, token_hash
from tests.refusals import refused
from tests.relay.support import ACCESS, ALL, DAY, create, entry, new_id, outcomes

pytestmark = pytest.mark.anyio


async def test_entries_and_parts_come_back_exactly(relay):
    entries = [entry(9, 0, 70_000), Sealed(b"\0 no parts"), entry(0), entry(*[3] * wire.MAX_PARTS)]
    log = await create(relay, entries[0])
    for seq, each in enumerate(entries[1:], 2):
        assert (await relay.append(log, "edit", seq, each)).length == seq
    page = await relay.read(log, "view", ALL)
    assert [(each.seq, each.head, each.body) for each in page.entries] == [
        (seq, each.head, each.parts[0] if each.parts else None)
        for seq, each in enumerate(entries, 1)
    ]
    for seq, each in enumerate(entries, 1):
        parts = [await relay.part(log, "view", seq, index) for index in range(len(each.parts))]
        assert parts == each.parts
    for seq, index in (1, 3), (2, 0), (5, 0):
        with refused("not_found"):
            await relay.part(log, "view", seq, index)


async def test_ranges_are_clipped_to_the_log(relay):
    log = await create(relay)
    for seq in 2, 3, 4:
        await relay.append(log, "edit", seq, entry())
    cases = [
        (Range(), [4], []),
        (Range(bodies="last"), [4], [4]),
        (Range(first=2, bodies="last"), [2, 3, 4], [4]),
        (Range(last=2, bodies="all"), [2], [2]),
        (Range(first=-(10**30), last=10**30), [1, 2, 3, 4], []),
        (Range(first=1, last=2, bodies="all"), [1, 2], [1, 2]),
        (Range(first=10**30, bodies="all"), [], []),
        (Range(first=3, last=2), [], []),
        (Range(last=0), [], []),
    ]
    pages = await asyncio.gather(*(relay.read(log, "view", span) for span, _, _ in cases))
    for page, (span, seqs, with_body) in zip(pages, cases, strict=True):
        assert page.length == 4
        assert [each.seq for each in page.entries] == seqs, span
        assert [each.seq for each in page.entries if each.body] == with_body, span


async def test_a_page_stops_at_its_bytes_but_holds_one_entry(relay):
    log = await create(relay, entry(wire.PAGE_BYTES + 1))
    for seq in 2, 3, 4:
        await relay.append(log, "edit", seq, entry(wire.PAGE_BYTES * 2 // 5))
    for first, bodies, seqs in (1, "all", [1]), (2, "all", [2, 3]), (1, "none", [1, 2, 3, 4]):
        page = await relay.read(log, "view", Range(first, bodies=bodies))
        assert [each.seq for each in page.entries] == seqs


async def test_reads_that_share_a_batch_each_get_their_own_answer(relay):
    entries = [entry(10), entry(100_000), Sealed(b"bare")]
    logs = [await create(relay, each) for each in [*entries, entry()]]
    await relay.delete(logs[-1], "owner")
    asked = [(log, token) for log in [new_id(), *logs] for token in ("wrong", "edit")]
    pages, reasons = await outcomes(relay.read(*each, Range(bodies="last")) for each in asked)
    assert reasons == ["not_found"] * 5 + ["revoked"] * 2
    assert [(page.entries[0].head, page.entries[0].body) for page in pages] == [
        (each.head, each.parts[0] if each.parts else None) for each in entries
    ]


async def test_a_page_stops_at_its_count(relay):
    log, count = new_id(), wire.PAGE_ENTRIES + 1
    await relay.adopt(log, ACCESS, None, ((seq, 5, entry()) for seq in range(1, count + 1)))
    page = await relay.read(log, "view", Range(first=1, bodies="last"))
    assert (page.length, len(page.entries)) == (count, wire.PAGE_ENTRIES)
    assert not any(each.body for each in page.entries)


async def test_each_token_does_its_level_and_a_wrong_one_learns_nothing(relay):
    log = await create(relay)
    calls = {
        "view": [lambda t: relay.read(log, t, ALL), lambda t: relay.part(log, t, 1, 0)],
        "edit": [lambda t: relay.append(log, t, 2, Sealed(b"same"))],
        "owner": [lambda t: relay.retain(log, t, 60), lambda t: relay.delete(log, t)],
    }
    levels = list(calls)
    with refused("not_found") as absent:
        await relay.read(new_id(), "view", ALL)
    for needed, level in enumerate(levels):
        for call in calls[level]:
            for token in "", "wrong":
                with refused("not_found") as wrong:
                    await call(token)
                assert wrong.value.as_result() == absent.value.as_result()
            for token in levels[:needed]:
                with refused("forbidden"):
                    await call(token)
            for token in levels[needed:]:
                await call(token)


async def test_the_same_bytes_again_succeed_and_any_others_conflict(relay):
    log, first, second = new_id(), entry(5, 6), entry(5, 6, 7)
    created = await relay.create(log, NewLog(ACCESS, first, DAY))
    appended = await relay.append(log, "edit", 2, second)
    assert await relay.append(log, "edit", 2, second) == appended
    again = await relay.create(log, NewLog(ACCESS, first, DAY))
    assert (again.length, again.now) == (2, created.now)
    head, (a, b, c) = second.head, second.parts
    others = [Sealed(head, parts) for parts in ([], [a], [a, b], [a, c, b], [a, b, c, b""])]
    for seq, sealed in [(2, each) for each in others] + [
        (n, second) for n in (-1, 0, 1, 4, 10**30)
    ]:
        with refused("conflict") as caught:
            await relay.append(log, "edit", seq, sealed)
        assert caught.value.details == {"length": 2}
    for new in NewLog(ACCESS, second, DAY), NewLog(Access(*[token_hash("x")] * 3), first, DAY):
        with refused("conflict"):
            await relay.create(log, new)
    await relay.append(log, "edit", 3, Sealed(b"bare"))
    assert (await relay.append(log, "edit", 3, Sealed(b"bare"))).length == 3


async def test_large_parts_come_back_whole_and_conflict_by_their_last_byte(relay):
    log, large = await create(relay), entry(700_000, 0, 600_000)
    for _ in range(2):
        assert (await relay.append(log, "edit", 2, large)).length == 2
    assert [await relay.part(log, "view", 2, index) for index in range(3)] == large.parts
    assert (await relay.read(log, "view", ALL)).entries[1].body == large.parts[0]
    for index in 0, 2:
        parts = list(large.parts)
        parts[index] = parts[index][:-1] + bytes([parts[index][-1] ^ 1])
        with refused("conflict"):
            await relay.append(log, "edit", 2, Sealed(large.head, parts))


async def test_of_racing_writers_on_two_relays_one_wins(relay, other):
    log, entries = new_id(), [entry(9, 9) for _ in range(32)]
    racers = list(zip([relay, other] * 16, entries, strict=True))
    won, lost = await outcomes(at.create(log, NewLog(ACCESS, each, DAY)) for at, each in racers)
    assert (len(won), lost) == (1, ["conflict"] * 31)
    for seq in range(2, 6):
        won, lost = await outcomes(at.append(log, "edit", seq, each) for at, each in racers)
        assert (len(won), lost) == (1, ["conflict"] * 31)
        [stored] = (await relay.read(log, "view", Range(bodies="last"))).entries
        assert Sealed(stored.head, [stored.body, await other.part(log, "view", seq, 1)]) in entries


async def test_a_seeded_storm_on_two_relays_keeps_what_it_acknowledged(relay, other, database):
    logs = [new_id() for _ in range(12)]
    written, deleted = {}, set()

    async def step(chance, at, log):
        sealed = entry(20, 20)
        if chance < 0.25:
            await at.create(log, NewLog(ACCESS, sealed, DAY))
            assert written.setdefault((log, 1), sealed) is sealed
        elif chance < 0.85:
            page = await at.read(log, "view", ALL)
            assert [each.seq for each in page.entries] == list(range(1, page.length + 1))
            await at.append(log, "edit", page.length + 1, sealed)
            assert written.setdefault((log, page.length + 1), sealed) is sealed
        elif chance < 0.97 or log not in logs[:4]:
            await at.retain(log, "owner", int(DAY * chance))
        else:
            await at.delete(log, "owner")
            deleted.add(log)

    async def user(seed):
        dice = random.Random(seed)
        for _ in range(25):
            call = step(dice.random(), dice.choice([relay, other]), dice.choice(logs))
            assert set((await outcomes([call]))[1]) <= {"conflict", "not_found", "revoked"}

    await asyncio.gather(*map(user, range(24)))
    kept = {place: sealed.head for place, sealed in written.items() if place[0] not in deleted}
    assert deleted and kept == {
        (log, each.seq): each.head
        for log in set(logs) - deleted
        for each in (await relay.read(log, "view", ALL)).entries
    }
    assert database.count("entries") == database.count("parts") == len(kept)


async def test_stamps_never_decrease(relay):
    log, future = new_id(), await relay.store.clock() + LEAP_SECONDS * 1000
    await relay.adopt(log, ACCESS, DAY, [(1, future, entry()), (2, 5, entry())])
    assert (await relay.append(log, "edit", 3, entry())).now == future
    page = await relay.read(log, "view", ALL)
    assert [each.time for each in page.entries] + [page.now] == [future] * 4


async def test_a_stamp_from_a_clock_that_had_leapt_does_not_stop_a_logs_time(relay):
    log, before = new_id(), await relay.store.clock()
    leapt = before + 3 * DAY * 1000
    await relay.adopt(log, ACCESS, DAY, [(1, leapt, entry())])
    times = [(await relay.read(log, "view", ALL)).now, (await relay.retain(log, "owner", DAY)).now]
    times.append((await relay.append(log, "edit", 2, entry())).now)
    assert before <= min(times) <= max(times) <= await relay.store.clock()
    page = await relay.read(log, "view", ALL)
    assert [each.time for each in page.entries] == [leapt, times[-1]]


async def test_adopting_keeps_all_or_nothing(relay, database):
    log = new_id()
    with refused("conflict"):
        await relay.adopt(log, ACCESS, DAY, [(1, 1, entry()), (3, 2, entry())])
    with refused("invalid_input"):
        await relay.adopt(log, ACCESS, DAY, [])
    assert database.count("logs") == database.count("entries") == 0
    await relay.adopt(log, ACCESS, DAY, [(1, 1, entry())])
    second = entry(3, 4)
    info = await relay.adopt(log, Access(*[token_hash("x")] * 3), None, [(2, 7, second)])
    assert (info.length, info.ttl, info.now) == (2, DAY, 7)
    assert await relay.part(log, "view", 2, 1) == second.parts[1]


async def test_a_full_log_refuses_and_stays_readable(node, database):
    relay = await node(database, max_log_bytes=280)
    with refused("log_full"):
        await create(relay, entry(241))
    log = await create(relay, entry(100))
    with refused("log_full"):
        await relay.append(log, "edit", 2, entry(101))
    assert (await relay.append(log, "edit", 2, entry(100))).length == 2


async def test_bad_input_is_refused_before_anything_is_stored(relay, database):
    good = new_id()
    for reason, log, new in [
        ("invalid_input", good.upper(), NewLog(ACCESS, entry(), DAY)),
        ("invalid_input", good + "\n", NewLog(ACCESS, entry(), DAY)),
        ("invalid_input", good, NewLog(Access(b"", b"", b""), entry(), DAY)),
        ("invalid_input", good, NewLog(ACCESS, Sealed(b""), DAY)),
        ("invalid_input", good, NewLog(ACCESS, entry(), 0)),
        ("invalid_input", good, NewLog(ACCESS, entry(), wire.MAX_TTL + 1)),
        ("too_large", good, NewLog(ACCESS, Sealed(bytes(wire.MAX_HEAD_BYTES + 1)), DAY)),
        ("too_large", good, NewLog(ACCESS, Sealed(b"h", [b""] * (wire.MAX_PARTS + 1)), DAY)),
        ("too_large", good, NewLog(ACCESS, Sealed(b"h", [bytes(wire.MAX_ENTRY_BYTES)]), DAY)),
    ]:
        with refused(reason):
            await relay.create(log, new)
    for seq, index in (0, 0), (10**30, 0), (1, -1), (1, wire.MAX_PARTS):
        with refused("invalid_input"):
            await relay.part(good, "view", seq, index)
    for wait in -1, float("nan"):
        with refused("invalid_input"):
            await relay.read(good, "view", Range(wait=wait))
    assert database.count("logs") == 0


async def test_a_caller_that_gives_up_harms_no_other(relay):
    calls = [asyncio.create_task(create(relay)) for _ in range(10)]
    await asyncio.sleep(0)
    for call in calls[::2]:
        call.cancel()
    for log in await asyncio.gather(*calls[1::2]):
        assert (await relay.read(log, "view", ALL)).length == 1
