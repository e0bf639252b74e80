"""The addresses of git remotes."""

import re

_URL = re.compile(r"([a-z][a-z0-9+.-]*://)(?:.*@)?([^?#]*).*", re.I | re.S)
_SCP = re.compile(r"(?:.*@)?([^/\\:@]{2,}):(?!:)(.*)")


def without_credentials(remote: str) -> str:
    """A user's name goes too, since a token often stands in its place. `git@` is no one's."""
    if match := _URL.search(remote):
        user = "git@" if remote.startswith("ssh://git@") else ""
        return match[1] + user + match[2]
    if match := _SCP.fullmatch(remote):
        return f"{'git@' if remote.startswith('git@') else ''}{match[1]}:{match[2]}"
    return "" if "::" in remote else remote


def repository_of(remote: str) -> str:
    """The same for the SSH and the HTTPS address of one repository."""
    bare = re.sub(r"^(?:[\w+.-]+://)?(?:git@)?", "", without_credentials(remote)).rstrip("/")
    return re.sub(r":(?:\d+/|/)?", "/", bare, count=1).removesuffix(".git").casefold()
