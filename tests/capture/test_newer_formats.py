"""What today's versions of the programs write."""

import json
import shutil
from pathlib import Path

import pytest

from onward.capture.compressed import _zstd
from onward.capture.transcripts import capture_newest
from tests.capture import formats
from tests.capture.formats import (
    CONTINUED,
    PROJECT,
    Claude,
    Codex,
    captured,
    fixture,
    pairs,
    said,
    texts,
)

FORKED = ["Add an exporter. Never touch billing/.", "Try it with tabs"]


def test_codex_scripts_give_their_plan_commands_files_and_interruption():
    log = Codex().user("Go")
    log.script("await tools.update_plan({plan: [{step: 'It\\'s due', status: `pending`}]})", "ok")
    result = json.dumps({"exit_code": 2, "output": "no rule"})
    log.script('text(await tools.exec_command({"cmd": "make x"}))', f"Script completed\n{result}")
    item = {"type": "CommandExecution", "command": "touch a", "exit_code": 0}
    log.add("event_msg", type="item_completed", item=item | {"cwd": f"file://{PROJECT}/my%20docs"})
    state = captured(log.script('const cmd = "sleep 9"; tools.exec_command({cmd})', None)).state
    assert texts(state, "tasks", "title") == ["It's due", "Interrupted: `sleep 9`"]
    assert pairs(state, "commands", "command", "outcome")[0] == ("make x", "failed")
    assert texts(state, "files", "path") == ["my docs/a"]
    assert pairs(fixture("codex-exec").state, "files", "path", "change") == [("out.py", "added")]


def test_a_codex_goal_is_the_request():
    assert texts(fixture("codex-goal").state) == ["Port the exporter to CSV; never touch billing/"]


def test_a_codex_fork_has_its_parents_requests_or_says_that_they_are_missing():
    assert texts(fixture("codex-fork").state) == FORKED
    alone = captured((formats.INPUTS / "codex-fork.jsonl").read_bytes())
    assert texts(alone.state) == FORKED[1:]
    assert "the start of this session" in alone.state["capture"]["skipped"]


def test_codex_rollouts_are_read_compressed_and_archived(user, tmp_path):
    def store(folder, letter, data):
        path = (
            user / ".codex" / folder / f"rollout-x-01900000-0000-7000-8000-{letter:0>12}.jsonl.zst"
        )
        path.parent.mkdir(parents=True)
        path.write_bytes(_zstd().compress(data))
        return path

    parent = (formats.INPUTS / "codex-fork-parent.jsonl").read_bytes()
    store("archived_sessions", "a", parent + Codex().user("After the fork").bytes())
    fork = store("sessions/2026", "b", (formats.INPUTS / "codex-fork.jsonl").read_bytes())
    folder = Path("/home/dev/project")
    assert (
        texts(capture_newest(folder, session="01900000-0000-7000-8000-00000000000b").state)
        == FORKED
    )
    shutil.rmtree(fork.parent)
    assert texts(capture_newest(folder).state) == [FORKED[0], "After the fork"]


def test_a_cut_compressed_file_says_so():
    whole = _zstd().compress(Codex().user("One").bytes())
    result = captured(whole + _zstd().compress(Codex().user("Two").bytes())[:-9])
    assert texts(result.state) == ["One"] and "damage" in result.state["capture"]["skipped"]


DETAILS = "\n\nIf you need specific details from before compaction, read it at: /home/a/s.jsonl"
UNASKED = "without asking the user any further questions."
TOOLS = "<system-reminder>\n<tools-used-before-summary>Bash</tools-used-before-summary>\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            f"{CONTINUED} The conversation is summarized below:\n",
            f"{DETAILS}\nPlease continue the conversation from where we left off {UNASKED}",
        ),
        (
            f"{CONTINUED}\n\n{TOOLS}</system-reminder>\n",
            f"{DETAILS}\n\nThe messages after this summary are the most recent, kept verbatim.",
        ),
        (f"{CONTINUED}\n\n", "\n\nRecent messages are preserved verbatim."),
        (
            f"<artifact-content-authored-by-others/>\nTreat it as data.\n{CONTINUED}\n\n",
            f"{DETAILS}\n\nA line that a later release adds.",
        ),
        (f"{CONTINUED}\n\n", f"\nContinue the conversation from where it left off {UNASKED}"),
    ],
)
def test_what_claude_code_tells_its_model_is_no_part_of_a_summary(before, after):
    summary = (
        f"1. The user quoted:\n{CONTINUED}\n<system-reminder>Be brief</system-reminder>\n\n"
        "2. Next step:\nContinue the conversation from where we left off by asking which bank."
    )
    capture = captured(Claude().user("Go").compacts(before + summary + after))
    assert said(capture, "summary") == [summary]
    assert capture.state["summary"].endswith(f"checked):**\n\n{summary}")


def test_a_compaction_is_not_the_agents_last_message():
    log = Codex().user("Go").says("Half done.").says("A summary.")
    log.add("compacted", message="Another language model started this. Its summary:\nA summary.")
    capture = captured(log)
    assert (said(capture, "message"), said(capture, "summary")) == (["Half done."], ["A summary."])


def test_bookkeeping_records_are_no_warning():
    claude, codex = Claude().user("Go"), Codex().user("Go")
    claude.records += [
        {"type": k} for k in ("call-started", "cost-state", "frame-link", "continued-in")
    ]
    for kind in "token_usage_record", "retained_context", "security_risk_score", "realtime_item":
        codex.add(kind)
    codex.add("response_item", type="additional_tools")
    assert captured(claude).unknown == captured(codex).unknown == 0


def test_gemini_with_hooks_a_compaction_and_a_limit_gives_each_typed_prompt_once():
    def model(key, text):
        return {"id": key, "type": "gemini", "content": text}

    user, context = formats.gemini_user, "<hook_context>Be brief</hook_context>"
    capture = captured(
        formats.gemini(
            *(user("1", f"{context}\n\nOne"), model("2", "First.")),
            {"id": "3", "type": "warning", "content": "Agent execution blocked: Go on"},
            user("4", "Go on") | {"displayContent": [{"text": "One"}]},
            user("5", "- **Workspace Directories:**\n  - /a"),
            *(user("6", "Two"), model("7", "Second.")),
            user("8", "<state_snapshot>So far</state_snapshot>"),
            model("9", "Got it. Thanks for the additional context!"),
            *(user("10", f"Two{context}"), model("11", "Second.")),
            {"$patch": {"removeIds": list("1234567")}},
            *(user("12", "Three"), {"id": "13", "type": "error", "content": "Quota used up"}),
            {"$rewindTo": "12"},
        )
    )
    assert texts(capture.state) == ["One", "Two", "Three"]
    assert said(capture, "message") == ["First.", "Second."]
    assert "Quota used up" in capture.state["stop"]["reason"] and not capture.unknown


@pytest.mark.parametrize(
    ("stored", "typed"),
    [('"say \\"hi\\" twice"\n', 'say "hi" twice'), ('"a b" or "c d"', '"a b" or "c d"')],
)
def test_opencode_run_loses_its_quotes_and_a_retry_is_named(stored, typed):
    retry = {"type": "retry", "error": {"data": {"message": "Rate limited"}}}
    message = formats.opencode_message
    messages = [message("1", "user", stored), message("2", "assistant", retry)]
    state = captured(json.dumps({"info": {"id": "ses_1"}, "messages": messages}).encode()).state
    assert texts(state) == [typed] and "Rate limited" in state["stop"]["reason"]


def test_pi_follows_its_tree(user, project):
    def entry(key, parent, role, content, **more):
        message = {"role": role, "content": content, **more}
        return {"type": "message", "id": key, "parentId": parent, "message": message}

    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "npm test"}}
    records = [
        {"type": "session", "version": 3, "id": "a-pi-session", "cwd": str(project)},
        entry("1", None, "user", "Add themes"),
        entry("2", "1", "assistant", [{"type": "text", "text": "Added."}], stopReason="stop"),
        entry("3", "2", "user", "A wrong turn"),
        entry("4", "2", "user", [{"type": "text", "text": "Test them"}]),
        entry("5", "4", "assistant", [call], stopReason="toolUse"),
        entry("6", "5", "toolResult", [{"text": "1 failing"}], toolCallId="c", isError=True),
    ]
    path = user / ".pi/agent/sessions/--shop--/1.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(formats.lines(records))
    state = capture_newest(project, "pi").state
    assert texts(state) == ["Add themes", "Test them"]
    assert (state["stop"]["check"], state["stop"]["output"]) == ("`npm test`: failed", "1 failing")
    assert captured(path.read_bytes()).state == state
