"""What an HTTP answer means, when it may be the relay's, a proxy's or a stranger's."""

import contextlib
import math
import time
from email.utils import mktime_tz, parsedate_tz

import httpx2
import msgspec

from onward.core.refusal import Refusal
from onward.core.retries import TURNED_AWAY
from onward.core.text import excerpt

_MOVED = (301, 302, 307, 308)
_KEPT_OUT = (401, 403, 407, 451, 511)


class Unsent(Refusal):
    """No connection was made, so the relay has seen nothing of the request."""


class TurnedAway(Refusal):
    """The relay or its proxy did nothing with the request, and may take it later."""


class _Refused(msgspec.Struct, rename="camel", omit_defaults=True):
    reason: str
    message: str
    length: int | None = None
    retry_after: int | float | None = None


def moved_to(response: httpx2.Response, route: str) -> str | None:
    """The relay's new address, if this is a redirect that is safe to follow.

    That is one to the same route, which a link could have named too, and never out of HTTPS.
    """
    if response.status_code not in _MOVED or not response.next_request:
        return None
    target = response.next_request.url
    path = route.partition("?")[0]
    if target.scheme not in ("https", response.url.scheme) or target.userinfo:
        return None
    address = str(target.copy_with(query=None, fragment=None))
    return address.removesuffix(path) if address.endswith(path) else None


def check(url: str, response: httpx2.Response, body: bytes) -> None:
    """Raises unless the relay at `url` did what was asked."""
    if response.is_success:
        # A network's sign-in page says 200 to anything, a DELETE included.
        if response.headers.get("content-type", "").lower().startswith("text/html"):
            raise no_relay(url, " (a web page)")
        return
    try:
        refused = msgspec.to_builtins(msgspec.json.decode(body, type=_Refused))
    except (ValueError, RecursionError):
        raise _from_proxy(url, response) from None
    reason, message = excerpt(refused.pop("reason"), 40), excerpt(refused.pop("message"), 400)
    if reason == "too_slow":
        raise TurnedAway("unreachable", message)
    had_no_room = reason == "unavailable" and "retryAfter" in refused
    raise (TurnedAway if had_no_room else Refusal)(reason, message, **refused)


def no_relay(url: str, detail: str = "") -> Refusal:
    return Refusal(
        "not_a_relay",
        f"{url} answers, but not as an Onward relay{detail}. Check the address. If it is right, "
        "a proxy or this network's sign-in page is in the way.",
    )


def _from_proxy(url: str, response: httpx2.Response) -> Refusal:
    status, asked = response.status_code, _retry_after(response.headers)
    proxy = f"A proxy before the relay at {url}"
    details = {} if asked is None else {"retryAfter": asked}
    when = f"in {asked:,} s" if asked else "in a moment"
    if status == 429:
        message = f"{proxy} is limiting requests (HTTP 429). Try again {when}."
        return TurnedAway("rate_limited", message, **details)
    if status in _KEPT_OUT or response.is_redirect:
        what = "sends this request elsewhere" if response.is_redirect else "refuses this request"
        return Refusal(
            "not_a_relay",
            f"{proxy} {what} (HTTP {status}), or no relay is there. Check the address, sign in "
            "to this network, or ask the proxy's operator.",
        )
    if status in TURNED_AWAY or status >= 500:
        who = "it or a proxy before it" if status == 500 else "a proxy before it"
        message = (
            f"The relay at {url} cannot be reached: {who} answered HTTP {status}. "
            f"Try again {when}, and tell its operator if this lasts."
        )
        return (TurnedAway if status in TURNED_AWAY else Refusal)("unreachable", message, **details)
    if status == 413:
        return Refusal("too_large", f"A proxy before {url} refuses this size. Ask its operator.")
    return no_relay(url, f" (HTTP {status})")


def _retry_after(headers: httpx2.Headers) -> int | None:
    """RFC 9110 allows seconds or a date. A date is taken against the sender's own clock."""
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError, OverflowError):
        if then := parsedate_tz(value):
            now = parsedate_tz(headers.get("date", ""))
            return max(mktime_tz(then) - (mktime_tz(now) if now else int(time.time())), 0)
        return max(math.ceil(float(value)), 0)
    return None
