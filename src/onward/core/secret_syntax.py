"""A rule, and the pieces of its patterns: what stands around a secret in code and in prose.

Every pattern also matches inside a JSON string, at any depth of escaping. Whatever can repeat
before a failure has a bound, so that time grows in proportion to the text. Within `(?i:...)`, a
class has to list both cases.
"""

from typing import NamedTuple

from onward.core.secret_values import REAL


class Rule(NamedTuple):
    """The secret is the pattern's one group, if `accepts` matches that.

    `starts` are lower-case texts, with one of which any match begins, so that the pattern is
    tried only there. With `run`, it is tried only in and just before that many word characters or
    hyphens in a row. A rule with neither scans every text that holds `needs`.
    """

    kind: str
    starts: tuple[str, ...]
    pattern: str
    accepts: str = REAL
    run: int = 0
    needs: str = ""


# Where a word starts, which can be straight after an escape of JSON, a URL or a terminal.
START = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
    r"|(?<=\[[mK])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
)
QUOTE = r"""\\{0,7}["'`“”‘’]"""
LINE_END = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
SIGN = (
    rf"(?:{QUOTE}|\*\*)?\]?(?:: ?(?:str|string|String))?[ \t\u00a0]{{0,20}}+"
    r"(?::=|=>|:(?!:)|[=\uff1a]|\\{1,4}uff1a)(?:\*\*)?[ \t\u00a0]{0,20}+"
)
# As in code, a sentence, a chat message, Kubernetes or XML.
IS = (
    rf"(?:{SIGN}|(?: (?:for|of|to)(?: [\w.-]{{1,40}}){{1,3}})?(?: is:?|:) |:{LINE_END}{{1,2}}"
    rf"|{LINE_END} {{0,40}}value: |>(?=[^\s<]{{1,200}}+</))"
)
QUOTED = rf"""{QUOTE}([^\s"'`\\“”]{{1,4096}}){QUOTE}"""
BARE = r"""([^\s"'`\\,;&()\[\]{}<>=][^\s"'`\\,;&()\[\]{}<>]{0,4096}+)(?![(\[]|<[^/])"""
_VARIABLE = r"[a-z_]{1,30}+(?:[A-Z][a-z]{2,20}+){0,4}+\d?(?:[A-Z][a-z]{2,20}+){0,4}+"
# Its place in a statement shows that the value is a variable, as in `= hash2;` or `: input1 }`.
NO_VARIABLE = (
    rf"(?!(?<=[:=] ){_VARIABLE}(?:;|\)[;,.]| ?\}}|,{LINE_END}| (?:\|\||\?\?|[?+|]) )"
    rf"|(?<=[a-z]=){_VARIABLE}(?:\)|,{LINE_END})"
    r"""|(?<=["']: )\d{1,12},)"""
)
