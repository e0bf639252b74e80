"""Reading back all that the relays hold, entry by entry. It judges nothing."""

import asyncio
import contextlib

from onward.client.http import HttpRelay
from onward.core import messages, pairing
from onward.core.entry import open_body, open_head, sha256
from onward.core.keys import Keys
from onward.core.links import parse_link
from onward.core.refusal import Refusal
from onward.core.wire import Range

_READERS = 8


class Reading:
    def __init__(self, url, history):
        self._url = url
        self._history = history
        self._codes_from = 0

    async def everything(self):
        records, _ = self._history.since(0)
        logs = (each for each in records if each["record"] == "log")
        await self.logs(logs, "stored", is_final=True)
        await self.codes()

    async def logs(self, logs, record, **fields):
        async def read(relay, log):
            found = await _read_log(relay, log["kind"], log["key"])
            self._history.write(record, log=log["log"], **found, **fields)

        await self._each(logs, read)

    async def codes(self):
        """Try each code that was made since the last time. Gives those that were still there."""
        records, self._codes_from = self._history.since(self._codes_from)
        made = (each for each in records if each.get("operation") == "put" and "code" in each)
        return await self.again(each["code"] for each in made)

    async def again(self, codes):
        async def read(relay, code):
            try:
                text = (await relay.take_slot(code)).text
            except Refusal as refusal:
                if refusal.reason != "not_found_or_expired":
                    raise
            else:
                self._history.write("unread", code=code, text=text)
                found.append(code)

        found = []
        await self._each(codes, read)
        return found

    async def _each(self, items, read):
        async def reader():
            for item in left:
                await read(relay, item)

        left = iter(items)
        async with contextlib.aclosing(HttpRelay(self._url)) as relay:
            await asyncio.gather(*(reader() for _ in range(_READERS)))


async def _read_log(relay, kind, key):
    opener, parse = _KINDS[kind]
    secret = parse(key)
    keys = secret.log if kind == "channel" else secret
    entries, length, first, state = [], 1, 1, None
    while first <= length:
        try:
            page = await relay.read(keys.id, keys.token("view"), Range(first, None, "all"))
        except Refusal as refusal:
            if refusal.reason != "not_found":
                raise
            break
        for stored in page.entries:
            entry = {"seq": stored.seq, "time": stored.time, "bytes": sha256(stored.head)[:16]}
            with contextlib.suppress(Refusal):
                entry |= opener(secret, stored)
            state = entry.pop("state", state)
            entries.append(entry)
        length = page.length
        first = page.entries[-1].seq + 1 if page.entries else length + 1
    return {"length": length, "entries": entries, "state": state}


def _version(keys, stored):
    entry = open_head(keys, stored)
    questions = open_body(keys, entry, stored.body).get("openQuestions", [])
    state = [each["text"] for each in questions]
    return _chained(entry) | {"mark": entry.head.note, "place": entry.seal, "state": state}


def _event(keys, stored):
    entry = open_head(keys, stored)
    event, mark = open_body(keys, entry, stored.body), ""
    if event["type"] == "ask":
        mark = event["packet"]["task"]
    elif "task" in event:
        mark = f"{event['type']} {event['task']} {entry.head.author}"
    return _chained(entry) | {"mark": mark}


def _ask_or_result(keys, stored):
    """A worker takes its other steps by itself, so no operation names them."""
    event = _event(keys, stored)
    is_named = " " not in event["mark"] or event["mark"].startswith("return ")
    return event if is_named else event | {"mark": ""}


def _message(paired, stored):
    if stored.seq < messages.ANSWER_SEQ:
        return {"hash": sha256(stored.head), "parent": None, "mark": ""}
    entry = messages.open_entry(paired, stored)
    mark = messages.open_text(paired, entry, stored.body) if entry.head.body else ""
    return _chained(entry) | {"mark": mark, "place": entry.head.of(entry.writer).sent}


def _chained(entry):
    return {"hash": entry.hash, "parent": entry.head.parent}


_KINDS = {
    "handoff": (_version, lambda link: parse_link(link).keys),
    "space": (_event, Keys.from_text),
    "work": (_ask_or_result, Keys.from_text),
    "channel": (_message, pairing.parse_key),
}
