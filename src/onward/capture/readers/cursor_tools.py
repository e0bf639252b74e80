"""Cursor's tools. The editor's database and the agent's transcripts name each differently."""

from collections.abc import Iterator
from typing import Any

from onward.capture import events
from onward.capture.events import Event, Given, Step, objects, string
from onward.capture.shell import patch_edits
from onward.core.state import Json

_SHELLS = ("Shell", "run_terminal_cmd", "run_terminal_command_v2")
_READS = ("Read", "ReadFile", "read_file", "read_file_v2")
_SEARCHES = (
    "Grep",
    "Glob",
    "rg",
    "SemanticSearch",
    "grep",
    "grep_search",
    "ripgrep_raw_search",
    "glob_file_search",
    "file_search",
    "codebase_search",
    "semantic_search_full",
)
_EDITS = (
    "Write",
    "StrReplace",
    "Edit",
    "EditNotebook",
    "write",
    "search_replace",
    "MultiEdit",
    "edit_file",
    "edit_file_v2",
)
_ACTIONS: dict[str, events.Action] = {}
_ACTIONS.update(dict.fromkeys(_READS, "read"))
_ACTIONS.update(dict.fromkeys(_SEARCHES, "search"))
_PATHS = (
    "relativeWorkspacePath",
    "targetFile",
    "target_file",
    "file_path",
    "target_notebook",
    "path",
)
_TARGETS = ("pattern", "globPattern", "glob_pattern", "query", *_PATHS, "url", "description")
QUESTIONS = ("AskQuestion", "ask_question")


def step_of(key: str, tool: str, arguments: Any) -> Step:
    given, step = events.mapping(arguments), Step(key, tool)
    if tool in _SHELLS:
        step.command = string(given.get("command"))
        step.folder = string(given.get("cwd"), given.get("working_directory"))
        return step
    step.target, step.action = string(*map(given.get, _TARGETS)), events.action_of(tool, _ACTIONS)
    if tool in ("ApplyPatch", "apply_patch"):
        step.code = string(arguments, given.get("patch"), given.get("input"))
        step.edits = patch_edits(step.code)
    elif tool in _EDITS:
        step.code = string(*map(given.get, ("new_string", "contents", "code_edit")))
        step.old = string(given.get("old_string"))
        step.edits = ((step.target, "changed"),)
    elif tool in ("Delete", "delete_file"):
        step.edits = ((step.target, "deleted"),)
    return step


def proposed(tool: str, given: Json) -> Iterator[Event]:
    if tool in ("CreatePlan", "create_plan"):
        yield Given("plan", string(given.get("name")), string(given.get("plan")))


def plan(todos: Any, whole: bool = True) -> events.Plan:
    items = {
        str(each.get("id", number)): (string(each.get("content")), string(each.get("status")))
        for number, each in enumerate(objects(todos))
    }
    return events.Plan(items, whole)


def asked(given: Json) -> events.Asked:
    return events.asked(
        [q | {"question": q.get("prompt")} for q in objects(given.get("questions"))]
    )


def answers(given: Json, result: Json) -> list[events.Request]:
    by_question = {string(each.get("questionId")): each for each in objects(result.get("answers"))}
    pairs = []
    for question in objects(given.get("questions")):
        answer = by_question.get(string(question.get("id")), {})
        chosen = answer.get("selectedOptionIds")
        options = objects(question.get("options")) if isinstance(chosen, list) else []
        labels = [each.get("label") for each in options if each.get("id") in (chosen or ())]
        pairs.append(
            (question.get("prompt"), list(filter(string, [*labels, answer.get("freeformText")])))
        )
    return events.answers(pairs)
