"""A note's headings, paragraphs and lists, however they were typed, at a bounded cost."""

import contextlib
import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from onward.capture.plain_notes import marked
from onward.capture.replies import unwrapped

# Either is more than 2 MB of real writing has, and takes a few seconds at most.
MAX_LINES = 100_000
MAX_TOKENS = 200_000

# Patterns, over lines, and what replaces them before parsing. The page uses the same.
REWRITES = [
    ("[\u00a0\u3000]", " "),
    ("^\u200b+", ""),
    # Colours, in a note that was captured from a terminal.
    (r"\x1b\[[0-9;]*m", ""),
    # A quotation is not the writer's own list, and long ones take quadratic time to parse.
    (r"^ {0,3}>[^\n]*", ""),
    (r"^\t?([ \t]*)[•◦▪●○‣–][ \t]+", r"\1- "),
    (r"^([ \t]*)・[ \t]*", r"\1- "),
    (r"^([ \t]*)(?:[0-9０-９]{1,3}[、．）]|[(（][0-9０-９]{1,3}[)）]|[①-⑳])[ \t]*", r"\g<1>1. "),
    (r"\\\[([ xX])\\?\]", r"[\1]"),
    (r"^(\[[ xX]\] |[☐☑☒])", r"- \1"),
    (r"^(#{1,6})(?=[^\x00-\x7f])", r"\1 "),
]
# Markdown would join a label to the item or the paragraph above it.
_CAPITAL = r"[^\x00-@\[-\x7f]"
LABEL_REWRITES = [
    (
        rf"^({_CAPITAL}[^\n]{{0,80}}[:：]|\*\*[^\n]{{1,80}}\*\*[:：]?)"
        rf"(?=[ \t]*\n{{1,2}} {{0,3}}[-*+0-9])",
        "\n\\1",
    ),
    (
        rf"^((?:\*\*)?{_CAPITAL}[^\x00-\x1f!-@\[-`]{{1,30}}(?::\*\* |\*\*: |: |(?:\*\*)?：))",
        "\n\\1",
    ),
]

_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_LABEL = re.compile(r"(\*\*|__)[^\n]{1,80}\1[:：]?|[^\n]{1,80}[:：]")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*\n", re.S)
_FRONT_TITLE = re.compile(r"^title:[ \t]*(['\"]?)(.+)\1$", re.M)


class Block(NamedTuple):
    type: str
    tag: str
    content: str
    children: list["Block"]

    @property
    def words(self) -> str:
        """Of a heading or a paragraph, on one line."""
        content = self.children[0].content if self.children else ""
        return " ".join(line.strip() for line in content.split("\n"))

    @property
    def level(self) -> int:
        """Of a heading, or else 0. A label, such as "**Next steps:**", ranks below them all."""
        if self.type == "heading":
            return int(self.tag[1])
        return 7 if self.type == "paragraph" and _LABEL.fullmatch(self.words) else 0

    @property
    def is_list(self) -> bool:
        return self.type in ("bullet_list", "ordered_list")


class Parsed(NamedTuple):
    """`title` is the front matter's. `cut` says that the text went on past what was parsed, and
    `unmarked` that plain lines were taken for items.
    """

    title: str
    blocks: list[Block]
    cut: bool
    unmarked: bool


class _Tokens(list[Token]):
    def append(self, token: Token) -> None:
        if len(self) == MAX_TOKENS:
            raise OverflowError
        super().append(token)


def parse(text: str) -> Parsed:
    text = _LINE_END.sub("\n", text).replace("\ufeff", "")
    if (reply := unwrapped(text)) and reply.is_note:
        text = reply.content
    title = ""
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        title = stated[2] if (stated := _FRONT_TITLE.search(front[1])) else ""
    lines = text.split("\n", MAX_LINES)
    text = _rewritten("\n".join(lines[:MAX_LINES]), REWRITES)
    as_markdown, unmarked = marked(text.split("\n"))
    text = _rewritten("\n".join(as_markdown), LABEL_REWRITES)
    parser, tokens = MarkdownIt().disable(["blockquote", "reference"]), _Tokens()
    with contextlib.suppress(OverflowError):
        parser.block.parse(text, parser, {}, tokens)
    cut = len(lines) > MAX_LINES or len(tokens) == MAX_TOKENS
    return Parsed(title, _tree(tokens), cut, unmarked)


def _rewritten(text: str, rewrites: list[tuple[str, str]]) -> str:
    for pattern, replacement in rewrites:
        text = re.sub(pattern, replacement, text, flags=re.M)
    return text


def _tree(tokens: list[Token]) -> list[Block]:
    nested: list[list[Block]] = [[]]
    for token in tokens:
        if token.nesting < 0:
            nested.pop()
            continue
        block = Block(token.type.removesuffix("_open"), token.tag, token.content, [])
        siblings = nested[-1]
        # Bullets straight after a numbered step are its parts, though indented too little.
        if block.type == "bullet_list" and siblings and siblings[-1].type == "ordered_list":
            siblings = siblings[-1].children[-1].children
        siblings.append(block)
        if token.nesting > 0:
            nested.append(block.children)
    return nested[0]
