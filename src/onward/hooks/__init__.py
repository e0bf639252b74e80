"""What the agents' hooks do after `onward setup --auto`: save work, and tell agents of it."""
