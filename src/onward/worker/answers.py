"""What an agent's last message says: an answer with evidence, or a question."""

import re
from typing import NamedTuple

from onward.core.secrets import redact
from onward.core.state import Json
from onward.core.text import excerpt

NO_EVIDENCE = "The agent gave no evidence for this."
MAX_SAID_CHARS = 4_000
# The prompt asks for these labels. Models dress them as list items, headings or bold text.
_LABEL = re.compile(
    r"^[ \t>#*_`+-]{0,12}(?:(QUESTION|CHECKED|Checked)|(?i:evidence)[ #]{0,2}(\d{1,2}))"
    r"[*_`]{0,3} ?:(?:[*_]{1,3}(?=\s))?",
    re.M,
)
# Only the list itself: "none, as 1 needs a browser" and "2 files" name no criterion.
_NUMBERS = re.compile(
    r"[*_`\[ ]*(\d{1,2}(?:(?:,? and |[, ]+)\d{1,2})*)[*_`\]]* *(?:$|[;(]|\.(?!\d)|[-—] )"
)
_CUT = "\n[The rest did not fit.]"


class Answer(NamedTuple):
    """Criteria count from 1. `checked` are those that the agent says the check covers."""

    text: str
    summary: str
    evidence: dict[int, str]
    checked: list[int]
    question: str

    def evidence_for(self, criteria: int) -> list[Json]:
        return [
            {"criterion": number, "detail": self.evidence.get(number, NO_EVIDENCE)}
            for number in range(1, criteria + 1)
        ]


def parse(said: str, criteria: int) -> Answer:
    # Before anything is cut, which could leave half of a secret unrecognised.
    text = redact(said.replace("\r\n", "\n"))[0].strip()
    opening, *parts = _LABEL.split(text)
    evidence, checked, questions = dict[int, str](), set[int](), []
    for label, number, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        rest = rest.strip().removesuffix("\n```").strip()
        if label == "QUESTION":
            is_empty = rest.lower().strip(".") in ("", "none", "n/a")
            questions += [] if is_empty else [rest]
        elif label:
            if listed := _NUMBERS.match(rest.partition("\n")[0]):
                checked.update(map(int, re.findall(r"\d+", listed[1])))
        elif rest:
            earlier = evidence.get(int(number), "")
            evidence[int(number)] = fitted(f"{earlier}\n{rest}".strip(), MAX_SAID_CHARS)
    return Answer(
        text,
        excerpt(opening.strip().partition("\n\n")[0] or text, 600),
        evidence,
        sorted(number for number in checked if 1 <= number <= criteria),
        fitted("\n".join(questions), MAX_SAID_CHARS),
    )


def fitted(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - len(_CUT)] + _CUT
