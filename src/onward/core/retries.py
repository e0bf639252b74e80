"""The one rule for trying again. Times are seconds, and the page takes its numbers from here.

A call is tried a few times within its deadline, and then refused. A wait is made of calls, and
goes on after any refusal that can pass.
"""

from onward.core.refusal import Refusal
from onward.core.wire import OUTAGES

# All the tries of a call. It gets more for being held, and for each byte that moves.
CALL_SECONDS = 30
SLOWEST_BYTES_PER_SECOND = 8 * 1024
# A try that hears nothing for this long is on a dead connection, as after a laptop's sleep.
SILENCE_SECONDS = 15
# Long enough for a relay or its database to restart.
RETRY_DELAYS = (0.1, 0.3, 0.8, 2.0, 2.0, 3.0, 3.0, 4.0)
# Behind a proxy that will hold no request, a wait asks this often.
POLL_SECONDS = 1
# Too slow, too early and too many: a proxy that answers so has passed nothing on.
TURNED_AWAY = (408, 425, 429)

# `not_a_relay` is what a hotel's sign-in page looks like, or a tunnel that is down.
PASSING = (*OUTAGES, "rate_limited", "busy", "not_a_relay")
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 15
# A pause does not count the time that a laptop sleeps, so a wait never stays away for hours.
LONGEST_ASKED_PAUSE = 300


def asked_pause(refusal: Refusal) -> float:
    """How long the relay or its proxy asked to be left alone."""
    return float(min(max(refusal.details.get("retryAfter", 0), 0), LONGEST_ASKED_PAUSE))


def pause(refusal: Refusal, failures: int, chance: float) -> float:
    """Before a wait's next call, after this refusal and `failures` others in a row.

    `chance`, from 0 to 1, keeps those who lost a relay together from coming back together.
    """
    usual = min(FIRST_PAUSE * 2.0 ** min(failures, 16), LONGEST_PAUSE)
    return asked_pause(refusal) + usual * (1 + chance) / 2
