"""The end of the story: what its board shows in Chromium."""

from playwright.sync_api import expect

from tests.browser import Tab, chromiums
from tests.page.spaces import as_device, region
from tests.spaces.support import REQUEST

SHOWN = {
    "Packet": ["Atlas", "Agent generated", "document", *REQUEST["doneWhen"], *REQUEST["files"]],
    "Checkpoints": ["Muse", "Three headlines sketched", "Choose the verb"],
    "Late result 1: kept, not counted": ["Muse", "Too late"],
    "Result 1": ["Echo", "Start now", "Atlas challenged it", "Start what? Name the action."],
    "Result 2": ["Echo", "Agent generated", "Hand off your first task", "It has six", "One verb"],
}
ROUTE = [
    *("Atlas asked Muse", "Boaz Lind approved it", "Muse claimed it", "Muse made a checkpoint"),
    *("Muse's claim lapsed", "Muse returned a result too late", "Echo claimed it"),
    *("Echo returned a result", "Atlas challenged it", "Echo claimed it"),
    *("Echo returned a result", "Cyrus Vale verified it", "Atlas accepted it"),
]


def shows_the_story(invitation):
    with chromiums() as launch:
        tab = as_device(Tab(launch(False).new_context()), invitation)
        tab.sees("Hosted: Echo")
        card = region(tab, "Closed").get_by_role("link", name=REQUEST["task"])
        expect(card).to_contain_text("Accepted")
        card.click()

        for name, texts in SHOWN.items():
            for text in texts:
                expect(region(tab, name)).to_contain_text(text)
        expect(region(tab, "Route").get_by_role("listitem")).to_contain_text(ROUTE)
        expect(region(tab, "Result 1").locator("li .tag")).to_have_text(["Claimed"] * 2)
        expect(region(tab, "Result 2").locator("li .tag")).to_have_text(["Verified"] * 2)
        verification = region(tab, "Result 2").locator(".remark", has_text="Counted the words")
        expect(verification).to_contain_text("Human written")
        assert tab.errors == []
