"""Telling linear work from quadratic, by CPU time, which other processes hardly change."""

import contextlib
import gc
import time

from onward.core.refusal import Refusal

# For ten times the input, linear work takes 10 times as long and quadratic work 100.
MOST = 35
# Less than this is noise, and no harm.
NEGLIGIBLE_SECONDS = 0.02
TRIES = 5


def cpu_seconds(work, given):
    gc.disable()
    try:
        started = time.thread_time()
        with contextlib.suppress(Refusal):
            work(given)
        return time.thread_time() - started
    finally:
        gc.enable()


def is_linear(work, make, n):
    """Whether `work(make(10 * n))` costs about ten times `work(make(n))`, at the best of tries."""
    small, large = make(n), make(10 * n)
    cpu_seconds(work, small)  # compiles and imports
    least = float("inf")
    for _ in range(TRIES):
        least = min(least, cpu_seconds(work, large))
        if least < NEGLIGIBLE_SECONDS or least < MOST * cpu_seconds(work, small):
            return True
    return False


def repeated(unit, before="", after=""):
    """Makes a text of about `n` characters."""
    return lambda n: before + unit * max(n // len(unit), 1) + after
