"""A run: teams play seeded rounds while faults strike, and then everything is read back."""

import asyncio
import itertools
import signal
from dataclasses import asdict, dataclass
from random import Random

from faults.cluster import Cluster
from faults.commands import Commands
from faults.history import FORMAT, History
from faults.stage import Stage
from faults.striking import FAULTS, Striker
from faults.team import ROUNDS
from tests.support import ONWARD


@dataclass(frozen=True)
class Plan:
    """The run goes on until it has had both its `operations` and its `faults`, or SIGTERM."""

    database: str
    operations: int
    faults: int
    seed: int = 1
    teams: int = 6
    rounds: tuple[str, ...] = ROUNDS
    kinds: tuple[str, ...] = ()  # of faults; by default, all that the database has


async def run(plan, folder, path, program=ONWARD, flaw=None):
    """Write the history to `path`. Tests give the relays' `program`, or a `flaw` for commands."""
    with path.open("wb") as file:
        history, enough = History(file), asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, enough.set)
        history.write("plan", format=FORMAT, **asdict(plan))
        async with Cluster(folder, plan.database, Random(plan.seed), program) as cluster:
            commands = Commands(flaw)
            stage = Stage(plan, cluster, folder, commands, history)
            striker = Striker(cluster, stage, commands, history, Random(f"{plan.seed} sizes"))
            async with asyncio.TaskGroup() as group:
                striking = group.create_task(_strike(plan, striker, history, enough))

                def going():
                    wanted = history.operations < plan.operations and not enough.is_set()
                    return wanted or not striking.done()

                for lane in stage.lanes:
                    group.create_task(lane.play(going))
            history.write("traffic", **cluster.traffic())
            # Nothing that only a relay's memory holds may count as stored.
            await cluster.kill_both_relays()
            await striker.reading.everything()
        history.write("end")


async def _strike(plan, striker, history, enough):
    random, kinds = Random(f"{plan.seed} faults"), plan.kinds or FAULTS[plan.database]
    shuffled = (kind for _ in itertools.count() for kind in random.sample(kinds, len(kinds)))
    gap = plan.operations / (plan.faults + 1)
    for number in range(1, plan.faults + 1):
        # After a long fault, the clients get some work done before the next.
        due = max((number + random.uniform(-0.4, 0.4)) * gap, history.operations + gap / 4)
        while history.operations < due:
            if enough.is_set():
                return
            await asyncio.sleep(0.01)
        kind, after = next(shuffled), history.operations
        history.write("fault", kind=kind, after=after, evidence=await striker.strike(kind))
