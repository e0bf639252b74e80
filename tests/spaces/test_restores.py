"""What members are told once their relay is restored from a backup."""

import pytest

from tests.support import Home, Server

pytestmark = pytest.mark.slow


class Restorable:
    def __init__(self, folder):
        self.file, self.relay = folder / "backup.db", Server(folder / "relay")
        self.operator = Home(folder / "relay")

    def back_up(self):
        self.operator.run("admin", "backup", self.file)

    def restore(self):
        self.relay.stop()
        for path in self.relay.folder.glob("relay.db*"):
            path.unlink()
        self.operator.run("admin", "restore", self.file)
        self.relay.start()


@pytest.fixture
def site(tmp_path):
    site = Restorable(tmp_path)
    with site.relay:
        site.ada, site.bo, site.cy = (
            Home(tmp_path / name, ONWARD_RELAY=site.relay.url) for name in ("ada", "bo", "cy")
        )
        site.ada.run("space", "create", "Launch", "--as", "Ada")
        yield site


def join(site, home, name):
    home.run("space", "join", site.ada.json("space", "invite")["invitation"], "--as", name)


def save(home, status=0):
    return home.json("save", "-", "--space", "Launch", input="# Plan\n\nShip.", status=status)


def test_an_undone_removal_stops_writes_until_it_is_made_again(site):
    ada, bo, cy = site.ada, site.bo, site.cy
    join(site, bo, "Bo"), join(site, cy, "Cy")
    site.back_up()
    ada.run("space", "remove", "Bo")
    cy.run("space", "show")
    site.restore()

    for home in ada, cy:
        told = home.json("space", "show", status=1)
        assert (told["reason"], "restored a backup" in told["message"]) == ("tampered", True)
        assert "lost the removal of Bo from Launch" in home.run("space", "reload").stderr
        assert save(home, status=1)["reason"] == "removal_undone"
    assert ada.json("list")["handoffs"] == []
    assert "lost the removal of Bo" in ada.run("space", "renew").stderr
    assert save(ada, status=1)["reason"] == "removal_undone"

    assert ada.json("space", "remove", "Bo")["warnings"] == []
    code = save(cy)["code"]
    assert ada.json("read", code)["version"] == 1
    assert bo.json("read", code, status=1)["reason"] == "removed"


def test_someone_who_joined_and_was_removed_since_the_backup_still_has_its_secret(site):
    site.back_up()
    join(site, site.bo, "Bo")
    site.ada.run("space", "remove", "Bo")
    site.restore()
    assert "onward space renew" in site.ada.run("space", "reload").stderr
    assert save(site.ada, status=1)["reason"] == "removal_undone"
    site.ada.run("space", "renew")
    assert save(site.ada)["code"]


def test_a_removal_that_only_an_earlier_release_saw_counts_too(site, release):
    old = release.home(site.bo.folder)
    join(site, old, "Bo"), join(site, site.cy, "Cy")
    site.back_up()
    site.ada.run("space", "remove", "Cy")
    old.run("space", "show")
    site.restore()
    assert "lost the removal of Cy" in site.bo.run("space", "show").stdout


def test_a_handoff_and_a_channel_are_not_said_to_have_expired_or_been_tampered_with(site):
    opened = site.ada.json("channel", "open")
    site.bo.run("channel", "join", opened["code"])
    site.ada.run("channel", "send", "Before")
    site.back_up()
    site.ada.run("channel", "send", "After")
    link = site.ada.save("# Later\n\nMade after the backup.")
    site.restore()
    gone = site.ada.json("read", link, status=1)["message"]
    assert "restored from an earlier backup" in gone and "has expired" not in gone
    lost = site.ada.json("channel", "send", "Again", status=1)["message"]
    assert "restores a backup" in lost and "tampered" not in lost
