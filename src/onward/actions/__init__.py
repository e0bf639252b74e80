"""Every write, and the gate that each one passes."""
