"""What a program that was written against one public.txt would miss in another."""

import ast
import re
from collections import defaultdict


def broken(released, today):
    """A sentence for each thing that is gone, has moved, or is newly required."""
    offered, offers = _by_subject(released), _by_subject(today)
    found = []
    for subject, facts in offered.items():
        if subject not in offers:
            found.append(f"{subject} is gone")
            continue
        lost, new = facts - offers[subject], offers[subject] - facts
        found += [f"{subject} no longer {fact}" for fact in lost if not fact.startswith("needs ")]
        found += [f"{subject} now {fact}" for fact in new if fact.startswith("needs ")]
    return sorted(found)


def _by_subject(lines):
    facts = defaultdict(set)
    for line in lines:
        pattern, read = next(each for each in _FORMS if re.fullmatch(each[0], line))
        subject, rest = re.fullmatch(pattern, line).groups("")
        facts[subject].update(read(rest))
    return facts


def _names(text):
    return [f"has {name}" for name in text.split()]


def _command(text):
    arguments = [word for word in text.split() if word[0] != "-"]
    yield from (f"takes {name} at position {at}" for at, name in enumerate(arguments))
    options = [word for word in text.split() if word[0] == "-"]
    yield from (f"takes {spelling}" for word in options for spelling in word.split("|"))


def _tool(text):
    for word in text.replace(",", " ").split():
        yield f"takes {word.rstrip('?')}"
        if not word.endswith("?"):
            yield f"needs {word}"


def _function(text):
    # A default such as <factory> is no Python.
    given = ast.parse(f"def f({re.sub('<.*?>', '...', text)}): pass").body[0].args
    in_order = given.posonlyargs + given.args
    yield from (f"takes {each.arg} at position {at}" for at, each in enumerate(in_order))
    yield from (f"takes {each.arg} by name" for each in given.args + given.kwonlyargs)
    yield from (f"takes {star}" for star, at in [("*", given.vararg), ("**", given.kwarg)] if at)
    defaults = [None] * (len(in_order) - len(given.defaults)) + given.defaults + given.kw_defaults
    for each, default in zip(in_order + given.kwonlyargs, defaults, strict=True):
        yield f"defaults {each.arg} to {ast.unparse(default)}" if default else f"needs {each.arg}"


_FORMS = [
    (r"(command(?: [a-z][\w-]*)+)( .*)?", _command),
    (r"(python [\w.]+)\((.*)\)", _function),
    (r"(python \w+)(?::(.*))?", _names),
    (r"(tool \w+ on \w+)\((.*)\)", _tool),
    (r"(tool \w+ on \w+ gives)(.*)", _names),
    (r"(\w+ \S+)(.*)", _names),
]
