"""Showing what a plan would save, for a dry run or before asking."""

from onward.actions import gate
from onward.actions.action import Action, Plan
from onward.actions.contributing import Contribute
from onward.actions.handoffs import Create
from onward.actions.joining import AddCapture
from onward.checkout import attaching
from onward.cli.output import Output, say
from onward.client.device import Device
from onward.core.render import render_state


async def preview(device: Device, plan: Plan) -> Output:
    assert isinstance(plan, Create | Contribute | AddCapture)
    state = plan.state if isinstance(plan, Create) else await plan.outcome(device)
    text = f"{render_state(state)}\n\n{attaching.attached(state, plan.attachments)}"
    return Output(state, text.rstrip(), markdown=True)


async def dry_run(device: Device, action: Action) -> Output:
    plan = await gate.prepare(device, action)
    shown = await preview(device, plan)
    say(*plan.remarks, "This was a dry run: nothing was stored.")
    return shown
