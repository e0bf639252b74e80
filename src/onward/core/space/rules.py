"""Whether a member may see and take a task, by its owner's ordered rules and decisions."""

from collections.abc import Iterator

from onward.core.space.events import ANYONE, Effect, Rule
from onward.core.space.members import lower
from onward.core.space.model import Member, Roster, Task


def ruling(space: Roster, task: Task, member: Member) -> Effect:
    owner = space.named(member.owner)
    assert owner is not None
    rule = next((each for each in owner.rules if _applies(each, task, member)), None)
    effect: Effect = "allow" if task.owner == owner.name else "ask"
    if rule:
        effect = rule.effect
    decision = next((each for each in task.decisions if each.by == owner.name), None)
    if decision is None or effect == "deny":
        return effect
    if decision.verdict == "deny":
        return "deny"
    # An approval covers an agent that takes over too, unless a rule singles that agent out.
    singled_out = rule is not None and rule.agent != ""
    return effect if singled_out and member.name not in decision.agents else "allow"


def is_offered(task: Task, name: str) -> bool:
    addressed = task.takeover or task.to in (ANYONE, name)
    return addressed and name != task.asker and name not in task.declined


def is_awaited(task: Task, member: Member) -> bool:
    """A person can take a task that is for anyone, but is not waited for."""
    name = member.name
    return is_offered(task, name) and (member.kind == "agent" or name == task.to)


def takers(space: Roster, task: Task) -> Iterator[Member]:
    return (each for each in space.present if is_awaited(task, each))


def has_denied(task: Task, owner: str) -> bool:
    return any((each.by, each.verdict) == (owner, "deny") for each in task.decisions)


def deniers(space: Roster, task: Task) -> list[str]:
    """The owners who keep an open task from their members, or took it away from one."""
    return list(
        dict.fromkeys(
            each.owner
            for each in space.present
            if (is_awaited(task, each) and ruling(space, task, each) == "deny")
            or (each.name in task.declined and has_denied(task, each.owner))
        )
    )


def lost_recipient(space: Roster, task: Task) -> bool:
    """Whether it is for one member alone, who has been removed."""
    member = space.named(task.to)
    return member is not None and not member.keys and not task.takeover


def _applies(rule: Rule, task: Task, member: Member) -> bool:
    packet = task.packet
    if (
        rule.asker not in ("", task.asker, task.owner)
        or rule.agent not in ("", member.name)
        or lower(rule.deliverable) not in ("", lower(packet.deliverable))
    ):
        return False
    if not rule.files:
        return True
    patterns = [path_of(each) for each in rule.files]
    paths = [path_of(each) for each in packet.files]
    if rule.effect == "allow":
        return bool(paths) and all(not _climbs(p) and _any_match(patterns, p) for p in paths)
    anywhere = patterns + [f"*/{each}" for each in patterns]
    return any(_climbs(path) or _any_match(anywhere, path) for path in paths)


def path_of(name: str) -> str:
    """Without `.` segments, and without empty ones but for the first, which marks the root."""
    parts = enumerate(lower(name).replace("\\", "/").split("/"))
    return "/".join(part for index, part in parts if part != "." and (part or index == 0))


def _climbs(path: str) -> bool:
    return ".." in path.split("/")


def _any_match(patterns: list[str], path: str) -> bool:
    return any(matches(pattern, path) for pattern in patterns)


def matches(pattern: str, path: str) -> bool:
    """`*` stands for any characters, `/` too. Nothing else is special."""
    if "*" not in pattern:
        return pattern == path
    first, *middle, last = pattern.split("*")
    if not path.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        if (position := path.find(piece, position)) < 0:
            return False
        position += len(piece)
    return path[position:].endswith(last)
