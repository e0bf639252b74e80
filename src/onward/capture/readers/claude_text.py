"""Claude Code stores much besides prompts as the user's messages. This tells them apart."""

import re

from onward.capture.events import Given

_FAMILY = "ide_|local-command-|bash-std"
_TAG = (
    rf"system-reminder|(?:{_FAMILY})\w+|task-notification|teammate-message"
    r"|(?:user-prompt-submit|session-start|stop|(?:pre|post)-tool-use)-hook"
)
# Further into a prompt, a tag that is never closed is one that the user wrote about. The search for
# its end stops where the next of its family could start a search, which keeps the work linear.
_INJECTED = re.compile(
    rf"(?:\A|(?<=\n))\s{{0,99}}<(?=({_FAMILY}|{_TAG}))({_TAG})\b[^>\n]{{0,999}}>"
    r"(?:(?!<\2|\n\s{0,99}<\1).)*?</\2>\s*"
    r"| ?<system-reminder>(?:(?!</?system-reminder>).)*+</system-reminder>\s*\Z"
    rf"|\A\s*<({_TAG})\b[^>\n]*>(?:.*</\3>\s*|.*)",
    re.S,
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
    r"\AThis session is being continued from a previous conversation[^\n]*\s*"
    r"(?:<system-reminder>.*?</system-reminder>)?",
    re.S,
)
_LINE_AFTER_SUMMARY = re.compile(
    r"\s*$|If you need specific details from before compaction"
    r"|The messages after this summary are the most recent"
    r"|(?:Please c|C)ontinue the conversation from where [a-z ]{0,20} without asking the user"
)
_SHELL_OUTPUT_CHARS = 16_000


def typed(texts: list[str]) -> str:
    """What the user asked of the agent, if anything."""
    if texts[0].lstrip().startswith(("<bash-input>", "<bash-stdout>", "<bash-stderr>")):
        return ""
    text = "\n".join(filter(None, (_INJECTED.sub("", t) if "<" in t else t for t in texts)))
    name, words = slash_command(text)
    if name:
        return f"{name} {words}" if words and not _BUILT_IN.fullmatch(name) else ""
    return "" if text.isspace() else text


def summary(texts: list[str]) -> str:
    """What the agent itself wrote at a compaction."""
    lines = _BEFORE_SUMMARY.sub("", "\n".join(texts)).split("\n")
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
