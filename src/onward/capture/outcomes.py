"""How a command really ended, and the lines that show it.

A shell reports the status of the last program that it ran. After `pytest | tail` or
`pytest; echo done` that is not the check's, so such a check never counts as passed.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from onward.capture import shell
from onward.capture.damage import loosely, text_of
from onward.capture.events import Outcome, Step, string

SHOWN_CHARS = 1_000
_RUNNERS = (
    r"cargo|go|npm|pnpm|yarn|bun|deno|node|dotnet|mvnw?|gradlew?|make|just|mise|task|mix|swift"
    r"|bazel|rake|rails|flutter|playwright|turbo|nx|zig|cmake"
)
_CHECK = re.compile(
    r"(?:\w+=\S*+ |timeout \S+ |(?:time|env|sudo|npx|bunx|pnpm|yarn|if|then|do|!|\{) "
    r"|\w+ (?:run|exec) |\S+ -m )*(?:[\w.~-]*+/)*+"
    r"(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|tox|nox|ctest|tsc|eslint|biome|ruff|mypy"
    r"|pyright|flake8|pylint|rubocop|golangci-lint|shellcheck|make|(?:run[_-])?tests?\.sh"
    rf"|(?<=/)(?:tests?|check|lint)|(?:{_RUNNERS})(?: \S++){{0,4}}? (?:--)?"
    r"(?:test|nextest|lint|check|type-?check|vet|clippy|build|compile|verify)[\w:-]*)(?![\w./-])"
)
# Only what test runners, compilers and linters print when they fail. Passing tests log errors too.
_FAILURE = re.compile(
    r"^\W{0,8}(?:FAIL(?:ED|URES?)?\b|not ok \d|panic: |error(?:\[E\d+\]|: could not compile)"
    r"|npm (?:ERR!|error)|ELIFECYCLE|ERR_PNPM|make(?:\[\d+\])?: \*\*\*|BUILD FAIL|[1-9]\d* issues?:"
    r"|Found [1-9]\d* errors?|(?:ℹ )?fail [1-9]|\S+\.go:\d+:\d+: |\S+:\d+(?::\d+)?: error\b)"
    r"|\b[1-9]\d* (?:failed|failing|failures?|errors? in)\b|\([1-9]\d* errors?,|\berror TS\d+"
    r"|ERROR task failed|test result: FAILED"
)
_SUBSTITUTED = re.compile(r"\$\(([^()\n]{1,200})")
_ONLY_ASKS = {"--help", "--version", "--collect-only", "--dry-run", "--listTests", "--list"}
_SECRET_FILE = re.compile(
    r"(?<![\w-])(?:\.(?:env|envrc|netrc|npmrc|pgpass)|credentials|id_rsa)\b|\.(?:pem|key)\b"
)
_COMPLAINT = re.compile(r"Exit code \d+$|\w+: .*: (?:No such file|Permission denied|Is a dir)")
_HINTS = ("fail", "err", "not ok", "panic", "***", "issue", ".go:", "elifecycle")
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_PREAMBLE = re.compile(
    r"\A(?:(?:Command|Chunk ID|Wall time|Exit code|Process|Original|Script|Total).*\n)+Output:\n"
)


class _Shape(NamedTuple):
    """`tells` is whether the exit status is that of the checks, or with none of all programs."""

    is_check: bool
    tells: bool


def _runs_a_check(words: tuple[str, ...]) -> bool:
    return bool(_CHECK.match(" ".join(words[:12]))) and _ONLY_ASKS.isdisjoint(words)


@lru_cache(256)
def _shape(command: str) -> _Shape:
    simples = shell.parse(command)
    checks = [at for at, each in enumerate(simples) if _runs_a_check(each.words)]
    if not checks and any(_CHECK.match(each) for each in _SUBSTITUTED.findall(command)):
        return _Shape(True, False)
    # Another shell's rules are not known, so a check that is handed to one tells nothing.
    if any(_runs_a_check(each.words) for each in shell.handed_on(command)):
        return _Shape(True, False)
    passes_on = {"&&", "(", ")"}
    first = checks[0] if checks else 0
    sets = [words for words, _ in simples[:first] if words[0] == "set" and "pipefail" in words]
    if sets and sets[-1][sets[-1].index("pipefail") - 1].startswith("-"):
        passes_on |= {"|", "|&"}
    # A line may go on after an operator, and what ends the last line joins nothing.
    joins = {
        operator
        for at, (_, then) in enumerate(simples[first:], first + 1)
        for operator in then
        if not (operator in ";\n" and (at == len(simples) or then[0] in ("&&", "|", "||")))
    }
    before = {operator for each in simples[:first][-1:] for operator in each.then}
    is_negated = any(each.words[0] == "!" for each in simples[first:])
    tells = joins <= passes_on and not before & {"||", "$(", "`"} and not is_negated
    return _Shape(bool(checks), tells)


def is_check(command: str) -> bool:
    """Whether it runs tests, a build, a linter or a type checker."""
    return _shape(command).is_check


def judged(step: Step, output: str) -> Outcome:
    """The outcome of a command, given its readable output."""
    if step.outcome not in ("passed", "failed", "unknown"):
        return step.outcome
    is_a_check, tells = _shape(step.command)
    if not is_a_check:
        return "unknown" if step.outcome == "passed" and not tells else step.outcome
    has_failures = bool(_failure_lines(output))
    if not tells or step.outcome == "unknown":
        return "failed" if has_failures else "unknown"
    # A script can hide a status too.
    return "unknown" if has_failures and step.outcome == "passed" else step.outcome


def _failure_lines(output: str) -> list[int]:
    lowered = output.lower()
    hints = [hint for hint in _HINTS if hint in lowered]
    lines = zip(output.split("\n"), lowered.split("\n"), strict=True) if hints else ()
    return [
        number
        for number, (line, lower) in enumerate(lines)
        if any(map(lower.__contains__, hints)) and _FAILURE.search(line, 0, 400)
    ]


def readable(step: Step) -> str:
    """Its output without colours, progress bars, a shell tool's wrapping or a file of secrets."""
    output = text_of(step.output)
    if output.startswith('{"output"') and isinstance(wrapped := loosely(output), dict):
        output = string(wrapped.get("output"))
    output = _PREAMBLE.sub("", output)
    if "\r" in output:
        lines = output.replace("\r\n", "\n").split("\n")
        output = "\n".join(line.rpartition("\r")[2] for line in lines)
    output = (_ESCAPES.sub("", output) if "\x1b" in output else output).strip("\n")
    # What such a file holds often has no sign that redaction could know it by.
    if _SECRET_FILE.search(step.command) and any(
        map(_SECRET_FILE.search, shell.printed(step.command))
    ):
        failures = set(_failure_lines(output))
        numbered = enumerate(output.split("\n"))
        return "\n".join(line for n, line in numbered if n in failures or _COMPLAINT.match(line))
    return output


def evidence(output: str, limit: int = SHOWN_CHARS) -> str:
    """The first failure in full, then the others, then the end. `output` is redacted."""
    if len(output) <= limit:
        return output
    lines = [line[:300] for line in output.split("\n")]
    failures = _failure_lines(output)
    around = sorted({at + step for at in failures for step in range(-1, 5)})
    chosen: set[int] = set()
    used = 0
    shares = (around[:6], 0.4), (failures, 0.7), (around, 0.8), (range(len(lines))[::-1], 1)
    for wanted, share in shares:
        # More room than usual is for failures, not for whatever came last.
        room = limit * share if share < 1 else min(limit, max(SHOWN_CHARS, used + 400))
        for at in (at for at in wanted if 0 <= at < len(lines) and at not in chosen):
            if used + len(lines[at]) + 3 > room:
                break
            used += len(lines[at]) + 3
            chosen.add(at)
    return "\n".join(
        ("…\n" if at and at - 1 not in chosen else "") + lines[at] for at in sorted(chosen)
    )
