"""The Markdown that `onward read` and `onward export` print, edited or not, as state again."""

import contextlib
import re

from onward.core.diff import operations_between
from onward.core.exports import Imported
from onward.core.operations import section_schema
from onward.core.refusal import Refusal
from onward.core.render import BASES, DERIVED, HEADING, PARTIAL, TAGS, render_state
from onward.core.revision import revised_state
from onward.core.schema import checked, schema_of
from onward.core.state import MAX_ITEMS, SECTIONS, Json, Section, State
from onward.core.text import check_amount, decode_json, excerpt, printable
from onward.core.unknown import NEWER, carried_remarks, unknown_sections

_TITLE = re.compile(r"\s*# Handoff, version \d+(?: of \d+|, seal [0-9a-f]{8})[ \t]*\r?\n")
_DOCUMENT = re.compile(r"^## Document[ \t]*(?:\r?\n){1,2}", re.M)
_BY_TITLE = {section.title: section for section in SECTIONS.values()}
_NEWER_LINE = re.compile(rf"^{NEWER}: (\{{.*\}}) *\Z", re.M)
_MARKS = (
    rf"\((?:({'|'.join(BASES.values())}), )?(?:hop \d+, (?:[^(),]+, )?)?id ([a-z0-9]{{2,16}})\)"
)


def read_printout(text: str) -> Imported | None:
    """None if `text` is not one."""
    if not (title := _TITLE.match(text)):
        return None
    check_amount(text)
    fields, *document = _DOCUMENT.split(text[title.end() :], 1)
    if title[0].endswith("\r\n"):
        fields = fields.replace("\r\n", "\n")
    facts, *sections = re.split(rf"^{HEADING}$", fields, flags=re.M)
    if PARTIAL in facts:
        raise Refusal("invalid_input", "This is only part of a handoff. Read it without --section.")
    if stray := re.search(r"^(?!>)[^\n]*\S", facts, re.M):
        raise _misplaced(stray[0], "is under no section's heading")
    state: Json = {"markdown": document[0]} if document else {}
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading == NEWER:
            state |= unknown_sections(_newer(body))
            continue
        section, body = _BY_TITLE[heading], body.strip("\n")
        if section.name in state:
            raise _misplaced(f"## {heading}", "is there twice")
        if section.shape == "text":
            state[section.name] = re.sub(rf"^\\(?=\\*{HEADING}\r?$)", "", body, flags=re.M)
        elif section.shape == "record":
            state[section.name] = _record(section, _bullets(body))
        else:
            # One item past the limit is enough for the state's own check to refuse.
            state[section.name] = [_item(section, each) for each in _bullets(body)[: MAX_ITEMS + 1]]
    if state.get("objective", "").endswith(mark := f"\n\n({DERIVED})"):
        state["objective"] = state["objective"].removesuffix(mark)
        state.setdefault("capture", {})["derivedObjective"] = state["objective"]
    remark = "Markdown holds no attachments, so they are left out. The JSON export holds them."
    remarks = (remark,) if state.pop("attachments", None) else ()
    newer = carried_remarks(state)
    return Imported(state, (), remarks + newer, carried=bool(newer))


def printout_operations(base: Json, text: str, reason: str = "") -> list[Json] | None:
    """What someone changed in a printout of `base`. What printing alone changes is no change."""
    if not (printout := read_printout(text)):
        return None
    edited = revised_state(base, printout.state)

    def printed(state: Json, name: str) -> str:
        if SECTIONS[name].shape == "list":
            state = {name: [{"id": ""} | item for item in state.get(name, [])]}
        return printable(render_state(state, [name]).replace("\r\n", "\n")).rstrip("\n")

    changed = {
        name: edited.get(name)
        for name in SECTIONS
        if name != "attachments" and printed(base, name) != printed(edited, name)
    }
    target = {name: value for name, value in (base | changed).items() if value}
    return operations_between(base, target, reason)


def _bullets(body: str) -> list[str]:
    before, *bullets = re.split(r"^[-*] ", body, flags=re.M)
    if stray := re.search(r"^(?![-*] )[^ \n][^\n]*", body, re.M) or re.search(r"\S.*", before):
        raise _misplaced(stray[0], "is in a list, but is no item of it")
    return [each.rstrip("\n").replace("\n  ", "\n") for each in bullets]


def _newer(text: str) -> Json:
    """The unknown data that was printed as JSON."""
    with contextlib.suppress(Refusal):
        if isinstance(value := decode_json(text), dict):
            return value
    raise _misplaced(text, "is no longer the JSON that was printed")


def _record(section: Section, bullets: list[str]) -> Json:
    fields: Json = {}
    newer: Json = {}
    for text in bullets:
        if line := _NEWER_LINE.match(text):
            newer |= _newer(line[1])
        else:
            key, _, value = text.partition(": ")
            fields[key] = value
    # Only the marked line is carried. Any other unknown name is a slip.
    checked({section.name: dict.fromkeys(fields, "")}, schema_of(State), "the handoff's state")
    return fields | newer


def _item(section: Section, text: str) -> Json:
    """The inverse of `render_item`. An item that someone added needs no marks."""
    fields = section_schema(section)["properties"]
    item: Json = {}
    if line := _NEWER_LINE.search(text, 1):
        item, text = _newer(line[1]), text[: line.start() - 1]
    box = re.match(r"\[([ xX])\] ", text) if section.name == "tasks" else None
    text = text[box.end() :] if box else text
    for key in fields.keys() & TAGS:
        for value in fields[key]["enum"]:
            if text.startswith(tag := f"**{value.replace('_', ' ')}:** "):
                item[key], text = value, text.removeprefix(tag)
                break
    if box and box[1] != " ":
        item["status"] = "done"
    first, newline, rest = text.partition("\n")
    if marks := re.search(rf"(?:^| ){_MARKS} *$", first):
        item["id"] = marks[2]
        if marks[1]:
            item["basis"] = next(basis for basis, words in BASES.items() if words == marks[1])
        text = first[: marks.start()] + newline + rest if marks.start() else rest
    details = fields.keys() - {"id", "basis", section.primary, *TAGS}
    # Each reaches to the end of what is left, so the last goes first.
    for key in sorted(details, key=lambda key: -text.find(f"\n{key.capitalize()}:")):
        # Known beforehand, or every fence within the text would be tried to its end.
        fence = last if re.fullmatch("`{3,}", last := text.rpartition("\n")[2]) else "(?!)"
        pattern = rf"\n{key.capitalize()}:(?: (.*)|\n{fence}\n(.*)\n{fence}\Z)"
        if detail := re.search(pattern, text, re.S):
            item[key], text = detail[1] or detail[2] or "", text[: detail.start()]
    return item | {section.primary: text}


def _misplaced(line: str, fault: str) -> Refusal:
    return Refusal(
        "invalid_input",
        f"This is a handoff as Onward prints it, but “{excerpt(line, 60)}” {fault}. "
        "Mend that, or remove the first line to take it all as a note.",
    )
