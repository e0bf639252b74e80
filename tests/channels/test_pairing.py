"""From a code to a confirmed key, and to the end of a channel."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from onward.client.keyring import Keyring
from onward.core import wire
from onward.home import KEYRING
from tests.channels.support import assert_private, mistyped, pair, texts, wrong
from tests.page.support import in_database
from tests.refusals import refused
from tests.support import Server


def record_of(tmp_path, name):
    keyring = Keyring(tmp_path / name / KEYRING)
    try:
        return next(iter(keyring.all("channel").values()), None)
    finally:
        keyring.close()


def let_pass(relay, log_id, seconds):
    """Age one log, as if that much time had gone by."""
    [(number,)] = in_database(relay, "SELECT number FROM logs WHERE id = ?", log_id)
    gone = seconds * 1000
    in_database(relay, "UPDATE entries SET time = time - ? WHERE key >> 20 = ?", gone, number)
    in_database(relay, "UPDATE logs SET expires_at = expires_at - ? WHERE id = ?", gone, log_id)


def test_the_relay_gets_the_nameplate_and_no_secret_letter_or_text(device, proxy, relay):
    ann, ben = device("ann", proxy.url), device("ben", proxy.url)
    code = pair(ann, ben).code
    ann.channel_send("the launch is on Friday")
    ben.channel_send("the budget is 40,000")
    assert texts(ben.channel_fetch()) == ["the launch is on Friday"]
    assert texts(ann.channel_fetch()) == ["the budget is 40,000"]
    assert f'{{"code":"{code[:3]}"}}'.encode() in proxy.traffic()
    for seen in proxy.traffic(), relay.stored_bytes(), "".join(relay.log).encode():
        assert_private(seen, code, "launch is", "budget is")


def test_the_opener_can_come_back_a_year_later(ann, ben, relay, tmp_path):
    ben.channel_join(ann.channel_open().code)
    assert ben.channel_send("while you were out").state == "joined"
    let_pass(relay, record_of(tmp_path, "ann")["logId"], 400 * 86_400)
    fetched = ann.channel_fetch()
    assert (texts(fetched), fetched.peer, fetched.expires_at) == (
        ["while you were out"],
        "ben",
        "never",
    )
    assert [(each.state, each.peer_read) for each in ben.channels()] == [("paired", 1)]


def test_an_unpaired_code_lapses_in_an_hour(ann, ben, relay, tmp_path):
    opened = ann.channel_open()
    [(left,)] = in_database(relay, "SELECT max(expires_at) / 1000 - unixepoch() FROM slots")
    assert 3_400 < left <= wire.MAX_NAMEPLATE_TTL
    with refused("not_paired"):
        ann.channel_send("too early")
    let_pass(relay, record_of(tmp_path, "ann")["logId"], 3_700)
    with refused("lapsed"):
        ann.channel_fetch()
    assert ann.channels() == []
    with refused("pairing_failed"):
        ben.channel_join(opened.code)


def test_a_typo_is_caught_before_any_request(ann, device, proxy):
    code, ben = ann.channel_open().code, device("ben", proxy.url)
    with refused("mistyped_code"):
        ben.channel_join(mistyped(code))
    assert proxy.traffic() == b""
    assert ben.channel_join(code.upper().replace("-", " ")).state == "joined"


def test_a_wrong_code_fails_on_both_sides_and_is_spent(ann, ben, device):
    code = ann.channel_open().code
    ben.channel_join(wrong(code))
    ben.channel_send("sealed under a key that nobody else has")
    for side in ann, ben:
        with refused("pairing_failed") as caught:
            side.channel_fetch()
        assert "Pairing failed" in caught.value.message and "new code" in caught.value.message
        assert side.channels() == []
    with refused("not_found_or_expired"):
        device("cat").channel_join(code)


def test_a_waiting_process_learns_what_another_made_of_the_answer(device, ben):
    waiter, other = device("ann"), device("ann")
    with ThreadPoolExecutor(2) as pool:
        code = waiter.channel_open().code
        waiting = [pool.submit(side.channel_fetch, wait=120, after=0) for side in (waiter, other)]
        ben.channel_join(code)
        ben.channel_send("for both")
        assert [texts(each.result()) for each in waiting] == [["for both"]] * 2


@pytest.mark.parametrize("confirmed", [False, True])
def test_a_third_joiner_is_refused_and_the_pair_is_unharmed(ann, ben, device, relay, confirmed):
    code = ann.channel_open().code
    ben.channel_join(code)
    if confirmed:
        ann.channels()
    for typed in code, wrong(code):
        with refused("not_found_or_expired") as caught:
            device("cat").channel_join(typed)
        assert relay.url in caught.value.message
    ann.channel_send("still here")
    assert texts(ben.channel_fetch()) == ["still here"]


def test_a_join_whose_reply_was_lost_is_taken_up_again(ann, device, proxy, monkeypatch):
    monkeypatch.setattr("onward.client.http.RETRY_DELAYS", ())
    code, ben = ann.channel_open().code, device("ben", proxy.url)
    proxy.lose_reply_to(b"PUT ")
    with refused("unreachable"):
        ben.channel_join(code)
    ann.channel_send("hello")
    assert ben.channel_join(code).state == "paired"
    assert texts(ben.channel_fetch()) == ["hello"]


@pytest.mark.parametrize("closer", ["ann", "ben"])
def test_either_side_closes_and_the_keys_and_messages_go(ann, ben, relay, tmp_path, closer):
    pair(ann, ben)
    ann.channel_send("unread")
    records = {name: record_of(tmp_path, name) for name in ("ann", "ben")}
    first, second = (ann, ben) if closer == "ann" else (ben, ann)
    assert first.channel_close().warnings == ("1 of its messages had not been read.",)
    assert in_database(relay, "SELECT 1 FROM logs WHERE id = ?", records["ann"]["logId"]) == []
    with refused("closed"):
        second.channel_fetch()
    for name, record in records.items():
        on_disk = b"".join(path.read_bytes() for path in (tmp_path / name).glob("keyring*"))
        assert on_disk and record["key"].encode() not in on_disk
    with refused("no_channel"):
        first.channel_send("anyone?")


def test_several_channels_need_a_name(ann, ben, device):
    pair(ann, ben, "Review")
    pair(ann, cat := device("cat"), "deploy")
    with refused("several_channels") as caught:
        ann.channel_send("to whom?")
    assert caught.value.details["names"] == ["deploy", "review"]
    with refused("unknown_channel"):
        ann.channel_fetch(name="other")
    with refused("name_taken"):
        ann.channel_open(name="review")
    ann.channel_send("for ben", name="REVIEW")
    assert (texts(ben.channel_fetch()), texts(cat.channel_fetch())) == (["for ben"], [])
    cat.channel_close()
    assert ann.channel_send("only one is left").name == "review"


def test_two_agents_of_one_home_pair_with_no_server(device):
    both = device("both", None)
    opened = both.channel_open()
    joined = both.channel_join(opened.link)
    both.channel_send("next door", name=joined.name)
    assert texts(both.channel_fetch(name=opened.name)) == ["next door"]


@pytest.mark.slow
def test_a_public_relay_counts_a_channel_once_and_shows_its_cap(device, tmp_path):
    with Server(tmp_path / "public", "--max-ttl", "30d", ONWARD_LIMITS="public") as public:
        ann, ben = device("ann", public.url), device("ben", public.url)
        opened = [pair(ann, ben, f"number {number}") for number in range(9)]
        assert opened[0].cap_seconds == 30 * 86_400
        assert "This relay deletes a channel that goes unused for 30 days." in opened[0].warnings
        last = ann.channel_open(name="last")
        with refused("rate_limited"):
            ann.channel_open()
        with refused("rate_limited"):
            ann.save({"objective": "The eleventh"})
        assert ben.channel_join(last.code, name="last").cap_seconds == 30 * 86_400
        ann.channel_send("still works", name="last")
        assert texts(ben.channel_fetch(name="last")) == ["still works"]
