"""How the page is built, served and opened, and what it is like to use."""

import contextlib
import http.client
import http.server
import os
import shutil
import subprocess
import sys
import threading
import urllib.request
import zipfile

import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from tests.page.support import STATE, contribute, created, op, update
from tests.support import ONWARD, ROOT, Home, Server


def test_the_headers_are_strict_and_a_fetcher_gets_instructions(built_page, server):
    with urllib.request.urlopen(f"{server.url}/h/{'a' * 26}") as response:
        headers, text = response.headers, response.read().decode()
    for directive in "default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for":
        assert directive in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["referrer-policy"] == "no-referrer"
    assert "noindex" in headers["x-robots-tag"]
    assert f"uv run {server.url}/client/onward.py read 'LINK'" in text
    assert f"{server.url}/mcp. The relay then sees" in text.replace("\n", " ")


def test_the_first_load_is_at_most_90_kb(new_tab, server):
    for url in server.url, created(new_tab(), server):
        tab = new_tab().open(url)
        tab.sees("WebMCP tools are ready")
        loaded = tab.page.evaluate("() => performance.getEntries().map(each => each.toJSON())")
        # What comes from the API is the handoff, which can be of any size.
        sizes = [each.get("encodedBodySize", 0) for each in loaded if "/api/" not in each["name"]]
        assert 20_000 < sum(sizes) <= 90_000


@contextlib.contextmanager
def proxy(port, prefix, strips):
    class Handler(http.server.BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            path = self.path.removeprefix(prefix) if strips else self.path
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as relay:
                relay.request(self.command, path, body, dict(self.headers))
                answer = relay.getresponse()
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                return self.wfile.write(answer.read())

        do_GET = do_PUT = forward

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        # A reader that waits is still there when its tab closes.
        front.handle_error = lambda *_: None
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{front.server_port}{prefix}"
        front.shutdown()


@pytest.mark.parametrize("strips", [True, False])
def test_the_page_works_under_a_sub_path(tab, new_tab, tmp_path, bob, strips):
    flags = [] if strips else ["--base-path", "/team/onward"]
    with Server(tmp_path, *flags) as relay, proxy(relay.port, "/team/onward", strips) as url:
        link = tab.open(url + "/" * strips).call("stage_handoff", **STATE)["url"]
        assert link.startswith(f"{url}/h/")
        assert bob.json("read", link)["objective"] == STATE["objective"]
        reader = new_tab().open(link)
        reader.click("Show QR code")
        expect(reader.page.get_by_role("img", name="QR code")).to_be_visible()
        contribute(tab, 1, op("set_summary", "Through the proxy"))
        reader.sees("Through the proxy")


def test_an_operators_origin_trial_and_create_tokens(tab, tmp_path):
    with Server(tmp_path, "--origin-trial", "QUJD+/=", ONWARD_CREATE_TOKENS="sesame") as relay:
        assert tab.page.goto(relay.url).headers["origin-trial"] == "QUJD+/="
        tab.field("Objective").fill("Members only")
        tab.click("Create handoff")
        tab.page.get_by_label("token for creating").fill("sesame")
        tab.click("Create handoff")
        tab.sees("Version 1 by")


def test_open_starts_the_local_relay_if_it_is_needed(tab, tmp_path):
    with Server(tmp_path) as relay:
        home = Home(tmp_path, ONWARD_RELAY=relay.url)
        link = home.save(STATE)
        browser = {"BROWSER": f"{sys.executable} -c 'import sys; print(sys.argv)' %s"}
        assert home.run("open", f"<{link}>.", **browser).stdout == f"{link}\n{['-c', link]}\n"
    with subprocess.Popen(
        [*ONWARD, "open", link], env=home.env | browser, stdout=subprocess.PIPE, text=True
    ) as opened:
        try:
            tab.open(opened.stdout.readline().strip()).sees("Store card numbers")
        finally:
            opened.terminate()
    assert Home(tmp_path / "other").json("open", link, status=1)["reason"] == "local_link"


def test_a_wheel_built_without_node_holds_the_page(tmp_path):
    source = tmp_path / "source"
    for name in "src", "web", "spec":
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("static"))
    for name in "pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, source)
    # With no flag, uv builds the sdist and then the wheel from that.
    command = [find_uv_bin(), "build", "--no-build-isolation", "--python", sys.executable]
    subprocess.run(command, cwd=source, env=os.environ | {"PATH": ""}, check=True)
    with zipfile.ZipFile(*source.glob("dist/*.whl")) as wheel:
        names = wheel.namelist()
    assert "onward/server/static/manifest.json" in names
    assert any(name.startswith("onward/server/static/main-") for name in names)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 360)])
def test_each_screen_passes_axe_and_fits_its_width(new_tab, server, scheme, width):
    tab = new_tab(color_scheme=scheme, viewport={"width": width, "height": 3_000})

    def check():
        assert tab.accessibility_findings() == []
        assert tab.page.evaluate("() => document.documentElement.scrollWidth") <= width

    wide = "\n\n| a | b |\n|---|---|\n| " + "x" * 200 + " | 2 |\n\n- [ ] y\n\n    " + "z" * 200
    link = created(tab, server, **STATE | {"markdown": STATE["markdown"] + wide})
    check()
    update(tab, op("set_summary", "Drafted"), op("add_task", "w" * 200))
    contribute(tab, 1, op("set_summary", "Committed"))
    tab.call("handback_settings", requireApproval=True)
    contribute(tab, 2, op("set_summary", "Held"))
    tab.sees("Version 2 was committed first")
    check()
    tab.go_to("History")
    tab.sees("Created")
    check()
    tab.click("Compare")
    check()
    tab.open(server.url)
    check()
    tab.open(link[:-5])
    check()


def test_a_keyboard_alone_creates_and_advances(new_tab, server):
    tab = new_tab(webmcp=False).open(server.url)
    keyboard = tab.page.keyboard

    def reach(target):
        target.wait_for()
        for _ in range(80):
            keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    reach(tab.field("Objective"))
    keyboard.type("No mouse")
    reach(tab.button("Create handoff"))
    keyboard.press("Enter")
    reach(tab.page.get_by_role("tab", name="Handoff"))
    keyboard.press("ArrowRight")
    reach(tab.button("Add task"))
    keyboard.press("Space")
    keyboard.type("Typed")
    reach(tab.button("Commit"))
    keyboard.press("Enter")
    tab.sees("Version 2 by")
    expect(tab.page.get_by_role("tab", name="Handoff")).to_be_focused()
