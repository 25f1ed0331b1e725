"""What a run is judged by: a policy's sections and recorded approvals, as their TOML files hold them."""

import datetime
from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct

from wheelguard.model.provenance import Publisher

Positive = Annotated[int, Meta(gt=0)]
RuleSetting = Literal["error", "warning", "note", "off"]


class Limits(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """Input past one of these is refused. Sizes are in bytes."""

    inflate_ratio: Annotated[float, Meta(gt=0)] = 50
    inflate_ratio_floor: Positive = 64 << 20
    inflated_size: Positive = 32 << 30
    members: Positive = 250_000
    name_length: Positive = 1024
    metadata_size: Positive = 16 << 20
    metadata_lines: Positive = 100_000
    requirement_length: Positive = 8192
    marker_nesting: Annotated[int, Meta(gt=0, le=100)] = 32
    source_size: Positive = 8 << 20
    index_reply_size: Positive = 64 << 20
    download_size: Positive = 16 << 30


class Section(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """A table with hyphenated keys, in which an unknown key is an error."""


class Dependencies(Section, frozen=True):
    """Lists of project names or extras. `*` and `?` are wildcards."""

    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    sdists: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


class Releases(Section, frozen=True):
    """Which releases of an index are old enough, and which count as `latest` and `previous`."""

    minimum_age_days: Annotated[float, Meta(ge=0, le=36500)] = 3
    pre_releases: bool = False
    # A release that an advisory names as its fix need not reach that age.
    excuse_fixes: bool = False


class AdvisorySettings(Section, frozen=True):
    """How old the newest record may be, and whether a package only shares its name with a public one."""

    maximum_age_days: Annotated[float, Meta(gt=0, le=36500)] | None = None
    private: bool = False


class Files(Section, frozen=True):
    """Kinds, judged by content, or anchored globs. When `allow` is set, anything else is unexpected."""

    deny: tuple[str, ...] = ()
    allow: tuple[str, ...] | None = None


class Provenance(Section, frozen=True):
    """Whether a wheel must be signed, and by whom."""

    require: bool = False
    publishers: tuple[Publisher, ...] = ()


class Repository(Section, frozen=True):
    """Whether a release is compared with its git repository, which `url` alone asks for too.

    With no `url`, it is the one that the baseline names.
    """

    compare: bool | None = None
    url: str | None = None


class Waiver(Section, frozen=True, kw_only=True):
    """Accepts the findings of one rule until a date. Each optional key narrows it."""

    rule: str
    reason: str
    expires: date
    package: str | None = None
    version: str | None = None
    subject: str | None = None
    sha256: str | None = None


class PackagePolicy(Section, frozen=True):
    """The settings that apply to one package."""

    require: tuple[str, ...] = ()
    rules: dict[str, RuleSetting] = {}
    dependencies: Dependencies = Dependencies()
    releases: Releases = Releases()
    limits: Limits = Limits()
    files: Files = Files()
    provenance: Provenance = Provenance()
    repository: Repository = Repository()
    advisories: AdvisorySettings = AdvisorySettings()


Text = Annotated[str, Meta(pattern=r"\S")]


class Reviewer(Section, frozen=True):
    """Someone whose signed approvals count in the change that carries them. `key` is a .pub file's line."""

    name: Text
    key: str
    # What they signed still counts where it is merged, and no longer in a change.
    retired: bool = False


POLICY_FILE = "wheelguard.toml"
APPROVALS_FILE = "wheelguard-approved.toml"
BASE_POLICY_VARIABLE = "WHEELGUARD_BASE_POLICY"


class Accepted(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A finding that the reviewer accepted. `line` tells apart the findings in one file's code."""

    rule: Text
    subject: str
    line: int | None = None


class Approval(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Covers the bytes with this digest, and in them the listed findings alone."""

    package: Text
    version: Text
    filename: Text
    sha256: str
    # Where a lock pinned it: one digest of all the hashes that the pin accepted.
    pin: str | None = None
    # The version that the reviewer compared it with.
    baseline: str | None = None
    reason: Text
    date: datetime.date
    findings: frozenset[Accepted] = frozenset()
    publishers: tuple[Publisher, ...] = ()
    # Who signed it, and their SSH signature of all the other fields.
    reviewer: str | None = None
    signature: str | None = None


class Unapplied(Struct, frozen=True):
    """A file, or something in it, that looks like a setting and has no effect."""

    path: str
    message: str
    advice: str


class Refusal(Struct, frozen=True):
    """Something in a report that no approval can settle, and what to do about it."""

    name: str
    reason: str
    # The rule at fault. None when a check could not finish.
    rule: str | None = None
