"""The hosts in a text that may be known only in part."""

import functools
import re
from collections.abc import Iterator

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.values import CONTENT, fill
from wheelguard.wheel.hosts import find_mail, find_urls, host_of

_UNKNOWN = "\0"
_URL = re.compile(r"(?:[\w+.:\0-]{1,40}://)?(?:[^\s/?#@]{0,200}@)?([^\s/?#]{1,400})(\S*+)")
# Text with spaces is a sentence, unless it is one of these.
_SCRIPT = re.compile(
    r"(?:\b(?:curl|wget|nc|git clone|pip3? install|Invoke-WebRequest)\s[^\n]*"
    r"|\b(?:fetch|sendBeacon|import)\(\W*|<(?:script|iframe|form|img)\b[^<>]*)\Z"
)
_MAIL_HEADER = re.compile(r"(?im)^(?:b?cc|to|reply-to):")
_MAIL_WORDS = 6


def _of_address(text: str) -> Iterator[str]:
    """The host of a text that is one address. Of `https://{region}.demo.invalid`, the part that is known."""
    found = _URL.match(text)
    if found is None:
        return
    authority, rest = found[1], found[2].partition(_UNKNOWN)[0]
    if _UNKNOWN not in authority:
        known = [text[: found.end(1)].replace(_UNKNOWN, "x") + rest]
    else:
        first, *others = authority.split(_UNKNOWN)
        known = [*(each.partition(".")[2] for each in reversed(others)), first]
        known = [each for each in known if not each.endswith((".", "-"))]
    yield from [host for host in map(host_of, known) if host][:1]


@functools.lru_cache(maxsize=1 << 12)
def hosts_in(text: str) -> tuple[str, ...]:
    """The hosts and mail addresses of a text that is used as an address or a script. A sentence has none."""
    if text.startswith(CONTENT):
        return ()
    text = fill(text, _UNKNOWN).strip()
    is_one_word = len(text.split(None, 1)) == 1
    hosts: list[str] = []
    if "://" in text[: Budget.NAME_LENGTH] and is_one_word:
        hosts += _of_address(
            text[max(0, text.index("://") - 5) :] if "=" in text.partition("://")[0] else text
        )
    elif "://" in text:
        hosts += (
            each.host
            for each in find_urls(text)
            if _SCRIPT.search(text[max(0, each.start - 200) : each.start])
        )
    elif "@" in text:
        is_recipient = len(text.split(None, _MAIL_WORDS)) <= _MAIL_WORDS or _MAIL_HEADER.search(text)
        mail = [each.host for each in find_mail(text) if is_recipient]
        # `git@` is a login, and the host is what matters.
        hosts += (each.removeprefix("git@") for each in mail)
    elif is_one_word:
        hosts += _of_address(text)
    return tuple(dict.fromkeys(hosts))
