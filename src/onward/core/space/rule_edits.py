"""Writing rules: what typed patterns stand for, which rules miss their aim, what a change allows.

The fold calls none of this, so it can change without a new format. The page does the same, and
both run spec/vectors/rules.json.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from onward.core.space import members
from onward.core.space.events import Rule, Rules
from onward.core.space.model import Roster, Task
from onward.core.space.rules import matches, path_of, ruling, takers

_BLANK = " \t\r\n"
# An ask or deny rule fits in any folder already, and these would keep it from the top one.
_ANY_FOLDER = re.compile(r"^(?:/|\*\*/)+(?=[^/])")
_PLAIN_NAME = re.compile(r"(?:^|/)\.?[^./]+\Z")


class Flaw(NamedTuple):
    """Why rule `number` does less than it seems to. `first` is the earlier rule that causes it.

    `never`: that one fits all that this one does. `partly`: it is laxer, and fits some of that.
    `folder`: a folder was stored as typed, and so fits nothing inside it.
    """

    number: int
    kind: Literal["never", "partly", "folder"]
    first: int = 0


def as_meant(rule: Rule) -> Rule:
    """The rule to store for one that a person typed."""
    typed = [each.strip(_BLANK).replace("\\", "/") for each in rule.files]
    files = [found for each in typed if each for found in _patterns(each, rule.effect != "allow")]
    kept = [each for each in files if not (each.endswith("/") and each[:-1] in files)]
    kind = rule.deliverable.strip(_BLANK)
    return replace(rule, deliverable=kind, files=list(dict.fromkeys(kept)))


def _patterns(typed: str, restrains: bool) -> list[str]:
    if not restrains:
        return [f"{typed}*" if typed.endswith("/") else typed]
    typed = _ANY_FOLDER.sub("", typed)
    # A request can name the folder itself, as well as a file in it.
    if typed.endswith(("/", "/*")):
        folder = typed.removesuffix("*")
        return [f"{folder}*", folder]
    may_be_folder = "*" not in typed and _PLAIN_NAME.search(typed)
    return [typed, f"{typed}/*"] if may_be_folder else [typed]


def as_shown(rule: Rule) -> Rule:
    """Without the pattern for a folder itself, which goes with the one for what is in it."""
    implied = {each[:-1] for each in rule.files if each.endswith("/*")}
    return replace(rule, files=[each for each in rule.files if each not in implied])


def flaws(space: Roster, rules: list[Rule]) -> list[Flaw]:
    found = []
    for number, rule in enumerate(rules, 1):
        earlier = list(enumerate(rules[: number - 1], 1))
        covering = [n for n, each in earlier if _covers(space, each, rule)]
        undercutting = [n for n, each in earlier if _undercuts(space, each, rule)]
        if covering:
            found.append(Flaw(number, "never", min(covering + undercutting)))
        elif undercutting:
            found.append(Flaw(number, "partly", undercutting[0]))
        if any(each.endswith(("/", "\\")) for each in as_shown(rule).files):
            found.append(Flaw(number, "folder"))
    return found


def _includes(space: Roster, wide: Rule, narrow: Rule) -> list[bool]:
    """For the asker, the agent and the deliverable: whether `wide` fits all that `narrow` does."""
    asker = space.named(narrow.asker)
    return [
        wide.asker in ("", narrow.asker, asker and asker.owner),
        wide.agent in ("", narrow.agent),
        members.lower(wide.deliverable) in ("", members.lower(narrow.deliverable)),
    ]


def _covers(space: Roster, wide: Rule, narrow: Rule) -> bool:
    if not all(_includes(space, wide, narrow)):
        return False
    if not wide.files:
        return True
    # An allow rule needs every file to match, and the others only one.
    if not narrow.files or (wide.effect == "allow" and narrow.effect != "allow"):
        return False
    patterns = _reach(wide)
    return all(any(matches(p, path_of(each)) for p in patterns) for each in narrow.files)


def _undercuts(space: Roster, first: Rule, later: Rule) -> bool:
    """A laxer rule that is narrower in every way is an exception, and was meant to come first."""
    order = ("allow", "ask", "deny")
    if order.index(first.effect) >= order.index(later.effect):
        return False
    inside, around = _includes(space, later, first), _includes(space, first, later)
    if not all(one or other for one, other in zip(inside, around, strict=True)):
        return False
    if not later.files:
        return not all(inside)
    # One request can name a file for each of two rules, unless the first needs all to match.
    if first.effect != "allow" or not first.files:
        return True
    exception = _covers(space, later, first)
    return not exception and any(_meet(a, b) for a in _reach(first) for b in _reach(later))


def _reach(rule: Rule) -> list[str]:
    patterns = [path_of(each) for each in rule.files]
    return patterns if rule.effect == "allow" else patterns + [f"*/{each}" for each in patterns]


def _meet(one: str, other: str) -> bool:
    """Whether some path matches both patterns."""
    if "*" not in one or "*" not in other:
        return matches(one, other) or matches(other, one)
    a, b = one.split("*"), other.split("*")
    starts = a[0].startswith(b[0]) or b[0].startswith(a[0])
    return starts and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1]))


def let_through(
    space: Roster, tasks: Iterable[Task], owner: str, rules: list[Rule]
) -> dict[str, list[str]]:
    """By task, those of `owner`'s members that these rules would newly let take it."""
    person = space.named(owner)
    assert person is not None
    after = members.rules(space, person, Rules(id="-", rules=rules))
    found = {
        task.id: [
            member.name
            for member in takers(space, task)
            if ruling(space, task, member) != "allow" == ruling(after, task, member)
        ]
        for task in tasks
        if task.state == "open"
    }
    return {task_id: names for task_id, names in found.items() if names}
