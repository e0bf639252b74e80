"""How long a briefing may be. Apart from its code, which is slow to import for a plain read."""

DEFAULT_TOKENS = 8_000
MIN_TOKENS = 100
MAX_TOKENS = 1_000_000
CHARS_PER_TOKEN = 4
