"""The names that `--tools` takes. They are apart from the tools, which are slow to import."""

from collections.abc import Iterable

GROUPS = ("handoffs", "codes", "channels", "tasks")


def groups_in(text: str) -> tuple[str, ...]:
    """Raises ValueError, with a message for the user."""
    names = set(text.casefold().replace(",", " ").split())
    if not names or not names <= {*GROUPS, "all"}:
        raise ValueError(f"Give all, or some of {', '.join(GROUPS)}, with commas between them.")
    return GROUPS if "all" in names else in_order(names)


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names), key=GROUPS.index))
