"""Secrets that are labelled in a language other than English."""

import re

from onward.core.secret_syntax import BARE, NO_VARIABLE, QUOTE, QUOTED, SIGN, START, Rule
from onward.core.secret_values import BARE_PASSWORD, BARE_TOKEN, LITERAL_PASSWORD, UNLIKE_A_WORD

_PASSWORDS = (
    "contraseña,contrasena,contrasenya,senha,palavra-passe,mot de passe,mot_de_passe,motdepasse,"
    "mdp,passwort,kennwort,wachtwoord,lösenord,adgangskode,passord,salasana,hasło,haslo,heslo,"
    "jelszó,şifre,sifre,parola,lozinka,mật khẩu,kata sandi,пароль,парола,κωδικός,密码,密碼,口令,"
    "パスワード,暗証番号,비밀번호,비번,암호,รหัสผ่าน,كلمة المرور,كلمة السر,رمز عبور,סיסמה,पासवर्ड"
)
# "Token" is the same in many languages, but not the words that follow it.
_KEYS = (
    "clave,chave,chiave,clé,jeton,schlüssel,sleutel,klucz,anahtar,secreto,segredo,ключ,токен,секрет,"
    "密钥,密鑰,秘钥,金鑰,令牌,トークン,キー,シークレット,토큰,시크릿,api 키"
)
_COPULAS = "es é è est ist lautet is är er on to je adalah là это — - هي هو היא"
_AFTER_SLASH = r"(?<=\\)"
_PARTICLES = "是 为 為 は 는 은 คือ"


def _escaped(letter: str) -> str:
    return f"u{ord(letter):04x}"


def _spelled(word: str, first: str = r"\\{1,4}") -> str:
    """In either case, and as JSON escapes it. `first` comes before an escape at the start."""
    pieces = []
    for at, letter in enumerate(word):
        cases = sorted({letter, letter.upper()})
        piece = f"[{''.join(cases)}]" if cases[1:] else letter
        if not letter.isascii():
            slashes = r"\\{1,4}" if at else first
            piece = f"(?:{piece}|{slashes}(?:{'|'.join(map(_escaped, cases))}))"
        pieces.append(piece)
    return "".join(pieces)


def _either(words: list[str], first: str = r"\\{1,4}") -> str:
    return f"(?:{'|'.join(_spelled(word, first) for word in words)})"


# Up to a few words about what it is for, and then a colon or that language's "is".
_ABOUT = r"(?:[^\s:=\uff1a,;()\\]|\\{1,4}u\w{4})"
_LOOSELY = (
    rf"{_ABOUT}{{0,12}}?(?: {_ABOUT}{{1,30}}+){{0,5}}?"
    rf"(?:{SIGN}| {_either(_COPULAS.split())} ?:? | ?{_either(_PARTICLES.split())}(?:{SIGN}| )?)"
)
# It ends where ASCII does, since some scripts put no space after it.
_VALUE = rf"(?:{QUOTE}|「|\\{{1,4}}u300c)?([!#-%*+./0-9?-Z^_a-z~-]{{6,500}}+)(?![(\[])"


def _rules(kind: str, labels: str, *tails: tuple[str, str]) -> list[Rule]:
    words = labels.split(",")
    latin = [word for word in words if word[0].isascii()]
    others = [word for word in words if word not in latin]
    # A long word may end a compound. A short one has to stand alone, or `HasLong` would hold one.
    short, long = [w for w in latin if len(w) < 8], [w for w in latin if len(w) >= 8]
    label = (
        rf"(?:(?:{START}|(?<=[a-z])(?=[A-Z])){_either(short)}(?![a-z])|{_either(long)}(?![a-z])"
        rf"|{_either(others, _AFTER_SLASH)})"
    )
    starts = {*words, *(_escaped(case) for word in others for case in (word[0], word[0].upper()))}
    # With the backslash alone, `nil\n` in any code would have these long patterns compiled.
    starts |= {re.sub("[^ -~].*", escape, word) for word in latin for escape in (r"\\u", r"\\\\")}
    return [Rule(kind, tuple(sorted(starts)), label + tail, accepts) for tail, accepts in tails]


RULES = (
    *_rules(
        "password",
        _PASSWORDS,
        (SIGN + QUOTED, rf"(?![A-Z][a-z]+$){LITERAL_PASSWORD}"),
        (rf"{SIGN}{NO_VARIABLE}(?=[!-~]{{6}}){BARE}", rf"(?=[ -~]+$){BARE_PASSWORD}"),
        (rf"(?:{_LOOSELY}| ){NO_VARIABLE}{_VALUE}", UNLIKE_A_WORD),
    ),
    *_rules("key or token", _KEYS, (_LOOSELY + _VALUE, rf"(?=.{{16}})(?=.*\d){BARE_TOKEN}")),
    Rule(
        "key or token",
        ("token ", "key "),
        rf"(?i:token|(?<=api.)key)(?: {_ABOUT}{{1,30}}+){{0,4}}? "
        rf"(?:{_either(_COPULAS.split()[:6])}:? |{_either(_PARTICLES.split())} ?){_VALUE}",
        rf"(?=.{{16}})(?=.*\d){BARE_TOKEN}",
    ),
)
