"""A handoff's words in any script, for an index that finds runs of three characters or more.

The words are kept with a space on each side, which brings a shorter term up to three.
"""

import unicodedata

from onward.core.refusal import Refusal
from onward.core.search import MAX_QUERY_CHARS, UNSPACED, folded, texts_in
from onward.core.state import Json


def words_of(state: Json) -> set[str]:
    return _indexed(" ".join(text for _, text in texts_in(state, (), {})))


def terms_of(query: str) -> list[str]:
    """Three letters match inside a word, two at its start, and one only by itself."""
    found = _split(query) if len(query) <= MAX_QUERY_CHARS else set()
    if not found:
        raise Refusal(
            "invalid_input",
            f"Give words or numbers to search for, in at most {MAX_QUERY_CHARS} characters.",
        )
    return [word if len(word) > 2 else f" {word} "[:3] for word in sorted(found)]


def has_all(text: str, terms: list[str]) -> bool:
    words = f" {' '.join(_indexed(text))} "
    return all(term in words for term in terms)


def _indexed(text: str) -> set[str]:
    words = _split(text)
    # Where no spaces part the words, one can start at any character.
    for run in UNSPACED.findall(" ".join(words)):
        words.update(run, (run[at : at + 2] for at in range(len(run) - 1)))
    return words


def _split(text: str) -> set[str]:
    plain = folded(" ".join(set(text.split())))
    gaps = {ord(each): " " for each in set(plain) if unicodedata.category(each)[0] not in "LMN"}
    return set(UNSPACED.sub(r" \g<0> ", plain.translate(gaps)).split())
