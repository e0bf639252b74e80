"""Pair once, then `onward resume`."""

import base64
import contextlib
import re

import pytest

from tests.devices.support import OURS, Machine, over_http, pair
from tests.resume.support import claude_transcript, same
from tests.support import Server

pytestmark = pytest.mark.slow

PLAIN = ["Teach the parser about zebras", "quagga_stripes", "zebra.py", "okapi", "Sender", "desk"]
PLAIN += ["laptop", "Now the okapi", "Work in progress"]


@pytest.fixture(params=["folder", "http", "relay"])
def setting(request, tmp_path, bare):
    """How to make a machine, how it chooses its way, and all that is stored between them."""
    with contextlib.ExitStack() as stack:
        address, flags, stored = bare.folder, ["--git"], bare.every_object
        if request.param == "http":
            address = stack.enter_context(over_http(bare)).url
        if request.param == "relay":
            relay = stack.enter_context(Server(tmp_path / "relay"))
            flags, stored = ["--relay", relay.url], relay.stored_bytes
        yield lambda name: Machine(tmp_path / name, address), flags, stored


def works(machine, request, files):
    machine.repo.write(files)
    claude_transcript(machine.user, machine.repo.folder, [request], name=f"on-{machine.name}")
    return machine.json("save", "--last", "--with-changes")


def resumes(machine, agents):
    done = machine.run("resume", "--apply", "--with", "codex", PATH=agents.path)
    return done.stderr, agents.seen("codex")["briefing"]


def test_work_goes_from_desk_to_laptop_and_back_and_survives_the_loss_of_both(
    setting, bare, agents
):
    machine, way, stored = setting
    branches, before = bare.others(), stored()
    desk, laptop = machine("desk"), machine("laptop")
    pair(desk, laptop)
    phrase = desk.json("devices", "recovery")["phrase"]

    desk.repo.commit({"src/c.py": "c = 2\n"}, "Work in progress")
    saved = works(desk, PLAIN[0], {"zebra.py": "quagga_stripes = 7\n", "b.txt": None})
    assert desk.sync(*way)["sent"] == [saved["reference"]]
    laptop.sync(*way)
    said, briefing = resumes(laptop, agents)
    same(desk.repo, laptop.repo)
    assert "from your device desk" in said
    assert PLAIN[0] in briefing and "Your user's own device signed this version" in briefing

    works(laptop, "Now the okapi", {"zebra.py": "quagga_stripes = 8\n", "okapi.txt": "okapi\n"})
    laptop.sync()
    said, briefing = resumes(desk, agents)
    same(laptop.repo, desk.repo)
    assert "from your device laptop" in said and "Now the okapi" in briefing

    spare = machine("spare")
    spare.run("devices", "restore", *phrase.upper().split(), "--name", "spare")
    spare.sync(*way)
    _, briefing = resumes(spare, agents)
    same(laptop.repo, spare.repo)
    assert "Now the okapi" in briefing
    assert spare.listed().keys() == desk.listed().keys() and len(spare.listed()) == 2
    assert spare.devices() == ["spare", "desk", "laptop", "recovery"]

    everything = stored()
    assert len(everything) > len(before) + 5_000
    for word in [*PLAIN, saved["url"].partition("#")[2], *phrase.split()[:3], saved["reference"]]:
        for spelt in (word.encode(), base64.b64encode(word.encode())[:-4]):
            assert len(spelt) < 5 or everything.count(spelt) == before.count(spelt), word
    assert bare.others() == branches
    assert all(re.fullmatch(f"{OURS}[a-z2-7]{{26}}", ref) for ref in bare.ours())
    assert bool(bare.ours()) == (way == ["--git"])
    for each in (desk, laptop, spare):
        assert "onward-sync" not in each.repo.git("for-each-ref")
        each.repo.git("fsck")


def test_commits_on_the_remote_say_nothing(machine, bare):
    desk, laptop = machine("desk"), machine("laptop")
    pair(desk, laptop)
    reference = desk.note("One")
    desk.sync("--git")
    desk.add(reference, "Two")
    desk.sync()
    said = bare.git("log", f"--glob={OURS}*", "--format=%an %ae %at %cn %ce %ct [%B]").decode()
    assert set(said.splitlines()) == {"- - 0 - - 0 []"}
    listed = bare.git("rev-list", "--objects", f"--glob={OURS}*").decode().splitlines()
    assert {line.partition(" ")[2] for line in listed} == {"", "1.0", "1.1", "2.0", "2.1"}
