"""Changing the rules by which requests reach this person's agents."""

from collections.abc import Callable, Sequence

from onward.actions.spaces import InSpace
from onward.client.spaces import finding
from onward.client.spaces.overview import rules_of
from onward.client.spaces.space import Space
from onward.core.refusal import Refusal
from onward.core.space import rule_edits
from onward.core.space.events import ANYONE, MAX_PATTERNS, Effect, Rule, Rules, new_id
from onward.core.state import Json
from onward.core.text import excerpt


class RuleChange(InSpace, kw_only=True):
    """Its result lists the present requests that it lets through. A `dry_run` saves nothing.

    With `agreed`, it is refused if it would let through a task whose id is not among those.
    """

    command = "space rule"

    dry_run: bool = False
    agreed: Sequence[str] | None = None

    async def _save(self, space: Space, change: Callable[[list[Rule]], list[Rule]]) -> Json:
        event_id, signer = new_id(), space.signer()
        through: list[Json] = []

        def build() -> Rules | None:
            nonlocal through
            old = space.member().rules
            through = _let_through(space, new := change(old))
            if self.agreed is not None and any(t["taskId"] not in self.agreed for t in through):
                raise Refusal(
                    "stale_preview",
                    "Nothing was saved: this now lets through a request that you were not "
                    "shown. Run it again.",
                )
            return None if new == old else Rules(id=event_id, rules=new)

        if not self.dry_run:
            await space.write(signer, build)
            return rules_of(space) | {"letsThrough": through}
        if event := build():
            space.checked(signer, event)
        shown = rules_of(space, event.rules if event else None)
        return shown | {"status": "not_saved", "letsThrough": through}


class AddRule(RuleChange, kw_only=True):
    """It goes last, or `at` that place. A folder among `files` stands for all that is in it."""

    effect: Effect
    asker: str = ""
    agent: str = ""
    deliverable: str = ""
    files: Sequence[str] = ()
    at: int | None = None

    async def change(self, space: Space) -> Json:
        new = self._rule(space)

        def placed(old: list[Rule]) -> list[Rule]:
            meant = [rule_edits.as_meant(each) for each in old]
            others = [each for each, same in zip(old, meant, strict=True) if same != new]
            place = meant.index(new) if new in meant else len(others)
            if self.at is not None:
                place = max(self.at - 1, 0)
            return [*others[:place], new, *others[place:]]

        return await self._save(space, placed)

    def _rule(self, space: Space) -> Rule:
        asker, agent = _named(space, self.asker), _named(space, self.agent)
        target = space.roster.named(agent)
        if target and target.owner != space.member().name:
            message = f"{target.name} is not your agent. For the one that asks, use --from."
            raise Refusal("not_allowed", message)
        if not all(each.strip() for each in self.files):
            raise Refusal("invalid_input", "A file's pattern is empty. Give one, or leave it out.")
        kind, files = self.deliverable, list(self.files)
        typed = Rule(effect=self.effect, asker=asker, agent=agent, deliverable=kind, files=files)
        rule = rule_edits.as_meant(typed)
        if len(rule.files) > MAX_PATTERNS:
            raise Refusal(
                "invalid_input",
                f"A rule holds {MAX_PATTERNS} patterns, and a folder may take two. Split it up.",
            )
        return rule


class RemoveRule(RuleChange, kw_only=True):
    number: int

    async def change(self, space: Space) -> Json:
        if not (meant := dict(enumerate(space.member().rules, 1)).get(self.number)):
            message = f"You have no rule {self.number}. See `onward space rule list`."
            raise Refusal("unknown_rule", message)

        def without(old: list[Rule]) -> list[Rule]:
            # Of two equal rules, only the one that was named goes.
            if old[self.number - 1 : self.number] == [meant]:
                return old[: self.number - 1] + old[self.number :]
            return [each for each in old if each != meant]

        return await self._save(space, without)


def _let_through(space: Space, rules: list[Rule]) -> list[Json]:
    tasks = {task.id: task for task in space.unfinished()}
    found = rule_edits.let_through(space.roster, tasks.values(), space.member().name, rules)
    rows = []
    for task_id, names in found.items():
        task = tasks[task_id]
        row = {"taskId": task_id, "from": task.asker, "to": ", ".join(names)}
        # A script may be an agent's shell, and a dry run has allowed nothing.
        if finding.in_person(space.device):
            row["task"] = excerpt(task.packet.task, 160)
        rows.append(row)
    return rows


def _named(space: Space, typed: str) -> str:
    name = finding.member_name(space, typed) if typed else ANYONE
    return "" if name == ANYONE else name
