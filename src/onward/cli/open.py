"""`onward open`: show a handoff in the browser."""

import socket
import threading
import webbrowser
from urllib.parse import urlsplit

import click

from onward import event_loop, home
from onward.cli.output import Output, reports, say, show
from onward.client import handoffs
from onward.client.device import Device
from onward.core.links import EMBEDDED_RELAY, is_loopback


@click.command("open")
@click.argument("link", required=False)
@reports
def open_page(link: str | None) -> None:
    """Show a handoff in the browser, or with no LINK the page that makes one.

    If the link is local and its relay is not running, this runs the relay until Ctrl-C.
    """
    relay, url = event_loop.run(_address(link))

    shown = Output({"url": url}, url)

    def launch() -> None:
        if not webbrowser.open(url):
            say("No browser could be started. Open that address in one.")

    if not _needs_relay(relay):
        show(shown)
        return launch()

    from onward.server.config import Config
    from onward.server.run import run

    def ready(address: str) -> None:
        say(f"Listening on {address}. The page works until you stop this with Ctrl-C.")
        show(shown)
        # A text browser holds `webbrowser.open` until it is closed.
        threading.Thread(target=launch, daemon=True).start()

    parts = urlsplit(relay)
    database = str(home.find_home() / home.DATABASE)
    host, port = parts.hostname or "", parts.port or 80
    return run(Config(database=database, host=host, port=port, base_path=parts.path), ready)


async def _address(given: str | None) -> tuple[str, str]:
    """The relay, and the page on it."""
    device = Device.open("cli")
    try:
        if given is None:
            relay = device.chosen_relay or EMBEDDED_RELAY
            return relay, f"{relay}/"
        link = await handoffs.locate(device, given)
        if _needs_relay(link.relay):
            # A relay started here could only say that it is gone; this names the cause.
            await handoffs.read(device, link.url)
        return link.relay, link.url
    finally:
        await device.aclose()


def _needs_relay(relay: str) -> bool:
    parts = urlsplit(relay)
    if parts.scheme != "http" or not is_loopback(relay):
        return False
    try:
        socket.create_connection((parts.hostname, parts.port or 80), timeout=2).close()
    except OSError:
        return True
    return False
