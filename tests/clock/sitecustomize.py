"""Python runs this at the start of each process that has a `Clock`'s settings."""

import os
import time
from pathlib import Path

_FILE = Path(os.environ["TEST_CLOCK"])

time.time = lambda: float(_FILE.read_bytes())
time.time_ns = lambda: int(_FILE.read_bytes()) * 10**9
