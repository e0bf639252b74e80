"""One module for each transcript format. To add a format, write its module and list it here."""

from onward.capture.readers import chatgpt, claude_ai, claude_code, codex, gemini, opencode, pi
from onward.capture.source import Format

FORMATS: dict[str, Format] = {
    module.FORMAT.agent: module.FORMAT
    for module in (claude_code, codex, gemini, opencode, pi, chatgpt, claude_ai)
}
