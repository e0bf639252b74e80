"""A task's life: who may take which step, and what time alone does.

- Only a step in LIFE moves a task, and a refused step changes nothing.
- Time alone ends a claim or passes a deadline. That takes no event: `at` works it out from the
  relay's stamps, so every client agrees on the moment.
"""

from msgspec.structs import replace

from onward.core.space.events import ANYONE
from onward.core.space.model import Member, Record, Roster, RouteStep, Task
from onward.core.space.rules import deniers, is_offered, ruling, takers

# fmt: off
LIFE = (
    # step         from          by           to
    ("decide",     "open",       "person",    "open"),
    ("claim",      "open",       "taker",     "claimed"),
    ("decline",    "open",       "offered",   "open"),
    ("return",     "open",       "lapsed",    "open"),      # late: kept, but no result
    ("reassign",   "open",       "asker",     "open"),
    ("deadline",   "open",       "asker",     "open"),
    ("cancel",     "open",       "asker",     "cancelled"),

    ("decide",     "claimed",    "person",    "claimed"),
    ("checkpoint", "claimed",    "holder",    "claimed"),
    ("return",     "claimed",    "holder",    "returned"),
    ("return",     "claimed",    "lapsed",    "claimed"),   # late
    ("decline",    "claimed",    "holder",    "open"),
    ("reassign",   "claimed",    "asker",     "open"),
    ("deadline",   "claimed",    "asker",     "claimed"),
    ("cancel",     "claimed",    "asker",     "cancelled"),

    ("decide",     "returned",   "person",    "returned"),
    ("accept",     "returned",   "acceptor",  "accepted"),
    ("challenge",  "returned",   "reviewer",  "open"),
    ("verify",     "returned",   "reviewer",  "returned"),
    ("return",     "returned",   "lapsed",    "returned"),  # late
    ("deadline",   "returned",   "asker",     "returned"),
    ("cancel",     "returned",   "asker",     "cancelled"),

    ("return",     "expired",    "lapsed",    "expired"),   # late
    ("deadline",   "expired",    "asker",     "open"),
    ("cancel",     "expired",    "asker",     "cancelled"),

    ("verify",     "accepted",   "reviewer",  "accepted"),
)
# fmt: on
FINISHED = ("accepted", "cancelled")

# The latest this many of each list stay in a task's record.
KEPT = {"route": 200, "checkpoints": 20, "results": 10, "late": 10, "reviews": 50}


def roles(space: Roster, task: Task, member: Member, in_person: bool) -> set[str]:
    """The words of LIFE's third column that fit this member."""
    name = member.name
    asker = name in (task.asker, task.owner)
    offered = is_offered(task, name)
    worker = bool(task.results) and task.results[-1].by == name
    fits = {
        "person": member.kind == "person",
        "asker": asker,
        "offered": offered,
        "taker": offered and (in_person or ruling(space, task, member) == "allow"),
        "holder": task.holder == name,
        "lapsed": name in task.lapsed,
        "reviewer": not worker,
        "acceptor": asker and not worker,
    }
    return {role for role, holds in fits.items() if holds}


def at(task: Task, time: int) -> Task:
    """The task as it stands at `time`."""
    deadline = task.deadline or time + 1
    if task.state == "claimed" and task.until <= time and task.until < deadline:
        task = lapse(task, task.until)
    if task.state in ("open", "claimed") and deadline <= time:
        task = replace(routed(released(task), "expire", "", deadline), state="expired")
    return task


def lapse(task: Task, time: int) -> Task:
    return replace(released(routed(task, "lapse", task.holder, time)), state="open", takeover=True)


def abandon(task: Task, time: int) -> Task:
    return replace(routed(task, "cancel", "", time), state="cancelled", holder="", until=0)


def phase(space: Roster, task: Task) -> str:
    """The state to show: an open task that nobody can take yet says why."""
    if task.state != "open":
        return task.state
    effects = set()
    for member in takers(space, task):
        if (effect := ruling(space, task, member)) == "allow":
            return "open"
        effects.add(effect)
    if effects:
        return "waiting" if "ask" in effects else "denied"
    if task.declined and deniers(space, task):
        return "denied"
    for_anyone = task.takeover or task.to == ANYONE
    return "open" if for_anyone and not task.declined else "declined"


def next_steps(space: Roster, task: Task, member: Member, in_person: bool) -> list[str]:
    mine = roles(space, task, member, in_person) - {"lapsed"}
    return [step for step, state, role, _ in LIFE if state == task.state and role in mine]


def is_question(task: Task) -> bool:
    """Whether what came back is a question, which a challenge replies to."""
    return task.state == "returned" and bool(task.results[-1].question)


def is_released(task: Task) -> bool:
    """Whether its holder has stopped working, though the claim has yet to lapse."""
    if task.state != "claimed" or not task.checkpoints:
        return False
    last = task.checkpoints[-1]
    return bool(last.released) and task.until == last.time + task.claim_seconds * 1000


def evidence_levels(task: Task) -> list[str]:
    """Each criterion of the latest result: claimed, recorded or verified."""
    if not task.results:
        return []
    result = task.results[-1]

    def level(index: int) -> str:
        if index in result.verified:
            return "verified"
        exits = [run.exit for run in result.runs if index in run.criteria]
        return "recorded" if exits and not any(exits) else "claimed"

    return [level(index) for index in range(len(task.packet.done_when))]


def released(task: Task) -> Task:
    """The holder loses the claim, and may still leave one late result."""
    lapsed = [*task.lapsed, task.holder] if task.holder else task.lapsed
    return replace(task, holder="", until=0, lapsed=lapsed)


def routed(task: Task, kind: str, by: str, time: int, note: str = "") -> Task:
    return added(task, "route", RouteStep(kind, by, time, note))


def added(task: Task, name: str, item: Record) -> Task:
    return replace(task, **{name: [*getattr(task, name), item][-KEPT[name] :]})
