"""Hosts: finding them in text, whose they are, and whether a baseline named them.

A host here is a name or an IP address in lower-case ASCII, or a mail address. On a service whose tenants
differ by path, it includes the start of the path, as in `raw.githubusercontent.com/someone`.
"""

import contextlib
import functools
import ipaddress
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Release
from wheelguard.wheel import tenants

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_LONGEST_NAME = 253
# Names that resolve nowhere in public, and that the list of suffixes therefore lacks.
_UNLISTED_ENDINGS = frozenset({"invalid", "onion"})
_NOWHERE = frozenset({"example.com", "example.net", "example.org", "localhost"})

_LABELS = r"[\w%-]{1,200}+(?:[.。．｡][\w%-]{1,200}+){0,40}+"  # noqa: RUF001
_AUTHORITY = (
    rf"(?:[^\s/\\?#@\"'`<>]{{0,200}}+@){{0,3}}+(?P<name>{_LABELS}|\[[0-9a-fA-F:.]{{2,45}}\])"
    r"\.?+(?::\d{0,5}+)?+(?:/(?P<path>[\w.~@/-]{0,200}+))?"
)
# Each of the two starts with a literal, which the engine finds at the speed of `find`.
_URL = rf"://(?=(?P<rest>{_AUTHORITY}))"
_MAIL = r"@(?<=[\w+-]@)(?P<name>[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]{1,63}+){1,8}+)(?![\w(@/]|:\S)"
_SCHEME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789+"
_MAILBOX_CHARACTERS = _SCHEME_CHARACTERS + "._-"
# What follows these is a bucket, which is a tenant of the service.
_BUCKETS = {"s3": "s3.amazonaws.com", "s3a": "s3.amazonaws.com", "gs": "storage.googleapis.com"}


class Mention(NamedTuple):
    """A host, and where in a text its URL or mail address starts and its name or path ends."""

    host: str
    start: int
    end: int
    form: Literal["url", "mail"]


@functools.cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    # Encoding the list's every name takes three times as long as reading it, so a host is decoded instead.
    return PublicSuffixList(accept_encoded_idn=False)


def _address(name: str) -> str | None:
    """An IP address in its usual form, also from the single number or the hex that resolvers accept."""
    if not (name[:1].isdigit() or ":" in name):
        return None
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_address(name.strip("[]")))
    if not re.fullmatch(
        r"\d{8,12}|0x[0-9a-f]{7,8}|(?:0x[0-9a-f]++|\d++)(?:\.(?:0x[0-9a-f]++|\d++)){3}", name
    ):
        return None
    import socket

    try:
        return socket.inet_ntoa(socket.inet_aton(name))
    except OSError:
        return None


def _plain(name: str) -> str:
    """The name as a resolver gets it."""
    if "%" in name:
        from urllib.parse import unquote

        name = unquote(name)
    if not name.isascii():
        with contextlib.suppress(UnicodeError):
            name = name.encode("idna").decode()
    name = name.lower().rstrip(".")
    return _address(name) or name


def _in_unicode(name: str) -> str:
    with contextlib.suppress(UnicodeError):
        return name.encode().decode("idna") if "xn--" in name else name
    return name


@functools.lru_cache(maxsize=4096)
def registrable_domain(host: str) -> str:
    """Whose the host is: equal for the hosts of one owner. On shared hosting that is the tenant."""
    place, _, path = host.partition("/")
    mailbox, _, name = place.rpartition("@")
    name = _plain(name)
    if mailbox and name in tenants.BY_MAILBOX:
        return f"{mailbox.lower()}@{name}"
    if path and (tenant := tenants.tenant_in_path(name, path)):
        return tenant[1]
    if _address(name):
        return name
    labels = name.split(".")
    for start in range(max(1, len(labels) - 5), len(labels)):
        if ".".join(labels[start:]) in tenants.BY_NAME:
            return ".".join(labels[start - 1 :])
    private = _suffixes().privatesuffix(_in_unicode(name))
    return ".".join(labels[-1 - private.count(".") :]) if private else name


def _could_resolve(name: str) -> bool:
    if _address(name):
        return True
    if len(name) > _LONGEST_NAME or not re.fullmatch(r"(?:[\w-]{1,63}\.)+[a-z][a-z0-9-]{1,62}", name):
        return False
    ending = name.rpartition(".")[2]
    return ending in _UNLISTED_ENDINGS or bool(_suffixes().publicsuffix(_in_unicode(name), False))


def _host(found: re.Match[str]) -> str | None:
    name = _plain(found["name"])
    if not _could_resolve(name):
        return None
    tenant = tenants.tenant_in_path(name, found["path"]) if found["path"] else None
    return f"{name}/{tenant[0]}" if tenant else name


def host_of(address: str) -> str | None:
    """The host of a URL, of `//host/path`, of `host:port` or of a bare name. None if it could not resolve.

    Many file and attribute names could (`setup.py`, `self.app`), so pass only what is used as an address.
    """
    address = address.strip()
    scheme = re.match(r"(?:([A-Za-z][\w+.-]{0,30}):)?//", address)
    found = re.compile(_AUTHORITY).match(address, scheme.end() if scheme else 0)
    if found and scheme and (service := _BUCKETS.get((scheme[1] or "").lower())):
        return f"{service}/{found['name'].lower()}"
    return _host(found) if found else None


def is_nowhere(host: str) -> bool:
    """Whether it is this machine, or a name kept for examples. Nobody else can receive what goes there."""
    name = host.partition("/")[0].rpartition("@")[2]
    if address := _address(name):
        parsed = ipaddress.ip_address(address)
        return parsed.is_loopback or parsed.is_unspecified
    return name.endswith(".localhost") or ".".join(name.split(".")[-2:]) in _NOWHERE


def _word_before(text: str, end: int, characters: str) -> str:
    before = text[max(0, end - 64) : end].lower()
    return before[len(before.rstrip(characters)) :]


def find_urls(text: str) -> Iterator[Mention]:
    """The host of each URL in a text, in order and in linear time."""
    hosts: dict[str, str | None] = {}
    for found in re.finditer(_URL, text):
        if (rest := found["rest"]) not in hosts:
            hosts[rest] = _host(found)
        if host := hosts[rest]:
            scheme = _word_before(text, found.start(), _SCHEME_CHARACTERS)
            yield Mention(host, found.start() - len(scheme), found.end("rest"), "url")


def find_mail(text: str) -> Iterator[Mention]:
    """Each mail address in a text, in order and in linear time. A URL's login is none."""
    for found in re.finditer(_MAIL, text):
        mailbox = _word_before(text, found.start(), _MAILBOX_CHARACTERS).lstrip(".-+")
        start, name = found.start() - len(mailbox), found["name"].lower()
        is_login = re.search(r"//[^\s/\"'<>]*$", text[max(0, start - 100) : start])
        if mailbox and not is_login and not name[-1].isdigit() and _could_resolve(name):
            yield Mention(f"{mailbox}@{name}", start, found.end(), "mail")


def find_hosts(text: str) -> Iterator[Mention]:
    """The hosts of a text's URLs, then its mail addresses."""
    yield from find_urls(text)
    yield from find_mail(text)


_IN_NAMES = b"abcdefghijklmnopqrstuvwxyz0123456789.-_" + bytes(range(0x80, 0x100))
_NAMES_ALONE = bytes(each if each in _IN_NAMES else 0x20 for each in bytes(range(256)).lower())
_PIECE, _OVERLAP = 1 << 18, 512
_MOST_SEARCHES, _MOST_SOUGHT = 6, 40
# Where a host is likeliest to be named, so that a known one is found early.
_READ_LAST = ("archive", "opaque", "native-library", "native-executable", "font", "image")


class KnownHosts:
    """Whether a release names a host's registrable domain anywhere, even in a comment or a binary.

    It reads nothing until it is asked, and then only as far as it must. A search for a few names is ten times
    as fast as collecting every name, so it collects them only when it is asked for many.
    """

    def __init__(
        self, release: Release | None, members: Iterable[Member] | None = None, limits: Limits | None = None
    ) -> None:
        """`members` narrows it to some of the release's. `limits` bound what is unpacked."""
        chosen = None if members is None else list(members)
        self._pieces = functools.partial(_pieces, release, chosen, limits)
        self._named: set[str] = set()
        self._sought: set[str] = set()
        self._searches_left = _MOST_SEARCHES
        self._uncollected = self._pieces()

    def __contains__(self, host: str) -> bool:
        self.look_for([host])
        return registrable_domain(host) in self._named

    def look_for(self, hosts: Iterable[str]) -> None:
        """Settles them all in one pass."""
        if not (wanted := set(map(registrable_domain, hosts)) - self._named - self._sought):
            return
        self._sought |= wanted
        self._searches_left -= 1
        is_search = self._searches_left >= 0 and len(wanted) <= _MOST_SOUGHT
        for piece in self._pieces() if is_search else self._uncollected:
            lowered = piece.lower()
            if not is_search or any(_sure_part(each) in lowered for each in wanted):
                self._named.update(_domains_in(piece))
                if not (wanted := wanted - self._named):
                    return


def _sure_part(domain: str) -> bytes:
    """What every spelling of it holds."""
    return b"" if "xn--" in domain or _address(domain) else domain.rpartition("/")[2].encode(errors="ignore")


def _pieces(
    release: Release | None, members: Iterable[Member] | None, limits: Limits | None
) -> Iterator[bytes]:
    from wheelguard.wheel.packed import Allowance, contents

    def lateness(member: Member) -> tuple[bool, bool]:
        return not member.path.endswith("/METADATA"), member.kind in _READ_LAST

    if release is None:
        return
    allowance = Allowance(limits)
    for member in sorted(release.facts.members if members is None else members, key=lateness):
        if not member.sha256:
            continue
        if member.kind not in ("archive", "opaque", "pickle") or member.size > allowance.largest:
            yield from _at_word_ends(release.stream(member))
            continue
        for _, data, _ in contents(member.path, release.read(member, member.size), allowance):
            yield from _at_word_ends(data[at : at + _PIECE] for at in range(0, len(data), _PIECE))


def _at_word_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut where no address is. Text in UTF-16 loses its zero bytes."""
    rest, is_wide = b"", None
    for piece in pieces:
        is_wide = piece.startswith((b"\xff\xfe", b"\xfe\xff")) if is_wide is None else is_wide
        piece = rest + (piece.replace(b"\0", b"") if is_wide else piece)
        end = max(piece.rfind(each, -_OVERLAP) for each in b' \n"\0') + 1 or len(piece)
        rest = piece[end:]
        yield piece[:end]
    yield rest


def _domains_in(piece: bytes) -> Iterator[str]:
    """Every ending of every dotted word, since any might be a registrable domain, and every tenant."""
    for word in set(piece.translate(_NAMES_ALONE).split()):
        if b"." not in word or len(word) > _LONGEST_NAME:
            continue
        name = word.decode(errors="ignore").strip(".")
        if not name.isascii() and b"//" + word in piece:
            name = _plain(name)
        while "." in name:
            yield name
            name = name.partition(".")[2]
    if b"://" in piece or b"@" in piece:
        text = piece.decode(errors="replace").replace("\\/", "/")
        yield from map(registrable_domain, {each.host for each in find_hosts(text)})
