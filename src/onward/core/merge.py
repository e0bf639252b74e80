"""Two sides' changes to one state, brought together by field and by line.

docs/protocol/handoffs.md gives the rules, and web/src/core/merge.ts follows the same ones.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict, cast

from onward.core.conversation import number_of
from onward.core.lines import Allowance, Lines, regions
from onward.core.operations import ORDER, section_schema
from onward.core.state import SECTIONS, Json, Section
from onward.core.unknown import same, unknown_sections

Side = Literal["mine", "theirs", "both"]

# Null is a value that an unknown field may have.
_ABSENT: Any = object()


class Overlap(TypedDict):
    """A place that the sides changed differently. A side that has nothing there is left out.

    `id` is as in a `Change`, `field` is an item's, and `line` counts from 1 in the base's text.
    """

    section: str
    id: str
    field: NotRequired[str]
    line: NotRequired[int]
    base: NotRequired[Any]
    mine: NotRequired[Any]
    theirs: NotRequired[Any]


Choose = Callable[[Overlap], Side]
# What a person chose for each overlap that they were shown.
Answers = Sequence[tuple[Overlap, Side]]


class Merged(NamedTuple):
    state: Json
    overlaps: list[Overlap]


class _Three(NamedTuple):
    base: Any
    mine: Any
    theirs: Any

    def at(self, key: str) -> "_Three":
        return _Three(*(each.get(key, _ABSENT) for each in self))

    def filled(self, empty: Any) -> "_Three":
        return _Three(*(empty if each is _ABSENT else each for each in self))

    @property
    def differ(self) -> bool:
        """Whether both sides made a change, and not the same one."""
        base, mine, theirs = self
        return not (same(base, mine) or same(base, theirs) or same(mine, theirs))

    @property
    def changed(self) -> Any:
        return self.theirs if same(self.base, self.mine) else self.mine


def merge(base: Json, mine: Json, theirs: Json, choose: Choose = lambda _: "mine") -> Merged:
    """`choose` says what stands in each overlap. Only lines can be kept from `both`."""
    merger, states = _Merger(choose), _Three(base, mine, theirs)
    state = {}
    for name, section in SECTIONS.items():
        if (value := merger.section(section, states.at(name))) and value is not _ABSENT:
            state[name] = value
    for name in sorted(unknown_sections(base | mine | theirs)):
        if (value := merger.whole({"section": name, "id": ""}, states.at(name))) is not _ABSENT:
            state[name] = value
    return Merged(state, merger.overlaps)


def _lines(text: str) -> Lines:
    return text.split("\n") if text else []


class _Merger:
    def __init__(self, choose: Choose) -> None:
        self.overlaps: list[Overlap] = []
        self._choose = choose
        self._allowance = Allowance()

    def section(self, section: Section, values: _Three) -> Any:
        place = {"section": section.name, "id": ""}
        if not values.differ:
            return values.changed
        if section.shape == "text":
            return self._text(place, values)
        if section.shape == "list":
            return self._list(section, values.filled([]))
        if section.name == "stop" and values.filled({}).at("hop").differ:
            # Parts of where two sessions stopped would describe neither.
            return self.whole(place, values)
        return self._fields(section, place, values.filled({}))

    def whole(self, place: Json, values: _Three) -> Any:
        if not values.differ:
            return values.changed
        return values.theirs if self._ask(place, values) == "theirs" else values.mine

    def _ask(self, place: Json, values: _Three) -> Side:
        present = {side: each for side, each in values._asdict().items() if each is not _ABSENT}
        self.overlaps.append(cast(Overlap, place | present))
        return self._choose(self.overlaps[-1])

    def _text(self, place: Json, values: _Three) -> Any:
        if not all(isinstance(each, str) and each for each in values[1:]):
            return self.whole(place, values)
        base, mine, theirs = map(_lines, values.filled(""))
        lines: Lines = []
        done = 0
        for region in regions(base, mine, theirs, self._allowance):
            kept = region.mine
            if region.overlaps:
                sides = base[region.start : region.end], region.mine, region.theirs
                texts = _Three(*("\n".join(each) if each else _ABSENT for each in sides))
                side = self._ask(place | {"line": region.start + 1}, texts)
                kept = {"mine": kept, "theirs": region.theirs, "both": region.theirs + kept}[side]
            lines += base[done : region.start] + kept
            done = region.end
        return "\n".join(lines + base[done:])

    def _fields(self, section: Section, place: Json, records: _Three) -> Json:
        """A record, or an item that both sides have."""
        known = section_schema(section)["properties"]
        merged = {}
        for key in sorted({key for each in records for key in each}):
            values = records.at(key)
            where = place | {"field" if section.shape == "list" else "id": key}
            is_prose = key in known and "enum" not in known[key]
            if values.differ and is_prose and isinstance(values.filled("").base, str):
                value = self._text(where, values)
            else:
                value = self.whole(where, values)
            if value is not _ABSENT:
                merged[key] = value
        return {key: merged[key] for key in records.theirs | merged if key in merged}

    def _list(self, section: Section, lists: _Three) -> list[Json]:
        if section.name == "attachments":
            parts = _Three(*([item for item in each if number_of(item)] for each in lists))
            if parts.differ:
                # Parts of two conversations make none.
                files = _Three(*([item for item in each if not number_of(item)] for each in lists))
                kept = self.whole({"section": section.name, "id": ""}, parts)
                others = self._list(section, files)
                taken = {item["id"] for item in others}
                return others + [item for item in kept if item["id"] not in taken]
        by_id = _Three(*({item["id"]: item for item in each} for each in lists))
        items = {}
        for item_id in dict.fromkeys(key for each in by_id for key in each):
            place, sides = {"section": section.name, "id": item_id}, by_id.at(item_id)
            # An attachment's size and hash only make sense together.
            if sides.differ and _ABSENT not in sides[1:] and section.name != "attachments":
                items[item_id] = self._fields(section, place, sides.filled({}))
            elif (item := self.whole(place, sides)) is not _ABSENT:
                items[item_id] = item
        return [items[item_id] for item_id in self._order(section, by_id, items)]

    def _order(self, section: Section, by_id: _Three, kept: Json) -> list[str]:
        """An item that not every side has follows its neighbour, or stays at the end."""
        shared = set(by_id.base).intersection(by_id.mine, by_id.theirs)
        after: dict[str | None, list[str]] = {}
        last: list[str] = []
        for side in by_id.theirs, by_id.mine:
            neighbour, run = None, list[str]()
            for item_id in side:
                if item_id in shared:
                    after.setdefault(neighbour, []).extend(run)
                    neighbour, run = item_id, []
                elif item_id in kept:
                    run.append(item_id)
            last += run
        order = after.get(None, [])
        orders = _Three(*([key for key in each if key in shared] for each in by_id))
        for item_id in self._moved(section, orders):
            order += [item_id, *after.get(item_id, [])]
        return list(dict.fromkeys(order + last))

    def _moved(self, section: Section, orders: _Three) -> Any:
        """Moves in separate parts of a list merge as lines do."""
        if orders.differ:
            order, found = list(orders.base), regions(*orders, self._allowance)
            for region in reversed(found):
                order[region.start : region.end] = region.mine
            if not any(each.overlaps for each in found) and sorted(order) == sorted(orders.base):
                return order
        return self.whole({"section": section.name, "id": ORDER}, orders)
