"""A board must stay quick on a phone, however many tasks its space has."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser

from bench.harness import Figure, interleaved
from bench.spaces import fill
from onward.core.state import Json
from tests.browser import Tab, chromiums
from tests.page.spaces import as_device
from tests.spaces.scenes import DEFAULTS, PACKET
from tests.support import Home, Server

FEW, MANY = 20, 1_000
LIFE = ("ask", "claim", "checkpoint", "return", "accept")

_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_KEYS = [*("hero copy 1"[:end] for end in range(1, 12)), ""]
_TYPE = f"""async (texts) => {{
  const box = document.querySelector("[type=search]");
  for (const text of texts) {{
    box.value = text;
    box.dispatchEvent(new Event("input", {{ bubbles: true }}));
    await {_FRAME};
  }}
}}"""


def _events(tasks: int) -> Iterator[Json]:
    """The tasks stop after each step of their life in turn, so a fifth wait for a review."""
    for number in range(tasks):
        for kind in LIFE[: number % len(LIFE) + 1]:
            event = {"type": kind, "id": f"{kind}{number}", "task": f"t{number:010x}"}
            packet = PACKET | {"task": f"Draft hero copy {number}"}
            asked = {"packet": packet, "claimSeconds": 86_400} if kind == "ask" else {}
            yield event | DEFAULTS[kind] | asked


class _Phone:
    """Each measure is the CPU time of the page's main thread, in milliseconds."""

    def __init__(self, browser: Browser, home: Home) -> None:
        tab = Tab(browser.new_context(viewport={"width": 360, "height": 740}))
        as_device(tab, home.json("space", "invite", "--device")["invitation"])
        self.page = tab.page
        self.devtools = self.page.context.new_cdp_session(self.page)

    def _start(self) -> None:
        """The count starts here, and again with each new document."""
        self.devtools.send("Performance.disable")
        self.devtools.send("Performance.enable")

    def _spent(self) -> float:
        metrics = self.devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * float(next(m["value"] for m in metrics if m["name"] == "ThreadTime"))

    def opening(self) -> float:
        self._start()
        self.page.reload()
        self.page.wait_for_function("() => document.querySelector('.waiting a')")
        self.page.evaluate(f"() => {_FRAME}")
        return self._spent()

    def typing(self) -> float:
        self._start()
        self.page.evaluate(_TYPE, _KEYS)
        return self._spent() / len(_KEYS)


def measure(folder: Path) -> Iterator[Figure]:
    with Server(folder / "relay", "--limits", "off") as relay:
        homes = [Home(folder / str(count)) for count in (FEW, MANY)]
        for home, count in zip(homes, (FEW, MANY), strict=True):
            asyncio.run(fill(home, relay.url, list(_events(count))))
        with chromiums() as launch:
            few, many = (_Phone(launch(False), home) for home in homes)
            opening = interleaved(5, few=few.opening, many=many.opening)
            typing = interleaved(5, few=few.typing, many=many.typing)
    for name, times in ("opening the board again", opening), ("a key in its search", typing):
        yield Figure(
            f"{name}, {MANY:,} tasks / {FEW}",
            times["many"] / times["few"],
            at_most=2,
            detail=f"{times['many']:.0f} ms against {times['few']:.0f} ms",
        )
