"""Hand an AI agent's work to another agent through one encrypted link.

The names here are the whole public API; the modules below this package are not part of it.
"""

import importlib

TYPE_CHECKING = False  # `typing` takes longer to import than a hook may

if TYPE_CHECKING:
    from onward.api.blocking import Client
    from onward.api.client import AsyncClient
    from onward.api.records import Inbox, Space, SpaceReceipt, Task
    from onward.client.channels.results import Channel, ChannelReceipt, Fetched, Message
    from onward.client.codes import Code, CodeText
    from onward.client.device import Settings
    from onward.core.diff import Change
    from onward.core.operations import Operation
    from onward.core.refusal import Refusal
    from onward.core.results import Handoff, Listed, Receipt, Version
    from onward.core.state import State

__all__ = [
    "AsyncClient",
    "Change",
    "Channel",
    "ChannelReceipt",
    "Client",
    "Code",
    "CodeText",
    "Fetched",
    "Handoff",
    "Inbox",
    "Listed",
    "Message",
    "Operation",
    "Receipt",
    "Refusal",
    "Settings",
    "Space",
    "SpaceReceipt",
    "State",
    "Task",
    "Version",
]

# Loaded on first use, since every `onward` command imports this package too.
_MODULES = {
    "AsyncClient": "api.client",
    "Change": "core.diff",
    **dict.fromkeys(["Channel", "ChannelReceipt", "Fetched", "Message"], "client.channels.results"),
    "Client": "api.blocking",
    "Code": "client.codes",
    "CodeText": "client.codes",
    **dict.fromkeys(["Inbox", "Space", "SpaceReceipt", "Task"], "api.records"),
    "Operation": "core.operations",
    "Refusal": "core.refusal",
    "Settings": "client.device",
    "State": "core.state",
} | dict.fromkeys(["Handoff", "Listed", "Receipt", "Version"], "core.results")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'onward' has no attribute {name!r}")
        return getattr(importlib.import_module(f"onward.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
