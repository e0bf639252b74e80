"""Redaction must leave code alone, catch real secrets, and be quick on any text.

A hit is false unless it is labelled here as something that reads as a secret. The labels are
model-labelled, from reading every hit. `python -m bench.redaction` prints the hits to read again.
"""

import json
import random
import string
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import corpora
from bench.harness import Figure, cpu_seconds, interleaved
from onward.core.secret_rules import RULES
from onward.core.secrets import find, redact
from tests.support import SAMPLES

CORPORA: dict[str, Callable[[], corpora.Texts]] = {
    "this repository": corpora.repository,
    "its dependencies": corpora.dependencies,
    "the samples' patches": partial(corpora.samples, patches=True),
    "the samples' other text": partial(corpora.samples, patches=False),
}
# Keys and passwords that were made up for tests.
PLANTED = ("tests/", "spec/vectors/")
# In the dependencies' documentation: a signed token, and passwords given as literals.
EXAMPLES = ("eyJhbGciOiJIUzI1NiIs", "password1", "IAmSensitive", "a%20secret")

_ALPHABETS = (string.hexdigits[:16], string.ascii_letters + string.digits)
_PLACES = ("token = {};", "API_KEY={}", '"secret": "{}"', "password: {}", "az login -u a -p {}")


def _hits(texts: corpora.Texts) -> Iterator[tuple[bool, str]]:
    """Whether each reads as a secret, and where it stands."""
    for name, text in texts:
        for start, end, kind in find(text):
            real = name.startswith(PLANTED) or text.startswith(EXAMPLES, start)
            yield real, f"{name}: {kind}: {text[max(start - 40, 0) : min(end, start + 60)]!r}"


def _false_hits() -> Iterator[Figure]:
    for title, read in CORPORA.items():
        if texts := list(read()):
            hits = [real for real, _ in _hits(iter(texts))]
            size = sum(len(text) for _, text in texts) / 1e6
            detail = f"{size:.1f} MB; {hits.count(True)} more read as secrets"
            yield Figure(f"false hits in {title}", hits.count(False), at_most=0, detail=detail)


def _caught() -> Figure:
    chance, count, caught = random.Random(0), 20_000, 0
    for _ in range(count):
        secret = "".join(chance.choices(chance.choice(_ALPHABETS), k=chance.randint(16, 40)))
        caught += secret not in redact(chance.choice(_PLACES).format(secret))[0]
    return Figure("generated secrets with no prefix caught, %", 100 * caught / count, at_least=99)


def _growth() -> Figure:
    """Each word that a rule begins with, repeated. The costliest are tried at two lengths."""

    def cost(unit: str, size: int) -> float:
        return cpu_seconds(lambda: find(unit * (size // len(unit)) + "(")) / size

    def at_both(unit: str) -> tuple[float, float]:
        # In turns, and the short one for as long, since the machine's speed drifts.
        times = interleaved(
            3,
            short=lambda: sum(cost(unit, 50_000) for _ in range(8)) / 8,
            long=lambda: cost(unit, 400_000),
        )
        return times["short"], times["long"]

    starts = {start for rule in RULES for start in rule.starts}
    units = [start + after for start in sorted(starts) for after in ("", " ", "=", " -")]
    costliest = sorted(units, key=lambda unit: min(cost(unit, 10_000) for _ in range(2)))[-10:]
    costs = [at_both(unit) for unit in costliest]
    return Figure(
        "repetitive text: time a character, 400 KB / 50 KB",
        max(long / short for short, long in costs),
        at_most=2,
        detail=f"at worst {max(long for _, long in costs) * 1e6:.1f} s a MB",
    )


def _conversations() -> Iterator[Figure]:
    lines = [
        line for path in SAMPLES.glob("long/claude-*") for line in path.read_bytes().splitlines()
    ]
    texts = []
    for line in lines:
        content = json.loads(line).get("message", {}).get("content", [])
        for block in [{"text": content}] if isinstance(content, str) else content:
            texts.append(block.get("text") or block.get("input", {}).get("command", ""))

    def plain() -> None:
        for line in lines:
            json.loads(line)

    if texts := list(filter(None, texts)):
        times = interleaved(
            7,
            plain=lambda: cpu_seconds(plain),
            redact=lambda: cpu_seconds(lambda: list(map(redact, texts))),
        )
        yield Figure(
            "redacting messages and commands / json.loads",
            times["redact"] / times["plain"],
            at_most=0.5,
            detail=f"{sum(map(len, texts)) / times['redact'] / 1e6:.0f} MB a second",
        )


def measure(folder: Path) -> Iterator[Figure]:
    yield from _false_hits()
    yield _caught()
    yield _growth()
    yield from _conversations()


if __name__ == "__main__":
    for read in CORPORA.values():
        for real, place in _hits(read()):
            print("secret" if real else "FALSE ", place)
