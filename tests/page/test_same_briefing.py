"""The page's briefing and search equal Python's, on random handoffs and on real sessions."""

import json

from onward.capture.transcripts import capture_file
from onward.core.operations import new_state
from scripts.briefing_cases import case, made_up
from tests.browser import deno
from tests.support import SAMPLES, needs_samples


def assert_same(cases, folder):
    (file := folder / "cases.json").write_text(json.dumps(cases))
    done = deno("test", "--no-check", "--allow-read", "tests/briefing.test.ts", "--", file)
    assert done.returncode == 0, done.stdout + done.stderr
    assert cases and f"{len(cases)} passed" in done.stdout


def test_on_random_handoffs(tmp_path):
    assert_same([made_up(seed) for seed in range(24)], tmp_path)


@needs_samples
def test_on_real_sessions(tmp_path):
    cases = []
    for path in sorted(SAMPLES.glob("long/*.json*")):
        with path.open("rb") as file:
            capture = capture_file(file)
        cases.append(case(path.name, new_state(capture.state), capture.conversation))
    assert_same(cases, tmp_path)
