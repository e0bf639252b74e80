"""Where this user's keyring, settings and embedded database live."""

import os
from pathlib import Path

DATABASE = "relay.db"
KEYRING = "keyring"
MCP_ANSWERS = "mcp-answers"


def find_home(given: str | os.PathLike[str] | None = None) -> Path:
    if chosen := given or os.environ.get("ONWARD_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("onward", appauthor=False)
