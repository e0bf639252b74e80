"""One list of handoffs on all my devices, by either way."""

import json
import random

import pytest

from tests.clock import Clock
from tests.devices.conftest import by_git, by_relay
from tests.devices.support import TOO_SLOW, pair
from tests.mcp_agent import stdio_agent
from tests.resume.support import Repo
from tests.terminal import at_terminal

pytestmark = pytest.mark.slow

DAY = 86_400


def test_what_arrives_together_is_listed_newest_first(two):
    desk, laptop = two
    first, second, third = (desk.note(title) for title in ("One", "Two", "Three"))
    desk.add(second, "more")
    desk.sync()
    laptop.sync()
    assert list(laptop.listed()) == list(desk.listed()) == [second, third, first]


def test_either_adds_to_and_revokes_what_the_other_made(two):
    desk, laptop = two
    reference = desk.note("Mend the cart")
    desk.sync()
    row = laptop.listed()[reference]
    assert (row["device"], row["owner"], row["title"]) == ("desk", True, "Mend the cart")
    assert row["expiresAt"] == desk.listed()[reference]["expiresAt"]
    laptop.add(reference, "from the road")
    assert laptop.sync()["sent"] == [reference]
    assert desk.sync()["received"] == [reference]
    history = desk.run("history", reference).stdout
    assert "you, on desk" in history and "you, on laptop" in history and "a script" not in history
    assert desk.json("verify", reference) == laptop.json("verify", reference)
    assert desk.listed("--search", "road").keys() == {reference}

    link = desk.json("link", reference)["url"]
    laptop.run("revoke", reference)
    laptop.sync()
    assert desk.sync()["revoked"] == [reference]
    assert desk.json("read", link, status=1)["reason"] == "gone"
    laptop.sync()
    assert desk.listed() == laptop.listed() == {}
    for each in two:
        assert link.partition("#")[2].encode() not in (each.folder / "keyring").read_bytes()


def test_a_handoff_on_a_shared_relay_travels_as_its_link(two, server, bob):
    desk, laptop = two
    own = desk.note("Mine", ONWARD_RELAY=server.url)
    view = bob.json("link", bob.save("# Theirs"), "--view")["url"]
    desk.run("read", view)
    desk.sync()
    rows = {row["title"]: (row["access"], row["owner"]) for row in laptop.listed().values()}
    # Somebody else's note belongs to no project, so no remote carries it.
    theirs = {} if "remote" in desk.sync()["ways"][0] else {"Theirs": ("view", False)}
    assert rows == {"Mine": ("edit", True)} | theirs
    laptop.run("revoke", own)
    assert desk.json("read", own, status=1)["reason"] == "gone"


@pytest.mark.parametrize("shared", [False, True])
def test_my_devices_follow_a_rotation(two, server, shared):
    desk, laptop = two
    old = desk.note("Leaked", **({"ONWARD_RELAY": server.url} if shared else {}))
    desk.sync()
    link = laptop.json("link", next(iter(laptop.listed())))["url"]
    new = laptop.json("rotate", old)["reference"]
    laptop.sync()
    assert [(ref, row["owner"]) for ref, row in desk.listed().items()] == [(new, True)]
    assert desk.json("read", link, status=1)["reason"] == "gone"
    assert "Leaked" in desk.text(new)


@by_git
def test_what_a_rotation_did_not_see_is_kept(two):
    desk, laptop = two
    old = desk.note("Leaked")
    desk.sync(), laptop.sync()
    laptop.add(old, "written offline")
    new = desk.json("rotate", old)["reference"]
    desk.sync()
    assert "That is kept as" in laptop.sync()["warnings"][0]
    [kept] = desk.listed().keys() - {new}
    assert kept != old and "written offline" in desk.text(kept)


@by_relay
def test_what_was_written_after_a_revocation_that_had_not_arrived_is_kept(two):
    desk, laptop = two
    earlier, later = desk.note("Earlier"), desk.note("Later")
    desk.sync(), laptop.sync()
    laptop.add(earlier, "before it")
    desk.run("revoke", earlier), desk.run("revoke", later)
    laptop.add(later, "after it")
    desk.sync()
    done = laptop.run("list")
    [kept] = laptop.listed().keys() - {earlier, later}
    assert f"That is kept as {kept}" in done.stderr and len(laptop.listed()) == 1
    assert "after it" in laptop.text(kept)


def test_two_that_wrote_offline_lose_nothing_and_the_user_chooses(two):
    desk, laptop = two
    reference = desk.note("Mend the cart")
    desk.sync(), laptop.sync()
    desk.add(reference, "wheels first")
    laptop.add(reference, "axle first")
    laptop.add(reference, "and grease")
    desk.sync()
    assert "both are kept" in laptop.sync()["warnings"][0]
    desk.sync(), laptop.sync()
    assert desk.listed().keys() == laptop.listed().keys()
    for each in two:
        rows = {row["device"]: row for row in each.listed().values()}
        assert len(each.listed()) == 2
        assert rows["desk"]["rival"] == rows["laptop"]["reference"]
        assert rows["laptop"]["rival"] == rows["desk"]["reference"]
        texts = {name: each.text(row["reference"]) for name, row in rows.items()}
        assert "wheels" in texts["desk"] and "axle" not in texts["desk"]
        assert "grease" in texts["laptop"] and "wheels" not in texts["laptop"]
    assert desk.sync()["sent"] == laptop.sync()["sent"] == []

    refused = desk.json("resume", "--dry-run", status=1)
    assert (refused["reason"], len(refused["choices"])) == ("two_versions", 2)
    at = 1 + ["laptop" in each for each in refused["choices"]].index(True)
    shown = at_terminal(desk, "resume", "--dry-run", typed=f"{at}\n", cwd=desk.repo.folder)
    assert "grease" in shown and "wheels" not in shown
    desk.add(rows["desk"]["reference"], "chosen")
    assert "chosen" in desk.json("resume", "--dry-run")["briefing"]


@by_relay
def test_resume_names_the_other_devices_separate_work_and_a_relay_can_be_dropped(two):
    desk, laptop = two
    older = laptop.note("Axle")
    desk.note("Wheels")
    laptop.sync()
    done = desk.run("resume", "--dry-run")
    assert "Wheels" in done.stdout and f"For that: onward resume {older}" in done.stderr
    desk.sync("--no-relay")
    assert desk.sync(status=1)["reason"] == "no_way"


@by_git
def test_two_that_both_notice_before_either_has_sent_agree(two, bare):
    desk, laptop = two
    reference = desk.note("Mend the cart")
    desk.sync(), laptop.sync()
    desk.add(reference, "wheels")
    laptop.add(reference, "axle")
    before = bare.ours()
    desk.sync()
    # The remote hides the desk's push until the laptop has made its own.
    pushed = dict(bare.ours().items() - before.items())
    bare.set({ref: before[ref] for ref in pushed if ref in before})
    laptop.sync()
    bare.set(pushed)
    assert desk.listed().keys() == laptop.listed().keys()
    for _ in range(2):
        desk.sync(), laptop.sync()
    assert len(desk.listed()) == 2
    assert [desk.json("verify", r) for r in desk.listed()] == [
        laptop.json("verify", r) for r in desk.listed()
    ]


@by_git
def test_retention_travels_and_an_expired_handoff_stays_gone(two, tmp_path, bare):
    clock = Clock(tmp_path)
    for each in two:
        each.env |= {name: str(value) for name, value in clock.settings.items()}
    desk, laptop = two
    empty = len(bare.ours())
    brief, kept, cut = desk.note("Brief"), desk.note("Kept"), desk.note("Cut")
    desk.sync()
    clock.advance(5 * DAY)
    laptop.sync()
    laptop.run("retention", kept, "30d")
    laptop.sync()
    assert desk.listed()[kept]["expiresAt"] == laptop.listed()[kept]["expiresAt"]
    laptop.run("retention", cut, "never")
    laptop.sync(), desk.sync()
    clock.advance(60)
    desk.run("retention", cut, "1d")
    clock.advance(3 * DAY)
    assert brief not in laptop.listed()
    for _ in range(2):
        desk.sync(), laptop.sync()
    assert desk.listed().keys() == laptop.listed().keys() == {kept}
    clock.advance(30 * DAY)
    desk.sync(), laptop.sync()
    assert (desk.listed(), len(bare.ours())) == ({}, empty - 1)


@by_git
def test_what_is_forgotten_here_stays_away_and_stays_there(two):
    desk, laptop = two
    reference = desk.note("Plan")
    desk.sync(), laptop.sync()
    laptop.run("forget", reference)
    laptop.sync()
    desk.add(reference, "more")
    desk.sync()
    assert (list(desk.listed()), laptop.listed()) == ([reference], {})


@by_relay
def test_a_version_larger_than_a_part_arrives(two):
    desk, laptop = two
    desk.repo.write({"noise.bin": random.Random(1).randbytes(7 << 20)})
    reference = desk.note("Large", "--with-changes")
    desk.sync(), laptop.sync()
    laptop.run("apply", reference, "--yes")
    assert laptop.repo.state()[0] == desk.repo.state()[0]


def test_the_relay_in_use_is_the_way_and_the_invitation_names_it(machine, server):
    desk, laptop = machine("desk"), machine("laptop")
    desk.run("relay", "use", server.url)
    link = desk.save("# Before pairing")
    laptop.run("devices", "join", input=desk.run("devices", "add").stdout)
    [reference] = laptop.listed()
    assert laptop.json("link", reference)["url"] == link
    assert "once `onward sync` has sent it" in laptop.run("save", "-", input="# Local").stderr
    assert laptop.sync()["ways"] == [server.url]
    assert len(desk.listed()) == len(set(desk.devices())) == 2


@by_relay
@pytest.mark.anyio
async def test_the_tools_and_python_fetch_first_too(two):
    desk, laptop = two
    reference = desk.note("For a tool")
    desk.sync()
    async with stdio_agent(laptop) as agent:
        while "warnings" in (listed := await agent.list_handoffs()):
            assert TOO_SLOW in listed["warnings"][0]
        assert [(row["reference"], row["device"]) for row in listed["handoffs"]] == [
            (reference, "desk")
        ]
        history = await agent.get_handoff_history(link=reference)
    assert history["versions"][0]["device"] == "you, on desk"
    desk.note("For Python"), desk.sync()
    script = "import onward; print(onward.Client().handoffs()[0].title)"
    assert any(laptop.python(script) == "For Python\n" for _ in range(20))


def test_a_remote_carries_only_its_projects_handoffs(machine, tmp_path, origin):
    desk, laptop = machine("desk"), machine("laptop")
    pair(desk, laptop)
    blog = Repo(tmp_path / "blog")
    blog.commit({"post.md": "Hello"})
    here, there = (Repo(tmp_path / name, blog.folder).folder for name in ("here", "there"))
    shop, post = desk.note("Shop"), desk.note("Post", cwd=here)
    desk.note("Private", cwd=desk.user)
    desk.sync("--git"), laptop.sync("--git")
    assert laptop.listed().keys() == {shop}
    desk.sync("--git", cwd=here), laptop.sync("--git", cwd=there)
    assert laptop.listed().keys() == {shop, post}
    assert laptop.listed("--here").keys() == {shop}
    [row] = json.loads(laptop.run("list", "--here", "--json", cwd=there).stdout)["handoffs"]
    assert row["reference"] == post
