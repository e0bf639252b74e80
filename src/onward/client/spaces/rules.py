"""Changing the rules by which requests reach this person's agents."""

from collections.abc import Sequence

from onward.client.spaces import finding
from onward.client.spaces.membership import change_rules
from onward.client.spaces.space import Space
from onward.core.refusal import Refusal
from onward.core.space.events import ANYONE, Effect, Rule


def rule_for(
    space: Space, effect: Effect, asker: str, agent: str, deliverable: str, files: Sequence[str]
) -> Rule:
    """From what a person typed. A folder stands for all that is in it."""
    asker, agent = _named(space, asker), _named(space, agent)
    target = space.roster.named(agent)
    if target and target.owner != space.member().name:
        raise Refusal(
            "not_allowed", f"{target.name} is not your agent. For the one that asks, use --from."
        )
    patterns = [f"{each}*" if each.endswith(("/", "\\")) else each for each in files]
    return Rule(
        effect=effect, asker=asker, agent=agent, deliverable=deliverable.strip(), files=patterns
    )


async def add(space: Space, new: Rule, at: int | None) -> int | None:
    """Put it last or at that place. Gives the number of an earlier rule that always fits first."""

    def change(old: list[Rule]) -> list[Rule]:
        if new in old and at is None:
            return old
        others = [each for each in old if each != new]
        place = len(others) if at is None else at - 1
        return [*others[:place], new, *others[place:]]

    await change_rules(space, change)
    rules = space.member().rules
    earlier = enumerate(rules[: rules.index(new)], 1)
    return next((number for number, each in earlier if _shadows(each, new)), None)


async def remove(space: Space, number: int) -> None:
    if not (meant := space.member().rules[number - 1 : number]):
        raise Refusal("unknown_rule", f"You have no rule {number}. See `onward space rule list`.")
    await change_rules(space, lambda old: [each for each in old if each not in meant])


def _named(space: Space, typed: str) -> str:
    name = finding.member_name(space, typed) if typed else ANYONE
    return "" if name == ANYONE else name


def _shadows(earlier: Rule, later: Rule) -> bool:
    fields = ("asker", "agent", "deliverable")
    wider = all(getattr(earlier, name) in ("", getattr(later, name)) for name in fields)
    return wider and not earlier.files
