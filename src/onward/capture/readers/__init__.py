"""One module for each transcript format. To add a format, write its module and list it here."""

from onward.capture.readers import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    copilot,
    cursor,
    gemini,
    opencode,
    pi,
    vscode,
)
from onward.capture.source import Format

# Of two signatures that match at one place the later counts: OpenCode's matches any database.
FORMATS: dict[str, Format] = {
    module.FORMAT.agent: module.FORMAT
    for module in (
        claude_code,
        codex,
        gemini,
        opencode,
        copilot,
        vscode,
        cursor,
        pi,
        chatgpt,
        claude_ai,
    )
}
