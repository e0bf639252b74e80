"""What a heading or a label in a note is about. The page gets these tables in spec/notes.json."""

import re
import unicodedata
from functools import cache, lru_cache

from onward.capture.note_languages import PHRASES

# The first pattern that matches a phrase whole gives its topic.
ENGLISH = {
    "constraints": "constraints?|non negotiables?|ground rules|rules|must|do|dos and donts",
    "mustNot": "do not|donts?|must not|never|what not to do",
    "openQuestions": (
        "((open|unresolved|outstanding|remaining|pending) )?questions?( to (answer|resolve))?"
        "|(open|pending) decisions?|decisions? (needed|pending|to make)|what is still undecided"
    ),
    "decisions": "decisions?( made| taken| log| so far)?|(what (we|was) )?decided",
    "doneTasks": "(done|completed|finished) tasks|tasks (done|completed|finished)",
    "tasks": (
        "next( steps?| actions?| up)?|tasks|task list|to ?dos?( list)?|action items|future work"
        "|(remaining|open|pending|outstanding) (tasks|work|items|steps)"
        "|remaining|what(s| is) (next|left)|what remains"
    ),
    "ruledOut": (
        "(what|things that) ((has )?failed|(did not|didnt|does not|doesnt) work)"
        "|ruled out|dead ends?|(failed|rejected) (attempts?|approach(es)?|options|alternatives)"
        "|(what (was|we|i) )?tried (and|but|that) (failed|did not|didnt).*"
    ),
    "objective": "objectives?|goals?",
    "summary": (
        "(session )?summary|status|state|where (the work|things|it|we) stands?( now)?|where we are"
    ),
    # A title that says nothing of the work.
    "untitled": "((session|agent|work) )?hand ?(off|over)( notes?| document| summary)?",
    "why": "rationale|reason|why( it (failed|did not work|didnt work))?",
    "tried": "tried|approach|what was tried",
    # The lists under these are not items of the section around them, nor are a chatbot's offers.
    "aside": (
        "(relevant |related )?(files( involved| changed| modified| touched)?|references?|links)"
        "|examples?|notes?|context|background|pros|cons"
        "|(resolved|answered) questions|questions (resolved|answered)"
    ),
    "offer": (
        "(would you like|do you want|want me to|shall i|let me know|i can also"
        "|if you(d| want| like)).*"
    ),
    "done": "(done|completed|finished)( .*)?|complete",
    "in_progress": "in progress",
    "blocked": "blocked",
}
# Words, and Chinese or Japanese numbering, that may stand before any of them.
QUALIFIERS = (
    "key|important|hard|main|recommended|suggested|immediate|technical|design|architecture"
    "|architectural|project|user|known|current|the|our|[一二三四五六七八九十]+"
)
# The topics whose lists become items: of which section, and with which fields.
LISTS: dict[str, tuple[str, dict[str, str]]] = {
    "constraints": ("constraints", {}),
    "mustNot": ("constraints", {"kind": "must_not"}),
    "openQuestions": ("openQuestions", {}),
    "decisions": ("decisions", {}),
    "doneTasks": ("tasks", {"status": "done"}),
    "tasks": ("tasks", {}),
    "ruledOut": ("ruledOut", {}),
}
# These say how far the items are, but only within a list of tasks.
STAGES = ("done", "in_progress", "blocked")

_ENGLISH = re.compile("|".join(f"(?P<{topic}>{pattern})" for topic, pattern in ENGLISH.items()))
_QUALIFIED = re.compile(f"^(({QUALIFIERS}) )+")
_LABELLED = re.compile(r"(?:\*\*)?([^\n:：*]{1,40})(?:[:：]\*\*|\*\*[:：]|:(?= )|：) ?(.+)", re.S)


def _phrase(title: str) -> str:
    plain = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", title[:200]).lower())
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", plain.replace("ı", "i")))
    return _QUALIFIED.sub("", " ".join(words))


@cache
def translations() -> dict[str, str]:
    return {_phrase(each): topic for topic, text in PHRASES.items() for each in text.split(",")}


@lru_cache(256)
def topic(title: str) -> str:
    """Of the title as a whole. Empty if it has none."""
    found = _ENGLISH.fullmatch(phrase := _phrase(title))
    return (found.lastgroup or "") if found else translations().get(phrase, "")


def unbracketed(title: str) -> str:
    return re.sub(r"[(（][^()（）]*[)）]", "", title[:200])


def leading_topic(title: str) -> str:
    """Also of its first words, as in "Next steps (in order)" or "Decisions & reasons"."""
    bare = unbracketed(title).lower()
    return topic(title) or topic(bare) or topic(re.split("[/&:：,—–]| and | - | for ", bare)[0])


def labelled(text: str) -> tuple[str, str]:
    """The topic and the rest of a text such as "**Goal:** ship it", or else none and all of it."""
    found = _LABELLED.fullmatch(text)
    return (about, found[2]) if found and (about := topic(found[1])) else ("", text)
