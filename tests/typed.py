"""Seeded texts full of what Markdown would take for markup."""

import random

from onward.core.state import SECTIONS

RULES = [
    "Never edit src/__init__.py",
    r"Only touch *.ts and *.tsx; logs stay in \\nas\share\_logs; budget is 2*3*4 hours",
    "> 500 rows must be batched",
]
PIECES = [
    *"*_`~#>-+=|\\[]()<>&!$ \t\n",
    *["**", "__", "``", "```", "```python\n", "~~", "  ", "    ", "\n\n", "1. ", "- [x] ", "---"],
    *["&amp;", "&#65;", "<b>", "<!--", "-->", "<br>", "[a](b)", "![a](b)", "[r]: /x", "[bold]"],
    *["https://example.org/a_b_c", "www.example.org", "a@example.org", ":smile:", "word", "7"],
    *["é", "漢字", "שלום", "👩‍👧", "\u202e", "\x1b[2J", "\x07", "\r"],
]
DETAILS = {"decisions": "rationale", "ruledOut": "reason", "sources": "url", "commands": "output"}


def state_of(seed, items=12):
    """A handoff with such a text in every field, and those texts by section."""
    chance, texts = random.Random(seed), {}

    def text(name):
        # The number makes each text occur once.
        made = "".join(chance.choices(PIECES, k=chance.randint(1, 12))).lstrip()
        made += f"{sum(map(len, texts.values()))}"
        made += "".join(chance.choices(PIECES, k=chance.randint(0, 6))).rstrip()
        texts.setdefault(name, []).append(made)
        return made

    state = {"stop": {key: text("stop") for key in ("question", "request", "check", "answering")}}
    state["workspace"] = {"branch": text("workspace")}
    for name, section in SECTIONS.items():
        if section.shape == "text":
            state[name] = text(name)
        elif section.shape == "list" and name != "attachments":
            fields = [section.primary, *filter(None, [DETAILS.get(name)])]
            state[name] = [{key: text(name) for key in fields} for _ in range(items)]
    state["constraints"] += [{"text": rule} for rule in RULES]
    texts["constraints"] += RULES
    return state, texts
