"""The page's TypeScript tests, and the vectors in spec/."""

import json

import pytest

from tests.browser import deno
from tests.support import ROOT


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("web/tests/*.test.ts")))
def test_in_deno(name):
    allowed = ["--allow-read=..", "--allow-net=127.0.0.1"]
    done = deno("test", "--frozen-lockfile", "--no-check", *allowed, f"tests/{name}")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_entry_vectors_in_chromium(tab, server):
    bundled = deno("bundle", "--quiet", "--format=iife", "tests/entries.browser.ts")
    tab.open(server.url).page.evaluate(f"() => {{ {bundled.stdout} }}")
    for case in json.loads((ROOT / "spec/vectors/entries.json").read_bytes()):
        expected = case.get("expect") or case["error"]
        outcome = tab.page.evaluate("given => run(given)", case)
        assert {key: outcome.get(key) for key in expected} == expected, case["name"]
