"""The keyring, the relays, and checked reading of their logs. It knows no action."""
