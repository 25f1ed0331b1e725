"""Shows certificates by name, in place of their base64 or their bytes."""

import base64
import binascii
import re
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.compare.review.layout import Layout
from wheelguard.compare.review.line_display import displayed, marker
from wheelguard.exposure.certificates import Certificate, certificates_in_binary
from wheelguard.model.changes import FileReview, Hunk, Row
from wheelguard.model.release import Member, Release
from wheelguard.support.wording import counted

_BEGIN = "-----BEGIN CERTIFICATE-----"
_BLOCK = re.compile(
    rf"^{_BEGIN}\r?\n((?:[A-Za-z0-9+/=]{{1,100}}\r?\n){{1,500}}+)-----END CERTIFICATE-----(?=\r?$)",
    re.MULTILINE,
)
# It starts the line that stands for a certificate. A text that holds one gets no view, so none is forged.
_STAND_IN = "\0"


def _summary(old: set[str], new: set[str]) -> str:
    if old == new:
        return "the same certificates"
    return f"{counted(len(new - old), 'certificate')} added, {len(old - new):,} removed"


def _certificate(body: str) -> Certificate | None:
    """Only if the base64 holds one certificate and nothing else, so that its name hides nothing."""
    digits = "".join(body.split())
    try:
        der = base64.b64decode(digits, validate=True)
    except binascii.Error:
        return None
    found = next(certificates_in_binary(der), None)
    return found if found and base64.b64encode(found.der).decode() == digits else None


class _Collapsed(NamedTuple):
    """A text with one line for each certificate."""

    text: str
    # By line of `text`: its line in the file, and its certificate.
    lines: dict[int, int]
    certificates: dict[int, Certificate]


def _collapsed(text: str) -> _Collapsed:
    found: dict[str, tuple[Certificate, int]] = {}

    def stand_in(block: re.Match[str]) -> str:
        if not (certificate := _certificate(block[1])):
            return block[0]
        line = f"{_STAND_IN}{certificate.fingerprint} {(height := block[0].count(chr(10)))}"
        found[line] = certificate, height
        return line

    collapsed, hidden = _Collapsed(_BLOCK.sub(stand_in, text), {0: 0}, {}), 0
    for number, line in enumerate(collapsed.text.split("\n"), 1):
        collapsed.lines[number] = number + hidden
        if known := found.get(line.removesuffix("\r")):
            collapsed.certificates[number] = known[0]
            hidden += known[1]
    return collapsed


def in_text(file: FileReview, old: str, new: str, layout: Layout) -> FileReview | None:
    """The file's own lines, with one for each PEM block. None if it has none."""
    if layout.uncut or file.member.kind != "text" or _BEGIN not in new or _STAND_IN in old + new:
        return None
    before, after = _collapsed(old), _collapsed(new)
    if not after.certificates:
        return None

    def named(row: Row) -> Row:
        certificate = after.certificates.get(row.new) or before.certificates.get(row.old)
        text = f"{marker('certificate')} {displayed(certificate.name)}" if certificate else row.text
        return replace(row, old=before.lines[row.old], new=after.lines[row.new], text=text)

    shown = layout.with_hunks(file, layout.diff(before.text, after.text), after.text, ())
    others = layout.diff(*(side.text.replace(_STAND_IN, "") for side in (before, after)))
    return replace(
        shown,
        view="Each certificate is shown as one line: its subject, and the start of its SHA-256 fingerprint.",
        summary=_summary(
            *({each.fingerprint for each in side.certificates.values()} for side in (before, after))
        ),
        hunks=tuple(Hunk(hunk.heading, tuple(map(named, hunk.rows))) for hunk in shown.hunks),
        cautions=(*file.cautions, *others.cautions()),
        source=None,
    )


def _stored(release: Release | None, member: Member | None, most_bytes: int) -> dict[str, Certificate]:
    if not (release and member) or member.size > most_bytes:
        return {}
    return {each.fingerprint: each for each in certificates_in_binary(release.read(member, most_bytes))}


def in_store(file: FileReview, old: Release | None, new: Release, layout: Layout) -> FileReview:
    """The certificates that entered and left a binary file, such as a key store."""
    most_bytes = layout.limits.source_size
    if file.member.kind != "opaque" or not (after := _stored(new, file.new, most_bytes)):
        return file
    before = _stored(old, file.old, most_bytes)
    rows = [layout.item("+", each.name) for key, each in after.items() if key not in before]
    rows += (layout.item("-", each.name) for key, each in before.items() if key not in after)
    shown = rows[: layout.room]
    return replace(
        file,
        view="The certificates in it. Its other bytes are not shown.",
        summary=_summary(set(before), set(after)),
        hunks=(Hunk("certificates", tuple(shown)),) if shown else (),
        cut=f"{counted(len(rows) - len(shown), 'certificate')} not shown" if rows != shown else None,
    )
