"""What `scripts/generate` writes. A test fails when a file is out of date."""

import json
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import click

from onward.capture import blocks, documents, note_logs, note_topics, notes, plain_notes
from onward.cli.root import onward
from onward.core.briefing import ranks
from onward.core.operations import OPERATIONS, Operations
from onward.core.schema import schema_of
from onward.core.secret_rules import RULES
from onward.core.secrets import WARNING
from onward.core.space import events
from onward.core.state import SECTIONS, Json, State
from onward.tools import page
from onward.tools.table import TOOLS
from scripts import briefing_cases, plugin
from scripts.patterns import as_literal, for_javascript

ROOT = Path(__file__).parent.parent
_NOTICE = "<!-- Written by scripts/generate. Change the code, not this file. -->"
_SURFACES = {"stdio": "stdio", "hosted": "`/mcp`", "member": "`/mcp` with a Space Key"}

# What the page takes from Python, by module. `NAME:OTHER` renames one. They are TypeScript and not
# JSON so that the bundler drops their names, and in several files so that most load on demand.
_CONSTANTS = {
    "page": {
        "actions.gate": "MAX_HELD",
        "client.channels.connection": "UNPAIRED_TTL",
        "client.codes": "DEFAULT_MINUTES _MAX_TYPED_CHARS",
        "client.handoffs": "KIND _OTHER_KINDS NOT_DUE REVOKED",
        "core.codes": "ALPHABET CODE_LETTERS",
        "core.conversation": "MEDIA_TYPE:CONVERSATION_TYPE",
        "core.entry": "FORMAT_VERSION MAX_HEAD_PLAIN MAX_PART_PLAIN UNNAMED",
        "core.exports": "EXPORT_FORMAT EXPORT_VERSION",
        "core.keys": "LEVELS ID_CHARS SECRET_CHARS",
        "core.links": "MAX_LINK_CHARS",
        "core.messages": "MAX_MESSAGE_BYTES ANSWER_SEQ",
        "core.operations": "ORDER _NEEDS_CONTENT",
        "core.paging": "STRIDE _SHORT _SCRAP",
        "core.pairing": "SECRET_LETTERS VERSION:PAIRING_VERSION",
        "core.render": "UNTRUSTED DERIVED BASES TAGS _UNREMARKABLE _STOP_FIELDS",
        "core.rebasing": "OVERRULED",
        "core.lines": "MAX_MERGE_STEPS",
        "core.results": "HOSTED_CAVEAT",
        "core.retention": "DEFAULT_DAYS MAX_DAYS",
        "core.retries": "CALL_SECONDS SLOWEST_BYTES_PER_SECOND SILENCE_SECONDS RETRY_DELAYS "
        "POLL_SECONDS TURNED_AWAY PASSING FIRST_PAUSE LONGEST_PAUSE LONGEST_ASKED_PAUSE",
        "core.search": "_ACCENTS UNSPACED _BOOKKEEPING",
        "core.state": "MAX_VERSIONS",
        "core.text": "MAX_DEPTH _CONTROLS",
        "core.unknown": "NEWER",
        "core.wire": "MAX_ENTRIES MAX_ENTRY_BYTES MAX_PARTS MAX_WAIT MAX_CODE_BYTES "
        "MAX_NAMEPLATE_TTL",
    },
    "notes": {
        "capture.note_items": "_SECOND_FIELD _CODE_LINES",
        "capture.note_logs": "_MONTHS _REPLACED",
        "capture.notes": "_SHORTEST_SUMMARY",
        "capture.replies": "_MAX_CHATTER",
        "core.exports": "HANDBACK_FORMAT",
        "core.render": "PARTIAL",
    },
    "reading": {
        "client.briefing": "SEARCHED_BYTES",
        "core.conversation": "NAME FORMAT_VERSION _SPEAKERS",
        "core.overview": "BINDING _SHORTEST_TITLE _STOP_FACTS",
        "core.passages": "_SENTENCE_END _FENCED _ASKS _ASKS_WITHIN _QUESTION_CHARS",
        "core.search": "MAX_QUERY_CHARS PASSAGE_CHARS BEST",
        "tools.reading": "_BRIEFING_PAGE_BYTES",
        "tools.tool": "PAGE_BYTES",
    },
    "briefing": {
        "core.briefing": "_BRIEFLY_BINDING _SECTIONS",
        "core.briefing.findings": "_PASSAGE_CHARS _MAX_PASSAGES _KINDS _INSTRUCTIONS _FETCHED "
        "_NAME _LEARNED _LEAD_IN",
        "core.briefing.requests": "SHORT_REPLY_CHARS _OPENING_CHARS _LONGER _PATH _RULE",
        "core.briefing.work": "_SHARE _LEADS _SEARCHES _COMMANDS _RECENT_COMMANDS _LOOKS _OUTCOMES",
        "core.briefing.written": "LAST_MESSAGE_CHARS _DETAILS _LISTS _DOCUMENT_PASSAGE_CHARS",
        "core.budgets": "CHARS_PER_TOKEN",
        "core.conversation": "CUT",
        "core.hops": "REQUEST UNFINISHED QUESTION",
        "core.summaries": "_MESSAGE _COMPACTED",
    },
    "devices": {
        "core.devices.invitations": "PREFIX INVITATION_MS SEED_BYTES WORDS",
        "core.devices.lists": "FORMAT BOX_PURPOSE MAX_ENDS",
    },
    "ranks": {"core.briefing.ranks": " ".join(filter(str.isupper, vars(ranks)))},
    "spaces": {
        "checkout.patches": "VERSION:CHANGES_VERSION",
        "checkout.workspace": "CHANGES",
        "client.spaces.following": "UNREAD",
        "client.spaces.moving": "SPARE_KEY_SECONDS",
        "client.spaces.reads": "TRIES CONFIRMED_PER_PAGE LEAP_SECONDS",
        "client.spaces.records": "FOLD_VERSION",
        "core.space.events": "FORMAT NEWEST_FORMAT ANYONE MAX_EVENT_BYTES MAX_PACKET_BYTES "
        "MAX_KEYS MAX_NAME_CHARS MAX_PATTERNS",
        "core.codes": "SPACE_LETTERS",
        "core.space.fold": "KIND",
        "core.space.keys": "INVITATION_PREFIX OWNER_PURPOSE SPACE_KEY_PREFIX",
        "core.space.members": "MAX_INVITATIONS",
        "core.space.tasks": "LIFE FINISHED KEPT",
    },
}
_TYPES = {"LEVELS": "const", "LIFE": "const", "_SECOND_FIELD": "Record<string, string>"}


def files() -> dict[str, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    spec = {
        "state.schema": dialect | schema_of(State),
        "operations.schema": dialect | schema_of(Operations),
        "events.schema": dialect | events.schema(),
        "page": _page(),
        "notes": _notes(),
        "secrets": _secrets(),
    }
    return {
        **{f"spec/{name}.json": _json(value) for name, value in spec.items()},
        **{f"spec/constants/{name}.ts": _constants(each) for name, each in _CONSTANTS.items()},
        "spec/vectors/briefing.json": briefing_cases.vectors(),
        "docs/cli.md": "\n\n".join(_cli_reference()) + "\n",
        "docs/tools.md": "\n\n".join(_tool_reference()) + "\n",
        **plugin.files(ROOT),
    }


def _json(value: Json) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def _page() -> Json:
    """The tables that the page shares with Python, in the order that compresses best."""
    return {
        "sections": [
            section._asdict() | {"defaults": dict(section.defaults)}
            for section in SECTIONS.values()
        ],
        "state": schema_of(State),
        "operations": {
            name: {"verb": verb, "section": section.name}
            for name, (verb, section) in OPERATIONS.items()
        },
        "pageChars": page.PAGE_CHARS,
        "tools": page.descriptors(),
    }


def _notes() -> Json:
    """The words and patterns by which the page reads a note as Python does."""
    return {
        "english": note_topics.ENGLISH,
        "translations": note_topics.translations(),
        "qualifiers": note_topics.QUALIFIERS,
        "lists": note_topics.LISTS,
        "stages": note_topics.STAGES,
        "rewrites": blocks.REWRITES,
        "labelRewrites": blocks.LABEL_REWRITES,
        "maxLines": blocks.MAX_LINES,
        "maxTokens": blocks.MAX_TOKENS,
        "greeting": plain_notes.GREETING,
        "dates": note_logs.DATES,
        "superseded": note_logs.SUPERSEDED,
        "remarks": {
            "noFields": notes.NO_FIELDS,
            "cut": notes.CUT,
            "unmarked": plain_notes.UNMARKED,
            "passed": note_logs.PASSED,
            "unordered": note_logs.UNORDERED,
            "manifest": documents.MANIFEST,
        },
    }


def _constants(wanted: dict[str, str]) -> str:
    lines = ["// Written by scripts/generate. Change the Python, not this file."]
    for module, names in wanted.items():
        for name, _, other in (each.partition(":") for each in names.split()):
            value = _literal(getattr(import_module(f"onward.{module}"), name))
            cast = f" as {_TYPES[name]}" if name in _TYPES else ""
            lines.append(f"export const {other or name.lstrip('_')} = {value}{cast};")
    return "\n".join(lines) + "\n"


def _literal(value: object) -> str:
    if isinstance(value, re.Pattern):
        return as_literal(value)
    return json.dumps(value, ensure_ascii=False)


def _secrets() -> Json:
    rules = [
        {"kind": rule.kind, "starts": rule.starts}
        | {"pattern": for_javascript(rule.pattern), "accepts": for_javascript(rule.accepts)}
        for rule in RULES
    ]
    return {"warning": WARNING, "rules": rules}


def contexts(
    command: click.Command = onward, name: str = "onward", parent: click.Context | None = None
) -> Iterator[click.Context]:
    """One for every command and group."""
    context = click.Context(command, parent, name, terminal_width=96, **command.context_settings)
    yield context
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            if (inner := command.get_command(context, each)) and not inner.hidden:
                yield from contexts(inner, each, context)


def _cli_reference() -> Iterator[str]:
    yield from ("# Command reference", _NOTICE)
    yield (
        "A command prints its result alone on standard output, and all else on standard error. "
        "With `--json` the\nresult has the matching tool's shape, unpaged. The exit status is 0 "
        "for done, 1 for refused or failed, and 2\nfor wrong usage."
    )
    for context in contexts():
        yield f"## {context.command_path}"
        yield f"```text\n{context.get_help()}\n```"


def _tool_reference() -> Iterator[str]:
    yield from ("# Tool reference", _NOTICE)
    yield (
        'A refusal is a returned value, `{status: "refused", reason, message, ...}`, with what '
        "the agent needs to\nrecover in one more call. Each result is whole in both text and "
        "`structuredContent`, and pages stay under 8 KB."
    )
    on_page = {each["name"]: each for each in page.descriptors()}
    for name in dict.fromkeys([*(tool.name for tool in TOOLS), *on_page]):
        variants = [tool for tool in TOOLS if tool.name == name]
        surfaces = [_SURFACES[each] for tool in variants for each in tool.surfaces]
        yield f"## {name}"
        yield f"On: {', '.join(dict.fromkeys(surfaces + ['the page'] * (name in on_page)))}."
        if not variants:
            yield from (on_page[name]["description"], *_arguments(on_page[name]["inputSchema"]))
            continue
        first, *others = variants
        yield from (first.description, *_arguments(first.input_schema))
        for tool in others:
            if extra := _beyond(tool.input_schema, first.input_schema):
                yield f"On {_SURFACES[tool.surfaces[0]]} it also takes:"
                yield from _arguments(extra)
            if lacking := _beyond(first.input_schema, tool.input_schema):
                names = ", ".join(f"`{each}`" for each in lacking["properties"])
                yield f"On {_SURFACES[tool.surfaces[0]]} it does not take {names}."


def _beyond(schema: Json, other: Json) -> Json | None:
    known = other.get("properties", {})
    extra = {key: each for key, each in schema.get("properties", {}).items() if key not in known}
    return schema | {"properties": extra} if extra else None


def _arguments(schema: Json) -> Iterator[str]:
    rows = [
        f"| `{name}`{' (required)' * (name in schema.get('required', ()))} | {_type(field)} "
        f"| {field.get('description', '').replace('|', '&#124;')} |"
        for name, field in schema.get("properties", {}).items()
    ]
    if rows:
        yield "\n".join(["| Argument | Type | Meaning |", "|---|---|---|", *rows])


def _type(field: Json) -> str:
    if "items" in field:
        return f"list of {_type(field['items'])}"
    if "properties" in field:
        return f"`{{{', '.join(field['properties'])}}}`"
    if "enum" in field:
        return ", ".join(f"`{each}`" for each in field["enum"])
    return str(field.get("type", "any"))


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, encoding="utf-8", newline="\n")
