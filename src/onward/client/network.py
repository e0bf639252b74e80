"""The way to a relay: the proxies and certificates that the environment names."""

import contextlib
import os
import ssl
from collections.abc import Iterator

import httpx2

from onward.core.links import is_loopback
from onward.core.refusal import Refusal
from onward.core.text import excerpt

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def check_host(url: str) -> None:
    """A damaged link can name a host that is no name or address at all, like 127.0.0.999."""
    try:
        # The resolver encodes a name in this way, and fails on a label that is empty or too long.
        httpx2.Request("GET", url).url.raw_host.decode().encode("idna")
    except (httpx2.InvalidURL, UnicodeError):
        message = f"No relay can have the address {excerpt(url)}. Copy it or its link again."
        raise Refusal("invalid_relay", message) from None


def client_for(url: str) -> httpx2.AsyncClient:
    """For this relay alone: one that is made for plain HTTP checks no certificate."""
    verify = _certificates() if url.startswith("https:") else False
    try:
        return httpx2.AsyncClient(
            # A proxy from the environment cannot reach this machine's loopback.
            trust_env=not is_loopback(url),
            verify=verify,
            headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        )
    except (ValueError, httpx2.InvalidURL):
        raise _unusable_proxy() from None


@contextlib.contextmanager
def socks_errors() -> Iterator[None]:
    """httpx lets its SOCKS library's errors through, as when that port speaks something else."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.startswith("socksio."):
            raise httpx2.ProxyError("it does not speak SOCKS5") from None
        raise


def advice(url: str, error: Exception) -> str:
    """What to do about a connection that failed."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        if name := _certificates_variable():
            return f"Check the address, and that {name} holds the authority that signed for it."
        return "Check the address. If a private authority signed for it, set SSL_CERT_FILE."
    if not is_loopback(url) and (names := _proxy_variables(url.partition(":")[0], "all")):
        return f"Check the address, your connection and the proxy in {names[0]}, then try again."
    return "Check the address and your connection, then try again."


def _certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        name = _certificates_variable()
        if error.filename and error.filename == os.environ.get("SSLKEYLOGFILE"):
            name = "SSLKEYLOGFILE"
        if not name:
            raise
        why = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise Refusal(
            "invalid_environment",
            f"{name} names {excerpt(os.environ[name], 200)}, which cannot be used ({why}). "
            "Correct that variable, or unset it.",
        ) from None


def _certificates_variable() -> str:
    return next(filter(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR")), "")


def _proxy_variables(*schemes: str) -> list[str]:
    """Those that are set, the one that counts first."""
    names = (name for scheme in schemes for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY"))
    return [name for name in names if os.environ.get(name)]


def _unusable_proxy() -> Refusal:
    """It never shows the address, which may hold a password."""
    names = [name for name in _proxy_variables("http", "https", "all") if not _is_proxy(name)]
    starts = ", ".join(f"{scheme}://" for scheme in _PROXY_SCHEMES)
    return Refusal(
        "invalid_environment",
        f"Onward cannot use the proxy in {' and '.join(names) or 'the settings of this system'}. "
        f"Give it as HOST:PORT after one of {starts}, or unset it.",
    )


def _is_proxy(variable: str) -> bool:
    address = os.environ[variable]
    try:
        httpx2.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx2.InvalidURL):
        return False
    return True
