"""A summary holds what somebody wrote, and after it what capture took from the agent."""

from typing import NamedTuple

_MESSAGE = "**The agent's last message (its own claims, not checked):**"
_COMPACTED = "**The agent's latest summary (its own claims, not checked):**"


class Parts(NamedTuple):
    written: str = ""
    message: str = ""
    compacted: str = ""

    def joined(self) -> str:
        claims = {_MESSAGE: self.message.strip(), _COMPACTED: self.compacted.strip()}
        blocks = [self.written, *(f"{label}\n\n{text}" for label, text in claims.items() if text)]
        return "\n\n".join(filter(None, blocks))


def parts_of(summary: str) -> Parts:
    rest, _, compacted = summary.partition(_COMPACTED)
    written, _, message = rest.partition(_MESSAGE)
    return Parts(written.rstrip(), message.strip(), compacted.strip())
