"""What a program's module says about it. Its paths follow the environment at the time of asking."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from onward.agents.limits import Signs
from onward.core.state import Json
from onward.programs import on_path

SERVER_NAME = "onward"


class Bounds(NamedTuple):
    """An unattended agent writes in `worktree` alone, and not in its repository's folder `git`.

    It reads `briefing`, and nothing in `hidden`. `scratch` is for files that configure it.
    `extra` are its owner's own options, which will follow the others and may widen all this.
    """

    worktree: Path
    git: Path
    briefing: Path
    hidden: Path
    scratch: Path
    extra: Sequence[str]


class Confined(NamedTuple):
    arguments: list[str]
    variables: dict[str, str]


def less_onwards(variables: Mapping[str, object]) -> dict[str, str]:
    """Without Onward's own, and any that holds one of its keys."""
    # Every hook loads this module, and has no time for that one.
    from onward.core import secrets

    return {
        name: str(value)
        for name, value in variables.items()
        if not name.upper().startswith("ONWARD_")
        and not any(found.kind == "Onward key" for found in secrets.find(str(value)))
    }


class Program(ABC):
    """An MCP client."""

    name: str
    title: str
    aliases: tuple[str, ...] = ()
    command = ""
    # The key of its transcripts in `capture.readers.FORMATS`, and the variables that move them.
    reader = ""
    reader_variables: tuple[str, ...] = ()
    # In its settings: the key of the servers, and the key of one server's variables.
    servers_key = "mcpServers"
    variables_key = "env"
    # How a value there refers to a variable. Empty: it needs no reference. None: it has no way.
    reference: str | None = ""

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Its own folder, which exists once it has been used."""

    @property
    @abstractmethod
    def settings(self) -> Path:
        """The file that lists its MCP servers."""

    @property
    def skills(self) -> Path | None:
        return Path.home() / ".agents" / "skills"

    @property
    def is_installed(self) -> bool:
        return self.folder.is_dir() or bool(self.command and on_path(self.command))

    def server_path(self, settings: Json) -> tuple[str, ...]:
        """The keys that lead to Onward's entry."""
        return self.servers_key, SERVER_NAME

    def server(self, command: list[str], variables: Sequence[str]) -> Json:
        """The entry for a server that `command` starts, and that reads `variables`."""
        return {"type": "stdio", "command": command[0], "args": command[1:]}


class TerminalProgram(Program):
    """One that Onward can start."""

    # For each event of its hooks, the word that follows `onward hook`. Empty: it takes a script.
    hook_events: ClassVar[dict[str, str]] = {}
    # The tools before which `onward hook call` runs.
    hook_matcher = ".*stage_handoff"
    # What the user has to do before hooks run.
    hook_advice = ""
    # The variable that names a file for its log, if a limit shows there.
    log_variable = ""
    shows_limit_only_on_screen = False
    # What it loads from a project's root whatever `confined` says.
    project_settings: tuple[str, ...] = ()
    # The empty folders that its sandbox makes in a worktree's main checkout, the innermost first.
    litter: tuple[str, ...] = ()

    @property
    def hooks_file(self) -> Path:
        return self.folder / "settings.json"

    def keeps(self, transcript: Path) -> bool:
        """Whether a transcript that a hook names is one of this program's."""
        return transcript.resolve().is_relative_to(self.folder.resolve())

    @abstractmethod
    def briefed(self, prompt: str, folder: Path) -> list[str]:
        """The arguments for a session that opens with `prompt`, and reads `folder` unasked."""

    @abstractmethod
    def headless(self, prompt: str, folder: Path) -> list[str]:
        """As `briefed`, for one turn with no terminal. It has no more rights than it is set to."""

    @abstractmethod
    def confined(self, prompt: str, bounds: Bounds) -> Confined:
        """As `headless`, for a stranger's task: its narrowest rights, and no MCP server.

        It prints its answer, and nothing else, on standard output.
        """

    def lacks_sandbox(self) -> str:
        """Why `confined` gives it no sandbox on this machine. Empty if it does."""
        return f"{self.title} has no sandbox that Onward can turn on."

    def stoppable(self, command: Sequence[str]) -> list[str]:
        """`command`, for a terminal, such that stopping it ends its session and no other."""
        return list(command)

    @abstractmethod
    def limit(self, signs: Signs) -> str:
        """What it said of the usage limit at which it stands now. Empty if it is at none."""

    def readable_folder(self, project: Path) -> Path | None:
        """A folder outside `project` that it reads unasked, where no argument can allow one."""
        return None

    def sandbox_advice(self) -> str:
        """If this process runs in the program's sandbox: what that forbids, and the way round."""
        return ""


def folder_in(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def xdg_config() -> Path:
    return folder_in("XDG_CONFIG_HOME", Path.home() / ".config")
