"""`onward task work`: doing a space's tasks with nobody watching. See docs/worker.md."""
