"""Rules on the ZIP or tar archive. An error is whatever two installers could read differently."""

import functools

from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.rule import Rule

_HARMLESS = "Nothing is needed. The publisher may like to know."

_rule = functools.partial(
    Rule,
    beyond_review="installers may read other content from it than a reviewer does",
    is_damage=True,
    advice="Do not install it. If the index serves these same bytes, ask the publisher for a rebuilt wheel.",
)

_ARCHIVE_LIMITS = tuple(f"limits.{name}" for name in Limits.__struct_encode_fields__ if name != "source-size")

CORRUPT = _rule(
    name="archive-corrupt",
    summary="The file is not a whole archive, or a member's data cannot be inflated.",
    explanation="The usual causes are a download that was cut short, and an error page or an sdist saved "
    "under a wheel's name.",
    advice="Download the wheel again.",
)
LIMIT = _rule(
    name="archive-limit",
    summary="The wheel is past one of the policy's limits.",
    explanation="The limits keep a hostile file from using up time or memory. Nothing else in a refused "
    "wheel is checked, so a waiver cannot make it pass.",
    advice="If the wheel is honest, raise that limit under [packages.NAME.limits] in the policy.",
    enforces=_ARCHIVE_LIMITS,
    silenced_by=_ARCHIVE_LIMITS,
)
HEADER_MISMATCH = _rule(
    name="archive-header-mismatch",
    summary="Two headers of a ZIP or a tar archive are at odds about one member, or about where it ends.",
    explanation="pip reads the central directory, while uv streams the local headers. Where the two "
    "disagree, a scanner and an installer can see different files. So can two readers of PAX headers.",
)
STRAY_BYTES = _rule(
    name="archive-stray-bytes",
    summary="Bytes before, between, inside or after the members belong to nothing.",
    explanation="They can hold a member, or a second archive, that only some readers find. A short "
    "printable comment is accepted. An sdist that is also a ZIP, or has a second compressed stream, counts.",
)
OVERLAP = _rule(
    name="archive-overlap",
    summary="Two members share bytes.",
    explanation="Overlaps make decompression bombs, and only some versions of Python refuse them.",
)
CRC_MISMATCH = _rule(
    name="archive-crc-mismatch",
    summary="A member's content does not match its CRC.",
    explanation="The data was damaged or edited after it was packed.",
)
SIZE_MISMATCH = _rule(
    name="archive-size-mismatch",
    summary="A member inflates to another size than it declares.",
    explanation="Python's zipfile cuts such a member at the declared size, and other readers do not.",
)
UNSUPPORTED = _rule(
    name="archive-unsupported",
    summary="A member is encrypted, sparse, a link to itself, or neither stored nor deflated.",
    explanation="Its content cannot be checked. PyPI refuses such wheels too.",
)
UNSAFE_PATH = _rule(
    name="archive-unsafe-path",
    summary="A name is absolute, or holds `..`, a drive, a backslash or a control character.",
    explanation="It can be written outside the environment, or land in another place on each platform. "
    "So can an sdist's link that leads out of its folder.",
)
UNSAFE_MODE = _rule(
    name="archive-unsafe-mode",
    summary="A member is a symbolic link, a device, or marked setuid or setgid.",
    explanation="A wheel holds plain files, and an sdist also links to them. Unusual permissions such as "
    "0777 are accepted.",
)
AMBIGUOUS_NAME = _rule(
    name="archive-ambiguous-name",
    summary="Installers would give a member different names.",
    explanation="Python honours a Unicode path field from 3.12 on, and decodes a name that is not marked "
    "as UTF-8 in another way than uv does.",
)
DUPLICATE = _rule(
    name="archive-duplicate",
    summary="One name occurs twice, with different bytes or modes.",
    explanation="Which copy is installed depends on the installer.",
)
PATH_CONFLICT = _rule(
    name="archive-path-conflict",
    summary="Two different members install to one path.",
    explanation="The root, `.data/purelib`, `.data/platlib` and `.data/data` all reach site-packages, so "
    "one member can replace the copy that a reviewer read.",
)
DATA_FOLDER = _rule(
    name="archive-data-folder",
    summary="A `.data` folder is not the wheel's own, has an unknown scheme, or reaches into `.dist-info`.",
    explanation="Installers disagree on where such members go.",
)
DUPLICATE_IDENTICAL = _rule(
    name="archive-duplicate-identical",
    level="warning",
    summary="A file is in the archive twice, with the same bytes.",
    explanation="Some build tools do this. Every installer ends with the same file.",
    advice=_HARMLESS,
)
CASE_COLLISION = _rule(
    name="archive-case-collision",
    level="warning",
    summary="Two names differ only in ways that Windows or macOS ignore.",
    explanation="Letter case, Unicode normalisation and trailing dots do not tell files apart there.",
    advice="If you install on Windows or macOS, read both files: one will replace the other.",
)
UNTIDY_PATH = _rule(
    name="archive-untidy-path",
    level="warning",
    summary="A path holds an empty or `.` folder.",
    explanation="It is judged by the path that it installs to.",
    advice=_HARMLESS,
)
BASELINE_DAMAGED = _rule(
    name="archive-baseline-damaged",
    level="warning",
    summary="The baseline has archive or RECORD errors of its own.",
    explanation="The comparison uses the bytes that the baseline really holds, so whatever was put into it "
    "does not count as new. Such a baseline is left out of what the trust rests on.",
    advice="Verify the baseline by itself, or compare with a sound release.",
)


class RefusedError(Exception):
    """A finding after which nothing more can be read."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


def past_limit(what: str, key: str, limits: Limits, observed: str, path: str | None = None) -> RefusedError:
    """The refusal of something that is past the policy's `limits.KEY`."""
    message, limit = f"{what} is past the policy's limits.{key}.", getattr(limits, key.replace("-", "_"))
    return RefusedError(LIMIT.found(message, path, expected=f"at most {limit:,.0f}", observed=observed))
