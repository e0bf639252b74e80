"""The agent programs. Each has one module, with all that Onward knows about it."""

from onward.agents.claude import Claude
from onward.agents.claude_desktop import ClaudeDesktop
from onward.agents.codex import Codex
from onward.agents.copilot import Copilot
from onward.agents.cursor import Cursor
from onward.agents.gemini import Gemini
from onward.agents.opencode import OpenCode
from onward.agents.pi import Pi
from onward.agents.program import Program, TerminalProgram
from onward.agents.vscode import VSCode

PROGRAMS: dict[str, Program] = {
    each.name: each
    for each in (
        Claude(),
        ClaudeDesktop(),
        Codex(),
        Gemini(),
        Cursor(),
        VSCode(),
        OpenCode(),
        Copilot(),
        Pi(),
    )
}
STARTABLE = {name: each for name, each in PROGRAMS.items() if isinstance(each, TerminalProgram)}
