"""Changing one table of a TOML file, with its comments and layout kept."""

import contextlib
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit

load = tomllib.loads


def put(text: str, path: Sequence[str], value: Any) -> str:
    if "\r\n" in text and "\n" not in text.replace("\r\n", ""):
        return put(text.replace("\r\n", "\n"), path, value).replace("\n", "\r\n")
    table: Any
    document = table = tomlkit.parse(text)
    depth = 0
    while depth < len(path) - 1 and path[depth] in table:
        table, depth = table[path[depth]], depth + 1
    if path[depth] not in table and isinstance(value, dict):
        # At the end, since among its siblings it could part a comment from the table below.
        alone = tomlkit.dumps(_nested(path, value))
        appended = f"{text}\n{alone}" if text else alone
        with contextlib.suppress(tomllib.TOMLDecodeError):
            load(appended)
            return appended
    table[path[depth]] = _nested(path[depth + 1 :], value)
    return tomlkit.dumps(document)


def _nested(path: Sequence[str], value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def remove(text: str, path: Sequence[str]) -> str:
    """Statement by statement, since tomlkit would take the comments below a table with it."""
    kept: list[str] = []
    table: list[str] = []
    for statement, keys in _statements(text):
        if is_header := statement.lstrip().startswith("["):
            table = keys
        if not keys or (keys if is_header else table + keys)[: len(path)] != list(path):
            kept.append(statement)
        elif is_header and kept and not kept[-1].strip():
            kept.pop()
    inner: Any
    document = inner = tomlkit.parse(rest := "".join(kept))
    for name in path[:-1]:
        inner = inner.get(name, {})
    if path[-1] not in inner:
        return rest
    # It is one of several in an inline table.
    del inner[path[-1]]
    return tomlkit.dumps(document)


def _statements(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each shortest run of lines that is TOML by itself, and the keys that it opens with."""
    statement = ""
    for line in text.split("\n")[:-1]:
        statement += line + "\n"
        with contextlib.suppress(tomllib.TOMLDecodeError):
            yield statement, _keys(load(statement))
            statement = ""
    if statement := statement + text.rpartition("\n")[2]:
        yield statement, _keys(load(statement))


def _keys(value: Any) -> list[str]:
    if isinstance(value, dict) and len(value) == 1:
        [(name, inner)] = value.items()
        return [name, *_keys(inner)]
    return []
