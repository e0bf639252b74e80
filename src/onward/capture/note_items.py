"""A note's lists as items of the state's sections."""

import re
from collections.abc import Iterator

from onward.capture.blocks import Block
from onward.capture.note_logs import dates
from onward.capture.note_topics import LISTS, STAGES, labelled, leading_topic, topic, unbracketed
from onward.core.state import SECTIONS, Json

# The section that the lists in some place go to, and the fields that they get there.
Meaning = tuple[str, dict[str, str]] | None
Items = Iterator[tuple[str, Json]]

_BOX = re.compile(r"\[([ xX~/-]?)\](?:\s+|(?<=\[[ xX]\])(?=\w))|([✅☑☒✔✓☐⬜])\ufe0f?\s*")
_BOXES = dict.fromkeys("xX✅☑☒✔✓", "done") | dict.fromkeys("~/", "in_progress")
_STATED = re.compile(r"(?:\((in[ _]progress|blocked|done)\)|✅)\.?$", re.I)
_LEAD = re.compile(r"\*\*([^*]{1,300}?)(?:[:：]\*\*|\*\*(?: ?[:：]| [—–-]{1,2} )) ?(.+)", re.S)
_WHY = re.compile(r" (?:[—–-] )?(?:\*\*)?(?:Rationale|Reason|Why)[a-z ]{0,20}(?::\*\*|\*\*:|:) ")
_KIND = re.compile(r"`(must|must_not|budget|deadline|legal|technical)` (.+)")
# What is struck out no longer holds.
_NOTHING = re.compile(r"(none|n/a|nothing)( yet| so far)?\.?|~~[^~]+~~(\s*[(—–-].*)?", re.I)
_SECOND_FIELD = {"decisions": "rationale", "ruledOut": "reason"}
_CODE_LINES = 3


def scan(blocks: list[Block], title: Block | None) -> Items:
    above: list[tuple[int, Meaning]] = []
    # Under a heading about something else, "Tasks: ..." more likely describes than lists.
    at_top = True
    for block in blocks:
        meaning = above[-1][1] if above else None
        if block.is_list:
            yield from _items(block, meaning, at_top)
        elif block.level:
            above = [each for each in above if each[0] < block.level]
            above.append((block.level, _meaning(block.words, above[-1][1] if above else None)))
            if block.type == "heading":
                at_top = block is title or bool(dates(block.words))
        elif at_top and block.type == "paragraph" and (line := _one_item(block.words)):
            yield from _item(*line, "", [])


def _meaning(title: str, inherited: Meaning) -> Meaning:
    stage = topic(unbracketed(title))
    if inherited and inherited[0] == "tasks" and stage in STAGES:
        return "tasks", {"status": stage}
    about = leading_topic(title)
    return None if about in ("aside", "why", "offer") else LISTS.get(about, inherited)


def _one_item(text: str) -> tuple[Meaning, str] | None:
    """As in "**Next step:** patch it"."""
    about, rest = labelled(text)
    return (LISTS[about], rest) if about in LISTS and re.match(r"\W*[^\W\d]", rest) else None


def _opening(node: Block) -> str:
    return "".join(each.words for each in node.children[:1] if each.type == "paragraph")


def _items(listing: Block, meaning: Meaning, at_top: bool = False) -> Items:
    for node in (
        _with_reasons(listing) if meaning and meaning[0] in _SECOND_FIELD else listing.children
    ):
        text = _opening(node)
        box = _BOX.match(text)
        text, mark = (text[box.end() :], box[1] or box[2] or " ") if box else (text, "")
        nested = [each for each in node.children if each.is_list]
        in_tasks = not meaning or meaning[0] == "tasks"
        # In an outline, an item is the heading of those under it.
        if nested and in_tasks and not box and len(text) <= 30:
            about = topic(text)
            if about in LISTS or (meaning and about in STAGES and len(text.split()) <= 2):
                for inner in nested:
                    yield from _items(inner, _meaning(text, meaning))
                continue
        below = _paragraphs(node, in_tasks)[1:]
        # Outside a list of tasks a tick is often decoration, so only a checkbox counts there.
        if meaning or (box and not box[2]):
            yield from _item(meaning, text, mark, below)
        elif at_top and (line := _one_item(text)):
            yield from _item(*line, "", below)
        if in_tasks:
            for inner in nested:
                yield from _items(inner, None)


def _with_reasons(listing: Block) -> list[Block]:
    """Its items, of which one that is labelled "Why" goes under the one before it."""
    nodes: list[Block] = []
    for node in listing.children:
        if nodes and labelled(_opening(node))[0] == "why":
            nodes[-1].children.append(node)
        else:
            nodes.append(node._replace(children=list(node.children)))
    return nodes


def _item(meaning: Meaning, text: str, mark: str, below: list[str]) -> Items:
    name, fields = meaning or ("tasks", {})
    if mark == " " and name in _SECOND_FIELD:
        name = "tasks"
    # A cancelled item, or a question that is ticked off.
    over = mark == "-" or (name == "openQuestions" and _BOXES.get(mark) == "done")
    if text and not over and not _NOTHING.fullmatch(text):
        own = _task(text, mark, below) if name == "tasks" else _explained(name, text, below)
        yield name, fields | own


def _task(text: str, mark: str, below: list[str]) -> Json:
    status = _BOXES.get(mark)
    if not status and (stated := _STATED.search(text)):
        status = (stated[1] or "done").lower().replace(" ", "_")
    if mark and not status:
        status = "todo"
    return {"title": "\n- ".join([text, *below])} | ({"status": status} if status else {})


def _explained(name: str, text: str, below: list[str]) -> Json:
    primary = SECTIONS[name].primary
    if name == "constraints" and (kind := _KIND.fullmatch(text)):
        return {"kind": kind[1], primary: "\n- ".join([kind[2], *below])}
    if name not in _SECOND_FIELD:
        return {primary: "\n- ".join([text, *below])}
    text = _unlabelled(text, name, "tried")
    if lead := _LEAD.fullmatch(text):
        text, below = lead[1], [lead[2], *below]
    elif why := _WHY.search(text):
        text, below = text[: why.start()], [text[why.end() :], *below]
    return {primary: text, _SECOND_FIELD[name]: "\n".join(_unlabelled(p, "why") for p in below)}


def _unlabelled(text: str, *topics: str) -> str:
    about, rest = labelled(text)
    return rest if about in topics else text


def _paragraphs(block: Block, of_task: bool) -> list[str]:
    """All that it says. Within a task, a checkbox is a task of its own."""
    if block.type == "paragraph":
        return [block.words]
    if block.type == "fence":
        lines = [line.strip() for line in block.content.split("\n") if line.strip()]
        short = len(lines) <= _CODE_LINES and "`" not in block.content
        return [f"`{line}`" for line in lines] if short else ["(see the code in the document)"]
    return [
        text
        for each in block.children
        if not (of_task and (box := _BOX.match(_opening(each))) and not box[2])
        for text in _paragraphs(each, of_task)
    ]
