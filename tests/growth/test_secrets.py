"""Every secret rule on repetitive text, at N and 10N."""

import asyncio
import re
import threading

import pytest

from onward.core import effort
from onward.core.secret_rules import RULES
from onward.core.secrets import find, warnings
from tests.capture.test_secrets import SECRETS
from tests.growth.support import is_linear, repeated

N = 3_000
EXAMPLES = [around.format(secret) for around, secret in SECRETS]


def texts_for(rule):
    """Its first words again and again, a secret that is cut short, and a value with no end."""
    starts = rule.starts or [rule.needs or "a"]
    for start in {starts[0], starts[-1].upper()}:
        yield start, "", ""
        yield f"{start} -", "", ""
    pattern = re.compile(rule.pattern, re.ASCII)
    if match := next(filter(None, map(pattern.search, EXAMPLES)), None):
        label, secret = match.string[match.start() : match.start(1)], match[1][:200]
        yield f"{label}{secret[: len(secret) // 2]}", "", ""
        yield f"{label}{secret[:3]} ", "", ""
        yield secret[-4:], label + secret, "("
        yield " ", label or secret[:3], "("
        yield "a.", label or secret[:3], "("


def test_the_measure_tells_quadratic_from_linear():
    assert not is_linear(re.compile("mysql.*-p").search, repeated("mysql"), N)
    assert is_linear(re.compile("mysql.{0,200}-p").search, repeated("mysql"), 10 * N)


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: "".join(rule.starts[:1]) or rule.kind)
def test_a_rule_takes_linear_time(rule):
    assert [each for each in texts_for(rule) if not is_linear(find, repeated(*each), N)] == []


@pytest.mark.anyio
async def test_a_search_ends_with_its_caller():
    began, cancelled, ended, steps = threading.Event(), threading.Event(), threading.Event(), []

    def step(amount):
        steps.append(amount)
        began.set()
        cancelled.wait()

    def search():
        try:
            warnings("mysql " * 10_000)
        finally:
            ended.set()

    with effort.watched(step):
        task = asyncio.create_task(effort.in_thread(search))
    await asyncio.to_thread(began.wait)
    task.cancel()
    await asyncio.wait([task])
    cancelled.set()
    await asyncio.to_thread(ended.wait)
    assert len(steps) == 1
