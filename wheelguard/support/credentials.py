"""Keeps the credentials in a URL out of reports, messages and caches.

The patterns are compiled on first use, since most runs meet no URL.
"""

import os
import re
from collections.abc import Iterator

MASK = "***"

_CLOSERS = ".,:;)'\"`"
_PORT = r"(?::(?:\d++|\*\*\*))?+"
_DOTTED = r"(?:(?:[\w*-]++\.)++[^\W\d][\w-]*+\.?+|\d++(?:\.\d++){3}|localhost|\[[\w:.%]++\]|\*\*\*)"
# After a host comes a path, a query, the end, or more of a sentence whose next word holds no `@`.
_HOST_END = rf"(?=[/?#]|[{_CLOSERS}]*+(?:$|\s(?![^\s/@]++@)))"
# The place in `host:path` and in a proxy's `host:port`.
_BARE_HOST = rf"{_DOTTED}:[^\s:]|[\w.-]++:\d++/?+\W*+$"
_HARMLESS_FRAGMENT = r"(?:md5|sha\w*+|blake2\w*+)=[0-9a-fA-F]++|(?:egg|subdirectory)=.*|[0-9a-f]{40}|"
_SECRET_NAME = r"(?i)token|secret|passw|key|credential"
_SHORTEST_SECRET = 8

# The variables that a lock has put into a URL. Their values stay in the environment.
_expanded: set[str] = set()


def note_expansion(variable: str) -> None:
    """From now on, that variable's value is masked wherever it stands in a URL."""
    _expanded.add(variable)


def redact(text: str) -> str:
    """Masks each URL's login, query values and unknown fragments, and what a variable put into it."""
    if "://" not in text and "@" not in text:
        return text
    return "\n".join(map(_redact_line, text.split("\n")))


def redact_quotation(text: str) -> str:
    """For a release's own code or prose, which a reviewer must read and its author could shape to be hidden.

    It masks only what cannot be code: a plain login, and a plain value under a secret's name.
    """
    if "://" not in text:
        return text
    text = re.sub(r"(?<=://)[\w.~%:+=!@-]+@", f"{MASK}@", text)
    names = "token|secret|password|passwd|key|signature|credential|sig|auth"
    return re.sub(rf"(?i)([?&][\w.-]{{0,40}}?(?:{names})=)[\w.~+/=-][\w.~%+/=-]*+", rf"\1{MASK}", text)


def without_credentials(url: str) -> str:
    """The URL less its login and query, which still works where netrc or pip's settings hold a password."""
    if "://" not in url:
        return url
    scheme, _, rest = redact(url).partition("://")
    return f"{scheme}://" + re.split("[?#]", rest.removeprefix(f"{MASK}@"))[0]


def _redact_line(line: str) -> str:
    if "://" not in line:
        return _mask_bare_logins(line)
    for name in os.environ:
        if re.search(_SECRET_NAME, name) and len(os.environ[name]) >= _SHORTEST_SECRET:
            line = line.replace(os.environ[name], MASK)
    before, *rests = line.split("://")
    done = [_mask_bare_logins(before)]
    # A value that is one URL, and no sentence, may hold spaces.
    is_whole = re.fullmatch(r"[\w+.-]+", before) and not line.endswith(".")
    in_query = False
    for rest in rests:
        if in_query:
            # A URL that is the value of another's parameter.
            url, after = _first_word(rest)
            done[-1] += url[len(url.rstrip(_CLOSERS)) :] * bool(after) + _mask_bare_logins(after)
            in_query = not after
            continue
        rest = _without_variables(rest)
        is_repository = bool(re.search(r"(?:git|ssh|\+\w{3,5})$", done[-1][-6:]))
        start = _host_start(rest)
        url, after = _first_word(rest[start:])
        if is_whole and "?" in url:
            url, after = rest[start:], ""
        bare = url.rstrip(_CLOSERS) if after or not is_whole else url
        in_query = not after and bool(re.search("[?#]", url))
        shown = _mask_tail(_mask_doubtful_port(bare, is_repository))
        done.append(f"{MASK}@" * bool(start) + shown + url[len(bare) :] + _mask_bare_logins(after))
    return "://".join(done)


def _first_word(text: str) -> tuple[str, str]:
    word = re.split(r"\s", text, maxsplit=1)[0]
    return word, text[len(word) :]


def _host_start(rest: str) -> int:
    """Where the login ends in what follows `://`.

    A password may hold a space, `@` or `/`, and a path may end in `@revision`. So the login ends at the
    first place where something stands that can only be a host, and else where any name does.
    """
    if rest.startswith("/"):
        return 0
    starts = [0, *(found.end() for found in re.finditer("@", rest))]
    # After a login, git also takes `host:path`.
    for host in (rf"{_DOTTED}{_PORT}{_HOST_END}|(?<=@){_DOTTED}:[\w~.-]++/", rf"[\w.-]++{_PORT}{_HOST_END}"):
        pattern = re.compile(host)
        if (start := next((each for each in starts if pattern.match(rest, each)), None)) is not None:
            return start
    return starts[-1]


def _mask_doubtful_port(url: str, is_repository: bool) -> str:
    """In `john.doe:123/x@host`, the port and path may be a password. Either name may be the host."""
    # A repository's path ends in `@revision`, which is no host.
    name = r"(?!refs/|v?\d|[0-9a-f]{40})[\w-]++"
    host = rf"{_DOTTED}{_PORT}/" if is_repository else rf"(?:{_DOTTED}|{name}){_PORT}(?:[/?#]|$)"
    found = re.match(rf"([^/?#]+):\d++([/?#].*)(?<!\.git)@(?={host})", url)
    if not found:
        return url
    # After `?` or `#`, what looks like a host may be the end of a token.
    return f"{found[1]}:{MASK}/{MASK}" + ("" if re.search("[?#]", found[2]) else url[found.end(2) :])


def _mask_tail(url: str) -> str:
    address, hash_mark, fragment = url.partition("#")
    address, question_mark, query = address.partition("?")
    query = "&".join(map(_mask_value, query.split("&")))
    parts = (each if re.fullmatch(_HARMLESS_FRAGMENT, each) else MASK for each in fragment.split("&"))
    return address + question_mark + query + hash_mark + "&".join(parts)


def _mask_value(parameter: str) -> str:
    name, _, value = parameter.partition("=")
    # With no value, or only base64's padding, the name is the secret.
    return f"{name}={MASK}" if value.strip("=") else parameter and MASK


def _mask_bare_logins(text: str) -> str:
    """The logins of `user@host:path` and of a proxy's `user:password@host:port`."""

    def mask(word: re.Match[str]) -> str:
        host = re.compile(_BARE_HOST)
        ends = (each.start() for each in re.finditer("@", word[0]) if host.match(word[0], each.end()))
        return MASK + word[0][end:] if (end := next(ends, 0)) else word[0]

    return re.sub(r"[^\s'\"`]+", mask, text) if "@" in text else text


def _without_variables(text: str) -> str:
    for secret in sorted(set(_expanded_values()), key=len, reverse=True):
        # A short value, such as a version, counts only where it is a whole part of the URL.
        edge = "" if len(secret) >= _SHORTEST_SECRET else r"(?<![\w.])"
        found = re.compile(f"(?i){edge}{re.escape(secret)}" + (edge and r"(?!\.?\w)"))
        url, after = _first_word(text) if edge else (text, "")
        text = found.sub(MASK, url) + after
    return text


def _expanded_values() -> Iterator[str]:
    for value in filter(None, map(os.environ.get, tuple(_expanded))):
        if "://" in value:
            # A whole URL. Its structure shows the other secrets, and its host says where a file came from.
            value = value.partition("://")[2]
            value = value[_host_start(value) :].partition("/")[2]
        else:
            yield from (value, value.replace(" ", "%20"))
        # A message may hold a URL that was cut at one of these.
        yield from (each for each in re.split(r"[/?#]", value) if len(each) >= _SHORTEST_SECRET)
