"""The slow and lost replies that other tests rely on do happen."""

import pytest
from playwright.sync_api import expect

from tests.page.support import contribute, created, op


@pytest.mark.journey
def test_a_journey_runs_on_both_networks(tab, server, alice, network):
    link = created(tab, server)
    other = tab.another().open(link)
    assert contribute(other, 1, op("set_summary", "Once"))["version"] == 2
    assert alice.json("read", link)["version"] == 2
    for each in tab, other:
        assert any(call.startswith("PUT") for call in each.network.lost) == (network == "bad")


def test_a_reply_waits_or_is_lost_after_the_relay_has_acted(tab, server, alice):
    link = created(tab, server)
    tab.go_to("Draft")
    tab.field("Summary").fill("Held")
    with tab.network.holding(".") as answered:
        tab.click("Commit")
        answered()
        expect(tab.page.get_by_text("Version 2 by")).to_have_count(0)
    tab.sees("Version 2 by")

    tab.network.lose(times=None)
    assert contribute(tab, 2, op("set_summary", "Lost"))["reason"] == "unreachable"
    assert alice.json("read", link)["summary"] == "Lost"
    tab.network.mend()
    assert contribute(tab, 3, op("set_summary", "Heard"))["version"] == 4
