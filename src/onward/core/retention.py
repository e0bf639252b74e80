"""How long a handoff is kept after its last change, in days. 0 is never."""

from onward.core.refusal import Refusal
from onward.core.spans import DAY, seconds_in
from onward.core.wire import MAX_TTL

DEFAULT_DAYS = 7
MAX_DAYS = MAX_TTL // DAY


def parse_retention(given: int | str) -> int:
    """Days from a number, or from what people type: `24h`, `7d`, `30 days`, `never`."""
    text = str(given).strip().lower()
    if text in ("never", "0"):
        return 0
    days, odd_seconds = divmod(seconds_in(f"{text}d" if text.isdecimal() else text) or 0, DAY)
    if 1 <= days <= MAX_DAYS and not odd_seconds:
        return days
    raise Refusal(
        "invalid_retention",
        f"Retention is a whole number of days, from 1 to {MAX_DAYS}. "
        "Give one like 24h, 7d or 30d, or never.",
    )


def ttl_of(days: int) -> int | None:
    return days * DAY or None
