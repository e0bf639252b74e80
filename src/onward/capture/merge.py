"""A captured session joined to a state that is there already.

What somebody wrote stays. What the same session gave earlier is replaced, so saving is idempotent
and a rewound request goes. What other sessions gave stays, but for their plan and where they
stopped.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from onward.capture.paths import combined
from onward.capture.stopping import is_go_ahead
from onward.core import conversation, hops
from onward.core.conversation import Part
from onward.core.hops import hop_of, letter_of
from onward.core.state import MAX_ITEMS, Json
from onward.core.summaries import parts_of

# A shorter text, such as "continue", can open any number of sessions.
_DISTINCT_CHARS = 40
# How the first release worded the tasks that say where an agent was stopped. It gave no hop.
_FIRST_RELEASE = (
    "Interrupted: ",
    "Not allowed, so not done: ",
    "Finish the latest",
    "Act on the l",
)


def hop_for(old: Json, new: Json) -> int:
    """The number that the session in `new` has in `old`, or the next free one."""
    [session] = new["hops"]
    for each in old.get("hops", ()):
        if hop_of(each) and all(each.get(key) == session[key] for key in ("agent", "session")):
            return hop_of(each)
    items = (item for value in old.values() if isinstance(value, list) for item in value)
    return 1 + max((hop_of(item) for item in items if isinstance(item, dict)), default=0)


def merged(old: Json, new: Json) -> Json:
    """Neither state is cut to the limits, and nor is the result. Attachments stay `old`'s."""
    hop = hop_for(old, new)
    new = _as_hop(new, hop)
    [session] = new["hops"]
    sessions = {each.get("id"): each for each in old.get("hops", ())}
    if sessions.get(session["id"], {}).get("digest") == session["digest"]:
        # Nothing happened in it since, so it must not displace a session that was saved later.
        is_latest = old.get("stop", {}).get("hop") == session["id"]
        return old | {
            name: new[name] for name in ("workspace", "stop") if is_latest and name in new
        }
    state = old | {
        "stop": new.get("stop"),
        "summary": _summary(old, new, session["id"] in sessions),
        "requests": _requests(old.get("requests", []), new.get("requests", []), hop),
        "tasks": _tasks(old.get("tasks", []), new.get("tasks", []), hop),
        "openQuestions": [
            *(each for each in old.get("openQuestions", ()) if not hop_of(each)),
            *new.get("openQuestions", ()),
        ],
        "files": _files(old.get("files", []), new.get("files", []), hop),
        "commands": new.get("commands") or [c for c in old.get("commands", ()) if hop_of(c) != hop],
        "workspace": new.get("workspace") or old.get("workspace"),
        "hops": list((sessions | {session["id"]: session}).values())[-MAX_ITEMS:],
        **_objective(old, new),
    }
    return {name: value for name, value in state.items() if value}


def _as_hop(state: Json, hop: int) -> Json:
    def moved(item: Json) -> Json:
        return item | {"id": hops.hop_id(hop) + item["id"][2:]} if hop_of(item) == 1 else item

    lists = {name: list(map(moved, each)) for name, each in state.items() if isinstance(each, list)}
    stop = {"stop": state["stop"] | {"hop": hops.hop_id(hop)}} if "stop" in state else {}
    return state | lists | stop


def _objective(old: Json, new: Json) -> Json:
    """One that code derived follows the work. One that somebody wrote stays."""
    facts = {key: text for key, text in new["capture"].items() if key != "derivedObjective"}
    objective = old.get("objective", "")
    is_derived = objective and objective == old.get("capture", {}).get("derivedObjective")
    if not is_derived and (objective or old.get("markdown")):
        return {"capture": facts}
    if not objective or any(not is_go_ahead(each["text"]) for each in new.get("requests", ())):
        objective = new["objective"]
    return {"objective": objective, "capture": facts | {"derivedObjective": objective}}


def _summary(old: Json, new: Json, is_known: bool) -> str:
    """An earlier agent's last message stays in its hop and in the conversation."""
    before = old.get("summary", "")
    written = parts_of(before).written
    if "summary" not in new:
        return written if is_known or old.get("hops") else str(before)
    summary: str = new["summary"]
    return f"{written}\n\n{summary}" if written else summary


def _requests(old: list[Json], new: list[Json], hop: int) -> list[Json]:
    """Those that are still right keep their place, and the rest follow in the order saved."""
    earlier = [each["text"] for each in old if hop_of(each) < hop]
    fresh = {each["id"]: each for each in new[_repeated(earlier, [e["text"] for e in new]) :]}
    kept = []
    for each in old:
        if hop_of(each) != hop:
            kept.append(each)
        elif fresh.get(each["id"], {}).get("text") == each["text"]:
            kept.append(each | fresh.pop(each["id"]))
    return kept + list(fresh.values())


def _repeated(known: list[str], texts: list[str]) -> int:
    """A fork, or a session that an earlier release captured, opens with requests that are known."""
    repeated = 0
    for start in range(len(known)):
        most, run = min(len(known) - start, len(texts)), 0
        if most <= repeated:
            break
        while run < most and known[start + run] == texts[run]:
            run += 1
        if run > repeated and (run > 1 or len(texts[0]) >= _DISTINCT_CHARS):
            repeated = run
    return repeated


def _tasks(old: list[Json], new: list[Json], hop: int) -> list[Json]:
    """A newer plan replaces an older one. A task that somebody wrote only takes its status."""
    statuses = {each["title"]: each["status"] for each in new}
    has_plan = any(letter_of(each) == hops.TASK for each in new)

    def stays(task: Json) -> bool:
        if not hop_of(task):
            return task.get("basis") != "observed" or not task["title"].startswith(_FIRST_RELEASE)
        return letter_of(task) == hops.TASK and hop_of(task) != hop and not has_plan

    kept = [
        each | {"status": statuses.get(each["title"], each.get("status", "todo"))}
        for each in filter(stays, old)
    ]
    titles = {each["title"] for each in kept}
    return kept + [each for each in new if each["title"] not in titles]


def _files(old: list[Json], new: list[Json], hop: int) -> list[Json]:
    """A file has the hop that first changed it."""
    mine = {each["path"]: each for each in new}
    files = []
    for before in old:
        now = mine.pop(before["path"], None)
        if hop_of(before) == hop:
            files += [before | now] if now else []
        elif now:
            files.append(before | {"change": combined(before.get("change"), now["change"])})
        else:
            files.append(before)
    return files + list(mine.values())


def merged_conversation(old: Sequence[Part], new: Sequence[Part], hop: int) -> list[Part]:
    """`old` with the session in `new` as `hop`, less the start that a fork has from its parent."""
    entries = [replace(each, hop=hop) for each in conversation.decode(part.data for part in new)]
    by_hop: dict[int, list[conversation.Entry]] = {}
    for entry in conversation.decode(part.data for part in old) if hop > 1 else ():
        if entry.hop < hop:
            by_hop.setdefault(entry.hop, []).append(entry)
    inherited = 0
    for earlier in by_hop.values():
        pairs = enumerate(zip(earlier, entries, strict=False))
        differing = (at for at, (one, other) in pairs if replace(one, hop=hop) != other)
        inherited = max(inherited, next(differing, min(len(earlier), len(entries))))
    # Two sessions can open with the same request, but only a fork goes on in the same way.
    return conversation.with_session(old, hop, entries[inherited if inherited > 1 else 0 :])
