import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.actions.captures import as_document
from onward.capture.transcripts import capture_file
from onward.core.operations import new_state
from onward.core.refusal import Refusal
from tests.capture import formats
from tests.capture.formats import Claude, Codex, captured, texts

PROMPTS = ["First request", "Second request", "Third request"]


def claude(prompts):
    log = Claude()
    for text in prompts:
        log.user(text).edit("a.py").says("Done.")
    return log.bytes()


def codex(prompts):
    log = Codex()
    for text in prompts:
        log.add("event_msg", type="user_message", message=text).run("ls").says("Done.")
    return log.bytes()


def gemini(prompts):
    return formats.gemini(
        *(
            message
            for number, text in enumerate(prompts)
            for message in (
                formats.gemini_user(f"u{number}", text),
                {"id": f"g{number}", "type": "gemini", "content": "Done."},
            )
        )
    )


def opencode(prompts):
    messages = [formats.opencode_message(text, "user", text) for text in prompts]
    return json.dumps({"info": {"id": "ses_1"}, "messages": messages}, indent=2).encode()


def gemini_legacy(prompts):
    messages = [formats.gemini_user(text, text) for text in prompts]
    return json.dumps({"projectHash": "0", "messages": messages}, indent=2).encode()


def chatgpt(prompts):
    return json.dumps([formats.chatgpt("Chat", 1, *prompts)], indent=2).encode()


def claude_ai(prompts):
    return json.dumps([formats.claude_ai("Chat", 1, *prompts)], indent=2).encode()


LINES = [claude, codex, gemini]
DOCUMENTS = [opencode, gemini_legacy, chatgpt, claude_ai]


def before_third(data, insert, cut=0):
    start = data.rindex(b"\n", 0, data.index(b"Third")) + 1
    return data[: start - cut] + insert + data[start:]


def records(data):
    return [json.loads(line) for line in data.splitlines()]


# Each with the counts of damaged and unknown records that it must report.
LINE_DAMAGE = {
    "a cut last line": (lambda data: data[:-9], 1, 0),
    "no last line end": (lambda data: data[:-1], 0, 0),
    "records run together": (lambda data: data.replace(b"}\n{", b"}{"), 0, 0),
    "a cut record runs into the next": (lambda data: before_third(data, b"", 9), 1, 0),
    "NUL bytes between records": (lambda data: before_third(data, b"\0" * 5_000), 0, 0),
    "NUL bytes over a record's end": (lambda data: before_third(data, b"\0" * 99, 9), 1, 0),
    "NUL bytes at both ends": (lambda data: b"\0" * 99 + data + b"\0" * 99, 0, 0),
    "an unknown type": (lambda data: before_third(data, b'{"type":"new","payload":{}}\n'), 0, 1),
    "bytes that are no text": (lambda data: before_third(data, b"\xff\xfe\x80\n"), 1, 0),
    "endless nesting": (lambda data: before_third(data, b'{"a":' * 50_000 + b"\n"), 1, 0),
    "a cut first line": (lambda data: b'cut"}}\n' + data, 1, 0),
    "blank lines": (lambda data: data.replace(b"\n", b"\n\n"), 0, 0),
    "an array": (lambda data: json.dumps(records(data), indent=2).encode(), 0, 0),
}


@pytest.mark.parametrize("make", LINES)
@pytest.mark.parametrize("kind", LINE_DAMAGE)
def test_every_readable_line_is_kept_and_the_others_are_counted(make, kind):
    damage, damaged, unknown = LINE_DAMAGE[kind]
    capture = captured(damage(make(PROMPTS)))
    assert texts(capture.state) == PROMPTS
    assert (capture.damaged, capture.unknown) == (damaged, unknown)
    assert ("skipped" in capture.state["capture"]) == bool(damaged or unknown)
    assert any(line.startswith("Skipped 1 ") for line in capture.notices()) == bool(
        damaged or unknown
    )


@pytest.mark.parametrize("make", [claude, codex])
def test_records_spread_over_lines_are_read(make):
    data = "\n".join(json.dumps(each, indent=2) for each in records(make(PROMPTS))).encode()
    assert captured(data).state == captured(make(PROMPTS)).state


@pytest.mark.parametrize("make", LINES + DOCUMENTS)
@pytest.mark.parametrize(
    ("stored", "read"),
    [
        ("\u2028\u2029\x85".encode(), "\u2028\u2029\x85"),
        (b"\x0b\x0c\x1c\r", "\x0b\x0c\x1c\r"),
        (rb"\ud83d", "\ufffd"),
        (rb"\ude00", "\ufffd"),
        (rb"\ud83d\ud83d\ude00\\ud83d", "\ufffd😀\\ud83d"),
        ("😀".encode()[:2], "\ufffd"),
    ],
)
def test_odd_characters_cost_no_record(make, stored, read):
    capture = captured(make(PROMPTS).replace(b"Second ", b"Second " + stored))
    assert texts(capture.state) == [PROMPTS[0], f"Second {read}request", PROMPTS[2]]
    assert capture.damaged == capture.unknown == 0


@pytest.mark.parametrize("make", LINES + DOCUMENTS)
@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-8-sig"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: b"```json\n" + data.rstrip() + b"\n```\n",
        lambda data: b"// exported today\n" + data,
    ],
)
def test_a_transcript_as_people_save_it_is_still_one(make, saved):
    assert texts(captured(saved(make(PROMPTS))).state) == PROMPTS


@pytest.mark.parametrize("damage", [lambda d: d[:-50], lambda d: d.replace(b"HALF", rb"\ud83d")])
def test_a_long_damaged_line_takes_a_few_times_its_size_in_memory(damage):
    data = damage(Claude().user("Go").run("pytest", "a line 😀\n" * 400_000 + "HALF").bytes())
    tracemalloc.start()
    try:
        assert texts(captured(data).state) == ["Go"]
        assert tracemalloc.get_traced_memory()[1] < 6 * len(data)
    finally:
        tracemalloc.stop()


def test_a_number_written_as_text_costs_no_record():
    chat = formats.chatgpt("Chat", "1.5", *PROMPTS)
    assert texts(captured(json.dumps(chat).encode()).state) == PROMPTS
    log = Codex().add("event_msg", type="exec_command_end", command="make", exit_code="0")
    assert texts(captured(log).state, "commands", "outcome") == ["passed"]


def test_a_missing_parent_loses_nothing_before_it():
    kept = [each for each in records(claude(PROMPTS)) if each["uuid"] not in ("u3", "u7")]
    assert texts(captured(formats.lines(kept)).state) == PROMPTS
    chat = formats.chatgpt("Chat", 1, *PROMPTS)
    del chat["mapping"]["n1"]
    assert texts(captured(json.dumps(chat).encode()).state) == [PROMPTS[0], PROMPTS[2]]


@pytest.mark.parametrize("make", DOCUMENTS)
def test_a_document_gives_what_precedes_the_damage_and_says_what_follows_it(make):
    data = make(PROMPTS)
    at = data.rindex(b"Third") + 3
    cut = captured(data[:at])
    assert texts(cut.state) == PROMPTS[:2]
    assert cut.state["capture"]["skipped"].startswith("1 damaged record")
    line = data.count(b"\n", 0, at) + 1
    broken = captured(data[: at - 4] + b"\0" * 8 + data[at:])
    assert texts(broken.state) == PROMPTS[:2]
    assert f"characters after the damage in line {line}" in broken.state["capture"]["skipped"]


@pytest.mark.slow
def test_a_file_still_being_written_is_read_as_far_as_it_was(tmp_path):
    path = tmp_path / "live.jsonl"
    path.write_bytes(codex(PROMPTS) + Codex().says("x" * 9_000_000).bytes() + b'{"type":"event_m')
    told = []

    def write_more(done, total):
        told.append(done / total)
        with path.open("ab") as file:
            file.write(b'sg","payload":{}}\n' + codex(["Too late"]))

    with path.open("rb") as file:
        capture = capture_file(file, path, progress=write_more)
    assert texts(capture.state) == PROMPTS
    assert told[0] < 1 == told[-1]


@given(st.sampled_from(LINES + DOCUMENTS), st.data())
def test_any_damage_gives_a_valid_state_or_a_refusal(make, data):
    original = make(PROMPTS)
    start = data.draw(st.integers(0, len(original)))
    end = start + data.draw(st.integers(0, 200))
    damaged = original[:start] + data.draw(st.binary(max_size=8)) + original[end:]
    try:
        capture = captured(damaged, trace=True)
    except Refusal as refusal:
        assert refusal.reason in ("empty_transcript", "damaged_transcript")
    else:
        assert capture is None or new_state(as_document(capture).state)["objective"]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("log.jsonl", b'{"level":"info"}\n{"level":"warn"}\n'),
        ("log.txt", b'{"level":"info"}\n{"level":"warn"}\n'),
        ("package.json", b'{"name":"shop"}'),
        ("photo.png", b"\x89PNG\r\n\x1a\n\xff"),
    ],
)
def test_a_file_that_is_no_transcript_says_which_formats_are_known(home, tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    said = home.run("save", tmp_path / name, status=1).stderr
    for known in "Claude Code", "Codex CLI", "Gemini CLI", "OpenCode", "ChatGPT", "Claude.ai":
        assert known in said


@pytest.mark.parametrize("opening", [b"# Formats\n\n", b""])
def test_a_note_that_quotes_a_record_is_still_a_note(opening):
    assert captured(opening + b"```json\n" + claude(PROMPTS) + b"```\n\nThat is one.\n") is None
