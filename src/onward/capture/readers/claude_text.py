"""Claude Code stores much besides prompts as the user's messages. This tells them apart."""

import re
from collections import defaultdict

from onward.capture.events import Given

_TAG = re.compile(
    r"<(/?)(system-reminder|(?:ide_|local-command-|bash-std)\w++|task-notification|teammate-message"
    r"|(?:user-prompt-submit|session-start|stop|(?:pre|post)-tool-use)-hook)\b[^>\n]{0,999}+>"
)
_MARGIN = re.compile(r"^\s*", re.M)
_AFTER_BLOCK = re.compile(
    r"(?:(?<=</task-notification>)\s*+"
    r"(?:Read the output file to retrieve the result|Full transcript available at): .*)?\s*"
)
_LAST_REMINDER = re.compile(
    r" ?<system-reminder>(?:(?!</?system-reminder>).)*+</system-reminder>\s*\Z", re.S
)
_SLASH = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.S)
# These work the program, and ask nothing of the agent.
_BUILT_IN = re.compile(
    r"/(?:model|effort|resume|rename|export|add-dir|config|mcp|plugin|theme|compact)"
)
_SHELL_TAG = re.compile(r"</?bash-(?:input|stdout|stderr)>")
_NOTIFIED = re.compile(r"<(summary|result)>(.*?)(?:</\1>|\Z)", re.S)
_REPORT_FOOTER = re.compile(r"\n?agentId: \w+ \(.*|\n?<usage>.*", re.S)
# What the program puts around a summary. It instructs its own model, and no other.
_BEFORE_SUMMARY = re.compile(
    r"\A(?:<artifact-content-authored-by-others/>\n[^\n]*\s*)?"
    r"This session is being continued from a previous conversation[^\n]*\s*"
    r"(?:<system-reminder>.*?</system-reminder>)?",
    re.S,
)
# Where this line is present it comes first, and those after it differ from release to release.
_AFTER_SUMMARY = "\nIf you need specific details from before compaction"
_LINE_AFTER_SUMMARY = re.compile(
    r"\s*$|Recent messages are preserved verbatim"
    r"|The messages after this summary are the most recent"
    r"|(?:Please c|C)ontinue the conversation from where [a-z ]{0,20} without asking the user"
)
_SHELL_OUTPUT_CHARS = 16_000


def typed(texts: list[str]) -> str:
    """What the user asked of the agent, if anything."""
    if texts[0].lstrip().startswith(("<bash-input>", "<bash-stdout>", "<bash-stderr>")):
        return ""
    text = "\n".join(filter(None, (_without_blocks(t) if "<" in t else t for t in texts)))
    name, words = slash_command(text)
    if name:
        return f"{name} {words}" if words and not _BUILT_IN.fullmatch(name) else ""
    return "" if text.isspace() else text


def _without_blocks(text: str) -> str:
    """The program's blocks start a line, except for a reminder at the very end."""
    ends = _block_ends(text)
    kept, at = [], 0
    for margin in _MARGIN.finditer(text):
        if margin.end() >= at and (end := ends.get(margin.end())):
            kept.append(text[at : margin.start()])
            at = after.end() if (after := _AFTER_BLOCK.match(text, end)) else end
    return _LAST_REMINDER.sub("", "".join(kept) + text[at:])


def _block_ends(text: str) -> dict[int, int]:
    """Where each of the program's tags is closed, by where it opens."""
    opened: defaultdict[str, list[int]] = defaultdict(list)
    ends: dict[int, int] = {}
    closed: dict[str, int] = {}
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened[tag[2]].append(tag.start())
        elif opened[tag[2]]:
            ends[opened[tag[2]].pop()] = tag.end()
            closed.setdefault(tag[2], tag.end())
    # A text that starts with a tag is the program's, even if it is cut short or quotes that tag.
    # Further in, a tag that is never closed is one that the user wrote about.
    if (first := _TAG.match(text, len(text) - len(text.lstrip()))) and not first[1]:
        ends.setdefault(first.start(), closed.get(first[2], len(text)))
    return ends


def summary(texts: list[str]) -> str:
    """What the agent itself wrote at a compaction."""
    lines = _BEFORE_SUMMARY.sub("", "\n".join(texts)).rsplit(_AFTER_SUMMARY, 1)[0].split("\n")
    while lines and _LINE_AFTER_SUMMARY.match(lines[-1]):
        lines.pop()
    return "\n".join(lines).strip()


def slash_command(text: str) -> tuple[str, str]:
    """Its name and its arguments, both empty if `text` is none."""
    if not text.lstrip().startswith(("<command-name>", "<command-message>")):
        return "", ""
    parts = dict(_SLASH.findall(text))
    return parts.get("name", "/"), parts.get("args", "").strip()


def aside(text: str, before: str) -> Given | None:
    """What a `!` command printed, or what a job in the background reported."""
    if text.startswith(("<bash-stdout>", "<bash-stderr>")) and len(text) < _SHELL_OUTPUT_CHARS:
        command = _SHELL_TAG.sub("", before) if before.startswith("<bash-input>") else "a command"
        return Given("fetched", f"the user ran {command}", _SHELL_TAG.sub("\n", text).strip())
    if text.lstrip().startswith("<task-notification>"):
        parts = dict(_NOTIFIED.findall(text))
        return Given("report", parts.get("summary", ""), parts.get("result", ""))
    return None


def report(description: str, text: str) -> Given:
    """A sub-agent's answer. One that was only started has none yet."""
    is_started = text.startswith("Async agent launched")
    return Given("report", description, "" if is_started else _REPORT_FOOTER.sub("", text))
