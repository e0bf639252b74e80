"""The history file: one JSON object on each line. docs/faults.md lists the records."""

import itertools
import time
from pathlib import Path

import msgspec

from onward.core.refusal import Refusal

FORMAT = 2


class History:
    """`clock_error` is how many seconds the relays' clock is ahead, and None while it is set."""

    def __init__(self, file):
        self.operations = 0
        self.clock_error = 0
        self._file = file
        self._began = time.monotonic()
        # All clients share one event loop, so this orders their starts and ends exactly.
        self._ticks = itertools.count()
        self._clock_set_at = -1

    def tick(self):
        return next(self._ticks)

    def note_clock(self, error):
        self.clock_error, self._clock_set_at = error, self.tick()

    def write(self, record, **fields):
        seconds = round(time.monotonic() - self._began, 3)
        self._file.write(msgspec.json.encode({"record": record, "seconds": seconds} | fields))
        self._file.write(b"\n")

    async def call(self, call, told=lambda _result: {}, **fields):
        """Make a client's call and record what it was told. A refusal gives None."""
        start, began, result = self.tick(), time.time_ns(), None
        try:
            result = await call
            fields |= {"outcome": "acknowledged"} | told(result)
        except Refusal as refusal:
            outcome = "unsure" if refusal.details.get("maybeDone") else "refused"
            fields |= {"outcome": outcome, "reason": refusal.reason}
        if "log" in fields and self.clock_error is not None and self._clock_set_at < start:
            moments = began, time.time_ns()
            fields["clock"] = [each // 10**6 + self.clock_error * 1000 for each in moments]
        self.operations += 1
        self.write("operation", start=start, end=self.tick(), **fields)
        return result

    def since(self, position):
        """The records from that byte on, as far as they reach now, and the byte after them."""
        self._file.flush()
        end = self._file.tell()
        return read(self._file.name, position, end), end


def read(path, start=0, end=None):
    with Path(path).open("rb") as file:
        file.seek(start)
        while start != end and (line := file.readline()):
            start += len(line)
            yield msgspec.json.decode(line)
