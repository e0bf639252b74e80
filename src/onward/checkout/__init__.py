"""A git checkout: its work out into a handoff, and in again."""
