"""`python -m tests.faults.writer` saves and extends handoffs until it is killed.

For each line that it reads, it forks a new client. The client prints its process id and each
receipt, and the parent `ended` after the client. Forking spares every client its imports.
"""

import asyncio
import json
import os
import sys

import onward.client.http  # noqa: F401
from onward.actions import gate
from onward.actions.contributing import Contribute
from onward.actions.handoffs import Create
from onward.client.device import Device


def say(value):
    os.write(1, json.dumps(value).encode() + b"\n")


async def write():
    device = Device.open("cli")
    while True:
        made = await gate.submit(device, Create(state={"objective": "Outlive a kill"}))
        say(made)
        operations = [{"op": "set_summary", "value": "Still here"}]
        more = Contribute(
            link=made["url"], base_version=1, note="", operations=operations, request_id="one"
        )
        say(await gate.submit(device, more))


if __name__ == "__main__":
    for _ in sys.stdin:
        if os.fork() == 0:
            say(os.getpid())
            asyncio.run(write())
        say({"ended": os.waitstatus_to_exitcode(os.wait()[1])})
