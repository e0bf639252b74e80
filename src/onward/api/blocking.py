"""The blocking client: the async one, on an event loop of its own."""

import asyncio
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from onward.api.client import AsyncClient
from onward.event_loop import new_loop

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(method)
    def run(self: "Client", /, *arguments: P.args, **options: P.kwargs) -> T:
        if self._loop.is_closed():
            raise RuntimeError("This client is closed.")
        work = method(self._client, *arguments, **options)
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C, a wait must not go on unseen and take a message or a task.
            future.cancel()

    return run


class Client:
    """`AsyncClient` without `await`. It is safe to share between threads, and in a notebook."""

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        relay: str | None = None,
        name: str = "",
    ) -> None:
        self._client = AsyncClient(home=home, relay=relay, name=name)
        self._loop = new_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="onward", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            _blocking(AsyncClient.aclose)(self)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    save = _blocking(AsyncClient.save)
    read = _blocking(AsyncClient.read)
    briefing = _blocking(AsyncClient.briefing)
    search = _blocking(AsyncClient.search)
    attachment = _blocking(AsyncClient.attachment)
    capture = _blocking(AsyncClient.capture)
    share = _blocking(AsyncClient.share)
    contribute = _blocking(AsyncClient.contribute)
    revise = _blocking(AsyncClient.revise)
    history = _blocking(AsyncClient.history)
    diff = _blocking(AsyncClient.diff)
    verify = _blocking(AsyncClient.verify)
    export = _blocking(AsyncClient.export)
    handoffs = _blocking(AsyncClient.handoffs)
    link = _blocking(AsyncClient.link)
    set_retention = _blocking(AsyncClient.set_retention)
    revoke = _blocking(AsyncClient.revoke)
    rotate = _blocking(AsyncClient.rotate)
    forget = _blocking(AsyncClient.forget)
    put = _blocking(AsyncClient.put)
    get = _blocking(AsyncClient.get)
    copy = _blocking(AsyncClient.copy)
    pack = _blocking(AsyncClient.pack)
    unpack = _blocking(AsyncClient.unpack)
    channel_open = _blocking(AsyncClient.channel_open)
    channel_join = _blocking(AsyncClient.channel_join)
    channel_send = _blocking(AsyncClient.channel_send)
    channel_fetch = _blocking(AsyncClient.channel_fetch)
    channel_close = _blocking(AsyncClient.channel_close)
    channels = _blocking(AsyncClient.channels)
    space_create = _blocking(AsyncClient.space_create)
    space_invite = _blocking(AsyncClient.space_invite)
    space_join = _blocking(AsyncClient.space_join)
    space_agent = _blocking(AsyncClient.space_agent)
    space_remove = _blocking(AsyncClient.space_remove)
    space_rule = _blocking(AsyncClient.space_rule)
    space_rule_remove = _blocking(AsyncClient.space_rule_remove)
    space_share = _blocking(AsyncClient.space_share)
    space_unshare = _blocking(AsyncClient.space_unshare)
    space_renew = _blocking(AsyncClient.space_renew)
    space_replace = _blocking(AsyncClient.space_replace)
    space_reload = _blocking(AsyncClient.space_reload)
    space_forget = _blocking(AsyncClient.space_forget)
    spaces = _blocking(AsyncClient.spaces)
    space = _blocking(AsyncClient.space)
    tasks = _blocking(AsyncClient.tasks)
    task_ask = _blocking(AsyncClient.task_ask)
    task_inbox = _blocking(AsyncClient.task_inbox)
    task = _blocking(AsyncClient.task)
    task_claim = _blocking(AsyncClient.task_claim)
    task_checkpoint = _blocking(AsyncClient.task_checkpoint)
    task_return = _blocking(AsyncClient.task_return)
    task_review = _blocking(AsyncClient.task_review)
    receipt = _blocking(AsyncClient.receipt)
    settings = _blocking(AsyncClient.settings)
