"""Running the app on uvicorn until a signal says to stop."""

import asyncio
import contextlib
import errno
import functools
import gc
import logging
import os
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

import uvicorn

from onward.core.links import is_loopback
from onward.core.refusal import Refusal
from onward.relay.service import Service
from onward.server import logs
from onward.server.app import create_app, routes
from onward.server.config import Config
from onward.server.connections import Connection as HttpConnection
from onward.server.connections import keep_deadlines
from onward.server.metrics import Meter, Table
from onward.server.workers import supervise

BACKLOG = 4_096
# Open requests get the first to finish, and at the second the process ends whatever it is doing.
_GRACE_SECONDS = 3
_STOP_SECONDS = 4.2
# Longer than clients and proxies keep a connection, so that they are the ones to close it.
_KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    def __init__(
        self,
        config: uvicorn.Config,
        service: Service,
        ready: Callable[[], None],
        stopping: Callable[[], None],
    ) -> None:
        super().__init__(config)
        self._service = service
        self._ready = ready
        self._stopping = stopping

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready()

    async def main_loop(self) -> None:
        deadlines = asyncio.create_task(keep_deadlines(self.server_state.connections))
        try:
            await super().main_loop()
        finally:
            deadlines.cancel()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping()
        logs.event("stopping", "Stopping.")
        # uvicorn ends the lifespan only after open requests, and a waiter is one.
        self._service.release_waiters()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn's own would raise the signal again, before the database is closed.
        self.force_exit = self.should_exit and sig == signal.SIGINT and self.config.workers == 1
        self.should_exit = True


def run(config: Config, ready: Callable[[str], None]) -> None:
    """Serve until SIGTERM or SIGINT. `ready` gets the address once requests are accepted."""
    logs.configure(config.log_format)
    allow_many_connections()
    _check_tls(config)
    table = Table(routes(config), config.workers)
    with _listen(config) as listener:
        host = f"[{config.host}]" if ":" in config.host else config.host
        scheme = "https" if config.tls_cert else "http"
        url = f"{scheme}://{host}:{listener.getsockname()[1]}{config.base_path}"
        _warn(config, config.public_url or url)
        if config.workers == 1:
            _serve(config, listener, Meter(table, 0), lambda: ready(url))
        else:
            work = functools.partial(_work, config, listener, table)
            supervise(work, config.workers, lambda: ready(url), _STOP_SECONDS)


def _work(
    config: Config, listener: socket.socket, table: Table, index: int, pipe: "Connection[Any, Any]"
) -> None:
    def stop_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            pipe.send(None)
            pipe.recv()
        signal.raise_signal(signal.SIGTERM)

    logs.configure(config.log_format)
    try:
        ready = threading.Thread(target=stop_with_parent, daemon=True).start
        _serve(config, listener, Meter(table, index), ready)
    except Refusal as refusal:
        with contextlib.suppress(OSError):
            pipe.send(refusal.as_result())


def _serve(
    config: Config, listener: socket.socket, meter: Meter, ready: Callable[[], None]
) -> None:
    # Closing a database that hangs could take any time. What was acknowledged is durable.
    deadline = threading.Timer(_STOP_SECONDS, os._exit, [0])
    deadline.daemon = True

    async def serve() -> None:
        service = await Service.open(
            config.database, max_log_bytes=config.max_log_bytes, max_ttl=config.max_ttl, shared=True
        )
        async with contextlib.aclosing(service):
            # The secret loads on first use, and a bad one should stop the start, not a request.
            service.secret.hash("start", "")
            settings = uvicorn.Config(
                create_app(config, service, meter),
                lifespan="on",
                http=HttpConnection,
                ws="none",
                workers=config.workers,
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=bool(config.trusted_proxies),
                forwarded_allow_ips=config.trusted_proxies,
                ssl_certfile=config.tls_cert,
                ssl_keyfile=config.tls_key,
                backlog=BACKLOG,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
            await _Server(settings, service, ready, deadline.start).serve([listener])

    # Batched requests keep more objects alive than the default allows between collections.
    gc.set_threshold(20_000)
    loop_factory = uvicorn.Config("", log_config=None).get_loop_factory()
    with asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(serve())
    deadline.cancel()


def _warn(config: Config, address: str) -> None:
    if address.startswith("http:") and not is_loopback(address):
        logs.event(
            "insecure_context",
            "Other machines reach this relay over plain HTTP, which is not a secure context, so "
            "their browsers cannot open handoffs. Give --tls-cert and --tls-key, or put a TLS "
            "proxy or tunnel in front and give its https address as --public-url.",
            logging.WARNING,
        )
    proxied = config.public_url and address.startswith("https:") and not config.tls_cert
    if proxied and config.limits.counts("calls", "creates") and not config.trusted_proxies:
        logs.event(
            "one_caller",
            "Everyone behind the proxy counts as one caller and shares one allowance. "
            "Give the proxy's address as --trusted-proxies.",
            logging.WARNING,
        )


def _check_tls(config: Config) -> None:
    if not (config.tls_cert or config.tls_key):
        return
    try:
        # With a password given, OpenSSL fails on an encrypted key instead of prompting.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(config.tls_cert or "", config.tls_key, password="")
    except OSError as error:
        raise Refusal(
            "invalid_setting",
            f"The TLS files cannot be used ({error.strerror}). Give --tls-cert a PEM certificate "
            "chain and --tls-key its PEM key, with no password.",
        ) from None


def _listen(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(
                "port_in_use",
                f"Port {config.port} is in use, perhaps by another relay. "
                "Stop that program, or choose another port with --port.",
            ) from None
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise Refusal(
            "invalid_setting",
            f"Cannot listen on {config.host}, port {config.port}: {cause}. "
            "Check --host and --port.",
        ) from None


def allow_many_connections() -> None:
    """Each waiting reader holds a descriptor, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65_536 if hard == resource.RLIM_INFINITY else hard
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
