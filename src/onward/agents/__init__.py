"""The agent programs: their settings, and how to start them."""
