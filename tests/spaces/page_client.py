"""The page's TypeScript client as a member, without a browser."""

import asyncio
import contextlib
import json
import os

from deno import find_deno_bin

from onward.core.refusal import Refusal
from tests import quick
from tests.support import ROOT


@contextlib.asynccontextmanager
async def page_client(url):
    """Gives `call(name, **arguments)`, for the calls in web/tests/member.ts."""
    quick.leave_to_the_full_run("Deno")
    flags = ["--no-check", "--frozen-lockfile", f"--allow-net={url.removeprefix('http://')}"]
    process = await asyncio.create_subprocess_exec(
        *(find_deno_bin(), "run", *flags, "tests/member.ts", url),
        cwd=ROOT / "web",
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=1 << 24,
    )

    async def call(name, /, **arguments):
        process.stdin.write(json.dumps({"call": name} | arguments).encode() + b"\n")
        answer = json.loads(await process.stdout.readline())
        if answer.get("status") == "refused":
            raise Refusal.from_result(answer)
        return answer.get("value")

    try:
        yield call
    finally:
        process.stdin.close()
        await process.wait()
