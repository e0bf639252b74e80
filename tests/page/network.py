"""Slow and lost replies for one tab. The relay gets every request and acts on it.

A pattern is a regular expression, searched for in the likes of `PUT /api/logs/ID/entries/2`.
"""

import contextlib
from pathlib import Path

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
WRITES = "^(?!GET )"


class Network:
    def __init__(self, page):
        self._page = page
        self.is_bad = False

    def _run(self, function, argument=None):
        self._page.evaluate(SCRIPT)
        return self._page.evaluate(function, argument)

    def _keep(self, setting):
        """Now, and after every reload."""
        self._page.add_init_script(f"{SCRIPT}\n{setting};")
        self._run(f"() => {{ {setting} }}")

    def slow(self, milliseconds=400):
        """Every reply comes this much later."""
        self._keep(f"testNetwork.delay = {milliseconds}")

    def bad(self):
        """Replies come unevenly late, and the first to each write and to many reads is lost."""
        self.is_bad = True
        self._keep("testNetwork.bad = true")

    def lose(self, pattern=WRITES, times=1):
        """Loses the next replies that match, or with `times=None` all, until `mend` or a reload.

        The page tries a call three times before it tells the person.
        """
        rule = {"pattern": pattern, "times": -1 if times is None else times}
        self._run("rule => { testNetwork.losing.push(rule) }", rule)

    def mend(self):
        self._run("() => { testNetwork.losing = [] }")

    @property
    def lost(self):
        """The calls whose reply was lost since the page loaded."""
        return self._run("() => testNetwork.lost")

    @contextlib.contextmanager
    def holding(self, pattern=WRITES):
        """Replies that match wait until the block ends, however long that takes.

        Gives a function that waits until the relay has answered so many of those calls.
        """

        def answered(count=1):
            waiting = "count => testNetwork.holding.at(-1).waiting.length >= count"
            self._page.wait_for_function(waiting, arg=count, polling=20)

        self._run("pattern => { testNetwork.holding.push({ pattern, waiting: [] }) }", pattern)
        yield answered
        self._run("() => testNetwork.holding.pop()?.waiting.forEach(release => release())")
