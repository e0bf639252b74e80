"""A long text under many edits, none of which copies it."""

from onward.core import effort

# Searching bytes costs far less than reading them.
_BYTES_PER_EFFORT = 32


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class EditedText:
    """Held as UTF-8, since one emoji makes a `str` take four bytes for every character."""

    def __init__(self, text: str) -> None:
        self._data = bytearray(_utf8(text))
        self._length = len(text)

    def __len__(self) -> int:
        return self._length

    def __str__(self) -> str:
        return self._data.decode(errors="surrogatepass")

    @property
    def ends_a_line(self) -> bool:
        return not self._data or self._data.endswith(b"\n")

    def places(self, old: str) -> list[int]:
        """The first two at most where `old` occurs, for `replace`."""
        effort.spend(len(self._data) // _BYTES_PER_EFFORT)
        if (first := self._data.find(needle := _utf8(old))) < 0:
            return []
        second = self._data.find(needle, first + 1)
        return [first] if second < 0 else [first, second]

    def replace(self, place: int, old: str, new: str) -> None:
        self._data[place : place + len(_utf8(old))] = _utf8(new)
        self._length += len(new) - len(old)

    def append(self, text: str) -> None:
        self.replace(len(self._data), "", text)
