import os

import pytest

from onward.client import http
from onward.core import retries
from tests.browser import *  # noqa: F403
from tests.network.support import Gateway


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def hurried(monkeypatch):
    """The same tries in this process, with hardly a pause between them."""
    monkeypatch.setattr(http, "RETRY_DELAYS", (0,) * len(retries.RETRY_DELAYS))
    monkeypatch.setattr(http, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(retries, "LONGEST_PAUSE", 0.02)


@pytest.fixture
def gateway(server):
    with Gateway(server.port) as running:
        yield running
