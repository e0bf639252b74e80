"""Secrets on a command line: as a program's argument, or fed to its standard input."""

from onward.core.secret_syntax import LINE_END, QUOTE, START, Rule
from onward.core.secret_values import ARGUMENT, BARE_PASSWORD, NO_NAME, REAL, UNLIKE_A_WORD

# Between two words, where a line may be continued.
_SPACE = rf"(?: {{1,9}}+(?:\\{{1,8}}{LINE_END}[ \t]{{0,40}}+)?)"
_WORD = r"(?:[^\s|;&\\<]{1,200}+(?:\\{1,7}\x22[^\s|;&\\<]{0,200}+){0,2}+)"
_WORDS = rf"(?:{_SPACE}{_WORD}){{0,14}}?{_SPACE}"
# In quotes, a value may hold spaces.
_VALUE = (
    r"""(?:\\{0,7}["'])?((?<=["'])[^\n"'\\]{1,500}+(?=\\{0,7}["'])"""
    r"""|(?<!["'])[^\s"'`\\;|]{1,500}+(?<![,)]))"""
)
_NO_PORT = r"(?!\d{1,5}(?:[:/]|$)|[\d.]{7,15}:)"

# Programs, and what comes just before the password among their arguments.
_OPTIONS = {
    "mysql mysqladmin mysqlbinlog mysqlcheck mysqldump mysqlimport mysqlpump mysqlsh mysqlshow "
    "mysqlslap mysql_upgrade mariadb mariadb-admin mariadb-dump": r"-p(?!rint0?\b)(?! )",
    "mysqladmin nmcli": "password ",
    "sshpass": "-p ?",
    "7z 7za 7zz unrar": "-p(?! )",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell": "-p ",
    "sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub unzip zip": "-P ?",
    "redis-cli valkey-cli": "-a ",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password": "-w ",
    "keytool jarsigner": "-(?:src|dest)?(?:store|key)pass ",
    "openssl": "-pass(?:in|out|word)? pass:",
    "smbclient rpcclient": r"-U ?[^\s%]{1,99}%",
    "htpasswd": rf"-[a-zA-Z]{{0,3}}b[a-zA-Z]{{0,3}} {_WORD} (?:{_WORD} (?=[^\s|>&#]))?",
    "rabbitmqctl": rf"(?:add_user|change_password) {_WORD} ",
}
_CLIENTS = "az docker podman nerdctl buildah skopeo oras crane registry oc cf fly bw"
# What reads a secret from its standard input.
_READER = (
    r"(?:--(?:pass(?:word|phrase)|token|api-key)-(?:stdin|fd)|--with-(?:token|api-key)|chpasswd"
    r"|(?:smb)?passwd|kinit|cryptsetup|secret (?:set|put|create)|secrets (?:create|versions add)"
    r"|sudo -k?S|(?<= )login)(?![\w./-])"
)
_PASSWORD_OPTION = (
    r"(?:(?<=[a-z]-)(?:password|passwd|pass)|(?<=--)(?:passphrase|passwd|pass|pwd|pw)"
    r"|(?<= -)(?:[Pp]assword|pw))"
)


def _program(names: str, before: str) -> Rule:
    either = "|".join(names.split())
    return Rule(
        "password",
        tuple(f"{name}{after}" for name in names.split() for after in " ."),
        rf"{START}(?<!name )(?<!lib/)(?:{either})(?:\.exe)?{_WORDS}{before}{_VALUE}",
        rf"(?!\d+:\d){ARGUMENT}",
    )


RULES = (
    *(_program(names, before) for names, before in _OPTIONS.items()),
    Rule(
        "password",
        ("login ",),
        "(?:{})login{}-p[ =]{}".format(
            "|".join(f"(?<={name} )" for name in _CLIENTS.split()), _WORDS, _VALUE
        ),
        ARGUMENT,
    ),
    # Any program: to others, `-p` may be a port, a profile or a path.
    Rule("password", ("login ",), rf"(?<= )login{_WORDS}-p[ =]{_VALUE}", UNLIKE_A_WORD),
    Rule(
        "password",
        (" -u", " --user"),
        rf" (?:-[uU]|--user(?:name)?)[ =]{_WORD}{_SPACE}-[pP] {_VALUE}",
        rf"{_NO_PORT}(?![a-z\d]+(?:[-_][a-z\d]+)+$){UNLIKE_A_WORD}",
    ),
    Rule(
        "password",
        (" -u", " --user"),
        rf" (?:-u|--user)[ =](?:{QUOTE})?(?!\d+:)[\w.@-]{{1,99}}+:(?!:)"
        r"""\\{0,7}["']?([^\s"'\\]{4,})""",
        rf"(?=.{{5}})(?!(?:root|nogroup|www-data|users|staff)$|[\w.]+\(){REAL}",
    ),
    Rule(
        "password",
        ("password ", "passwd ", "passphrase ", "pass ", "pwd ", "pw "),
        rf"(?<=-){_PASSWORD_OPTION} {_VALUE}",
        rf"(?!-){BARE_PASSWORD}",
    ),
    Rule("password", ("sqlplus ",), rf"sqlplus{_WORDS}\w{{1,40}}/([^\s@/]{{1,99}})@", ARGUMENT),
    Rule("password", ("/user:",), rf"(?<= )/user:{_WORD} {_VALUE}", rf"(?!/){BARE_PASSWORD}"),
    Rule(
        "password",
        ("convertto-securestring ",),
        rf"(?i:ConvertTo-SecureString (?:-String )?(?:-AsPlainText (?:-Force )?)?){_VALUE}",
        ARGUMENT,
    ),
    Rule(
        "key or token",
        ("secret set ",),
        rf"secret set{_WORDS}(?:-b|--body|--value)[ =]{_VALUE}",
        ARGUMENT,
    ),
    Rule(
        "password",
        ("echo ", "printf "),
        rf"{START}(?:echo(?: -[ne]{{1,2}})?|printf(?: {QUOTE}%s(?:\\{{1,8}}n)?{QUOTE})?) "
        rf"(?:(?:{QUOTE})?[\w.-]{{1,40}}:(?=[^|\n]{{1,200}}\| ?(?:sudo )?chpasswd))?"
        r"""(?:\\{0,7}["'])?((?<=["'])[^\n"'\\]{1,500}+|[^\s"'`\\;|]{1,500}+)"""
        rf"(?:\\{{1,8}}n)?(?:{QUOTE})?{_SPACE}?\|(?! ?(?:[ef]?grep|rg|tee|sed|awk) )"
        rf"(?:(?:{_WORD})?{_WORDS})?{_READER}",
        rf"(?!.*\$[A-Za-z_{{(]{{2}}|%s){ARGUMENT}",
    ),
    # A here-string, or the one line of a here-document.
    Rule(
        "password",
        (
            *("--pass", "--token-", "--api-key-", "--with-", "chpasswd", "smbpasswd", "passwd "),
            *("kinit ", "cryptsetup ", "secret ", "secrets ", "sudo -", "login "),
        ),
        rf"{_READER}(?:{_SPACE}{_WORD}){{0,8}}+ ?<<(?:< ?|-? ?(?:{QUOTE})?\w{{1,20}}(?:{QUOTE})?"
        rf"{LINE_END}(?=[^\s\\]{{1,500}}+{LINE_END})){_VALUE}",
        rf"(?:(?=.*\d)|{NO_NAME}){ARGUMENT}",
    ),
)
