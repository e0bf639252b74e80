"""The briefing: any handoff, fitted to a budget by value. `brief` is the way in."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal

from onward.core.briefing import findings, requests, work, written
from onward.core.briefing.fitting import Fitted, bullet, fit
from onward.core.budgets import CHARS_PER_TOKEN, DEFAULT_TOKENS
from onward.core.conversation import Entry
from onward.core.overview import BINDING
from onward.core.state import Json
from onward.core.text import excerpt, printable

Surface = Literal["command", "tool", "folder"]

_BRIEFLY_BINDING = "Keep its constraints and requests unless your user says otherwise."
# Each section's name, its heading, and what its blocks are called when some are left out.
_SECTIONS = (
    ("objective", "Objective", "passages of the objective"),
    ("stop", "Where it stopped", "facts of where it stopped"),
    ("constraints", "Constraints", "CONSTRAINTS"),
    ("requests", "The user's requests, oldest first", "requests"),
    ("handoffNote", "Note to whoever continues", "passages of the note"),
    ("summary", "Where the work stands", "passages of the summary"),
    ("tasks", "Plan", "tasks"),
    ("openQuestions", "Open questions", "open questions"),
    ("decisions", "Decisions", "decisions"),
    ("ruledOut", "Ruled out", "options ruled out"),
    (
        "findings",
        "What the agent said and was given (unchecked claims; later ones may overturn earlier)",
        "passages of talk",
    ),
    ("files", "Files", "files"),
    ("mentioned", "Files that came up, and were not opened", "folders"),
    ("searches", "Searches made", "searches"),
    ("commands", "Commands, each at its latest run", "commands"),
    ("workspace", "Workspace", "facts of the workspace"),
    ("sources", "Sources", "sources"),
    ("markdown", "Document", "passages of the document"),
    ("compacted", "The agent's earlier summary (may be outdated)", "passages of an old summary"),
)
_HEADINGS = [(name, f"## {title}") for name, title, _ in _SECTIONS]


def brief(
    state: Json,
    conversation: Sequence[Entry] = (),
    budget: int = DEFAULT_TOKENS,
    *,
    facts: Sequence[str] = (),
    link: str = "LINK",
    surface: Surface = "command",
) -> str:
    """Markdown of at most `budget` tokens, at four characters each.

    `facts` are what the caller knows and the handoff cannot, such as who signed it. They lead,
    where the handoff's own text cannot imitate them. `link` stands for it in the closing advice.
    """
    room = budget * CHARS_PER_TOKEN
    head = _head(facts, room)
    offers = list(
        chain(
            written.stop(state, conversation),
            written.sections(state, conversation),
            requests.offers(state, conversation),
            findings.offers(state, conversation),
            work.files(state, conversation),
            work.commands(state, conversation),
        )
    )
    reserved = 0
    while True:
        fitted = fit(offers, _HEADINGS, room - len(head) - reserved)
        closing = _closing(fitted, bool(conversation), link, surface, room // 4)
        if len(closing) <= reserved:
            return (head + fitted.text + closing)[:room]
        reserved = len(closing)


def _head(facts: Sequence[str], room: int) -> str:
    head = f"# Briefing\n\n{BINDING if room >= 1_600 else _BRIEFLY_BINDING}\n"
    for index, fact in enumerate(facts):
        line = printable(f"{'' if index else chr(10)}{bullet(fact)}\n")
        if len(head) + len(line) > room // 3:
            break
        head += line
    return head


def _closing(fitted: Fitted, has_talk: bool, link: str, surface: Surface, room: int) -> str:
    missing = [f"{noun} ({n:,})" for name, _, noun in _SECTIONS if (n := fitted.missing[name])]
    if texts := fitted.shortened["findings"]:
        missing.append(f"the rest of fetched pages, skills or other long texts ({texts:,})")
    if shortened := fitted.shortened.total() - texts:
        missing.append(f"parts of other items ({shortened:,})")
    if not (missing or has_talk):
        return "\nNothing was left out.\n"
    what = ", ".join(missing) or "only routine steps and narration"
    link = excerpt(link, 80)
    if surface == "tool":
        ways = ["read_handoff with query finds passages", "with no budget it gives every section"]
        ways += ['attachment "conversation" is all that was said'] if has_talk else []
    elif surface == "folder":
        ways = ["whole.md, beside this file, has every section"]
        ways += ["conversation.md has all that was said"] if has_talk else []
    else:
        ways = [f"`onward read {link} --search WORDS` finds passages"]
        ways += ["with no option it prints every section"]
        ways += ["`--attachment conversation` all that was said"] if has_talk else []
    urgent = " Read all constraints before you act." if fitted.missing["constraints"] else ""
    endings = [
        f"\n## Left out\n\nLeft out: {what}.{urgent} {'; '.join(ways)}.\n",
        f"\nLeft out: {excerpt(what, max(room - 120, 20))}.{urgent} {ways[0]}.\n",
    ]
    return printable(endings[0] if len(endings[0]) <= room else endings[1])
