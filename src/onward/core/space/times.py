"""Spans and deadlines as people type them."""

from datetime import datetime

from onward.core.refusal import Refusal
from onward.core.space.events import MAX_SECONDS
from onward.core.spans import seconds_in
from onward.core.text import excerpt


def _seconds(text: str) -> int | None:
    return seconds_in(text.strip().lower().removeprefix("in "))


def parse_span(text: str) -> int:
    if (seconds := _seconds(text)) and seconds <= MAX_SECONDS:
        return seconds
    raise Refusal(
        "invalid_input",
        f"“{excerpt(text, 40)}” is not a span from 1 second to 30 days. Give one like 90s, 30m, "
        "2h or 7d.",
    )


def parse_deadline(text: str, now: int) -> int:
    """Milliseconds, or 0 for none. A time with no zone is local, and a date lasts to its end."""
    text = text.strip()
    if text.lower() in ("", "none", "never"):
        return 0
    if (seconds := _seconds(text)) is not None:
        return now + seconds * 1000
    is_date = len(text) <= len("2030-01-31")
    try:
        moment = datetime.fromisoformat(f"{text.upper()}T23:59:59" if is_date else text.upper())
        return max(round(moment.timestamp() * 1000), 1)
    except (ValueError, OverflowError, OSError):
        raise Refusal(
            "invalid_deadline",
            f"“{excerpt(text, 40)}” is not a deadline. Give a span like 2h or 3d, a time like "
            "2030-01-31T17:00Z, or none.",
        ) from None
