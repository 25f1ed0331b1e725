"""Some hosts put the credential into an index's path. Nothing marks it, so it is told by its looks."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

from wheelguard.index.address import is_local
from wheelguard.support.credentials import MASK

_SHORTEST, _FEWEST_CHANGES = 12, 4
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[a-z0-9])|[0-9](?=[A-Za-z])")


def _is_token(part: str) -> bool:
    is_one_word = part.isalnum() and not part.isalpha()
    return len(part) >= _SHORTEST and (is_one_word or len(_CHANGE_OF_KIND.findall(part)) >= _FEWEST_CHANGES)


class PathTokens:
    """The parts of those URLs' paths that look random."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        parts = (part for url in urls if not is_local(url) for part in urlsplit(url).path.split("/"))
        tokens = {each for each in map(unquote, parts) if _is_token(each)}
        # Any character but a letter or a digit may be percent-encoded.
        spellings = ("".join(map(_either_spelling, each)) for each in tokens)
        self._pattern = re.compile(rf"/(?:{'|'.join(spellings)})(?![\w-])".encode()) if tokens else None

    def masked_bytes(self, data: bytes) -> bytes:
        return self._pattern.sub(f"/{MASK}".encode(), data) if self._pattern else data

    def masked(self, text: str) -> str:
        return self.masked_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")


def _either_spelling(character: str) -> str:
    return character if character.isalnum() else f"(?i:{re.escape(character)}|{quote(character, safe='')})"
