"""The names that `--from` takes. They are apart from the readers, which are slow to import."""

AGENTS = ("claude", "codex", "gemini", "opencode", "copilot", "vscode", "cursor", "pi")
