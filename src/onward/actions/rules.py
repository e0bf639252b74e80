"""Changing the rules by which requests reach this person's agents."""

from collections.abc import Callable, Sequence

from onward.actions.spaces import InSpace
from onward.client.spaces import finding
from onward.client.spaces.overview import rules_of
from onward.client.spaces.space import Space
from onward.core.refusal import Refusal
from onward.core.space.events import ANYONE, Effect, Rule, Rules, new_id
from onward.core.state import Json


class AddRule(InSpace, kw_only=True):
    """It goes last, or `at` that place. A folder among `files` stands for all that is in it."""

    command = "space rule"

    effect: Effect
    asker: str = ""
    agent: str = ""
    deliverable: str = ""
    files: Sequence[str] = ()
    at: int | None = None

    async def change(self, space: Space) -> Json:
        new = self._rule(space)

        def placed(old: list[Rule]) -> list[Rule]:
            if new in old and self.at is None:
                return old
            others = [each for each in old if each != new]
            place = len(others) if self.at is None else max(self.at - 1, 0)
            return [*others[:place], new, *others[place:]]

        await _write(space, placed)
        rules = space.member().rules
        warnings = [
            f"Rule {number} fits first, so this one never counts. Add --at {number}."
            for number, earlier in enumerate(rules[: rules.index(new)], 1)
            if _shadows(earlier, new)
        ]
        return rules_of(space) | {"warnings": warnings[:1]}

    def _rule(self, space: Space) -> Rule:
        asker, agent = _named(space, self.asker), _named(space, self.agent)
        target = space.roster.named(agent)
        if target and target.owner != space.member().name:
            message = f"{target.name} is not your agent. For the one that asks, use --from."
            raise Refusal("not_allowed", message)
        files = [f"{each}*" if each.endswith(("/", "\\")) else each for each in self.files]
        kind = self.deliverable.strip()
        return Rule(effect=self.effect, asker=asker, agent=agent, deliverable=kind, files=files)


class RemoveRule(InSpace, kw_only=True):
    command = "space rule"

    number: int

    async def change(self, space: Space) -> Json:
        if not (meant := dict(enumerate(space.member().rules, 1)).get(self.number)):
            message = f"You have no rule {self.number}. See `onward space rule list`."
            raise Refusal("unknown_rule", message)
        await _write(space, lambda old: [each for each in old if each != meant])
        return rules_of(space)


async def _write(space: Space, change: Callable[[list[Rule]], list[Rule]]) -> None:
    event_id = new_id()

    def build() -> Rules | None:
        old = space.member().rules
        return None if (new := change(old)) == old else Rules(id=event_id, rules=new)

    await space.write(space.signer(), build)


def _named(space: Space, typed: str) -> str:
    name = finding.member_name(space, typed) if typed else ANYONE
    return "" if name == ANYONE else name


def _shadows(earlier: Rule, later: Rule) -> bool:
    fields = ("asker", "agent", "deliverable")
    wider = all(getattr(earlier, name) in ("", getattr(later, name)) for name in fields)
    return wider and not earlier.files
