"""A chatbot's reply: what was asked for is in a code block, with a few words around it."""

import re
from typing import NamedTuple

_MAX_CHATTER = 1_000
_OPENING = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*+([\w+-]*)(?: [^`\n]*)?\t*\r?\n", re.M)
_STRUCTURE = re.compile(r"^(?:#|[-*] |\d+\. )", re.M)
# A closing offer, as "Would you like me to:" with its bullets. A short label is a note's own.
_OFFER = re.compile(
    r"^(?:[^#\n]{16,}|.*[^\0-~].*|I can.*)[:：?？]\**\s*(?:^(?:[-*]|\d+\.) (?!\[).*\s*)+", re.M
)


class Reply(NamedTuple):
    language: str
    content: str
    chatter: str

    @property
    def is_note(self) -> bool:
        # With no language it may be a script, whose comments look like titles.
        plain = self.language in ("", "text", "plaintext") and "\n## " in self.content
        return plain or self.language in ("markdown", "md")


def unwrapped(text: str) -> Reply | None:
    """None unless the code block is all there is, but for a little plain prose and an offer."""
    text = text.strip()
    if not (opening := _OPENING.search(text[:_MAX_CHATTER])):
        return None
    content, closing, after = text[opening.end() :].rpartition(f"\n{opening[1]}")
    chatter = text[: opening.start()] + after
    if not closing or len(chatter) > _MAX_CHATTER:
        return None
    if _STRUCTURE.search(text[: opening.start()] + _OFFER.sub("", after)):
        return None
    return Reply(opening[2].lower(), content, chatter)
