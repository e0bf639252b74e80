"""Importing this loads all that a command needs, once, in the process that they are forked from."""

import gc
import importlib
import pkgutil
import tempfile

import onward

_NOT_FOR_COMMANDS = ("onward.server", "onward.tools", "onward.__main__")
_LOADED_ON_USE = ("httpcore2", "anyio._backends._asyncio", "encodings.idna", "faults.commands")

_own = (each.name for each in pkgutil.walk_packages(onward.__path__, "onward."))
for _name in (*_own, *_LOADED_ON_USE):
    if not _name.startswith(_NOT_FOR_COMMANDS):
        importlib.import_module(_name)
# The first save compiles the secret rules and the schemas.
with tempfile.TemporaryDirectory() as _home, onward.Client(home=_home) as _client:
    _client.save("# A note")
gc.freeze()
