"""The hooks' latest failures, for `onward doctor`. A line has no content and no key."""

import contextlib
import time
import traceback
from pathlib import Path

from onward.home import find_home

_KEPT = 50
_TIME = "%Y-%m-%dT%H:%M:%SZ"


def log_file() -> Path:
    return find_home() / "hooks" / "failures.log"


def log(what: str, error: BaseException) -> None:
    """An error's message can quote anything, so only its kind and its place are kept."""
    kind = getattr(error, "strerror", None) or type(error).__name__
    if type(error).__name__ == "Refusal":
        kind = vars(error).get("reason", kind)
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" ({Path(each.filename).name}:{each.lineno})" for each in frames)
    line = f"{time.strftime(_TIME, time.gmtime())} {what[:20]}: {kind}{where}"
    with contextlib.suppress(OSError):
        find_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        log_file().parent.mkdir(mode=0o700, exist_ok=True)
        log_file().write_text("\n".join([*_lines(), line][-_KEPT:]) + "\n", "utf-8")


def within(seconds: float) -> list[str]:
    since = time.strftime(_TIME, time.gmtime(time.time() - seconds))
    return [line for line in _lines() if line >= since]


def _lines() -> list[str]:
    try:
        return log_file().read_text("utf-8", "replace").splitlines()
    except OSError:
        return []
