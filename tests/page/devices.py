"""What the tests of a browser as one of my devices share."""

from playwright.sync_api import expect

from tests.page.spaces import region
from tests.page.support import id_of


def note(machine, title):
    """Saves a handoff, and gives its link."""
    return machine("save", "-", input=f"# {title}")["url"]


def titles(machine):
    return {row["title"] for row in machine("list")["handoffs"]}


def names(machine):
    return {row["name"] for row in machine("devices", "list")["devices"]}


def invitation(machine, name="laptop"):
    return machine("devices", "add", "--name", name)["invitation"]


def enter(tab, name, verb="Join"):
    """Says yes to the question that an invitation or a recovery phrase has brought up."""
    tab.field("A name for this browser").fill(name)
    tab.click(verb)
    expect(region(tab, "Devices")).to_contain_text("Last synced")
    return tab


def paired(tab, machine, name="phone"):
    """Each has heard of the other, and the tab shows its devices."""
    enter(tab.open(invitation(machine)), name)
    machine("sync")
    sync(tab)
    return tab


def sync(tab):
    """One whole exchange that starts after this call."""
    button = tab.button("Sync now")
    button.click()
    expect(button).to_have_attribute("aria-disabled", "false")


def at_home(tab, server):
    sync(tab.open(server.url))
    return region(tab, "In this browser")


def give(tab, text):
    tab.field("Invitation or recovery phrase").fill(text)
    tab.click("Continue")


def phrase_shown(tab):
    words = tab.page.get_by_role("list", name="Recovery phrase").get_by_role("listitem")
    expect(words).to_have_count(9)
    return " ".join(words.all_inner_texts())


def holds(tab, link):
    return f"handoff/{id_of(link)}" in tab.stored()
