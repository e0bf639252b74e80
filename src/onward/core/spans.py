"""Spans of time as people type them."""

import re

from onward.core.text import counted

DAY = 86_400

_SPAN = re.compile(
    r"(\d{1,8}) ?"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?|y(?:ears?)?)"
)
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}


def seconds_in(text: str) -> int | None:
    """Of `90s`, `30 min`, `2 Hours` or `7d`. None if it is no span."""
    match = _SPAN.fullmatch(text.strip().lower())
    return match and int(match[1]) * _SECONDS[match[2][0]]


def ago(seconds: float) -> str:
    for unit in ("day", "hour", "minute"):
        if (whole := int(seconds // _SECONDS[unit[0]])) > 0:
            return f"{counted(whole, unit)} ago"
    return "just now"
