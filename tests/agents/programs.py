"""How the tests set up and drive each program, and how its model spells the usual steps."""

import json

from tests.agents.apis import Call
from tests.agents.model import Failure

KEY = "dummy-key-for-the-scripted-model"
_LIMIT = "The usage limit is reached"
# Gemini CLI retries after any other limit.
_DAILY_QUOTA = {
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


class Program:
    def after_setup(self, home):
        """What a user adds by hand to what `onward setup` wrote."""


class Claude(Program):
    name = "claude"
    limit = Failure(
        429, {"type": "error", "error": {"type": "rate_limit_error", "message": _LIMIT}}
    )

    def configure(self, home, project, url):
        """Write its files, as after a first start in `project`, and give its variables."""
        settings = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        write(home / ".claude.json", settings)
        write(home / ".claude/settings.json", {})
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
            "CLAUDE_CODE_MAX_RETRIES": 0,
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": 1,
            "MCP_TIMEOUT": 120_000,
        }

    def headless(self, prompt, again):
        """One turn, in its default sandbox, with a yes to whatever it would ask a person."""
        allowed = ["--permission-mode=acceptEdits", "--allowedTools=Bash,Skill,mcp__onward"]
        return ["claude", "-p", prompt, *allowed, *(["--continue"] if again else [])]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def read(self, path):
        return Call("Read", {"file_path": str(path)})

    def create(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def plan(self, items):
        """`items` are statuses by title: pending, in_progress or completed."""
        steps = [Call("ToolSearch", {"query": "select:TaskCreate,TaskUpdate"})]
        for number, (title, status) in enumerate(items.items(), 1):
            steps.append(Call("TaskCreate", {"subject": title, "description": title}))
            steps.append(Call("TaskUpdate", {"taskId": str(number), "status": status}))
        return steps

    def skill(self):
        return Call("Skill", {"skill": "onward"})

    def tool(self, name, **arguments):
        """One of Onward's tools. Claude Code gives the model a tool only once it has searched."""
        name = f"mcp__onward__{name}"

        def step(request):
            if name in request.tools:
                return Call(name, arguments)
            return [Call("ToolSearch", {"query": f"select:{name}"}), step]

        return step


class Codex(Program):
    name = "codex"
    limit = Failure(429, {"error": {"type": "usage_limit_reached", "message": _LIMIT}})

    def configure(self, home, project, url):
        settings = f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            tools.update_plan.enabled = true
            # The test's home is under /tmp, which the sandbox leaves writable. A real one is not.
            sandbox_workspace_write.exclude_slash_tmp = true

            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
            request_max_retries = 0
            stream_max_retries = 0

            [projects."{project}"]
            trust_level = "trusted"
        """
        write(home / ".codex/config.toml", "\n".join(map(str.strip, settings.splitlines())))
        return {"SCRIPTED_KEY": KEY}

    def after_setup(self, home):
        """`codex exec` cancels a write that needs a yes, and waits for no optional server."""
        file, table = home / ".codex/config.toml", "[mcp_servers.onward]\n"
        added = (
            'default_tools_approval_mode = "approve"\nrequired = true\nstartup_timeout_sec = 120\n'
        )
        file.write_text(file.read_text().replace(table, table + added))

    def headless(self, prompt, again):
        return ["codex", "exec", *(["resume", "--last"] if again else []), prompt]

    def script(self, code):
        """Its default model reaches every tool from JavaScript. The call waits for the result."""
        return Call("functions.exec", f'// @exec: {{"yield_time_ms": 170000}}\n{code}')

    def shell(self, command):
        return self.script(
            f"let last = await tools.exec_command({json.dumps({'cmd': command})})\n"
            "let output = last.output\n"
            "while (last.session_id) {\n"
            "  last = await tools.write_stdin({session_id: last.session_id, chars: ''})\n"
            "  output += last.output\n"
            "}\n"
            "text(output)"
        )

    def read(self, path):
        return self.shell(f"cat '{path}'")

    def create(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self._use(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        )

    def plan(self, items):
        plan = [{"step": title, "status": status} for title, status in items.items()]
        return self._use("update_plan", {"plan": plan})

    def skill(self):
        return self.shell("cat ~/.agents/skills/onward/SKILL.md")

    def tool(self, name, **arguments):
        return self._use(f"mcp__onward__{name}", arguments)

    def _use(self, tool, arguments):
        return self.script(f"text(await tools.{tool}({json.dumps(arguments)}))")


class Gemini(Program):
    name = "gemini"
    limit = Failure(
        429,
        {"error": {"code": 429, "message": _LIMIT, "details": [_DAILY_QUOTA]}},
    )

    def configure(self, home, project, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            # The default model has no tool for plans.
            "model": {"name": "gemini-2.5-pro"},
            "general": {
                "enableAutoUpdate": False,
                "enableAutoUpdateNotification": False,
                "maxAttempts": 1,
            },
            "privacy": {"usageStatisticsEnabled": False},
        }
        write(home / ".gemini/settings.json", settings)
        write(home / ".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}

    def headless(self, prompt, again):
        return ["gemini", "--yolo", *(["--resume", "latest"] if again else []), "-p", prompt]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def create(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def plan(self, items):
        todos = [{"description": title, "status": status} for title, status in items.items()]
        return Call("write_todos", {"todos": todos})

    def skill(self):
        return Call("activate_skill", {"name": "onward"})

    def tool(self, name, **arguments):
        return Call(f"mcp_onward_{name}", arguments)


class OpenCode(Program):
    name = "opencode"
    limit = Failure(402, {"error": {"code": "insufficient_quota", "message": _LIMIT}})

    def configure(self, home, project, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"model": {"limit": {"context": 200_000, "output": 8_000}}},
        }
        settings = {
            "model": "scripted/model",
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "share": "disabled",
        }
        write(home / ".config/opencode/opencode.json", settings)
        # Or at each start it would try to fetch the typings for plugins.
        folder, needs = home / ".config/opencode", {"dependencies": {"@opencode-ai/plugin": "*"}}
        (folder / "node_modules").mkdir()
        write(folder / "package.json", needs)
        write(folder / "package-lock.json", {"packages": {"": needs}})
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{each}": 1 for each in off} | {"npm_config_offline": "true"}

    def after_setup(self, home):
        """On a busy machine the server takes longer to start than OpenCode waits."""
        file = home / ".config/opencode/opencode.json"
        settings = json.loads(file.read_text())
        settings["mcp"]["onward"]["timeout"] = 120_000
        write(file, settings)

    def headless(self, prompt, again):
        return ["opencode", "run", *(["--continue"] if again else []), prompt]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def read(self, path):
        return Call("read", {"filePath": str(path)})

    def create(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def plan(self, items):
        todos = [{"content": c, "status": s, "priority": "high"} for c, s in items.items()]
        return Call("todowrite", {"todos": todos})

    def skill(self):
        return Call("skill", {"name": "onward"})

    def tool(self, name, **arguments):
        return Call(f"onward_{name}", arguments)


CLAUDE, CODEX, GEMINI, OPENCODE = PROGRAMS = Claude(), Codex(), Gemini(), OpenCode()
