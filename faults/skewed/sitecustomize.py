"""Python runs this at the start of each relay. It adds the seconds in a file to the wall clock."""

import mmap
import os
import time
from pathlib import Path

with Path(os.environ["FAULTS_CLOCK_ERROR"]).open("rb") as _file:
    _error = memoryview(mmap.mmap(_file.fileno(), 8, access=mmap.ACCESS_READ)).cast("q")
_true_ns = time.time_ns

time.time_ns = lambda: _true_ns() + _error[0] * 10**9
time.time = lambda: time.time_ns() / 10**9
