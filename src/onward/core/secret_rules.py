"""What a secret looks like. The page gets these rules through spec/secrets.json.

Every pattern also matches inside a JSON string, at any depth of escaping, and takes time in
proportion to the text. Within `(?i:...)`, a class has to list both cases.
"""

from typing import NamedTuple

# Each of these tests a whole value from its start, and takes up nothing of it.
_REAL = (
    r"(?!.*(?i:example|placeholder|redacted|change[_-]?(?:me|this|it)|dummy|your[_-]|[_-]here$"
    r"|replace[_-]|x{5}|\*{3}|\.\.\.|…|0{12}))"
    r"(?!\$[A-Za-z_][\w{}():.-]*$|\$[{(]|[<\[]|#?\{|%[(s]|%\w+%$)"
    r"(?!(?i:(?:my|the|test|fake|db|new|old|some)?[_-]?(?:pass(?:w(?:or)?[dt])?|pwd?|secret|token"
    r"|key)|string|required|optional|undefined|none|null|true|false|hidden)$)"
)
# It could have come from a generator, and is not words strung together.
_RANDOM = (
    rf"{_REAL}(?=.*?(?<![A-Za-z0-9])"
    r"(?!(?:\d++|(?:[A-Z]?[a-z]{2,}+)++\d?)(?![A-Za-z0-9]))[A-Za-z0-9]{8})"
)
_NO_PATH_OR_HASH = (
    r"(?!(?:[~.]{0,2}/[a-z._-]+)+$|(?:~|\.\.?|/(?:home|Users|etc|run|var|tmp|opt))/|[a-z]+://"
    r"|(?:pbkdf2_)?sha\d+[:$-]|\$(?:2[aby]|argon2\w*|[156])\$)"
)
_NO_NAME = (
    r"(?!(?=.{0,59}$)(?:[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?"  # settings.api_key
    r"|[a-z]+\d{0,3}(?:_[a-z]*\d{0,3})+|[A-Z]+\d{0,3}(?:_[A-Z]*\d{0,3})+)$)"  # old_token_v2
)
_TOKEN = rf"(?=.{{12}}){_NO_PATH_OR_HASH}{_NO_NAME}{_RANDOM}"
_BARE_TOKEN = rf"(?!\w{{0,30}}(?:(?:Token|Secret|String)\w{{0,12}}|Key)$){_TOKEN}"
# With only a weak word before it, a value has to be long and mixed, as no hash or id is.
_MIXED = rf"(?=.{{24}})(?=.*[a-z])(?=.*[A-Z])(?=.*\d){_BARE_TOKEN}"
_PASSWORD = rf"(?=.{{6}}){_NO_PATH_OR_HASH}{_REAL}"
_LITERAL_PASSWORD = rf"{_PASSWORD}(?![A-Z][a-z]+[?:]$)(?:(?=.*\d)|{_NO_NAME})(?![\w.]+[(\[])"
# Unquoted, letters alone are a variable or a word, and `12.5s` is a measurement.
_BARE_PASSWORD = (
    rf"{_PASSWORD}{_NO_NAME}(?![!*-]*[A-Za-z_-]+[.!?:]*$|\d+[.-]\d+[a-z%]*$|(?i:password)\d$)"
)
_PHRASE = r"(?!.*\b(?:pass\w*|is|be|are|the|your|to|not|of|an?|or|and|at|for)\b)"


class Rule(NamedTuple):
    """The secret is the pattern's one group, if `accepts` matches that.

    `starts` are lower-case texts, with one of which any match begins, so that the pattern is
    tried only there. A rule with none scans every text that holds `needs`. A match has `run`
    word characters or hyphens in a row: with no `starts`, at its end.
    """

    kind: str
    starts: tuple[str, ...]
    pattern: str
    accepts: str = _REAL
    run: int = 0
    needs: str = ""


# Where a word starts, which can be straight after an escape of JSON, a URL or a terminal.
_START = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
    r"|(?<=\[[mK])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
)
_QUOTE = r"""\\{0,7}["'`“”‘’]"""
_LINE_END = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
_SIGN = (
    rf"(?:{_QUOTE}|\*\*)?\]?(?:: ?(?:str|string|String))?[ \t]{{0,20}}(?::=|=>|[:=\uff1a])"
    r"(?:\*\*)?[ \t]{0,20}"
)
# As in code, a sentence, a chat message, Kubernetes or XML.
_IS = (
    rf"(?:{_SIGN}|(?: (?:for|of|to)(?: [\w.-]{{1,40}}){{1,3}})?(?: is:?|:) |:{_LINE_END}{{1,2}}"
    rf"|{_LINE_END} {{0,40}}value: |>(?=[^\s<]{{1,200}}</))"
)
_QUOTED = rf"""{_QUOTE}([^\s"'`\\“”]{{1,4096}}){_QUOTE}"""
_BARE = r"""([^\s"'`\\,;&()\[\]{}<>=][^\s"'`\\,;&()\[\]{}<>]{0,4096}+)(?![(\[]|<[^/])"""
_WORD = r"""([^\s"'`\\]{1,500}(?<![,;)]))"""
# An upper-case name, then its value or default as the next argument.
_ARGUMENT = rf"(?<=[A-Z]){_QUOTE}, ?"
_PASSWORD_IS = r"(?i:pass(?:word|wd|phrase)|(?<=[_.])pass|(?<=[_;])pwd)"
_PASSWORD_STARTS = ("pass", "pwd")
_KEY_OWNERS = "api access secret private account auth signing encryption master app client"
_AFTER_OWNER = "|".join(f"(?<={word})|(?<={word}[_ -])" for word in _KEY_OWNERS.split())
_KEY_IS = (
    rf"(?i:secret(?:_key_base)?|token|credentials?|(?<=_)auth|(?:{_AFTER_OWNER})key)"
    r"(?i:_(?:\d+|prod|production|dev|staging|test|live|old|new|value))?"
)
_KEY_STARTS = ("secret", "token", "credential", "key", "auth")
_NOT_SECRET = "public pub cache sort partition idempotency primary foreign object host site"
_ANY_KEY = "(?i:{}key)".format("".join(f"(?<!{w})(?<!{w}[_ -])" for w in _NOT_SECRET.split()))
_BASE64 = r"[A-Za-z0-9+/=]"
# Between a key's lines: line ends, escaped or not, with a patch's or a listing's margin.
_GAP = r"""(?:[\s"',>#*→|-]|\\+[nrt"]|\d{1,6}(?=[\s→|:]):?){1,40}+"""
_MORE_LINES = rf"{_BASE64}*+(?:{_GAP}(?:{_BASE64}|\\+/){{16,}}+)*+"
_ARMOUR = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_SLASHES = r":(?:\\{0,7}/){2}"
_URL_STARTS = ("://", ":\\")
_OPTION = r"""[^\n|;&]{0,200}? """
_ARGUMENT_TEXT = r"""\\{0,7}["']?([^\s"'\\]{4,})"""


def _prefixed(kind: str, prefixes: str, rest: str, accepts: str = _REAL) -> Rule:
    either = "|".join(prefix.replace(".", r"\.") for prefix in prefixes.split())
    return Rule(kind, tuple(prefixes.lower().split()), f"{_START}((?:{either}){rest})", accepts, 20)


RULES = (
    Rule(
        "private key",
        ("-----begin",),
        rf"(-----BEGIN{_ARMOUR}(?:(?!-----)[\s\S]){{0,200}}?{_BASE64}{{40}}"
        rf"(?:(?:(?!-----BEGIN)[\s\S]){{0,16000}}?-----END{_ARMOUR}|{_MORE_LINES}))",
        "",
    ),
    # Output that was cut above leaves a key's last lines without its first.
    Rule(
        "private key",
        (),
        rf"(?<!{_BASE64})((?:{_BASE64}{{40,80}}+{_GAP}){{1,120}}+"
        rf"(?:{_BASE64}{{1,40}}+{_GAP})?-{{0,5}}END{_ARMOUR})",
        "",
        needs="PRIVATE KEY",
    ),
    Rule(
        "private key",
        ("private-lines",),
        rf"Private-Lines: \d+{_LINE_END}({_BASE64}{{40}}{_MORE_LINES})",
        "",
    ),
    Rule("private key", ("client-key-data",), rf"client-key-data: ({_BASE64}{{40,}})", ""),
    # The armour of RSA, EC, OpenSSH and PKCS #8 keys, in Base64 once more.
    Rule(
        "private key",
        ("ls0tls1crudjti",),
        rf"(LS0tLS1CRUdJTi(?:BSU0EgUFJJ|BFQyBQUklW|BPUEVOU1NI|BQUklWQVRF){_BASE64}{{40,}})",
        "",
        20,
    ),
    _prefixed("private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    _prefixed("Onward key", "onward_sk_ onward_inv_", r"[\w-]{16,}"),
    # A link's secret, in the link or alone. 32 bytes of base32 end in `a` or `q`.
    Rule("Onward key", (), rf"{_START}([evo][a-z2-7]{{51}}[aq])(?![A-Za-z0-9])", "", 53),
    Rule("Onward key", ("/h/",), r"/h/[a-z2-7]{26}[^\s#]{0,200}?(?:#|%23)([evo][a-z2-7]{20,})"),
    _prefixed("API key", "sk-", r"[\w-]{20,}", _RANDOM),
    _prefixed("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"\w{16,}"),
    _prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{30,}"),
    _prefixed("GitHub token", "github_pat_", r"\w{40,}"),
    _prefixed("GitLab token", "glpat- glrt- gldt-", r"[\w-]{20,}(?:\.\w+)*"),
    _prefixed("AWS key", "AKIA ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _prefixed("Google key", "AIza ya29. GOCSPX- 1//0", r"[\w-]{28,}"),
    _prefixed("Slack token", "xox xapp", r"[abeoprs]?-\d[A-Za-z0-9-]{16,}"),
    _prefixed("SendGrid key", "SG.", r"[\w-]{20,24}\.[\w-]{40,}"),
    _prefixed("PyPI token", "pypi-AgE", r"[\w-]{40,}"),
    _prefixed(
        "API key",
        "npm_ hf_ gsk_ xai- pplx- r8_ dop_v1_ shpat_ shpss_ lin_api_ ntn_ sbp_ secret_ tvly- glsa_ "
        "dp.pt. dp.st. lsv2_pt_ lsv2_sk_",
        r"[A-Za-z0-9]{30}\w*",
    ),
    _prefixed(
        "API key",
        "hvs. dckr_pat_ sb_secret_ figd_ ATATT3 sntrys_ sntryu_ PMAK- tskey- nvapi- pcsk_ sq0atp- "
        "sq0csp- tvly-dev-",
        r"[\w+/=-]{22,}",
        _RANDOM,
    ),
    _prefixed("API key", "SK dapi", r"[0-9a-f]{32}\b"),
    Rule("API key", (".atlasv1.",), r"\.atlasv1\.([\w=-]{40,})", run=20),
    Rule("bot token", (":aa",), r"(?<=\d{8}):(AA[\w-]{30,})", run=20),
    Rule("bot token", (), rf"{_START}([MNO][\w-]{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,}})", _MIXED, 27),
    Rule("JSON web token", ("eyj",), rf"{_START}(eyJ[\w-]{{8,2000}}+\.eyJ[\w-]{{8,}}+\.[\w-]+)"),
    Rule(
        "webhook key",
        ("hooks.slack.com", "discord"),
        r"(?:hooks\.slack\.com/services/\w+/\w+|discord(?:app)?\.com/api/webhooks/\d+)/([\w-]{20,})",
    ),
    Rule(
        "password in a URL",
        _URL_STARTS,
        rf"""{_SLASHES}[^\s/:"'\\]{{0,200}}+:(?!\d+[?#/])"""
        r"""([^\s/"'\\]{1,500}|[\w+=]{1,99}/[\w+/=]{1,99})@(?=[\w\[$])(?!sha256:)""",
    ),
    Rule("token in a URL", _URL_STARTS, rf"{_SLASHES}([\w-]{{20,500}}+)@", _RANDOM, 20),
    Rule("token in a URL", ("sig",), r"(?i:(?<=[?&])sig|(?<=[?&_-])signature)=([\w%+/=-]{20,})"),
    Rule("token", ("bearer ",), r"(?i:bearer) +([\w.~+/=-]{12,})", _TOKEN),
    Rule(
        "token",
        ("authorization",),
        rf"(?i:authorization){_SIGN}(?:{_QUOTE})?(?i:basic |token |bot )?"
        r"([\w.~+/=-]{12,}+)(?!\()",
        _TOKEN,
    ),
    Rule("cookie", ("cookie: ",), r"""(?i:cookie): ([\w.-]{1,80}=[^\r\n"'\\]{12,})""", _RANDOM),
    Rule(
        "password",
        (" -u", " --user"),
        rf" (?:-u|--user)[ =](?:{_QUOTE})?(?!\d+:)[\w.@-]{{1,99}}:{_ARGUMENT_TEXT}",
        rf"(?=.{{5}})(?!(?:root|nogroup|www-data|users|staff)$){_REAL}",
    ),
    Rule(
        "password",
        ("mysql", "sshpass", "redis-cli", "docker login"),
        rf"(?:(?<!name )(?<!lib/)mysql\w*(?= -| \w+ -){_OPTION}-p(?!\d+:\d)|sshpass -p ?"
        rf"|redis-cli{_OPTION}-a |docker login{_OPTION}-p ){_ARGUMENT_TEXT}",
        rf"(?!rint0?\b){_REAL}",
    ),
    Rule("password", ("identified by",), rf"(?i:identified by) (?!`){_QUOTED}", _PASSWORD),
    Rule(
        "password", ("auth",), rf"(?:auth=|Auth)\({_QUOTE}[\w.@-]+{_QUOTE}, ?{_QUOTED}", _PASSWORD
    ),
    Rule(
        "password",
        _PASSWORD_STARTS,
        rf"{_PASSWORD_IS}(?:{_IS}|{_ARGUMENT}| ){_QUOTED}",
        _LITERAL_PASSWORD,
    ),
    Rule(
        "password",
        _PASSWORD_STARTS,
        rf"{_PASSWORD_IS}{_SIGN}{_QUOTE}([a-z]{{1,20}}(?: [a-z]{{1,20}}){{3,23}}){_QUOTE}",
        _PHRASE,
    ),
    Rule("password", _PASSWORD_STARTS, rf"{_PASSWORD_IS}{_IS}{_BARE}", _BARE_PASSWORD),
    Rule("password", ("pass",), rf"(?i:password) {_BARE}", rf"(?=[A-Za-z].*\d){_BARE_PASSWORD}"),
    Rule("password", (), rf"密码{_SIGN}([!-~]{{6,500}})", _BARE_PASSWORD, needs="密码"),
    # In a shell or a .env file, even plain letters are a value.
    Rule(
        "password",
        ("pass", "secret", "--password"),
        rf"(?:(?<![A-Z])PASS|PASSW(?:OR)?D|SECRET(?:_KEY)?|--password)={_WORD}",
        rf"(?!.*_(?i:password|pass)$){_LITERAL_PASSWORD}",
    ),
    Rule(
        "password",
        ("--password",),
        rf"--password {_BARE}",
        rf"(?!-|(?:option|argument|parameter|switch|instead)s?\W*$){_NO_NAME}{_PASSWORD}",
    ),
    Rule("key or token", _KEY_STARTS, rf"{_KEY_IS}(?:{_IS}|{_ARGUMENT}){_QUOTED}", _TOKEN),
    Rule("key or token", _KEY_STARTS, rf"{_KEY_IS}{_IS}{_BARE}", _BARE_TOKEN),
    # Django makes its key of letters and punctuation.
    Rule(
        "key or token",
        ("secret_key",),
        rf"SECRET_KEY{_SIGN}{_QUOTED}",
        rf"(?=.{{40}})(?=.*\d){_NO_PATH_OR_HASH}{_REAL}",
    ),
    Rule("key or token", ("--",), rf"--[a-z-]{{0,20}}{_KEY_IS} (?:{_QUOTE})?{_BARE}", _TOKEN),
    Rule("key or token", ("key=",), rf"(?<=[A-Z]_)(?=KEY){_ANY_KEY}=(?:{_QUOTE})?{_BARE}", _TOKEN),
    Rule(
        "key or token",
        _KEY_STARTS,
        rf"(?:{_KEY_IS}|{_ANY_KEY}|auth)(?:{_IS}| )(?:{_QUOTE})?([\w+/=-]{{24,4096}}+)(?![(\[])",
        _MIXED,
    ),
    Rule(
        "key or token",
        _KEY_STARTS,
        rf"{_KEY_IS} (?:{_QUOTE})?([0-9a-f]{{32,128}})(?![\w-])",
        _TOKEN,
        20,
    ),
)
