"""What every request passes through: it is counted, and whatever it raises becomes a refusal.

This takes the place of Starlette's two error middlewares, which pays for the counting.
"""

import logging
from collections.abc import Awaitable
from functools import partial
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onward.core.refusal import Refusal
from onward.relay.store import around_large_read
from onward.server import api, large, logs
from onward.server.config import Config
from onward.server.metrics import ABANDONED, OPEN, UNMATCHED, WAIT, WAITING, Label, Meter, label_of
from onward.server.web import refusal_response

_QUIET_SECONDS = 10


def in_front_of(router: Router, config: Config, meter: Meter) -> ASGIApp:
    labels = {id(route): label_of(route) for route in router.routes}
    gauges, count = meter.cells, meter.count
    base_path, access_log = config.base_path, config.access_log
    failures = _Failures()

    async def front(scope: Scope, receive: Receive, send: Send) -> None:
        # With this set, the router raises for an unknown route instead of answering in plain text.
        scope["app"] = router
        if scope["type"] != "http":
            return await router.app(scope, receive, send)
        # Routes then match whether or not the proxy strips the sub-path.
        scope["root_path"] = base_path
        if scope["path"] == base_path:
            scope["path"] += "/"
        started, status = perf_counter(), 0
        waits = b"wait=" in scope["query_string"]

        def sending(message: Message) -> Awaitable[None]:
            nonlocal status
            status = status or message["status"]
            return send(message)

        around_large_read.set(partial(large.callers_turn, scope, receive))
        gauges[OPEN] += 1
        if waits:
            gauges[WAITING] += 1
        try:
            await (api.shortcut(scope, base_path) or router.app)(scope, receive, sending)
        except Exception as error:
            failures.note(error, labels.get(id(scope.get("route")), UNMATCHED))
            # Its frames may hold a large body, in a cycle that the collector is slow to find.
            error.__traceback__ = None
            if not status:
                await _answer_to(error)(scope, receive, sending)
        finally:
            if "share" in scope:
                scope["share"].release()
            gauges[OPEN] -= 1
            if waits:
                gauges[WAITING] -= 1
            label = WAIT if waits else labels.get(id(scope.get("route")), UNMATCHED)
            seconds = perf_counter() - started
            count(label, status or ABANDONED, seconds)
            if access_log:
                _log_request(label, status or ABANDONED, seconds)

    return front


class _Failures:
    """Logs what is the relay's fault. While the database is away, that is every request."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def note(self, error: Exception, label: Label) -> None:
        where = label._asdict()
        if not isinstance(error, Refusal | HTTPException):
            logs.event("request_failed", "A request failed.", logging.ERROR, error, **where)
        elif (
            isinstance(error, Refusal)
            and error.reason == "unavailable"
            and perf_counter() > self._quiet_until
        ):
            self._quiet_until = perf_counter() + _QUIET_SECONDS
            logs.event("unavailable", error.message, logging.ERROR, None, **where)


def _log_request(label: Label, status: int, seconds: float) -> None:
    ms = round(seconds * 1000, 1)
    message = f"{label.method} {label.route} {status} {ms} ms"
    logs.event("request", message, logging.INFO, None, **label._asdict(), status=status, ms=ms)


def _answer_to(error: Exception) -> Response:
    if isinstance(error, Refusal):
        return refusal_response(error)
    if isinstance(error, HTTPException):
        refusal = Refusal("no_such_route", "This relay has no such route. Check the address.")
        if error.status_code == 405:
            message = "This address does not take that method. See the relay's /llms.txt."
            refusal = Refusal("method_not_allowed", message)
        response = refusal_response(refusal)
        response.headers.update(error.headers or {})
        return response
    return refusal_response(
        Refusal("unavailable", "The relay failed. Try again, or tell whoever runs it.")
    )
