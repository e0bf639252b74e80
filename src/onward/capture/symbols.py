"""The functions and types that a piece of code defines, by the look of its lines.

It is only a fragment, in any language, so no parser applies.
"""

import re

_MAX_NAMES = 24
_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|async|abstract|final"
    r"|override|internal|readonly|declare|unsafe|get|set) )*+"
)
_BY_KEYWORD = (
    r"(?:def|class|func(?: \([^)\n]*+\))?|function\*?|fn|fun|interface|struct|enum|trait|type"
    r"|module) +([A-Za-z_$][\w$]*+)"
    r"(?=[(<:\[\n]| ?[{=(]| (?:struct|interface|extends|implements|string|int))"
)
_ARROW = r"(?:const|let) ([\w$]++)(?::[^=\n]*+)? = (?:async |useCallback\(|function\b|\([^\n]*=>)"
# Or a function that starts with its type.
_METHOD = (
    r"(?:[\w<>\[\]*&]++ )?(?!(?:if|for|while|switch|catch|return|func|function|constructor)\b)"
    r"([A-Za-z_]\w*+)\([^()\n'\"]*+\)(?:: [^\n;={]++| )\{(?=\n)"
)
_AT_TOP = (
    r"(?:export )?(?:const|var|let|static) (?:enum |mut )?([A-Za-z_$][\w$]*+)"
    r"|([A-Z][A-Z0-9_]{2,}) ?="
)
_DEFINES = re.compile(rf"\n(?:[ \t]*+{_MODIFIERS}(?:{_BY_KEYWORD}|{_ARROW}|{_METHOD})|{_AT_TOP})")
_HUNK = re.compile(r"\n(?:@@(?: -\d[^@\n]*@@)? ?|[-+ ])")
_NUMBERED = re.compile(r"\n *+\d++(?:→|\t|: ?|\| ?)")
_CALL = re.compile(r"[ \t]*+(?:await |return |void )?[\w$.]++\(.*\);?")
_WORD = re.compile(r"[\w$]+")
_PROSE = (".md", ".mdx", ".txt", ".rst", ".json", ".yaml", ".yml", ".lock", ".svg", ".jsonl")


def defined(code: str) -> list[str]:
    return ["".join(groups) for groups in _DEFINES.findall(f"\n{code}\n")]


def edited(path: str, code: str, above: str) -> tuple[str, ...]:
    """What an edit defines, after the definition that it lies in."""
    if path.endswith(_PROSE):
        return ()
    is_inside = code.lstrip("\n")[:1].isspace() or not above.endswith("\n")
    names = defined(above)[-1:] if is_inside else []
    return tuple(dict.fromkeys(names + defined(code)))[:_MAX_NAMES]


def removed(path: str, old: str, new: str) -> tuple[str, ...]:
    """What was defined in the code that an edit replaced, and is not in what it wrote."""
    before = [] if path.endswith(_PROSE) or not old else list(dict.fromkeys(defined(old)))
    return tuple(name for name in before[:_MAX_NAMES] if not _may_define(new, name))


def _may_define(code: str, name: str) -> bool:
    """Looser than `defined`: any use of the name counts, but for a call that ends its statement."""
    lines = (line for line in code.split("\n") if name in line and not _CALL.fullmatch(line))
    return any(name in _WORD.findall(line) for line in lines)


def is_patch(code: str) -> bool:
    return "*** Begin Patch" in code[:200]


def sides(patch: str) -> tuple[str, str]:
    """The code before and after, as far as a patch shows it."""
    code = re.sub(r"\n\*\*\*[^\n]*", "", f"\n{patch}")
    old, new = re.sub(r"\n\+[^\n]*", "", code), re.sub(r"\n-[^\n]*", "", code)
    return _HUNK.sub("\n", old), _HUNK.sub("\n", new)


def patched(patch: str) -> dict[str, str]:
    """Each file's part of a patch."""
    parts = re.split(r"\n\*\*\* (?:Add|Update) File: ([^\r\n]+)", patch)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def shown(path: str, output: str) -> tuple[str, ...]:
    """What is defined in the part of a file that was read."""
    if path.endswith(_PROSE):
        return ()
    return tuple(dict.fromkeys(defined(_NUMBERED.sub("\n", f"\n{output}"))))[:_MAX_NAMES]
