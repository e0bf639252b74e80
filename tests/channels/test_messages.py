"""Sending and fetching, with races, lost replies and a dishonest relay."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from onward.core.messages import MAX_MESSAGE_BYTES
from tests.channels.support import Rows, pair, texts
from tests.refusals import refused


def test_peek_after_and_how_far_the_peer_has_read(ann, ben):
    pair(ann, ben)
    assert [ann.channel_send(text).seq for text in ("one", "two", "two")] == [1, 2, 3]
    assert texts(ben.channel_fetch(peek=True)) == ["one", "two", "two"]
    assert texts(ben.channel_fetch(after=2)) == ["two"]
    assert (ann.channels()[0].peer_read, ben.channels()[0].unread) == (0, 3)
    assert [message.seq for message in ben.channel_fetch().messages] == [1, 2, 3]
    assert texts(ben.channel_fetch()) == texts(ann.channel_fetch()) == []
    assert texts(ben.channel_fetch(after=1)) == ["two", "two"]
    assert texts(ben.channel_fetch(after=99)) == []
    assert ann.channel_send("four").peer_read == 3


@pytest.mark.slow
def test_a_backlog_pages_and_any_part_can_be_read_again(ann, ben):
    pair(ann, ben)
    sent = [f"message {number}" for number in range(1, 131)]
    for text in sent:
        ann.channel_send(text)
    first, second = ben.channel_fetch(), ben.channel_fetch()
    assert (first.more, first.unread, second.more) == (True, 30, False)
    assert texts(first) + texts(second) == sent
    for after in 0, 31, 32, 33, 77, 129:
        assert texts(ben.channel_fetch(after=after)) == sent[after : after + 100]
    assert ben.channel_fetch(after=5).next_after == 105


def test_any_order_of_calls_delivers_each_message_once(ann, ben):
    pair(ann, ben)
    chance, unread = random.Random(4), {ann: [], ben: []}
    for step in range(80):
        side, peer = chance.sample([ann, ben], 2)
        if chance.random() < 0.6:
            side.channel_send(text := f"{step} {chance.choice(['支払い', '🧾', chr(0), chr(13)])}")
            unread[peer].append(text)
        else:
            peek = chance.random() < 0.3
            assert texts(side.channel_fetch(peek=peek)) == unread[side]
            unread[side] = unread[side] if peek else []


def test_simultaneous_senders_lose_nothing(device):
    pair(device("ann"), device("ben"))
    senders = [device(name) for name in ("ann", "ann", "ben", "ben")]

    def send(which):
        return [senders[which].channel_send(f"{which}.{number}").seq for number in range(8)]

    with ThreadPoolExecutor(4) as pool:
        numbers = list(pool.map(send, range(4)))
    for reader, writers in (senders[2], (0, 1)), (senders[0], (2, 3)):
        expected = {seq: f"{w}.{at}" for w in writers for at, seq in enumerate(numbers[w])}
        assert {each.seq: each.text for each in reader.channel_fetch().messages} == expected
        assert len(expected) == 16


def test_waiting_spans_the_join_and_ends_with_a_message_or_a_close(ann, ben):
    code = ann.channel_open().code
    assert ann.channel_fetch(wait=0.05).state == "waiting"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(ann.channel_fetch, wait=120)
        ben.channel_join(code)
        ben.channel_send("here")
        assert texts(waiting.result()) == ["here"]
        waiting = pool.submit(ann.channel_fetch, wait=120)
        ben.channel_close()
        with refused("closed"):
            waiting.result()


def test_a_resend_after_a_lost_reply_makes_no_duplicate(device, ben, proxy, monkeypatch):
    pair(ann := device("ann", proxy.url), ben)
    proxy.lose_reply_to(b"PUT ")
    assert ann.channel_send("retried by the transport").seq == 1
    monkeypatch.setattr("onward.client.http.RETRY_DELAYS", ())
    proxy.lose_reply_to(b"PUT ")
    with refused("unreachable"):
        ann.channel_send("retried by the user")
    ben.channel_send("meanwhile")
    again = device("ann", proxy.url).channel_send("retried by the user")
    assert (again.seq, again.duplicate, proxy.dropped) == (2, True, 2)
    assert [ann.channel_send("by id", request_id="r").seq for _ in range(2)] == [3, 3]
    assert texts(ben.channel_fetch()) == [
        "retried by the transport",
        "retried by the user",
        "by id",
    ]


def test_the_limits_of_a_message(ann, ben):
    pair(ann, ben)
    for text, reason in (" \n", "invalid_input"), ("\ud800", "invalid_input"):
        with refused(reason):
            ann.channel_send(text)
    with refused("too_large"):
        ann.channel_send("x" * (MAX_MESSAGE_BYTES + 1))
    ann.channel_send(longest := "\1" * MAX_MESSAGE_BYTES)
    assert texts(ben.channel_fetch()) == [longest]


def flipped(blob):
    return blob[:-1] + bytes([blob[-1] ^ 1])


TAMPERING = {
    "replayed": (lambda a, b, c: [a, b, c, a], "cipher"),
    "reordered": (lambda a, b, c: [b, a, c], "cipher"),
    "dropped": (lambda a, b, c: [a, None, c], "missing"),
    "dropped and closed up": (lambda a, b, c: [a, c], "cipher"),
    "head altered": (lambda a, b, c: [a, (b[0], flipped(b[1]), b[2]), c], "cipher"),
    "text altered": (lambda a, b, c: [a, (b[0], b[1], flipped(b[2])), c], "body"),
    "texts swapped": (lambda a, b, c: [(*a[:2], b[2]), (*b[:2], a[2]), c], "body"),
    "reflected": (lambda a, b, c: [a, b, (c[0], b"b" + c[1][1:], c[2])], "cipher"),
    "a claim of failure": (lambda a, b, c: [a, b, c, (c[0], b"x", None)], "cipher"),
}


@pytest.mark.parametrize("how", TAMPERING)
def test_tampering_is_reported_and_the_channel_can_be_closed(ann, ben, relay, how):
    pair(ann, ben)
    for text in "pay Al", "do not pay Al", "pay Bo":
        ann.channel_send(text)
    log, (change, check) = Rows(relay), TAMPERING[how]
    log.become(change(*log.rows))
    with refused("tampered") as caught:
        ben.channel_fetch()
    assert caught.value.details == {"check": check}
    assert ben.channel_close().status == "done"
    with refused("closed"):
        ann.channel_fetch()


def test_the_sender_reports_a_dropped_last_message(ann, ben, relay):
    pair(ann, ben)
    ann.channel_send("the last word")
    Rows(relay).become([])
    with refused("tampered") as caught:
        ann.channel_send("and another")
    assert caught.value.details == {"check": "rollback"}
    ben.channel_send("takes its place")
    with refused("tampered") as caught:
        ann.channel_fetch()
    assert caught.value.details == {"check": "fork"}
    assert [each.state for each in ann.channels()] == ["tampered"]
