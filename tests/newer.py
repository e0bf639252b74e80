"""Handoffs as a newer release might write them."""

import asyncio
import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from onward.client.http import HttpRelay
from onward.client.log import Log
from onward.core.entry import Actor, Head
from onward.core.keys import Keys
from onward.core.links import Link, parse_link

STATE = {
    "objective": "Ship the importer",
    "constraints": [{"id": "c1", "text": "Keep no logs", "kind": "privacy", "until": "June"}],
    "tasks": [
        {"id": "t1", "title": "Write the parser", "status": "todo", "due": "May", "owner": ""},
        {"id": "t2", "title": "Port the old one", "status": "cancelled", "after": ["t1"]},
    ],
    "workspace": {"branch": "main", "dirty": False},
    "risks": [{"id": "r1", "text": "The format may change"}],
    "reviewed": False,
}


def write(server, state=STATE, to=None, kind="handoff"):
    """The link of a new handoff with `state`, or of `to` with `state` as its next version."""
    link = parse_link(to) if to else Link(server.url, Keys.generate())
    actor, parts = Actor("Newer", "cli", Ed25519PrivateKey.generate()), [json.dumps(state).encode()]

    async def send():
        async with contextlib.aclosing(HttpRelay(server.url)) as relay:
            log = Log(relay, link.keys)
            if not to:
                return await log.create(actor, Head(kind), parts, None)
            [last] = [found.entry async for found in log.walk()]
            return await log.append(actor, last.seq + 1, Head(kind, parent=last.hash), parts)

    # The caller's thread may have an event loop already.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, send()).result()
    return link.url


def assert_kept(state):
    """`state` holds all of STATE's unknown data, whatever became of the rest."""
    assert (state["risks"], state["reviewed"]) == (STATE["risks"], False)
    assert state["workspace"]["dirty"] is False
    assert (state["constraints"][0]["kind"], state["constraints"][0]["until"]) == (
        "privacy",
        "June",
    )
    first, second, *_ = state["tasks"]
    assert (first["due"], first["owner"]) == ("May", "")
    assert (second["status"], second["after"]) == ("cancelled", ["t1"])
