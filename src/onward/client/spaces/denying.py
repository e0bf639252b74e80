"""An owner's denial of a task that their agent holds."""

from onward.client.spaces.space import Space
from onward.core.space.events import Decline, new_id


async def end_claim(space: Space, task_id: str, reason: str) -> None:
    """A `decide` ends no claim. So the owner declines for the holder, which every release folds."""
    owner = space.signer()
    holder = space.roster.named(space.task(task_id).holder)
    if holder is None or holder.kind != "agent" or holder.owner != owner.name:
        return
    event = Decline(id=new_id(), task=task_id, reason=reason)
    await space.write(
        owner._replace(name=holder.name, approved=True),
        lambda: event if space.task(task_id).holder == holder.name else None,
    )
