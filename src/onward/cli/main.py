"""The command table, and the way in. It imports nothing, since a hook has to start quickly."""

import importlib
import sys

COMMANDS = {
    "save": "save:save",
    "read": "reading:read",
    "apply": "apply:apply",
    "resume": "resume:resume",
    "open": "open:open_page",
    "contribute": "writing:contribute",
    "edit": "writing:edit",
    "share": "share:share",
    "history": "reading:history",
    "diff": "reading:diff",
    "verify": "reading:verify",
    "export": "reading:export",
    "list": "links:list_handoffs",
    "link": "links:link",
    "retention": "links:retention",
    "revoke": "codes:revoke",
    "rotate": "links:rotate",
    "forget": "links:forget",
    "put": "codes:put",
    "get": "codes:get",
    "copy": "copy:copy",
    "pack": "packs:pack",
    "unpack": "packs:unpack",
    "devices": "devices:devices",
    "sync": "sync:sync",
    "channel": "channels:channel",
    "send": "transfer:send",
    "receive": "transfer:receive",
    "space": "space:space",
    "task": "task:task",
    "approve": "approve:approve",
    "receipt": "approve:receipt",
    "settings": "settings:settings",
    "relay": "settings:relay",
    "doctor": "doctor:doctor",
    "setup": "setup:setup",
    "hook": "setup:hook",
    "mcp": "mcp:mcp",
    "serve": "serve:serve",
    "admin": "admin:admin",
    "completion": "completion:completion",
}


def main() -> None:
    if sys.argv[1:2] == ["hook"] and sys.argv[2:3] not in ([], ["-h"], ["--help"]):
        from onward.hooks import entry

        entry.main(sys.argv[2:])
    import gc

    # Imports make many objects and no garbage, so the first search for garbage is put off.
    def collect_as_usual(*_: object) -> None:
        gc.callbacks.remove(collect_as_usual)
        gc.set_threshold(20_000)

    gc.set_threshold(200_000)
    gc.callbacks.append(collect_as_usual)
    try:
        importlib.import_module("onward.cli.root").run()
    finally:
        gc.freeze()  # Or Python searches them all again as it exits.
