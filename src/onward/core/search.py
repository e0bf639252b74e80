"""The passages of a handoff that best match some words, in any script.

Words match inside text and not against a list of tokens, since Chinese, Japanese and Thai put no
spaces between words, and code joins them. spec/vectors/search.json pins the behaviour.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple, TypedDict

from onward.core import conversation, hops, passages
from onward.core.conversation import Entry
from onward.core.refusal import Refusal
from onward.core.state import SECTIONS, Json, about

MAX_QUERY_CHARS = 400
PASSAGE_CHARS = 700
BEST = 8
# Accents, and the vowel points of Hebrew and Arabic. Other marks tell words apart.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
)
_BOOKKEEPING = ("id", "basis", "sha256", "digest", "derivedObjective", "mediaType", "size")


class Passage(TypedDict):
    where: Annotated[str, about("Its section, speaker or attachment.")]
    text: str


class _Term(NamedTuple):
    text: str
    weight: float


def folded(text: str) -> str:
    """Without case, accents or width. Upper case first, which spells out letters such as ß."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKD", text).upper().lower().replace("ς", "\u03c3")
    return unicodedata.normalize("NFC", _ACCENTS.sub("", plain))


def search(
    state: Json, entries: Sequence[Entry], attachments: Mapping[str, str], query: str
) -> tuple[list[Passage], int]:
    """The best passages, best first, and how many match at all. Of equals, the later wins."""
    terms = _terms(query)
    found: dict[str, tuple[str, list[int]]] = {}
    total = 0
    for where, text in texts_in(state, entries, attachments):
        for passage in passages.split(text, PASSAGE_CHARS):
            total += 1
            plain = folded(passage)
            if passage not in found and any(counts := [_count(plain, t.text) for t in terms]):
                found[passage] = where, counts
    rarity = [
        math.log(1 + total / (1 + sum(bool(counts[at]) for _, counts in found.values())))
        for at in range(len(terms))
    ]

    def score(passage: str) -> float:
        # One more of the words counts for more than one word again and again.
        return sum(
            term.weight * rare * (1 + 0.3 * count / (count + 1 + len(passage) / PASSAGE_CHARS))
            for term, rare, count in zip(terms, rarity, found[passage][1], strict=True)
            if count
        )

    best = sorted(found, key=score)[::-1][:BEST]
    return [{"where": found[text][0], "text": text} for text in best], len(found)


def _terms(query: str) -> list[_Term]:
    if not query.strip() or len(query) > MAX_QUERY_CHARS:
        raise Refusal(
            "invalid_input", f"Give words to search for, in at most {MAX_QUERY_CHARS} characters."
        )
    words = [_bare(word) or word for word in folded(query).split()]
    weights = {" ".join(words): 1.0}
    for word in words:
        weights[word] = 1.0
        for piece in UNSPACED.sub(" ", word).split():
            weights.setdefault(_bare(piece), 1.0)
        # Such a run can be a whole sentence, so its pairs of characters stand in for its words.
        for run in UNSPACED.findall(word):
            for at in range(len(run) - 1):
                weights.setdefault(run[at : at + 2], 1 / (len(run) - 1))
    return [_Term(text, weight) for text, weight in weights.items() if text]


def _bare(word: str) -> str:
    """Without the quotes and punctuation around it."""
    marks = {each for each in word if unicodedata.category(each)[0] == "P" or each == "`"}
    return word.strip("".join(marks))


def _count(text: str, term: str) -> int:
    if term not in text:
        return 0
    if len(term) <= 3 and term.isascii() and term.isalnum():
        # Inside other words, so few letters match nearly everything.
        return len(re.findall(rf"(?<![a-z0-9]){term}", text))
    return text.count(term)


def texts_in(
    state: Json, entries: Sequence[Entry], attachments: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    agents = hops.agents_of(state)
    for entry in entries:
        where = f"{conversation.speaker(entry)}, {hops.label(entry.hop, agents)}"
        yield where, conversation.text_of(entry)
    for name, section in SECTIONS.items():
        if value := state.get(name):
            for each in value if section.shape == "list" else [value]:
                yield section.title, each if isinstance(each, str) else _fields(each)
    for name, text in attachments.items():
        yield f"Attachment {' '.join(name.split())[:120]}", text


def _fields(item: Json) -> str:
    tags = (*_BOOKKEEPING, "kind", "status", "change", "hop")
    return "\n".join(str(value) for key, value in item.items() if key not in tags)


def render(found: Iterable[Passage]) -> str:
    return "\n\n".join(
        f"- **{each['where']}:** " + each["text"].replace("\n", "\n  ") for each in found
    )
