"""Reads OSV's format, and keeps of each record what matching needs."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from wheelguard.advisories.records import Event, Range, Record
from wheelguard.support.inert import shorten
from wheelguard.support.names import normalise

_MALWARE_PREFIX = "MAL-"
_EMBEDDED_MALICIOUS_CODE = "CWE-506"
# Said of the release itself. What a malicious user, file or package could do to it is a vulnerability.
_CALLS_IT_MALWARE = re.compile(
    r"^malicious (?:package|code in|versions?|releases?)\b(?! (?:can|could|may)\b)"
    r"|\breplaced with a malicious (?:project|package|release|version)"
    r"|\b(?:new|published|uploaded) malicious (?:release|version)"
    r"|\bmalicious (?:release|version)s? (?:of \S+ )?(?:was|were) (?:published|uploaded|released)"
    r"|\b(?:contain(?:s|ed)?|included|(?:published|uploaded|released)(?: to pypi)? containing) (?:an? )?"
    r"(?:(?:potential|obfuscated,?|code.execution|credential.\w+) ){0,2}(?:backdoor\b|malware\b)"
    r"|\bcontained (?:obfuscated,? )?malicious code",
    re.IGNORECASE,
)
_READ_OF_TEXT = 600
_LONGEST_SUMMARY = 160


class _Package(Struct):
    ecosystem: str = ""
    name: str = ""
    purl: str = ""

    @property
    def project(self) -> str:
        """Empty if it is not one of PyPI's."""
        if self.name and self.ecosystem:
            return normalise(self.name) if self.ecosystem.strip().lower() == "pypi" else ""
        found = re.match(r"(?i)pkg:pypi/([\w.-]+)", self.purl)
        return normalise(found[1]) if found else ""


class _Range(Struct):
    type: str
    events: list[dict[Event, str]]


class _Affected(Struct):
    package: _Package | None = None
    ranges: list[_Range] | None = None
    versions: list[str] | None = None
    database_specific: dict[str, Any] | None = None

    @property
    def version_ranges(self) -> Iterator[Range]:
        for each in self.ranges or ():
            if each.type.upper() != "GIT" and any(each.events):
                yield tuple((kind, text.strip()) for event in each.events for kind, text in event.items())


class OsvRecord(Struct):
    """The fields that are read. Any others may be there."""

    id: Annotated[str, Meta(min_length=1, max_length=200)]
    modified: str | None = None
    withdrawn: str | None = None
    aliases: list[str] | None = None
    summary: str | None = None
    details: str | None = None
    affected: list[_Affected] | None = None
    database_specific: dict[str, Any] | None = None

    @property
    def changed(self) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.modified or "")
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            return None

    def by_project(self) -> Iterator[tuple[str, Record]]:
        """A record for each of its entries that names a project of PyPI."""
        texts = [" ".join((each or "")[:_READ_OF_TEXT].split()) for each in (self.summary, self.details)]
        summary = texts[0] or texts[1]
        if len(summary) > _LONGEST_SUMMARY:
            summary = f"{summary[:_LONGEST_SUMMARY].rsplit(' ', 1)[0]} …"
        severity = (self.database_specific or {}).get("severity")
        severity = shorten(severity.lower(), 20) if isinstance(severity, str) else None
        aliases = tuple(self.aliases or ())
        for each in self.affected or ():
            if each.package and (project := each.package.project):
                versions, ranges = tuple(each.versions or ()), tuple(each.version_ranges)
                malware = self._malware(each, texts)
                if malware == "label" and not (versions or each.ranges):
                    # Malware with no version named is the whole project.
                    ranges = ((("introduced", "0"),),)
                yield project, Record(self.id, aliases, summary, severity, malware, versions, ranges)

    def _malware(self, affected: _Affected, texts: list[str]) -> Literal["label", "alias", "text"] | None:
        own = [*(self.database_specific or {}).items(), *(affected.database_specific or {}).items()]
        weaknesses = re.findall(r"CWE-\d+", str([value for key, value in own if key.startswith("cwe")]))
        if is_malware_id(self.id) or _EMBEDDED_MALICIOUS_CODE in weaknesses:
            return "label"
        if any(map(is_malware_id, self.aliases or ())):
            return "alias"
        return "text" if any(map(_CALLS_IT_MALWARE.search, texts)) else None


def is_malware_id(identifier: str) -> bool:
    return identifier.upper().startswith(_MALWARE_PREFIX)
