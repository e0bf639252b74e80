"""Real browsers for tests. A conftest.py gets the fixtures with `from tests.browser import *`."""

import contextlib
import functools
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from deno import find_deno_bin
from playwright.sync_api import expect, sync_playwright

import hatch_build
from tests.page.network import Network
from tests.programs import find
from tests.quick import leave_to_the_full_run
from tests.support import ROOT

__all__ = ["browsers", "built_page", "engine", "network", "new_tab", "tab"]

# Milliseconds. Only a failing test waits this long.
PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


def aside(function, *arguments):
    """For what needs an event loop of its own: Playwright has this thread's."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments).result()


def deno(*arguments):
    leave_to_the_full_run("Deno")
    return subprocess.run(
        [find_deno_bin(), *arguments],
        cwd=ROOT / "web",
        env=os.environ | {"NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"},
        capture_output=True,
        encoding="utf-8",
    )


@functools.cache
def _axe():
    done = deno("eval", "import axe from 'axe-core'; console.log(axe.source)")
    assert done.returncode == 0, done.stderr
    return done.stdout


def build_page():
    """Builds the page again if its sources have changed."""
    leave_to_the_full_run("the page")
    hatch_build.build_page()


@contextlib.contextmanager
def chromiums():
    """A function from `webmcp` to a browser, which starts when it is first asked for.

    Its `engine` may also be "firefox", which has no WebMCP.
    """
    build_page()
    with sync_playwright() as playwright:

        @functools.cache
        def firefox():
            # This channel drives a stock build, over WebDriver BiDi. It needs no name looked up.
            return playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=find("firefox-esr"),
                firefox_user_prefs={"network.dns.disabled": True},
            )

        @functools.cache
        def chromium(webmcp):
            flags = [f"--{'enable' if webmcp else 'disable'}-features=WebMCP"]
            # A name for this machine that a browser does not count as secure.
            flags.append("--host-resolver-rules=MAP plain.test 127.0.0.1")
            return playwright.chromium.launch(executable_path=find("chromium"), args=flags)

        yield (
            lambda webmcp, engine="chromium": (
                chromium(webmcp) if engine == "chromium" else firefox()
            )
        )


class Tab:
    """One tab, with what a person does in it and what an agent calls through its WebMCP host."""

    def __init__(self, context):
        self.context = context
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.network = Network(self.page)
        self.requests = []
        self.errors = []
        self.page.on("request", lambda request: self.requests.append(request))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note_violation)

    def _note_violation(self, message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            self.errors.append(message.text)

    def open(self, url):
        self.page.goto(url)
        self.page.locator("main:not(#instructions) h1").wait_for()
        return self

    def another(self):
        """A second tab on the same device."""
        other = Tab(self.context)
        if self.network.is_bad:
            other.network.bad()
        return other

    @property
    def is_firefox(self):
        return self.context.browser.browser_type.name == "firefox"

    def call(self, name, **arguments):
        if self.is_firefox:
            # As an agent does that runs a script in the page.
            offered = "name => globalThis.onward?.tools().some(tool => tool.name === name)"
            self.page.wait_for_function(offered, arg=name)
            return self.page.evaluate("given => onward.call(...given)", [name, arguments])
        self.page.wait_for_function(
            "async name => (await document.modelContext.getTools()).some(t => t.name === name)",
            arg=name,
        )
        result = self.page.webmcp.call_tool(name, arguments)
        return json.loads(result) if isinstance(result, str) else result

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def go_to(self, tab):
        self.page.get_by_role("tab", name=tab).click()

    def field(self, label):
        return self.page.get_by_role("textbox", name=label, exact=True)

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def download(self, button):
        with self.page.expect_download() as started:
            self.click(button)
        return started.value.path().read_bytes()

    def stored(self):
        """Everything in the page's IndexedDB, by key."""
        return self.page.evaluate(
            """async () => {
              const done = call => new Promise(ok => call.onsuccess = () => ok(call.result));
              const database = await done(indexedDB.open((await indexedDB.databases())[0].name));
              const store = database.transaction("kept").objectStore("kept");
              const calls = [store.getAllKeys(), store.getAll()];
              const [keys, values] = await Promise.all(calls.map(done));
              return Object.fromEntries(keys.map((key, i) => [key, JSON.stringify(values[i])]));
            }"""
        )

    def sent(self):
        """All that this tab has sent. A fragment is not part of a request."""
        return "\n".join(
            f"{each.url.partition('#')[0]} {each.headers} {each.post_data}"
            for each in self.requests
        )

    def accessibility_findings(self):
        self.page.evaluate(f"() => {{ {_axe()} }}")
        return [
            (finding["id"], [node["html"] for node in finding["nodes"]])
            for finding in self.page.evaluate("() => axe.run()")["violations"]
        ]


@pytest.fixture(scope="session")
def built_page():
    build_page()


# Not for the whole session: while Playwright runs, so does an event loop in this thread.
@pytest.fixture(scope="module")
def browsers(built_page):
    with chromiums() as launch:
        yield launch


@pytest.fixture
def network(request):
    """Either "good" or "bad". A test that is marked `journey` runs with each."""
    return getattr(request, "param", "bad" if request.config.option.bad_network else "good")


@pytest.fixture
def engine(request):
    """A test that is marked `journey` runs in Firefox too."""
    return getattr(request, "param", "firefox" if request.config.option.firefox else "chromium")


@pytest.fixture
def new_tab(engine, network, browsers):
    """Each call is another device. A script error or a CSP violation fails the test."""
    tabs = []

    def new(webmcp=True, **options):
        tabs.append(Tab(browsers(webmcp, engine).new_context(**options)))
        if network == "bad":
            tabs[-1].network.bad()
        return tabs[-1]

    yield new
    for each in tabs:
        each.context.close()
    assert [error for each in tabs for error in each.errors] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
