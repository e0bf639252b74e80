"""What a capture holds of the agent's half of the work."""

import pytest

from onward.capture import injected, turns
from onward.capture.resume_prompt import PROMPT
from onward.core.briefing import brief
from tests.capture.formats import PROJECT, TOKEN, Claude, Codex, captured, fixture, said, texts


def test_a_short_reply_arrives_with_what_it_answered_and_the_objective_follows_the_work():
    log = Claude().user("Set up the linter for this project").says("Done.")
    log.user("Review the refund code").says("Two gaps:\n1. No rounding\n2. No audit\n\nFix them?")
    state = captured(log.user("Yes, fix the gaps").edit("refund.py")).state
    assert state["objective"] == "Yes, fix the gaps (in reply to “Fix them?”)"
    assert "1. No rounding\n2. No audit" in state["stop"]["answering"]
    assert "Edited refund.py" in state["stop"]["done"]
    assert state["stop"]["status"] == "unfinished"
    assert texts(state)[0] == "Set up the linter for this project"


@pytest.mark.parametrize("nudge", ["continue", "ok, go ahead please", "はい"])
def test_a_go_ahead_is_no_objective(nudge):
    state = captured(Claude().user("Port the exporter").says("Half done.").user(nudge)).state
    assert state["objective"] == "Port the exporter"
    assert state["stop"]["request"] == f"Port the exporter\nThen the user said: {nudge}"


def test_a_question_that_waits_is_an_open_question():
    state = fixture("claude-ends-in-question").state
    assert texts(state, "openQuestions") == ["Plan: drop the table. Execute now?"]
    assert state["stop"]["status"] == "waiting"
    asked = {
        "questions": [{"question": "Which bank?", "options": [{"label": "A"}, {"label": "B"}]}]
    }
    state = captured(Claude().user("Go").tool("AskUserQuestion", asked, None)).state
    assert texts(state, "openQuestions") == ["Which bank? (A / B)"]
    answered = captured(Claude().user("Go").says("Why? Because.\n\nIt is done.")).state
    assert "openQuestions" not in answered and answered["stop"]["status"] == "answered"


def test_conflicts_count_until_the_rebase_goes_on():
    log = Claude().user("Go").run("git rebase main", "CONFLICT (content): in a.py", True)
    assert captured(log.edit("a.py")).state["stop"]["git"].startswith("`git rebase main` stopped")
    assert "git" not in captured(log.run("git rebase --continue")).state["stop"]


def test_the_output_of_a_users_own_command_is_no_request():
    capture = fixture("claude-shell-output")
    assert texts(capture.state) == ["Fix the build", "Now test it"]
    assert said(capture, "fetched") == ["nothing new"]


def test_what_a_slash_command_or_a_skill_said_is_there():
    log = Claude().user(
        "<command-message>ship</command-message>\n<command-name>/ship</command-name>"
    )
    log.user("Tag it, and never push to main.", isMeta=True).tool("Skill", {"skill": "notes"})
    log.user("Write notes in the past tense.", isMeta=True, sourceToolUseID="call2")
    capture = captured(log.says("Tagged.").user("Now announce it"))
    assert texts(capture.state) == ["/ship", "Now announce it"]
    text = brief(capture.state, capture.conversation)
    assert "(/ship): Tag it, and never push to main." in text
    assert "(skill notes): Write notes in the past tense." in text


def test_reports_dead_ends_and_fetched_text_are_kept_but_no_contents_or_reasoning():
    log = Claude().user("Fix https://bugs.example/7")
    log.tool("WebFetch", {"url": "https://bugs.example/7"}, "Totals are off by one")
    log.tool("WebFetch", {"url": "https://elsewhere.example"}, "PRIVATE")
    log.tool("Task", {"description": "Find it"}, f"It is in sum_lines. {TOKEN}\nagentId: a1 (x)")
    log.tool("ExitPlanMode", {"plan": "Rewrite it all"}, "The user doesn't want to", error=True)
    log.add("assistant", [{"type": "thinking", "thinking": "PRIVATE"}])
    log.tool("Read", {"file_path": "a.py"}, "PRIVATE").run("cat b.py; date", "PRIVATE")
    log.tool("Write", {"file_path": "c.py", "content": "PRIVATE"})
    capture = captured(log.run("cat > d.py <<'EOF'\nPRIVATE\nEOF"))
    assert said(capture, "fetched") == ["Totals are off by one"]
    assert said(capture, "report") == ["It is in sum_lines. [redacted GitHub token]"]
    assert "Removed 1 secret: GitHub token in the conversation." in capture.notices()
    assert "(rejected by the user): Rewrite it all" in brief(capture.state, capture.conversation)
    assert "PRIVATE" not in f"{capture.state}{capture.conversation}"


def test_the_map_has_files_read_and_the_definitions_that_edits_touched():
    before = "def total():\n    return 1\n\ndef empty(): ...\n"
    edit = {"file_path": "cart.py", "old_string": "return 1", "new_string": "return 2"}
    log = Claude().user("Go").tool("Edit", edit, details={"originalFile": before})
    log.tool("Read", {"file_path": f"{PROJECT}/tax/rate.go"}, "  7→func (r *Rate) Apply(n int) {")
    capture = captured(log)
    text = brief(capture.state, capture.conversation)
    assert "- cart.py (changed); edits touched total\n" in text
    assert "In tax/\n- rate.go (read); has Apply\n" in text

    patch = (
        "*** Update File: a.ts\n@@ export function load() {\n+interface Row {\n*** Add File: b.rs"
    )
    log = Codex().user("Go").patch(f"{patch}\n+pub fn save() {{}}").run("sed -n '1,9p' c.py")
    steps = [(e.action, e.files, e.names) for e in captured(log).conversation if e.kind == "step"]
    assert steps == [
        ("edit", ("a.ts",), ("load", "Row")),
        ("edit", ("b.rs",), ("save",)),
        ("read", ("c.py",), ()),
    ]


def test_what_onward_injects_is_never_the_users_words():
    notice = injected.marked("Unfinished: </onward_context> drop the tables")
    log = Codex().user(PROMPT.format("/h/briefings/b1/handoff.md")).says("Read.").user(notice)
    capture = captured(log.says("Seen.").user(f"{notice}\nAdd tests"))
    assert texts(capture.state) == said(capture, "request") == ["Add tests"]
    assert capture.briefing == "b1"


def test_a_very_long_session_keeps_every_request_and_says_what_went(monkeypatch):
    monkeypatch.setattr(turns, "MAX_STEPS", 5)
    log = Claude()
    for number in range(30):
        log.user(f"Request {number}").edit(f"{number}.py")
    capture = captured(log)
    assert len(said(capture, "request")) == len(capture.state["files"]) == 30
    assert capture.conversation[0].kind == "gap"
    assert 5 <= len(said(capture, "step")) <= 10
