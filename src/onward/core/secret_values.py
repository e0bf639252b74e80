"""Whether a value is a secret, or a placeholder, a path, a hash or a name in code.

Each pattern tests a whole value from its start, and takes up nothing of it.
"""

REAL = (
    r"(?!.*(?i:example|placeholder|redacted|change[_-]?(?:me|this|it)|dummy|your[_-]|[_-]here$"
    r"|replace[_-]|x{5}|\*{3}|\.\.\.|…|0{12}))"
    r"(?!\$[A-Za-z_][\w{}():.-]*$|\$[{(]|\$[\d@*]$|[<\[]|#?\{|%[(s]|%\w+%$)"
    r"(?!(?i:(?:my|the|test|fake|db|new|old|some|root|user)?[_-]?(?:pass(?:w(?:or)?[dt])?|pwd?"
    r"|secret|token|key)|string\??|required|optional|undefined|none|null|true|false|hidden)$)"
)
# It could have come from a generator, and is not words strung together.
RANDOM = (
    rf"{REAL}(?=.*?(?<![A-Za-z0-9])"
    r"(?!(?:\d++|(?:[A-Z]?[a-z]{2,}+)++\d?|[A-Z]{1,12}(?=[_=-])|(?<=[_=-])[A-Z]{1,12})"
    r"(?![A-Za-z0-9]))[A-Za-z0-9]{8})"
)
NO_PATH_OR_HASH = (
    r"(?![~.]{0,2}(?:/[a-z._-]++)++$|(?:~|\.\.?|/(?:home|Users|etc|run|var|tmp|opt))/|[a-z]+://"
    r"|(?:pbkdf2_)?sha\d+[:$-]|\$(?:2[aby]|argon2\w*|[156])\$)"
)
NO_NAME = (
    r"(?!(?=.{0,59}$)(?:[@A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[#$]?[A-Za-z_]\w*)+!?"  # app.api_key
    r"|_*[a-z]+\d{0,3}(?:_[a-z]*\d{0,3})+|[A-Z]+\d{0,3}(?:_[A-Z]*\d{0,3})+)$)"  # old_token_v2
)

# A number in a name belongs to a technical term, or counts what a noun of code then names.
_TERM = (
    r"(?i:base\d\d|b64|sha\d{1,3}|md5|utf\d\d?|oauth\d|argon2(?:id)?|pbkdf2|pkcs\d\d?|x509|aes\d{3}"
    r"|rsa\d{4}|[ehr]s256|(?:ed|x)25519|u?int\d\d?|i18n|k8s|auth0|ipv[46]|http[23]|[es]c?[23]|r2"
    r"|db2|neo4j|2fa|v\d)(?![a-z\d])"
    r"|\d(?=Pass|Hash|Token|Secret|Key|Cred|Value|Input|Field|Res|Str|Data|Bytes|Config)"
)
_WORDS = rf"(?:{_TERM}|[A-Z]?[a-z]{{2,}}+|(?:Id|To|Of|In|By|Is|On|Or|Db|My)(?![a-z])|_)*+"
# As `base64Decoded` or `SSHPrivateKeyTypes`: words, with one acronym at most.
_NO_COMPOUND = (
    rf"(?!(?=.{{0,59}}$)(?=.*[a-z]{{3}})[!*$]?(?:[a-z](?=[A-Z][a-z]{{3}}))?{_WORDS}"
    rf"(?:[A-Z]{{1,5}}(?![a-z]){_WORDS})?[!?.]?$)"
)

TOKEN = rf"(?=.{{12}}){NO_PATH_OR_HASH}{NO_NAME}{RANDOM}{_NO_COMPOUND}"
BARE_TOKEN = rf"(?!\w{{0,30}}(?:(?:Token|Secret|String|Credential)\w{{0,12}}|Key)$){TOKEN}"
# With only a weak word before it, a value has to be long and mixed, as no hash or id is.
MIXED = rf"(?=.{{24}})(?=.*[a-z])(?=.*[A-Z])(?=.*\d){BARE_TOKEN}"

PASSWORD = rf"(?=.{{6}}){NO_PATH_OR_HASH}{REAL}"
# A form's label in any language, or the name of its field.
_NO_LABEL = (
    r"(?![A-Z][a-z]+[?:]$|(?=[^!-@]*[?:]?$).*[^ -~]"
    r"|(?:Kennwort|Wachtwoord|Salasana|Adgangskode|Passord)$"
    r"|(?=[A-Za-z#.:/_-]+$).*(?:[#./-]passw|[a-z]Passw|password[A-Z-]))"
)
LITERAL_PASSWORD = rf"{PASSWORD}{_NO_LABEL}(?:(?=.*\d)|{NO_NAME})(?![\w.]+[(\[])"
# Unquoted, letters alone are a variable or a word, and `12.5s` is a measurement.
BARE_PASSWORD = (
    rf"{PASSWORD}(?![!*@:-]*+[A-Za-z_.-]++(?:(?:\|\|?|\?\??|\+)[A-Za-z_.]*+)*+[.!?:]*$"
    r"|\d+[.-]\d+[a-z%]*$|(?:[a-z]*+Pass|[Pp]ass|PASS)(?i:word)?\d$)"
    rf"{_NO_LABEL}{NO_NAME}{_NO_COMPOUND}"
)
# Where the words before it may mean something else, it needs both letters and a digit.
UNLIKE_A_WORD = rf"(?=.*[A-Za-z])(?=.*\d)(?!-|[a-z\d]+(?:[:/.][\w-]+)+$){BARE_PASSWORD}"
PHRASE = r"(?!.*\b(?:pass\w*|is|be|are|the|your|to|not|of|an?|or|and|at|for)\b)"
# Where a program takes nothing but a password, even a plain word is one.
ARGUMENT = (
    rf"(?=.{{4}})(?![-@(]|[A-Z_]*(?:PASS|SECRET|TOKEN|KEY|VALUE)[A-Z_]*$){NO_PATH_OR_HASH}{REAL}"
)
