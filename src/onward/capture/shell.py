"""What a command's text alone tells: what it runs, and which files it reads and writes."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from onward.capture.events import Action, Change

Edits = tuple[tuple[str, Change], ...]

_PATCHED = re.compile(r"\n\*\*\* (Add File|Update File|Delete File|Move to): ([^\r\n]+)")
_HEREDOC = re.compile(
    r"""^((?=(?>[^\n]*?\bcat\b)[^\n]*>|[^\n]*?(?:\btee\b|apply_patch|git apply))"""
    r"""(?>[^\n]*?<<-? ?["']?(\w++))[^\n]*+)"""
    r"\n.*?(?:^\t*\2$|\Z)",
    re.M | re.S,
)
_WRITES = re.compile(r"(?:sed -i|tee |rm |mv |touch |(?:cat|echo|printf) [^|;&]{0,999}>)")
_MAX_PARSED = 2_000
_ANY_HEREDOC = re.compile(r"""(<<-? ?["']?(\w++)[^\n]*+)\n.*?(?:^\t*\2$|\Z)""", re.M | re.S)
_TOKEN = re.compile(
    r"#[^\n]*|\\\n|(\|[|&]?|&&|&(?!>)|\$\(|[;\n`()])"
    r"""|((?:[^\s|&;()'"`\\$<>]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"|[<>]&?|&>|\$(?!\())++)""",
    re.S,
)
_SHELL = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh -\w*c")
_OTHER_SHELL = re.compile(r"\b(?:(?:ba|z|da|pw|s)?sh|eval|powershell|su)\b")
_READERS = ("cat", "sed", "head", "tail", "nl", "wc", "less", "bat", "Get-Content")
_SEARCHERS = ("rg", "grep", "egrep", "ag")
_FILE = re.compile(r"[\w./@+\[\]-]*\.[A-Za-z]\w{0,9}|(?:[\w./-]*/)?[A-Z]\w+file")


class Simple(NamedTuple):
    """One program's run within a command line, and the operators up to the next."""

    words: tuple[str, ...]
    then: tuple[str, ...]


@lru_cache(256)
def parse(command: str) -> tuple[Simple, ...]:
    """Enough of the shell's grammar to tell what runs and what joins it. Nothing is expanded."""
    found: list[tuple[list[str], list[str]]] = []
    text = _ANY_HEREDOC.sub(r"\1", command) if "<<" in command else command
    for operator, word in _TOKEN.findall(text):
        if word:
            if not found or found[-1][1]:
                found.append(([], []))
            found[-1][0].append(word[1:-1] if word[0] == word[-1] in "'\"" else word)
        elif operator and found:
            found[-1][1].append(operator)
    simples: list[Simple] = []
    for words, then in found:
        runs_script = len(words) > 2 and _SHELL.fullmatch(f"{words[0]} {words[1]}")
        if runs_script and len(words[2]) < len(command) and (inner := parse(words[2])):
            simples += [*inner[:-1], Simple(inner[-1].words, (*inner[-1].then, *then))]
        else:
            simples.append(Simple(tuple(words), tuple(then)))
    return tuple(simples)


def looked_at(command: str) -> tuple[Action, str, list[str]]:
    """Whether the command only reads or searches, what it searches for, and the files it names."""
    action: Action = ""
    folder, patterns, files = "", [], []
    for (program, *rest), _ in parse(command):
        given = [
            word for word in rest if word[:1] not in ("-", "") and word[:2] not in ("2>", "&>")
        ]
        if program == "cd":
            folder = posixpath.join(folder, *given[:1])
        elif program in _SEARCHERS and not any(word[0] == ">" for word in given):
            action = action or "search"
            given = [word for word in given if not word.isdigit() and word[0] not in "*!"]
            patterns += given[:1] if "--files" not in rest else []
            files += [posixpath.join(folder, each) for each in given[1:] if _FILE.fullmatch(each)]
        elif program in _READERS and not _WRITES.search(" ".join([program, *rest])):
            named = [posixpath.join(folder, each) for each in given if _FILE.fullmatch(each)]
            action, files = action or ("read" if named else ""), files + named
        elif program not in ("echo", "printf", "sort", "uniq", "true"):
            return "", "", []
    return action, " ".join(patterns), files


def handed_on(command: str) -> Iterator[Simple]:
    """What it gives another shell to run, as in `ssh host '…'` or `bash <<EOF`."""
    for words, _ in parse(command) if _OTHER_SHELL.search(command) else ():
        if any(map(_OTHER_SHELL.fullmatch, words[:12])):
            scripts = [word for word in words if " " in word]
            if any(word.startswith("<<") for word in words):
                scripts.append(command.partition("\n")[2])
            yield from (simple for script in scripts for simple in parse(script))


def printed(command: str) -> list[str]:
    """The arguments of its programs that read out or search files."""
    return [
        word for words, _ in parse(command) if words[0] in _READERS + _SEARCHERS for word in words
    ]


def prints_a_file(command: str) -> bool:
    """Whether any part of it reads a file out, as opposed to trimming what is piped to it."""
    simples = parse(command)
    is_piped = [False, *("|" in each.then for each in simples)]
    return any(
        each.words[0] in _READERS and not piped
        for each, piped in zip(simples, is_piped, strict=False)
    )


def patch_edits(patch: str) -> Edits:
    edits: list[tuple[str, Change]] = []
    for verb, path in _PATCHED.findall(f"\n{patch}"):
        if verb == "Move to" and edits:
            edits[-1] = (edits[-1][0], "moved")
        edits.append(
            (path, "changed" if verb[0] == "U" else "deleted" if verb[0] == "D" else "added")
        )
    return tuple(edits)


def without_contents(command: str) -> str:
    """The command less the text of any file that it writes through a here-document."""
    return _HEREDOC.sub(r"\1\n[file contents left out]\n\2", command)


def command_edits(command: str) -> Edits:
    """Files that the command names as written. What a program writes by itself cannot be seen."""
    if "apply_patch" in command[:200]:
        return patch_edits(command)
    if "<<" in command:
        command = without_contents(command)
    if len(command) > _MAX_PARSED or "||" in command or not _WRITES.search(command):
        return ()
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";&|()\n"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:
        return ()
    folder, edits = "", []
    for words in filter(None, commands):
        if words[0] == "cd":
            folder = posixpath.join(folder, words[1] if words[1:] else "~")
        edits += [(posixpath.join(folder, path), change) for path, change in _written(words)]
    return tuple(edit for edit in edits if not re.search(r"[$*?{`~]|/$", edit[0]))


def _written(words: list[str]) -> Iterator[tuple[str, Change]]:
    program, *rest = words[1:] if words[0] == "git" and words[1:] else words
    end = next((at for at, word in enumerate(rest) if word[:1] in ("<", ">")), len(rest))
    flags = "".join(word for word in rest[:end] if word.startswith("-"))
    names = [word for word in rest[:end] if word and word[0] != "-" and not word.isdigit()]
    if program in ("cat", "echo", "printf"):
        pairs = pairwise(rest)
        yield from ((path, "changed") for sign, path in pairs if sign in (">", ">>"))
    elif program in ("tee", "touch"):
        yield from ((path, "changed") for path in names)
    elif program == "sed" and flags.startswith("-i"):
        yield from ((path, "changed") for path in names[max(flags.count("-e"), 1) :])
    elif program == "rm" and "r" not in flags.lower() and "cached" not in flags:
        yield from ((path, "deleted") for path in names)
    elif program == "mv" and len(names) == 2:
        source, target = names
        if posixpath.basename(target) in ("", ".", ".."):
            target = posixpath.join(target, posixpath.basename(source))
        yield from ((source, "moved"), (target, "added"))
