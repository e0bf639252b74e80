"""A board must stay quick on a phone, however many tasks its space has."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from bench.harness import Figure, interleaved
from bench.spaces import fill
from onward.core.state import Json
from tests.browser import Tab, chromiums
from tests.page.spaces import as_device
from tests.spaces.scenes import DEFAULTS, PACKET
from tests.support import Home, Server

FEW, MANY = 20, 1_000
SLOWDOWN = 4
LIFE = ("ask", "claim", "checkpoint", "return", "accept")

# From the start of navigation to the end of the first frame that shows what waits.
_STOPWATCH = """
window.shown = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!document.querySelector(".waiting a")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { childList: true, subtree: true }));
"""
# The mean time from a key to the end of its frame, while a search is typed and then cleared.
_TYPING = """async () => {
  const box = document.querySelector("[type=search]");
  const texts = [..."hero copy 1"].map((_, i, all) => all.slice(0, i + 1).join("")).concat("");
  const start = performance.now();
  for (const text of texts) {
    box.value = text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  }
  return (performance.now() - start) / texts.length;
}"""


def _events(tasks: int) -> Iterator[Json]:
    """The tasks stop after each step of their life in turn, so a fifth wait for a review."""
    for number in range(tasks):
        for kind in LIFE[: number % len(LIFE) + 1]:
            event = {"type": kind, "id": f"{kind}{number}", "task": f"t{number:010x}"}
            packet = PACKET | {"task": f"Draft hero copy {number}"}
            asked = {"packet": packet, "claimSeconds": 86_400} if kind == "ask" else {}
            yield event | DEFAULTS[kind] | asked


def _opening(page: Page) -> float:
    page.reload()
    return float(page.evaluate("() => shown"))


def measure(folder: Path) -> Iterator[Figure]:
    with Server(folder / "relay", "--limits", "off") as relay:
        homes = [Home(folder / str(count)) for count in (FEW, MANY)]
        for home, count in zip(homes, (FEW, MANY), strict=True):
            asyncio.run(fill(home, relay.url, list(_events(count))))
        with chromiums() as launch:

            def phone(home: Home) -> Page:
                tab = Tab(launch(False).new_context(viewport={"width": 360, "height": 740}))
                as_device(tab, home.json("space", "invite", "--device")["invitation"])
                page: Page = tab.page
                page.add_init_script(_STOPWATCH)
                slowed = page.context.new_cdp_session(page)
                slowed.send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})
                return page

            few, many = map(phone, homes)
            opening = interleaved(5, few=partial(_opening, few), many=partial(_opening, many))
            typing = interleaved(
                5, few=partial(few.evaluate, _TYPING), many=partial(many.evaluate, _TYPING)
            )
    for name, times in ("opening the board again", opening), ("a key in its search", typing):
        yield Figure(
            f"{name}, {MANY:,} tasks / {FEW}",
            times["many"] / times["few"],
            at_most=2,
            detail=f"{times['many']:.0f} ms against {times['few']:.0f} ms",
        )
