"""Exchanging handoffs and spaces with my other devices. `exchange` is the way in."""
