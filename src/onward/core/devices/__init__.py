"""One person's devices. docs/protocol/devices.md gives the formats."""
