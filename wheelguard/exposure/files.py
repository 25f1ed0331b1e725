"""Picks the reader for each file, and gives what it saw a place."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from wheelguard.exposure.addresses import destinations, names_among_bytes
from wheelguard.exposure.certificates import (
    certificates_in_binary,
    certificates_in_text,
    may_hold_certificate,
)
from wheelguard.exposure.sightings import Lines, Sighting, UnfinishedError, as_text, excerpt, outline
from wheelguard.model.findings import Place
from wheelguard.model.release import Kind
from wheelguard.wheel.kinds import claimed_kind

# "source" is Python that is no module of the release: a script, or a file in an archive.
Form = Literal[
    "script", "page", "style", "commands", "data", "source", "prose", "pickle", "binary", "native", "media"
]

_SUFFIXES: dict[Form, str] = {
    "script": "js mjs cjs jsx ts mts cts tsx",
    "page": "html htm xhtml svg vue svelte hta",
    "style": "css scss less",
    "commands": "j2 jinja jinja2 tmpl tpl template mako in yaml yml mk dockerfile service desktop",
    # Nothing takes an address from these: documents, source maps, and source that is analysed or compiled.
    "prose": "md mdx markdown rst adoc rtf tex bib po pot map pyi py pyw pyx pxd pxi tp c cc cpp cxx h hh "
    "hpp hxx cu cuh inl f f90 rs go java proto cmake afm ipynb pem crt patch diff",
    "pickle": "pkl pickle pck joblib dill",
}
_FORM_BY_SUFFIX = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_FORM_BY_KIND: dict[Kind, Form] = {
    "native-library": "native",
    "native-executable": "native",
    "pickle": "pickle",
    "python": "prose",
    "font": "media",
    "bytecode": "binary",
    "wasm": "binary",
    "archive": "binary",
    "opaque": "binary",
}
_DOCUMENT = re.compile(
    r"\.(?:dist|egg)-info/|/pkg-info$|\.d\.[cm]?ts$|/licen[cs]es/"
    r"|(?:^|[/!._-])(?:licen[cs]es?|copying|copyright|notices?|authors|readme|changes|changelog|history|news"
    r"|credits|thanks|contributors|third.?party\w*)(?:[._-][^/]*)?$",
    re.IGNORECASE,
)
_SETTINGS = re.compile(r"^(?!.*(?:licen[cs]e|-info/)).*\.(?:json|toml|ini|cfg|conf)$")
_TEMPLATE_SUFFIX = re.compile(r"\.(?:j2|jinja2?|te?mpl|tpl|template|mako|in)$")
_MOST_SIGHTINGS = 50_000
_MOST_LINES_COMPARED = 1_000_000
_CONTEXT = 40


class Use(NamedTuple):
    """A sighting at its place."""

    sighting: Sighting
    place: Place
    # What stands before and after it, as a rebuild leaves that.
    before: str = ""
    after: str = ""


def form_of(name: str, kind: Kind, head: bytes = b"") -> Form:
    """By content where that is binary. A browser or a shell goes by the name, whatever odd bytes follow."""
    name = name.lower()
    inner = _FORM_BY_SUFFIX.get(_TEMPLATE_SUFFIX.sub("", name).rpartition(".")[2])
    named = inner if inner in ("script", "page", "style") else _FORM_BY_SUFFIX.get(name.rpartition(".")[2])
    if named in ("script", "page") and _FORM_BY_KIND.get(kind) != "native":
        return "prose" if name.endswith((".d.ts", ".d.mts", ".d.cts")) else named
    # Nor do an unpickler and OpenSSL mind the mark of an image or a font.
    if kind in ("image", "font") and (named == "pickle" or name.endswith((".pem", ".crt"))):
        return "pickle" if named == "pickle" else "binary"
    if kind == "image" or (kind == "opaque" and name.endswith((".pdf", ".mo"))):
        return "media"
    if kind == "script":
        interpreter = head.partition(b"\n")[0] if head.startswith(b"#!") and not claimed_kind(name) else b""
        return "source" if b"python" in interpreter else "script" if b"node" in interpreter else "commands"
    if kind != "text":
        return named if named == "pickle" and kind == "opaque" else _FORM_BY_KIND[kind]
    if re.search(rb"(?i)<(?:!doctype html|html|script)\b", head) and named in (None, "commands"):
        return "page"
    if re.search(r"(?:^|[/!])(?:dockerfile|makefile|package\.json$)", name):
        return "commands"
    return named or ("prose" if _DOCUMENT.search(name) and not _SETTINGS.search(name) else "data")


def _text_reader(form: Form) -> Callable[[str], Iterator[Sighting]] | None:
    """Most upgrades change no script or page, and need not compile their patterns."""
    if form == "script":
        from wheelguard.exposure.javascript import read_script

        return read_script
    if form in ("page", "style"):
        from wheelguard.exposure.pages import read_page, read_style

        return read_page if form == "page" else read_style
    if form == "commands":
        from wheelguard.exposure.shell import read_commands

        return read_commands
    return destinations if form == "data" else _quoted_destinations if form == "source" else None


def _quoted_destinations(text: str) -> Iterator[Sighting]:
    return (each for each in destinations(text) if text[each.start - 1] in "\"'")


def _new_lines(data: bytes, before: bytes) -> bytes:
    """The data with only its new lines filled, and the two above each, which may say what it is for."""
    if b"\0" in data or data.count(b"\n") + before.count(b"\n") > _MOST_LINES_COMPARED:
        return data
    lines = data.split(b"\n")
    new, kept = set(lines).difference(before.split(b"\n")), [b""] * len(lines)
    for at in itertools.compress(itertools.count(), map(new.__contains__, lines)):
        kept[max(0, at - 2) : at + 1] = lines[max(0, at - 2) : at + 1]
    return b"\n".join(kept)


def _bounded(sightings: Iterator[Sighting], seen: list[Sighting]) -> None:
    seen += itertools.islice(sightings, _MOST_SIGHTINGS)
    if next(sightings, None):
        raise UnfinishedError(f"it names more than {_MOST_SIGHTINGS:,} things")


def _in_text(name: str, text: str, form: Form) -> Iterator[Use]:
    seen: list[Sighting] = []
    try:
        if reader := _text_reader(form):
            _bounded(reader(text), seen)
    finally:
        lines = Lines(text)
        for each in sorted(set(seen), key=_start):
            before = text[max(0, each.start - 4 * _CONTEXT) : each.start]
            before = outline(before.rpartition("\n")[2] if form == "data" else before)[-_CONTEXT:]
            after = outline(text[each.start : each.start + 4 * _CONTEXT])[:_CONTEXT]
            yield Use(
                each,
                Place(name, lines.number(each.start), excerpt(text, each.start, each.end)),
                before,
                after,
            )


def _certificates(name: str, text: str) -> Iterator[Use]:
    lines, seen = Lines(text), list[Sighting]()
    try:
        _bounded((each.sighting() for each in certificates_in_text(text)), seen)
    finally:
        yield from (Use(each, Place(name, lines.number(each.start), "")) for each in sorted(seen, key=_start))


def _start(sighting: Sighting) -> tuple[int, Sighting]:
    return sighting.start, sighting


def _in_binary(name: str, data: bytes) -> Iterator[Use]:
    text, seen = "", [each.sighting() for each in certificates_in_binary(data)]
    # Among bytes of any value, only an address or an armoured certificate is more than chance.
    if b"://" in data:
        text = "\n".join(each.decode() for each in re.findall(rb"[ -~\n\r]{10,}+", data) if b"://" in each)
    text += "".join(f"\n{each.decode()}" for each in names_among_bytes(data))
    yield from (Use(each, Place(name, None, "")) for each in seen)
    armoured = data.decode("latin-1") if b"CERTIFICATE" in data else text
    for use in itertools.chain(_certificates(name, armoured), _in_text(name, text, "data")):
        yield Use(use.sighting, Place(name, None, use.place.text))


def _in_pickles(name: str, data: bytes, form: Form) -> Iterator[Use]:
    from wheelguard.exposure.pickles import pickle_start, read_pickles

    if (start := 0 if form == "pickle" else pickle_start(data)) is not None:
        for each in read_pickles(data, start, is_known=form == "pickle" or start > 0):
            yield Use(each, Place(name, None, f"{each.value}, at byte {each.start:,}"))


def uses_in(name: str, data: bytes, form: Form, before: bytes = b"") -> Iterator[Use]:
    """All that one file can reach, unless it is native code. Raises UnfinishedError after what it saw.

    In data, the hosts of lines that the baseline had `before` are left out.
    """
    if form in ("pickle", "binary", "data") or (form == "prose" and not name.endswith((".py", ".pyi"))):
        yield from _in_pickles(name, data, form)
    if form in ("pickle", "binary"):
        yield from _in_binary(name, data)
        return
    if may_hold_certificate(data):
        yield from _certificates(name, as_text(data))
        # OpenSSL reads bytes, whatever encoding the file's first ones claim.
        if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0")):
            in_bytes = _certificates(name, data.decode("latin-1"))
            yield from (Use(each.sighting, Place(name, None, "")) for each in in_bytes)
    if form != "prose":
        yield from _in_text(
            name, as_text(_new_lines(data, before) if form == "data" and before else data), form
        )
