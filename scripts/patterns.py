"""Python's regular expressions in the spelling that every browser takes."""

import re

_TOKEN = re.compile(
    r"\\u\w{4}|\\.|\[(?:\\.|[^\]\\])+\]|\((?:\?(?:i?:|<?[=!]))?|(?:[*+?]|\{\d+,?\d*\})[+?]?|.", re.S
)
_IN_CLASS = {r"\s": r"\t-\r ", r"\S": r"\0-\x08\x0e-\x1f!-\uffff"}
_ALONE = {r"\s": r"[\t-\r ]", r"\S": r"[^\t-\r ]", ".": r"[^\n]"}


def for_javascript(pattern: str) -> str:
    """Spells out `(?i:...)`, possessive quantifiers and ASCII's idea of a space and a line.

    The one group is named `secret`.
    """
    groups: list[list[str]] = [[]]
    any_case = [False]
    for number, token in enumerate(_TOKEN.findall(pattern)):
        if token[0] == "(":
            groups.append([{"(": "(?<secret>", "(?i:": "(?:"}.get(token, token)])
            any_case.append(any_case[-1] or token == "(?i:")
        elif token == ")":
            any_case.pop()
            closed = "".join(groups.pop()) + ")"
            groups[-1].append(closed)
        elif token[0] in "*+?{" and token[1:].endswith("+"):
            # A lookahead never gives back what it took.
            groups[-1][-1] = rf"(?=(?<p{number}>{groups[-1][-1]}{token[:-1]}))\k<p{number}>"
        elif any_case[-1] and token.isalpha() and token.isascii():
            groups[-1].append(f"[{token.lower()}{token.upper()}]")
        elif token[0] == "[":
            groups[-1].append(_ascii_class(token, any_case[-1]))
        else:
            groups[-1].append(_ALONE.get(token, token))
    return "".join(groups[0])


def _ascii_class(token: str, any_case: bool) -> str:
    def spell(member: re.Match[str]) -> str:
        if member[0][0] == "\\":
            return _IN_CLASS.get(member[0], member[0])
        return member[0] + member[0].swapcase() if any_case else member[0]

    return re.sub(r"\\(?:u\w{4}|x\w\w|.)|[a-zA-Z](?:-[a-zA-Z])?", spell, token)


_SPACE = r"\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_WORD = r"\p{L}\p{N}_"


def as_literal(pattern: re.Pattern[str]) -> str:
    """A JavaScript literal that matches the same: there, classes are ASCII and lines end sooner.

    It is global, for `replace`, `match` and `split`. Ask `search` whether it matches, not `test`.
    """
    classes = {} if pattern.flags & re.A else {r"\w": _WORD, r"\d": r"\p{Nd}", r"\s": _SPACE}
    spelled = {name: f"[{members}]" for name, members in classes.items()} | {
        ".": "[^]" if pattern.flags & re.S else r"[^\n]",
        "^": r"(?<![^\n])" if pattern.flags & re.M else "^",
        "$": r"(?![^\n])" if pattern.flags & re.M else r"(?=\n?$)",
        r"\Z": "$",
        "/": r"\/",
    }
    if classes:
        word = f"[{_WORD}]"
        spelled[r"\S"] = f"[^{_SPACE}]"
        spelled[r"\b"] = f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"

    def spell(token: str) -> str:
        if token[0] == "[":
            return re.sub(r"\\.", lambda each: classes.get(each[0], each[0]), token)
        return spelled.get(token, token)

    source = "".join(map(spell, _TOKEN.findall(pattern.pattern.replace('\\"', '"'))))
    source = re.sub(r"[^ -~]", lambda each: f"\\u{{{ord(each[0]):x}}}", source)
    return f"/{source}/g{'i' if pattern.flags & re.I else ''}u"
