"""Records in shapes that the samples lack, and texts too long to decode whole."""

import json

import pytest

from onward.capture import overflow
from onward.core.secrets import redact
from tests.capture.formats import PROJECT, TOKEN, Claude, Codex, captured, lines, pairs, texts

PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n*** End Patch"
MOVED = [("a", "added"), ("b", "deleted"), ("c", "added")]


@pytest.mark.parametrize(
    "typed",
    [
        'Fix this:\n<use-hook name="a">\nand never touch prod',
        "Why is\n<system-reminder> shown? Keep the rest",
    ],
)
def test_a_typed_tag_takes_nothing_with_it(typed):
    log = Claude().user(f"{typed} <system-reminder>Be brief</system-reminder>")
    assert texts(captured(log).state) == [typed]


@pytest.mark.parametrize(
    ("before", "inner"),
    [
        ("", "a = '<ide_opened_file>'"),
        ("", "\n<ide_opened_file>a</ide_opened_file>\n"),
        ("", "\n<ide_selection>a</ide_selection> b"),
        ("Look\n", "a = '<ide_opened_file>'"),
        ("Look\n", "a\n<ide_opened_file>b</ide_opened_file>\nc"),
        ("Look\n", "\n<ide_selection>a</ide_selection> b"),
    ],
)
def test_a_selection_that_holds_a_tag_is_left_out_and_the_prompt_kept(before, inner):
    log = Claude().user(f"{before}<ide_selection>{inner}</ide_selection>\nFix this")
    assert texts(captured(log).state) == [f"{before}Fix this"]


@pytest.mark.parametrize("inner", ["\n<ide_opened_file>a</ide_opened_file>\n", "'<ide_selection>'"])
def test_a_prompt_between_two_selections_is_kept(inner):
    log = Claude().user(
        f"<ide_selection>{inner}</ide_selection>\nFix this\n<ide_selection>b</ide_selection>"
    )
    assert texts(captured(log).state) == ["Fix this\n"]


def test_a_closing_tag_that_the_user_typed_takes_nothing_with_it():
    typed = "Why is </ide_selection> kept?"
    selection = "<ide_selection>\n<ide_opened_file>a</ide_opened_file>\n</ide_selection>"
    assert texts(captured(Claude().user(f"{selection}\n{typed}")).state) == [typed]


@pytest.mark.parametrize(
    "footer",
    ["Read the output file to retrieve the result: /a", "Full transcript available at: /a"],
)
def test_the_line_under_a_notification_is_no_request(footer):
    notice = f"<task-notification>\n<status>failed</status>\n</task-notification>\n{footer}"
    log = Claude().user(footer).user(notice).user(f"{notice}\n{notice}\nTry again")
    assert texts(captured(log).state) == [footer, "Try again"]


def test_codex_keeps_a_prompt_that_is_markup():
    log = Codex().injected("<some_context>x</some_context>").injected("<div>hello</div>")
    assert texts(captured(log).state) == ["<div>hello</div>"]


def test_claude_keeps_words_after_an_interruption_and_a_queued_prompt_once():
    marker = {"type": "text", "text": "[Request interrupted by user for tool use]"}
    log = Claude().user("One").user([marker, {"type": "text", "text": "No, do b"}])
    log.add("attachment", attachment={"type": "queued_command", "prompt": "And c"})
    assert texts(captured(log.bytes() * 2).state) == ["One", "No, do b", "And c"]


def test_claude_records_with_no_parents_are_no_rewind():
    log = Claude().user("One").says("Yes").user("Two").says("Yes")
    records = [each | {"parentUuid": None} for each in log.records]
    assert texts(captured(lines(records)).state) == ["One", "Two"]


def test_claude_rewinds_to_a_message_within_a_turn():
    log = Claude().user("One").says("Looking").run("ls").says("Done").user("Two").says("Done")
    log.last = "u1"
    assert texts(captured(log.user("Other")).state) == ["One", "Other"]


def test_claude_keeps_an_edit_whose_call_is_lost_and_a_plan_with_no_result():
    log = Claude().user("One")
    log.edit("a.py", details={"filePath": f"{PROJECT}/a.py", "originalFile": "x"})
    del log.records[1]
    log.tool("TodoWrite", {"todos": [{"content": "Ship", "status": "pending"}]}, None)
    state = captured(log).state
    assert texts(state, "files", "path") == ["a.py"]
    assert pairs(state, "tasks", "title", "status")[0] == ("Ship", "todo")


def test_an_odd_block_or_a_null_costs_nothing_else_in_its_record():
    log = Claude().user([{"type": "new", "text": {"a": 1}}, {"type": "text", "text": "One"}])
    log.user([{"type": "text", "text": "Two", "id": None}])
    result = captured(log)
    assert (texts(result.state), result.unknown) == (["One", "Two"], 1)


def test_nul_bytes_within_a_record_are_counted_and_not_kept():
    result = captured(Claude().user("One two").bytes().replace(b"e t", b"e \0\0\0t"))
    assert (texts(result.state), result.damaged) == (["One two"], 1)


@pytest.mark.parametrize(
    "changes", [None, {}, [{"path": "a"}], {"a": {"add": {}}, "b": {"update": {"move_path": "c"}}}]
)
def test_codex_confirms_a_patch_in_any_shape(changes):
    log = Codex().user("One")
    log.custom("apply_patch", "p", PATCH, None)
    log.add("event_msg", type="patch_apply_end", call_id="p", success=True, changes=changes)
    assert pairs(captured(log).state, "files", "path", "change") == MOVED


@pytest.mark.parametrize("output", [None, "text"])
def test_codex_takes_an_exit_code_that_comes_alone_and_counts_new_events(output):
    log = Codex().user("One").call("exec_command", {"cmd": "make"}, output)
    key = log.records[-1]["payload"]["call_id"]
    log.add("event_msg", type="exec_command_end", call_id=key, exit_code=2)
    result = captured(log.add("event_msg", type="brand_new"))
    assert pairs(result.state, "commands", "command", "outcome") == [("make", "failed")]
    assert result.unknown == 1


def test_claude_ai_reads_text_beside_blocks_of_a_new_kind():
    messages = [
        {"sender": "human", "text": "", "content": [{"type": "voice_note", "text": "Spoken"}]},
        {"sender": "assistant", "text": "Reply", "content": [{"type": "new"}]},
    ]
    state = captured(json.dumps([{"chat_messages": messages}]).encode()).state
    assert texts(state) == ["Spoken"] and state["summary"].endswith("Reply")


@pytest.mark.parametrize(
    ("unit", "escaped"),
    [('é "😀" \\n \\u1 ' * 300 + f"{TOKEN}\n", False), ("支払😀", False), ("支払😀", True)],
    ids=["lines", "one line", "escapes"],
)
@pytest.mark.slow
def test_a_long_text_is_carried_whole_and_redacted(unit, escaped, monkeypatch):
    monkeypatch.setattr(overflow, "MAX_PART_PLAIN", 1_000_001)
    text = unit * (4_300_000 // len(unit.encode())) + "end"
    log = Codex().user(text).call("exec_command", {"cmd": text}, "Exit code: 0").says(text)
    data = b"".join(json.dumps(r, ensure_ascii=escaped).encode() + b"\n" for r in log.records)
    result = captured(data)
    whole, (clean, findings) = overflow.restored(result.state, result.attachments), redact(text)
    # A failure would otherwise compare megabytes line by line.
    carried = texts(whole) + texts(whole, "commands", "command")
    assert [each == clean for each in carried] == [True, True]
    assert whole["summary"].endswith(clean)
    assert len(result.secrets) == 3 * len(findings)
    assert all(part.decode() for part in result.attachments.values())


def test_a_file_in_the_middle_of_a_long_patch_is_listed():
    filler = "+line\n" * 400_000
    log, patch = Codex().user("One"), PATCH.replace("+x\n", filler).replace("*** End", filler)
    log.custom("apply_patch", "p", patch, "Success")
    assert pairs(captured(log).state, "files", "path", "change") == MOVED
