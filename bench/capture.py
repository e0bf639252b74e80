"""Capture, redaction included, against a plain `json.loads` loop over the same file.

The transcripts are made here, in the shapes that Claude Code and Codex CLI write: a prompt, then
a dozen tool calls whose results are source code of mixed sizes, with the small bookkeeping records
between them, and now and then a key. Each side is one pass in this process, timed by CPU.

Memory is the peak of a whole `onward save` on 2 GB of Codex's records, with two 55 MB lines: a
failed test's output, and a typed prompt with an emoji and a key.

Where the real sample transcripts are at hand, their states are compared with model-labelled
expectations, which tests/capture/label_samples.py takes from the files without any reader. Each
sample of JSON lines, and a long session of each program, is also
 repeated to 200 MB and timed.
"""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from bench.harness import Figure, cpu_seconds, interleaved
from onward.capture.transcripts import capture_file
from onward.core.operations import new_state
from tests.capture import label_samples
from tests.support import ONWARD, ROOT, SAMPLES, environment

Turn = Callable[[int, random.Random], Iterator[dict[str, Any]]]

CODE = "\n".join(path.read_text("utf-8") for path in sorted(ROOT.glob("src/onward/core/*.py")))
KEY = "ghp_" + "a1B2c3" * 6
STAMP = "2026-01-01T00:00:00.000Z"
COMMANDS = ("pytest -q tests/unit", "git status --short", "rg -n 'def load' src", "ls -la src")


def _code(rng: random.Random) -> str:
    size = min(int(rng.lognormvariate(7, 1.3)), 40_000)
    start = rng.randrange(len(CODE) - size)
    return CODE[start : start + size]


def _prompt(number: int) -> str:
    key = f" Use the token {KEY}." if number % 50 == 0 else ""
    return f"Step {number}: make the loader keep unknown keys, and leave the schema as it is.{key}"


def _claude(number: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    chain = [f"{number - 1:08}-last"]

    def record(kind: str, content: Any, key: str = "", **more: Any) -> dict[str, Any]:
        chain.append(key or f"{number:08}-{rng.getrandbits(108):027x}")
        message = {"role": kind, "content": content}
        if kind == "assistant":
            usage = dict.fromkeys(["input_tokens", "cache_read_input_tokens", "output_tokens"], 99)
            message |= {"model": "model-1", "id": f"msg_{chain[-1]}", "usage": usage}
        return {
            "parentUuid": chain[-2],
            "isSidechain": False,
            "type": kind,
            "message": message,
            "uuid": chain[-1],
            "timestamp": STAMP,
            "cwd": "/home/dev/shop",
            "sessionId": "7d6c3f0e-0000-4000-8000-000000000000",
            "version": "2.1.0",
            "gitBranch": "main",
            **more,
        }

    yield record("user", _prompt(number))
    for step in range(12):
        call, text = f"toolu_{number}_{step}", _code(rng)
        path = f"/home/dev/shop/src/part{rng.randrange(200)}.py"
        name, given, result, details = rng.choice(
            [
                ("Read", {"file_path": path}, text, {"file": {"filePath": path, "content": text}}),
                ("Bash", {"command": rng.choice(COMMANDS)}, text, {"stdout": text, "stderr": ""}),
                (
                    "Edit",
                    {"file_path": path, "old_string": text[:200], "new_string": text[:300]},
                    "The file has been updated.",
                    {"filePath": path, "originalFile": text},
                ),
            ]
        )
        if step % 3 == 0:
            yield record("assistant", [{"type": "text", "text": "Now the next part."}])
        yield record("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
        block = {"tool_use_id": call, "type": "tool_result", "content": result}
        yield record("user", [block], toolUseResult=details)
    yield record("assistant", [{"type": "text", "text": "That is done."}], f"{number:08}-last")


def _item(kind: str, **payload: Any) -> dict[str, Any]:
    return {"timestamp": STAMP, "type": kind, "payload": payload}


def _codex(number: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    yield _item("turn_context", cwd="/home/dev/shop", model="model-1")
    typed = [{"type": "input_text", "text": _prompt(number)}]
    yield _item("response_item", type="message", role="user", content=typed)
    yield _item("event_msg", type="user_message", message=_prompt(number))
    for step in range(12):
        call, text, command = f"call_{number}_{step}", _code(rng), rng.choice(COMMANDS)
        yield _item("response_item", type="reasoning", encrypted_content=rng.randbytes(500).hex())
        if step % 4 == 3:
            path = f"/home/dev/shop/src/part{rng.randrange(200)}.py"
            patch = f"*** Begin Patch\n*** Update File: {path}\n{text}\n*** End Patch"
            given = {"name": "apply_patch", "input": patch}
            yield _item("response_item", type="custom_tool_call", call_id=call, **given)
            ended = {"success": True, "changes": {path: {"type": "update", "unified_diff": text}}}
            yield _item("event_msg", type="patch_apply_end", call_id=call, **ended)
            yield _item("response_item", type="custom_tool_call_output", call_id=call, output="ok")
        else:
            given = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
            yield _item("response_item", type="function_call", call_id=call, **given)
            ended = {"command": ["bash", "-lc", command], "aggregated_output": text, "exit_code": 0}
            yield _item("event_msg", type="exec_command_end", call_id=call, **ended)
            output = f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{text}"
            yield _item("response_item", type="function_call_output", call_id=call, output=output)
        usage = dict.fromkeys(["input_tokens", "cached_input_tokens", "output_tokens"], 99)
        yield _item("event_msg", type="token_count", info={"total": usage, "last": usage})
    yield _item("event_msg", type="agent_message", message="That is done.")
    yield _item("event_msg", type="task_complete")


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"


def _write(path: Path, turn: Turn, size: int) -> int:
    """How many prompts it took to fill the file."""
    rng, count = random.Random(0), 0
    with path.open("wb") as file:
        while file.tell() < size:
            file.writelines(map(_line, turn(count, rng)))
            count += 1
    return count


def write_claude(path: Path, size: int, project: Path) -> None:
    """A Claude Code transcript of work in `project`."""
    _write(path, _claude, size)
    path.write_bytes(path.read_bytes().replace(b"/home/dev/shop", bytes(project)))


def _speed(path: Path, title: str, prompts: int) -> Figure:
    def plain() -> None:
        with path.open("rb") as file:
            for line in file:
                json.loads(line)

    def capture() -> None:
        with path.open("rb") as file:
            captured = capture_file(file, path)
        requests = captured.attachments.get("requests.jsonl", b"") if captured else b""
        if not captured or KEY.encode() in requests or prompts not in (0, requests.count(b"\n")):
            raise click.ClickException("The capture lost a prompt or kept a key.")

    times = interleaved(3, plain=lambda: cpu_seconds(plain), capture=lambda: cpu_seconds(capture))
    detail = f"{times['capture']:.2f} s against {times['plain']:.2f} s"
    ratio = times["capture"] / times["plain"]
    return Figure(f"capture of 200 MB, {title} / json.loads", ratio, at_most=1.5, detail=detail)


def _repeated(path: Path) -> Iterator[Figure]:
    # Of the long sessions, each program's first.
    long = {each.name[:2]: each for each in sorted(SAMPLES.glob("long/*.jsonl"), reverse=True)}
    for sample in sorted([*SAMPLES.glob("transcripts/*.jsonl"), *long.values()]):
        data = sample.read_bytes()
        path.write_bytes(data * (200_000_000 // len(data)))
        yield _speed(path, f"{sample.name} repeated", 0)


def _memory(piece: Path, folder: Path) -> Figure:
    path = folder / "huge.jsonl"
    # The output of a failed test run is the one kind that capture has to keep a part of.
    asked = {"name": "exec_command", "arguments": '{"cmd": "pytest"}'}
    output = "Process exited with code 1\nOutput:\n" + CODE * (55_000_000 // len(CODE))
    with path.open("wb") as file:
        for number in range(10):
            file.write(piece.read_bytes())
            if number == 8:
                file.write(
                    _line(_item("response_item", type="function_call", call_id="x", **asked))
                )
                ended = {"call_id": "x", "output": output}
                file.write(_line(_item("response_item", type="function_call_output", **ended)))
                prompt = f"😀 {KEY} {output}"
                file.write(_line(_item("event_msg", type="user_message", message=prompt)))
    # A child's peak starts from its parent's, so a small process starts the one that is measured.
    peak = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
        "capture_output=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    try:
        command = [sys.executable, "-c", peak, *ONWARD, "save", os.fspath(path)]
        used = int(subprocess.check_output(command, env=environment(ONWARD_HOME=folder / "home")))
        detail = f"{path.stat().st_size / 1e9:.2f} GB"
    finally:
        path.unlink()
    megabytes = used * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Figure(
        "onward save of 2 GB with a 55 MB line, MB", megabytes, at_most=400, detail=detail
    )


def _samples() -> Iterator[Figure]:
    labels, found, shares = label_samples.expected(), [], []
    for path in sorted(SAMPLES.glob("transcripts/*")):
        with path.open("rb") as file:
            captured = capture_file(file, path)
        state = new_state(captured.state) if captured else {}
        for kind, hashes in label_samples.carried(state).items():
            left = Counter(labels[path.name][kind]) - Counter(hashes)
            found.append((len(labels[path.name][kind]), left.total()))
        if (size := path.stat().st_size) > 200_000:
            shares.append(100 * len(msgspec.json.encode(state)) / size)
    for path in SAMPLES.glob("long/*"):
        with path.open("rb") as file:
            captured = capture_file(file, path)
        state = new_state(captured.state) if captured else {}
        shares.append(100 * len(msgspec.json.encode(state)) / path.stat().st_size)
    if found:
        total, missed = map(sum, zip(*found, strict=True))
        name, detail = "samples' prompts, files and plan items carried, %", f"of {total}"
        yield Figure(name, 100 * (total - missed) / total, at_least=100, detail=detail)
        yield Figure("state of a sample over 200 KB, % of the file", max(shares), at_most=5)


def measure(folder: Path) -> Iterator[Figure]:
    yield from _samples()
    path = folder / "transcript.jsonl"
    try:
        yield from _repeated(path)
        for title, turn in ("Claude Code", _claude), ("Codex CLI", _codex):
            yield _speed(path, title, _write(path, turn, 200_000_000))
        yield _memory(path, folder)
    finally:
        path.unlink(missing_ok=True)
