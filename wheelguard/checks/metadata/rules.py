"""Rules on the file name, METADATA, WHEEL and entry_points.txt."""

import functools

from wheelguard.model.rule import Rule

_RENAMED = "If the file was renamed, give it its published name back. Otherwise do not install it."

_rule = functools.partial(Rule, advice="Do not install it. Ask the publisher for a rebuilt wheel.")

FILENAME = _rule(
    name="metadata-filename",
    summary="The file's name is not a valid wheel name.",
    explanation="Installers take the project, the version and the platform from it.",
    advice=_RENAMED,
)
DIST_INFO = _rule(
    name="metadata-dist-info",
    summary="The archive does not have exactly one top-level `.dist-info` folder.",
    explanation="With none it is not a wheel. With several it can pose as another installed project.",
    advice="Check that this is the file that you meant. If it is, do not install it.",
)
MISSING = _rule(
    name="metadata-missing",
    summary="METADATA or WHEEL is missing, or an sdist has nothing to build from.",
    explanation="The wheel's identity or its requirements cannot be checked.",
)
NAME_MISMATCH = _rule(
    name="metadata-name-mismatch",
    summary="METADATA or the `.dist-info` folder names another project than the file name does.",
    explanation="It would be judged as one project and installed as another. Names are normalised first.",
    advice=_RENAMED,
)
VERSION_MISMATCH = _rule(
    name="metadata-version-mismatch",
    summary="METADATA or the `.dist-info` folder gives another version than the file name does.",
    explanation="An old release can be passed off as a new one. Versions are compared by meaning.",
    advice=_RENAMED,
)
REQUIREMENTS_UNREADABLE = _rule(
    name="metadata-requirements-unreadable",
    summary="The requirements cannot be read with certainty.",
    explanation="A line is unparsable or not UTF-8, or is hidden by a byte-order mark or by a blank or "
    "malformed line above it; or they stand only in a `requires.txt`. Installers may then see "
    "requirements that a check would miss.",
)
FORMAT_UNKNOWN = _rule(
    name="metadata-format-unknown",
    summary="Metadata-Version or Wheel-Version is missing, or is of a newer major version.",
    explanation="The file may mean something that this version of wheelguard cannot see.",
    advice="Upgrade wheelguard. If the field is missing, ask the publisher for a rebuilt wheel.",
)
ENTRY_POINT = _rule(
    name="metadata-entry-point",
    summary="A command's name is a path, or tools would put an entry point in different groups.",
    explanation="Installers write each command to a file of that name, and tools load groups by name.",
)
FORMAT_NEWER = _rule(
    name="metadata-format-newer",
    level="warning",
    summary="Metadata-Version or Wheel-Version is of a newer minor version.",
    explanation="The known fields are checked as usual, and any new ones are not.",
    advice="Upgrade wheelguard.",
)
TAG_MISMATCH = _rule(
    name="metadata-tag-mismatch",
    level="warning",
    summary="The tags in WHEEL differ from those in the file name.",
    explanation="Installers choose by the file name, so the wheel may not suit the platform that gets it.",
    advice="Check that the wheel works on your platform.",
)
LEGACY_SPECIFIER = _rule(
    name="metadata-legacy-specifier",
    level="warning",
    summary="A requirement's versions are in a form that predates PEP 440.",
    explanation="The project that it names is still judged. pip 24.1 and later refuse such a wheel.",
    advice="Move to a newer release.",
)
SLOPPY = _rule(
    name="metadata-sloppy",
    level="warning",
    summary="METADATA is not UTF-8, or entry_points.txt has a line that is no entry point.",
    explanation="The requirements and the other entry points are not in doubt.",
    advice="Nothing is needed. The publisher may like to know.",
)
