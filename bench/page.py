"""The page must become readable quickly, however long the document and its history are."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path

import hatch_build
import onward
from bench.harness import Figure, interleaved
from tests.browser import chromiums
from tests.page.support import add_handoffs
from tests.support import Server

VERSIONS = 1_000
DOCUMENT_BYTES = 1 << 20
HANDOFFS = 2_000

# From the start of navigation to the end of the first frame that shows a document or a list.
_STOPWATCH = """
window.readable = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!document.querySelector(".document p, .listing li")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { childList: true, subtree: true }));
"""
# What comes from the API is the handoff, which can be of any size.
_LOADED = """() => performance.getEntries().filter((each) => !each.name.includes("/api/"))
  .reduce((sum, each) => sum + (each.encodedBodySize ?? 0), 0)"""


def document(size: int) -> str:
    """Prose, lists, tables and code, which compress about as well as real notes do."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(3_000)]

    def some(count: int) -> str:
        return " ".join(chance.choices(words, k=count))

    text = ""
    while len(text) < size:
        text += (
            f"## {some(4)}\n\n{some(40)} **{some(2)}** `{some(1)}` {some(40)}.\n\n"
            f"- [x] {some(8)}\n- [ ] {some(8)}\n\n"
            f"| a | b |\n|---|---|\n| {some(3)} | {some(3)} |\n\n"
            f"```\n{some(8)}\n```\n\n"
        )
    return text


def measure(folder: Path) -> Iterator[Figure]:
    hatch_build.build_page()
    with Server(folder / "relay", "--limits", "off") as relay:
        with onward.Client(home=folder / "writer", relay=relay.url) as writer:
            small = writer.save({"objective": "Small", "markdown": document(1_000)}).url
            large = writer.save({"objective": "Large", "markdown": document(DOCUMENT_BYTES)}).url
            for base in range(1, VERSIONS):
                change = {"op": "set_summary", "value": f"Version {base + 1}"}
                writer.contribute(large, [change], base_version=base, note="Advance")

        with chromiums() as launch:

            def readable(link: str) -> float:
                with launch(True).new_context() as device:
                    page = device.new_page()
                    page.add_init_script(_STOPWATCH)
                    page.goto(link)
                    return float(page.evaluate("() => readable"))

            times = interleaved(7, small=lambda: readable(small), large=lambda: readable(large))

            def first_load(url: str) -> int:
                with launch(True).new_context() as device:
                    page = device.new_page()
                    page.goto(url)
                    page.get_by_text("WebMCP tools are ready").wait_for()
                    return int(page.evaluate(_LOADED))

            def home_with(count: int) -> Callable[[], float]:
                page = launch(True).new_page()
                page.add_init_script(_STOPWATCH)
                page.goto(small)
                page.evaluate("() => readable")
                add_handoffs(page, count - 1)

                def listed() -> float:
                    page.goto(relay.url)
                    return float(page.evaluate("() => readable"))

                return listed

            loaded = max(first_load(relay.url), first_load(small))
            lists = interleaved(7, few=home_with(20), many=home_with(HANDOFFS))

    yield Figure("first load, gzipped, in KB", loaded / 1_000, at_most=90)
    yield Figure(
        f"Home with {HANDOFFS:,} handoffs / 20, until listed",
        lists["many"] / lists["few"],
        at_most=2,
        detail=f"{lists['many']:.0f} ms against {lists['few']:.0f} ms",
    )
    yield Figure(
        f"1 MiB with {VERSIONS:,} versions / small, until readable",
        times["large"] / times["small"],
        at_most=5,
        detail=f"{times['large']:.0f} ms against {times['small']:.0f} ms",
    )
