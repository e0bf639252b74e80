"""A Markdown note as state: kept whole, with what it plainly lists copied into fields."""

import re
from collections.abc import Iterator

from onward.capture import note_logs, plain_notes
from onward.capture.blocks import Block, parse
from onward.capture.note_items import scan
from onward.capture.note_topics import LISTS, labelled, leading_topic, topic, unbracketed
from onward.core.diff import operations_between
from onward.core.exports import Imported
from onward.core.operations import checked_state
from onward.core.state import MAX_ITEM_CHARS, MAX_ITEMS, MAX_MARKDOWN_CHARS, SECTIONS, Json

NO_FIELDS = (
    "No tasks, decisions, constraints or questions were found in this note. Its text is kept "
    "whole. To get those fields, use checkboxes, or lists under headings such as “Next steps”."
)
CUT = "This note is so long that only its start became fields. It is kept whole."

_BOLD = re.compile(r"\A\*\*([^*]+)\*\*\Z")
# As "**Date:** Monday", which is about the note and not the work.
_FACT = re.compile(r"\*\*[^*]{1,40}([:：]\*\*|\*\*[:：])|[^ :：]{1,20}( [^ :：]{1,20})?(: |：)")
# A status such as "done" is too short to say where the work stands.
_SHORTEST_SUMMARY = 12


def read_note(text: str) -> Imported:
    if len(text) > MAX_MARKDOWN_CHARS:
        # Too long to be worth parsing; the state's own check says so.
        return Imported({"markdown": text})
    stated, blocks, cut, unmarked = parse(text)
    blocks, of_log = note_logs.current(blocks)
    title = _title(blocks)
    objective = _objective(stated or (title.words if title else ""), blocks)
    lists, clipped = _fitted(scan(blocks, title))
    state: Json = {"objective": _clipped(objective), "markdown": text} | lists
    if summary := _labelled_summary(blocks) or (_introduction(blocks, title) if lists else ""):
        state["summary"] = _clipped(summary)
    remarks = [
        f"The note's {name} pass the limits of that field, which holds only their start. "
        "The document holds all of them."
        for name in sorted(clipped)
    ]
    if lists:
        remarks += filter(None, [of_log, plain_notes.UNMARKED if unmarked else ""])
    elif not cut and any(block is not title for block in blocks):
        remarks.append(NO_FIELDS)
    return Imported(state, (), (*remarks, CUT) if cut else tuple(remarks))


def _fitted(items: Iterator[tuple[str, Json]]) -> tuple[dict[str, list[Json]], set[str]]:
    """The items by section, within the limits, and the sections that those cut short."""
    lists: dict[str, list[Json]] = {}
    clipped, said = set(), set()
    for name, item in items:
        fitted = {key: _clipped(value) for key, value in item.items()}
        kept = lists.setdefault(name, [])
        # Two phases can each have a task "Test", but a decision that is said twice is one.
        if name != "tasks" and (name, *fitted.items()) in said:
            continue
        said.add((name, *fitted.items()))
        if fitted != item or len(kept) == MAX_ITEMS:
            clipped.add(name)
        if len(kept) < MAX_ITEMS:
            kept.append(fitted)
    return lists, clipped


def note_operations(state: Json, text: str, reason: str = "") -> list[Json]:
    """Operations that replace the document, and carry its changes into the fields made from it.

    Fields that came from elsewhere, or that the new document lists as the old one did, stay.
    """
    old = checked_state(read_note(state["markdown"]).state) if state.get("markdown") else {}
    new = checked_state(read_note(text).state)
    target = state | {"markdown": text}
    for name in ("objective", "summary"):
        changed = new.get(name) != old.get(name) and (name in new or name == "summary")
        if changed and state.get(name) in (None, old.get(name)):
            target.pop(name, None)
            target |= {name: new[name]} if name in new else {}
    for name in {section for section, _ in LISTS.values()}:
        key = SECTIONS[name].primary
        before = {item[key]: item for item in old.get(name, [])}
        after = {item[key]: item for item in new.get(name, [])}
        kept = [
            item | after[item[key]]
            if item[key] in after and after[item[key]] != before.get(item[key])
            else item
            for item in state.get(name, [])
            if item[key] in after or item[key] not in before
        ]
        present = {item[key] for item in kept} | set(before)
        target[name] = kept + [item for each, item in after.items() if each not in present]
    return operations_between(state, target, reason)


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_ITEM_CHARS else text[: MAX_ITEM_CHARS - 1] + "…"


def _objective(title: str, blocks: list[Block]) -> str:
    title = _BOLD.sub(r"\1", title).strip()
    about, rest = labelled(title)
    if title and topic(title) not in ("untitled", "summary"):
        return rest if about == "objective" else title
    for index, block in enumerate(blocks):
        if said := _said(block, "objective"):
            return said
        if block.level and topic(block.words) == "objective":
            for below in blocks[index + 1 : index + 2]:
                if below.type == "paragraph":
                    return below.words
    return title


def _said(block: Block, wanted: str) -> str:
    """What follows the label `wanted`, in a paragraph or in one of a list's items."""
    firsts = [node.children[0] for node in block.children if node.children]
    for each in firsts if block.is_list else [block]:
        about, rest = labelled(each.words if each.type == "paragraph" else "")
        if about == wanted:
            return rest
    return ""


def _title(blocks: list[Block]) -> Block | None:
    """The first top heading, one that stands above all others, or the line that opens the note."""
    levels = [block.level for block in blocks if block.type == "heading"]
    above_all = levels[0] if levels[1:] and levels[0] < min(levels[1:]) else 1
    for block in blocks:
        opens = (
            block is blocks[0] and block.level and block.words.rstrip("*_")[-1:] not in (":", "：")
        )
        if (block.level in (1, above_all) or opens) and topic(unbracketed(block.words)) not in (
            *LISTS,
            "objective",
        ):
            return block
    return None


def _labelled_summary(blocks: list[Block]) -> str:
    """Under the first heading or label such as "Current status"."""
    headings = 0
    for index, block in enumerate(blocks):
        headings += block.type == "heading"
        # Further down, a line with that label is about one part of the work.
        if headings <= 1 and len(said := _said(block, "summary")) >= _SHORTEST_SUMMARY:
            return said
        if block.level and leading_topic(block.words) == "summary":
            below = "\n\n".join(map(_prose, _until_heading(blocks, index))).strip()
            if below:
                return below
    return ""


def _introduction(blocks: list[Block], title: Block | None) -> str:
    """The paragraphs between the title and the first list or heading."""
    paragraphs = []
    for block in _until_heading(blocks, blocks.index(title)) if title else ():
        if block.is_list or block.level:
            break
        if not _FACT.match(block.words) and not labelled(block.words)[0]:
            paragraphs.append(block.words)
    return "\n\n".join(paragraphs)


def _until_heading(blocks: list[Block], index: int) -> Iterator[Block]:
    for block in map(blocks.__getitem__, range(index + 1, len(blocks))):
        if block.type == "heading" or (block.level and leading_topic(block.words)):
            return
        if block.type == "paragraph" or block.is_list:
            yield block


def _prose(block: Block) -> str:
    if not block.is_list:
        return block.words
    return "\n".join(f"- {node.children[0].words}" for node in block.children if node.children)
