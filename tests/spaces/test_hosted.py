"""What a relay keeps between a hosted member's calls."""

import asyncio
import pickle

import apsw
import pytest

from onward.client.device import Device
from onward.client.spaces import finding, inbox
from onward.server.fold_cache import FoldCache, MemberKeyring
from tests.spaces.support import REQUEST, hosted, launched
from tests.spaces.test_faults import Faulty
from tests.support import Server

pytestmark = pytest.mark.anyio


async def inbox_of(team, folds, key):
    """The tasks to take, and how many entries that took."""
    keyring = MemberKeyring(*folds.find(key))
    counted = Faulty(Device(keyring, team.bo.device.relays, "hosted", "", team.url))
    finding.admit(counted.device, key)
    rows = (await inbox.inbox(counted.device))["toTake"]
    folds.keep(key, keyring.fold)
    keyring.close()
    return [row["taskId"] for row in rows], counted.entries_read


async def test_a_call_reads_only_what_is_new_and_leaves_only_ciphertext(team):
    key, folds = await team.bo.space_key("Echo"), FoldCache()
    assert (await inbox_of(team, folds, key))[1] > await team.length()
    task_id = await team.asked(to="Echo")
    # The request, its approval, and the last known entry.
    assert await inbox_of(team, folds, key) == ([task_id], 3)
    kept, space = pickle.dumps(folds), await team.ada.space()
    for text in (REQUEST["task"], task_id, "Atlas", key[10:30], space.keys.text, space.seat.id):
        assert text.encode() not in kept


async def test_the_fold_used_longest_ago_makes_room(team):
    first, second = [await team.bo.space_key(name) for name in ("Echo", "Ohce")]
    await inbox_of(team, roomy := FoldCache(), first)
    folds = FoldCache(max_bytes=roomy.find(first)[1].size * 3 // 2)
    read = [(await inbox_of(team, folds, key))[1] for key in (first, second, second, first)]
    assert [each == 1 for each in read] == [False, False, True, False]


async def test_overlapping_calls_share_a_fold_and_a_removal_still_counts(team):
    echo = hosted(team.url, await team.bo.space_key("Echo"))
    ids = [await team.asked(to="Echo", context=str(number)) for number in range(4)]
    assert len(echo("task_inbox")["toTake"]) == 4
    await asyncio.gather(*(asyncio.to_thread(echo, "task_claim", taskId=each) for each in ids))
    assert [row["taskId"] for row in echo("task_inbox")["holding"]] == ids
    await team.ada.remove("Echo")
    assert echo("task_inbox")["reason"] == "removed"


async def test_a_backup_restored_under_a_running_relay_locks_no_hosted_member_out(tmp_path):
    with Server(tmp_path / "relay") as relay:
        async with launched(tmp_path, relay.url) as team:
            echo = hosted(team.url, await team.bo.space_key("Echo"))
            await team.joined("Cy")
            live = apsw.Connection(str(relay.folder / "relay.db"))
            backup = apsw.Connection(":memory:")
            live.set_busy_timeout(20_000)
            with backup.backup("main", live, "main") as copying:
                copying.step()
            await team.asked(to="Echo")
            await team.ada.remove("Cy")
            assert len(echo("task_inbox")["toTake"]) == 1
            with live.backup("main", backup, "main") as copying:
                copying.step()
            live.close()
            assert echo("task_inbox")["toTake"] == []
            assert echo("task_ask", to="Muse", **REQUEST)["reason"] == "removal_undone"
