"""A check counts as passed only where its own status was seen."""

import pytest

from tests.capture.formats import Claude, captured, fixture, pairs

FAILS, QUIET = "--- FAIL: TestX\nFAIL", "all quiet"


@pytest.mark.parametrize(
    ("command", "output", "exits_badly", "outcome"),
    [
        ("go test ./...", QUIET, False, "passed"),
        ("cd api && pytest -q 2>&1", QUIET, False, "passed"),
        ("cd api; pytest -k 'a|b'\n", QUIET, False, "passed"),
        ("ruff check . &&\n  pytest", QUIET, False, "passed"),
        ("set -o pipefail; pytest | tail -5", QUIET, False, "passed"),
        ("git commit -m \"$(cat <<'EOF'\nfix; pytest | x\nEOF\n)\"", QUIET, False, "passed"),
        ("pytest", QUIET, True, "failed"),
        ("go test ./... | tail -5", FAILS, False, "failed"),
        ("npm test || true", "Tests: 2 failed, 9 passed", False, "failed"),
        ("pnpm tsc --noEmit; echo done", "a.ts(1,2): error TS2304: no", False, "failed"),
        ("cargo build 2>&1 | head", "error[E0425]: no such name", False, "failed"),
        ("bash -c 'pytest | tail'", "1 failed in 0.1s", False, "failed"),
        ("go test ./... | tail -5", QUIET, False, "unknown"),
        ("pytest | tail", "3 passed, 0 failed", False, "unknown"),
        ("pytest | grep FAILED", "", True, "unknown"),
        ("pytest\nruff check .", QUIET, False, "unknown"),
        ("pytest &", QUIET, False, "unknown"),
        ("test -f skip || pytest", QUIET, False, "unknown"),
        ("! pytest", QUIET, False, "unknown"),
        ("echo $(pytest)", QUIET, False, "unknown"),
        ('echo "$(pytest)"', FAILS, False, "failed"),
        ("npm test", FAILS, False, "unknown"),
        ("./verify | tail", QUIET, False, "unknown"),
        ("cat old.log | tail", FAILS, False, "unknown"),
    ],
)
def test_the_outcome_of_a_command(command, output, exits_badly, outcome):
    [item] = captured(Claude().user("Go").run(command, output, exits_badly)).state["commands"]
    assert item["outcome"] == outcome


def test_a_piped_failure_comes_with_its_lines_and_is_what_was_being_chased():
    state = fixture("claude-piped-failure").state
    assert state["commands"][0]["outcome"] == "failed"
    assert state["stop"]["check"] == "`go test ./... 2>&1 | tail -5`: failed"
    assert state["stop"]["output"].startswith("--- FAIL: TestX")


def test_the_failing_lines_are_kept_from_the_middle_of_a_long_output():
    noise = "ok  some/package\n" * 200
    log = Claude().user("Go").run("go test | cat", f"{noise}--- FAIL: TestY\n  got 3\n{noise}end")
    output = captured(log).state["stop"]["output"]
    assert "--- FAIL: TestY\n  got 3" in output and output.endswith("end") and len(output) < 1_100


def test_a_pass_that_edits_followed_says_so_and_a_mended_failure_is_not_chased():
    log = Claude().user("Go").run("pytest", "1 failed", True).edit("a.py").run("pytest", "1 passed")
    assert captured(log).state["stop"]["check"] == "`pytest`: passed"
    stop = captured(log.edit("b.py")).state["stop"]
    assert stop["check"] == "`pytest`: passed (files were edited after it)"


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("gemini-resumed", [("ruff check .", "passed"), ("pytest", "failed")]),
        (
            "gemini-timeout",
            [("npm test  # did not finish", "unknown"), ("pytest -x  # did not finish", "unknown")],
        ),
        ("codex-exec", [("pytest -q", "failed")]),
    ],
)
def test_other_programs_outcomes(name, outcomes):
    capture = fixture(name)
    assert pairs(capture.state, "commands", "command", "outcome") == outcomes
    assert "untrusted_context" not in f"{capture.state}{capture.conversation}"


@pytest.mark.parametrize(
    "command",
    [
        "set +o pipefail; pytest | tail",
        "set -o pipefail; set +o pipefail; pytest | tail",
        "ssh host 'cd app && pytest | tail'",
        "docker compose run web sh -c 'pytest || true'",
        "timeout 60 bash -e -c 'pytest | tail'",
        "eval 'pytest | tail'",
        "bash <<EOF\npytest | tail\nEOF",
        'pwsh -Command "npm test | Select -Last 5"',
    ],
)
def test_a_status_that_another_shell_or_an_option_hides_is_not_the_checks(command):
    for output, outcome in ("done", "unknown"), ("1 failed", "failed"):
        state = captured(Claude().user("Go").run(command, output)).state
        assert state["commands"][0]["outcome"] == outcome


@pytest.mark.parametrize("command", ["pytest --collect-only", "pytest --version", "make --help"])
def test_asking_a_test_runner_something_is_no_check(command):
    assert "check" not in captured(Claude().user("Go").run(command)).state["stop"]
