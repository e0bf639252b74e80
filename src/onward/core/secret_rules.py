"""What a secret looks like. The page gets these rules through spec/secrets.json."""

from onward.core import secret_commands, secret_languages
from onward.core.secret_syntax import (
    BARE,
    IS,
    LINE_END,
    NO_VARIABLE,
    QUOTE,
    QUOTED,
    SIGN,
    START,
    Rule,
)
from onward.core.secret_values import (
    BARE_PASSWORD,
    BARE_TOKEN,
    LITERAL_PASSWORD,
    MIXED,
    NO_NAME,
    NO_PATH_OR_HASH,
    PASSWORD,
    PHRASE,
    RANDOM,
    REAL,
    TOKEN,
    UNLIKE_A_WORD,
)

_WORD = r"""([^\s"'`\\]{1,500}(?<![,;)]))"""
# An upper-case name, then its value or default as the next argument.
_ARGUMENT = rf"(?<=[A-Z]){QUOTE}, ?(?!{QUOTE}[A-Z]{{1,40}}{QUOTE})"
# A compiler's, a renderer's or a test's pass is no password.
_OTHER_PASSES = "first second last one single multi render all test tests should must low high"
_NO_OTHER_PASS = "".join(f"(?<!{word}.pass)" for word in _OTHER_PASSES.split())
_PASSWORD_IS = (
    rf"""(?i:pass(?:word|wd|phrase)(?<!\? ["']password)|(?<=[_.])pass{_NO_OTHER_PASS}"""
    r"|(?<=[_;])pwd)"
)
_AFTER_PASS = " \t\r\n\u00a0=:：\"'`”’\\>]*"
_PASSWORD_STARTS = ("passw", "passp", "pwd", *(f"pass{after}" for after in _AFTER_PASS))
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
_SPOKEN = "(?:[bdfghjklmnprstvz][aiou]){2}[bdfghjklmnprstvz]"
_RECOVERY_PHRASE = rf"{START}((?:{_SPOKEN}[ -]){{8}}{_SPOKEN})(?![a-z])"
_IN_OPTION = "(?:{})".format("|".join(f"(?<=--[a-z-]{{{count}}})" for count in range(21)))


def _prefixed(kind: str, prefixes: str, rest: str, accepts: str = REAL) -> Rule:
    either = "|".join(prefix.replace(".", r"\.") for prefix in prefixes.split())
    return Rule(kind, tuple(prefixes.lower().split()), f"{START}((?:{either}){rest})", accepts, 20)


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
        rf"Private-Lines: \d+{LINE_END}({_BASE64}{{40}}{_MORE_LINES})",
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
    _prefixed("Onward key", "onward_sk_ onward_inv_ onward_dev_", r"[\w-]{16,}"),
    # A link's secret, in the link or alone. 32 bytes of base32 end in `a` or `q`.
    Rule("Onward key", (), rf"{START}([evo][a-z2-7]{{51}}[aq])(?![A-Za-z0-9])", "", 53),
    Rule("Onward key", ("/h/",), r"/h/[a-z2-7]{26}[^\s#]{0,200}?(?:#|%23)([evo][a-z2-7]{20,})"),
    # A recovery phrase has no prefix, so it is looked for beside the commands that use it.
    Rule("Onward key", (), _RECOVERY_PHRASE, "", needs="phrase"),
    Rule("Onward key", (), _RECOVERY_PHRASE, "", needs="devices restore"),
    _prefixed("API key", "sk-", r"(?!ecdsa-|ssh-)[\w-]{20,}", RANDOM),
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
        RANDOM,
    ),
    _prefixed("API key", "SK dapi", r"[0-9a-f]{32}\b"),
    Rule("API key", (".atlasv1.",), r"\.atlasv1\.([\w=-]{40,})", run=20),
    Rule("bot token", (":aa",), r"(?<=\d{8}):(AA[\w-]{30,})", run=20),
    Rule("bot token", (), rf"{START}([MNO][\w-]{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,}})", MIXED, 27),
    Rule("JSON web token", ("eyj",), rf"{START}(eyJ[\w-]{{8,2000}}+\.eyJ[\w-]{{8,}}+\.[\w-]+)"),
    Rule(
        "webhook key",
        ("hooks.slack.com", "discord"),
        r"(?:hooks\.slack\.com/services/\w+/\w+|discord(?:app)?\.com/api/webhooks/\d+)/([\w-]{20,})",
    ),
    Rule(
        "password in a URL",
        _URL_STARTS,
        rf"""{_SLASHES}[^\s/:"'\\]{{0,200}}+:(?!\d{{1,5}}[?#/,])"""
        r"""([^\s/"'\\]{3,500}|[\w+=]{1,99}/[\w+/=]{1,99})@(?=[\w\[$])(?!sha256:)""",
    ),
    Rule("token in a URL", _URL_STARTS, rf"{_SLASHES}([\w-]{{20,500}}+)@", RANDOM, 20),
    Rule(
        "token in a URL",
        ("sig=", "signature="),
        r"(?i:(?<=[?&])sig|(?<=[?&_-])signature)=([\w%+/=-]{20,})",
    ),
    Rule("token", ("bearer ",), r"(?i:bearer) +([\w.~+/=-]{12,})", TOKEN),
    Rule(
        "token",
        ("authorization",),
        rf"(?i:authorization){SIGN}(?:{QUOTE})?(?i:basic |token |bot )?"
        r"([\w.~+/=-]{12,}+\(?)",
        rf"(?!.*\($){TOKEN}",
    ),
    Rule("cookie", ("cookie: ",), r"""(?i:cookie): ([\w.-]{1,80}=[^\r\n"'\\]{12,})""", RANDOM),
    *secret_commands.RULES,
    Rule("password", ("identified by",), rf"(?i:identified by) (?!`){QUOTED}", PASSWORD),
    Rule(
        "password",
        ("auth=(", "auth("),
        rf"(?:auth=|Auth)\({QUOTE}[\w.@-]+{QUOTE}, ?{QUOTED}",
        PASSWORD,
    ),
    Rule(
        "password",
        _PASSWORD_STARTS,
        rf"{_PASSWORD_IS}(?:{IS}|{_ARGUMENT}| ){QUOTED}",
        LITERAL_PASSWORD,
    ),
    Rule(
        "password",
        _PASSWORD_STARTS,
        rf"{_PASSWORD_IS}{SIGN}{QUOTE}([a-z]{{1,20}}(?: [a-z]{{1,20}}){{3,23}}){QUOTE}",
        PHRASE,
    ),
    Rule("password", _PASSWORD_STARTS, rf"{_PASSWORD_IS}{IS}{NO_VARIABLE}{BARE}", BARE_PASSWORD),
    Rule(
        "password",
        ("password ",),
        rf"{START}(?i:password) {BARE}",
        rf"(?=[A-Za-z].*\d){BARE_PASSWORD}",
    ),
    Rule(
        "password",
        ("pw:", "pw=", "pw ", "pwd", "pass:", "pass=", "pass ", 'pass"', "pass\\"),
        rf"{START}(?:[Pp]ass|[Pp]wd?|PW){SIGN}{NO_VARIABLE}(?:{QUOTE})?{BARE}",
        UNLIKE_A_WORD,
    ),
    *secret_languages.RULES,
    # In a shell or a .env file, even plain letters are a value.
    Rule(
        "password",
        ("pass=", "passw", "secret=", "secret_key=", "--password"),
        rf"(?:(?<![A-Z])PASS|PASSW(?:OR)?D|SECRET(?:_KEY)?|--password)={_WORD}",
        rf"(?!.*_(?i:password|pass)$){LITERAL_PASSWORD}",
    ),
    Rule(
        "password",
        ("--password",),
        rf"--password (?![a-z]{{1,20}}(?: [a-z]{{1,20}}){{2}} ){BARE}",
        rf"(?!-|(?:option|argument|parameter|switch|instead)s?\W*$){NO_NAME}{PASSWORD}",
    ),
    Rule("key or token", _KEY_STARTS, rf"{_KEY_IS}(?:{IS}|{_ARGUMENT}){QUOTED}", TOKEN),
    Rule("key or token", _KEY_STARTS, rf"{_KEY_IS}{IS}{BARE}", BARE_TOKEN),
    # Django makes its key of letters and punctuation.
    Rule(
        "key or token",
        ("secret_key",),
        rf"SECRET_KEY{SIGN}{QUOTED}",
        rf"(?=.{{40}})(?=.*\d){NO_PATH_OR_HASH}{REAL}",
    ),
    Rule(
        "key or token",
        _KEY_STARTS,
        rf"(?<=[a-z-])(?=\w{{3,28}} ){_IN_OPTION}{_KEY_IS} (?:{QUOTE})?{BARE}",
        TOKEN,
    ),
    Rule("key or token", ("key=",), rf"(?<=[A-Z]_)(?=KEY){_ANY_KEY}=(?:{QUOTE})?{BARE}", TOKEN),
    Rule(
        "key or token",
        _KEY_STARTS,
        rf"(?:{_KEY_IS}|{_ANY_KEY}|auth)(?:{IS}| )(?:{QUOTE})?([\w+/=-]{{24,4096}}+)(?![(\[])",
        MIXED,
    ),
    Rule(
        "key or token",
        _KEY_STARTS,
        rf"{_KEY_IS} (?:{QUOTE})?([0-9a-f]{{32,128}})(?![\w-])",
        TOKEN,
        20,
    ),
)
