"""Text that Onward itself gives an agent. It is never captured as the user's words."""

import re

from onward.capture import resume_prompt
from onward.capture.events import Step
from onward.core.hops import NAMED

_OPEN, _CLOSE = "<onward_context>", "</onward_context>"
_MARKED = re.compile(rf"\s?{_OPEN}(?:(?!{_OPEN}).)*?{_CLOSE}\s*", re.S)
_NAMED = re.compile(re.escape(NAMED.partition("{}")[0]).encode() + rb"(h[0-9a-f]{11})\b")
_READS = re.compile(r"\bonward\b.* (?:read|resume)\b")
_FILE = re.compile(r"[/\\](?:briefings|onward)[/\\](b\w{8})[/\\]handoff\.md")
_LOOKED_AT = 4_000


def marked(text: str) -> str:
    """`text` as a hook or a worker should pass it, wherever the program then stores it."""
    inert = re.sub(r"<(/?onward_context)>", r"[\1]", text)
    return f"{_OPEN}\n{inert}\n{_CLOSE}"


def typed(prompt: str) -> str:
    """What is left of a prompt without what Onward put there."""
    if briefing_in(prompt):
        return ""
    return _MARKED.sub("\n", prompt).strip() if _OPEN in prompt else prompt


def briefing_in(prompt: str) -> str:
    """The name of the briefing's folder, if this is the prompt of `onward resume`."""
    return resume_prompt.folder_in(prompt)


def handoff_read_by(step: Step) -> str:
    """The reference of the handoff whose briefing this step got from a tool or a command."""
    if not (step.tool.endswith("read_handoff") or _READS.search(step.command[:_LOOKED_AT])):
        return ""
    output = step.output
    start = output.encode(errors="replace") if isinstance(output, str) else bytes(output)
    return match[1].decode() if (match := _NAMED.search(start, 0, _LOOKED_AT)) else ""


def briefing_read_by(step: Step) -> str:
    """The name of the folder whose briefing this step opened."""
    match = _FILE.search((step.command or step.target)[:_LOOKED_AT])
    return match[1] if match and step.outcome in ("passed", "unknown") else ""
