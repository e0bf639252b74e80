"""Operations that were made for one version, carried onto a later one."""

from collections.abc import Sequence
from typing import NamedTuple

from onward.core.diff import Change, changes_between, in_brief
from onward.core.merge import Answers, Overlap, Side, merge
from onward.core.operations import OPERATIONS, Applied, apply_operations
from onward.core.refusal import Refusal
from onward.core.revision import revised_state
from onward.core.state import SECTIONS, Json
from onward.core.text import excerpt
from onward.core.unknown import same

OVERRULED = "The person kept what others had written in place of some of these changes."


class Rebased(NamedTuple):
    """`applied` may be written only if nothing is `unanswered`."""

    applied: Applied
    unanswered: list[Overlap]
    overruled: list[Overlap]


def rebased(base: Json, operations: object, current: Json, answers: Answers = ()) -> Rebased:
    def answer(overlap: Overlap) -> Side | None:
        return next((side for asked, side in answers if same(asked, overlap)), None)

    mine = apply_operations(base, operations)
    meant, appended = mine.state, _only_appended(mine.operations)
    if appended:
        meant = meant | {"markdown": base.get("markdown", "")}
    state, overlaps = merge(base, meant, current, lambda overlap: answer(overlap) or "mine")
    if appended:
        state = apply_operations(state, appended).state
    unanswered = [each for each in overlaps if not answer(each)]
    overruled = [each for each in overlaps if answer(each) == "theirs"]
    if not unanswered:
        if same(state, current) and mine.touched & _places(changes_between(base, current)):
            raise Refusal("no_change", "No version was written: the latest would stay as it is.")
        # Two changes that each fit may pass a limit together.
        revised_state(current, state)
    undone = _subjects(base, _places(overruled) - _places(changes_between(current, state)))
    reasons = [each for each in mine.reasons if each.text not in undone]
    return Rebased(mine._replace(state=state, reasons=reasons), unanswered, overruled)


def _only_appended(operations: list[Json]) -> list[Json]:
    """What is appended to the document belongs at its end, whatever that is by now."""
    own = [
        each
        for each in operations
        if each.get("section") == "markdown"
        or (not each.get("section") and OPERATIONS[each["op"]][1].name == "markdown")
    ]
    return own if all(each["op"] == "append_markdown" for each in own) else []


def _places(found: Sequence[Change | Overlap]) -> set[tuple[str, str]]:
    return {(each["section"], each["id"]) for each in found}


def _subjects(state: Json, places: set[tuple[str, str]]) -> set[str]:
    """The items at those places, as a reason names them."""
    return {
        excerpt(item[section.primary])
        for name, section in SECTIONS.items()
        if section.shape == "list"
        for item in state.get(name, [])
        if (name, item["id"]) in places
    }


def stale_base(
    versions: tuple[int, int], base: Json, current: Json, overlaps: Sequence[Overlap] = ()
) -> Refusal:
    """For a write on the first of `versions`, when the handoff is at the second."""
    theirs, (old, new) = changes_between(base, current), versions
    advice = "or set rebase, which goes through unless you changed the same fields or lines"
    more: Json = {}
    if places := _places(overlaps):
        advice = "because your changes overlap what is listed in conflicts"
        more["conflicts"] = [
            in_brief(each)
            for each in theirs
            if places & {(each["section"], each["id"]), (each["section"], "")}
        ]
    return Refusal(
        "stale_base",
        f"Nothing was written: this is based on version {old}, and the handoff is now at {new}. "
        f"Read what changed and contribute against version {new}, {advice}.",
        currentVersion=new,
        changes=[in_brief(each) for each in theirs],
        **more,
    )
