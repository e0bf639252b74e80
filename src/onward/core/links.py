"""Links: `<relay>/h/<id>#<secret>`, and the repair of what chat apps do to them."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from onward.core.keys import ID_CHARS, SECRET_CHARS, Keys
from onward.core.refusal import Refusal

EMBEDDED_RELAY = "http://127.0.0.1:7878"
MAX_LINK_CHARS = 8_000

_LOOPBACK = re.compile(r"localhost|127(\.[0-9]+){3}|::1")
# Both cases are spelled out: ignoring case would take a dotless i for an ASCII letter.
_SCHEME = "[hH][tT][tT][pP][sS]?"
_EDGE = "[a-zA-Z0-9]"
_HOST = rf"(?:\[[0-9a-fA-F:.]+\]|{_EDGE}(?:[\w.-]*{_EDGE})?)(?::[0-9]{{1,5}})?"
_PATH = r"(?:/[\w.~-]+)*"
_RELAY = re.compile(rf"[\s\ufeff]*(?:({_SCHEME})://)?({_HOST})({_PATH})/*[\s\ufeff]*")
_ADDRESS = re.compile(rf"(?:{_SCHEME}://|(?<![\w./:-])){_HOST}{_PATH}(?=/[hH]/({_EDGE}+))")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\\\\]")
# Mail wraps long lines, and marks the rest of a quoted one.
_WRAP = re.compile(r"=?[ \t]*\r?\n[ \t>]*")
_SECRET = re.compile(rf"(?=([ev][a-z2-7]{{{SECRET_CHARS - 1}}}))")


class Link(NamedTuple):
    """A log on a relay. Only `url` shows the secret, and never the owner's."""

    relay: str
    keys: Keys

    def __repr__(self) -> str:
        return f"<Link {self.relay}/h/{self.keys.id}#… {self.access}>"

    @property
    def access(self) -> str:
        return "edit" if self.keys.allows("edit") else "view"

    @property
    def url(self) -> str:
        keys = self.keys.at("edit") if self.keys.allows("edit") else self.keys
        return f"{self.relay}/h/{keys.id}#{keys.text}"


def is_loopback(relay: str) -> bool:
    return bool(_LOOPBACK.fullmatch(urlsplit(relay).hostname or ""))


def parse_relay(text: str) -> str:
    """A relay's address in its one spelling. With no scheme it is HTTPS, unless it is local."""
    if match := _RELAY.fullmatch(text):
        scheme, host, path = match.groups()
        try:
            port = urlsplit(f"//{host}").port
        except ValueError:
            pass
        else:
            scheme = (scheme or ("http" if is_loopback(f"//{host}") else "https")).lower()
            if (scheme, port) in (("http", 80), ("https", 443)):
                host = host.rpartition(":")[0]
            return f"{scheme}://{host.lower()}{path}"
    raise Refusal(
        "invalid_relay", "That is not a relay's address. Give one like https://relay.example.org."
    )


def unmangled(text: str) -> str:
    """Without the escapes, invisible marks and line wraps that chat and mail put into a link."""
    return _WRAP.sub("", _INVISIBLE.sub("", unquote(unquote(text))))


def parse_link(text: str) -> Link:
    """The one link in `text`. The id follows from the secret, so a repair is never a guess."""
    if len(text) > MAX_LINK_CHARS:
        raise Refusal("invalid_link", "That is too long to be a link. Pass the link alone.")
    text = _INVISIBLE.sub("", unquote(unquote(text)))
    try:
        return _find(text)
    except Refusal as refusal:
        if refusal.reason == "ambiguous_link" or not _WRAP.search(text):
            raise
    return _find(_WRAP.sub("", text))


def _find(text: str) -> Link:
    addresses = list(_ADDRESS.finditer(text))
    if not addresses:
        raise Refusal(
            "invalid_link",
            "That is not a handoff link, which looks like https://RELAY/h/ID#KEY. "
            "Copy the whole link again.",
        )
    ends = [address.start() for address in addresses[1:]] + [len(text)]
    tails = [text[each.end(1) : end].lower() for each, end in zip(addresses, ends, strict=True)]
    links = [
        Link(parse_relay(address[0]), keys)
        for address, tail in zip(addresses, tails, strict=True)
        for keys in _secrets(tail)
        if keys.id == address[1].lower()
    ]
    if links[1:] and len({link.url for link in links}) > 1:
        raise Refusal("ambiguous_link", "That holds more than one link. Pass one of them alone.")
    if links:
        return links[0]
    raise _diagnose(addresses[-1][1], tails[-1])


def _secrets(tail: str) -> list[Keys]:
    found = []
    for match in _SECRET.finditer(tail):
        try:
            found.append(Keys.from_text(match[1]))
        except ValueError:
            continue
    return found


def _diagnose(log_id: str, tail: str) -> Refusal:
    key = re.search("#([a-z0-9]+)", tail)
    if key is None and len(log_id) >= ID_CHARS:
        return Refusal(
            "missing_key",
            "This link has lost its key, the part after '#'. Nobody can open it without that. "
            "Ask its sender for the whole link; in a shell, put it in quotes.",
        )
    if key is None or len(key[1]) < SECRET_CHARS:
        return Refusal(
            "cut_key",
            f"This link was cut short: its key has {len(key[1]) if key else 0} of {SECRET_CHARS} "
            "characters. Copy the whole link again, to its very end.",
        )
    return Refusal(
        "damaged_link",
        "This link's key does not match its id, so a character was changed on the way. "
        "Copy the link again instead of retyping it.",
    )
