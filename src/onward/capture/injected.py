"""Text that Onward itself gives an agent. It is never captured as the user's words."""

import re

from onward.capture import resume_prompt

_OPEN, _CLOSE = "<onward_context>", "</onward_context>"
_MARKED = re.compile(rf"\s?{_OPEN}(?:(?!{_OPEN}).)*?{_CLOSE}\s*", re.S)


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
