"""`onward setup --auto` leaves the user's own hooks as they are."""

import json
import sys

import pytest

from onward.agents.setup import jsonc
from tests.resume.support import files_in
from tests.resume.test_setup import setup

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/plugins/onward.js",
}
OWN = """{
\t"hooks": {
\t\t"SessionStart": [
\t\t\t// Mine.
\t\t\t{"hooks": [{"type": "command", "command": "echo 'hello"}]}
\t\t],
\t\t"Notification": []
\t}
}
"""


def put(user, name, text):
    file = user / FILES[name]
    file.parent.mkdir(parents=True)
    file.write_text(text)
    return file


@pytest.mark.parametrize("name", FILES)
def test_a_dry_run_and_an_undo_cover_the_hooks(home, user, name):
    assert "hooks would be written" in setup(name, "--auto", "--dry-run").stdout
    assert not files_in(user)
    setup(name)
    assert "hooks" not in setup(name).stdout
    assert ("trust" in setup(name, "--auto").stderr) == (name == "codex")
    assert str(home.folder) in (user / FILES[name]).read_text()
    assert "written" not in setup(name, "--auto").stdout
    assert "hooks would be removed" in setup(name, "--undo", "--dry-run").stdout
    setup(name, "--undo")
    assert not files_in(user)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
@pytest.mark.parametrize("own", [OWN, OWN.replace("]}\n", "]},\n"), "{}\n"])
def test_the_users_own_hooks_stay_to_the_byte(home, user, name, own, monkeypatch):
    file = put(user, name, own)
    setup(name, "--auto")
    monkeypatch.setattr(sys, "executable", "/moved to/python")
    setup(name)
    *theirs, ours = jsonc.load(file.read_text())["hooks"]["SessionStart"]
    assert theirs == jsonc.load(own).get("hooks", {}).get("SessionStart", [])
    assert ours["hooks"][0]["command"].startswith("'/moved to/python' ")
    setup(name, "--undo")
    assert file.read_text() == own


@pytest.mark.parametrize(
    ("name", "text"), [("claude", '{"hooks": {"Stop": 1}}'), ("codex", "{"), ("opencode", "// Own")]
)
def test_a_file_that_cannot_take_them_is_left_alone(home, user, name, text):
    file = put(user, name, text)
    assert "left as it is" in setup(name, "--auto", status=1).stderr
    assert file.read_text() == text


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_doctor_finds_hooks_whose_python_is_gone(home, name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", "/moved to/python")
        setup(name, "--auto")
    [told] = [e for e in home.json("doctor", status=1)["findings"] if e["check"] == "hooks"]
    assert "/moved to/python, which is gone" in told["message"]


@pytest.mark.parametrize("place", [0, 1])
def test_a_hook_that_the_user_put_in_onwards_group_stays_alone(home, user, place):
    setup("claude", "--auto")
    file, own = user / FILES["claude"], {"type": "command", "command": "echo done"}
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"][0]["hooks"].insert(place, own)
    file.write_text(json.dumps(settings))
    assert "written" not in setup("claude", "--auto").stdout
    setup("claude", "--undo")
    assert json.loads(file.read_text()) == {"hooks": {"Stop": [{"hooks": [own]}]}}
