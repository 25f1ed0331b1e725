"""Holds the file name, the .dist-info folder, METADATA and WHEEL against one another."""

import re
from collections.abc import Iterator, Sequence

from wheelguard.model.release import Fault, Metadata
from wheelguard.support.names import normalise
from wheelguard.support.versions import expand_tags, same_version
from wheelguard.support.wording import listed
from wheelguard.wheel.faults import fault
from wheelguard.wheel.filename import WheelName
from wheelguard.wheel.headers import parse_headers

_NEWEST_METADATA, _NEWEST_WHEEL = (2, 6), (1, 0)


def _check_format(field: str, values: Sequence[str], newest: tuple[int, int], path: str) -> Iterator[Fault]:
    expected = f"{newest[0]}.{newest[1]} or older"
    for value in dict.fromkeys(values or [""]):
        parsed = re.fullmatch(r"(\d{1,9})(?:\.(\d{1,9}))?(?:\.\d+)?", value, re.ASCII)
        if parsed is None:
            message = f"{field} is missing or is not a version."
            yield fault("format-unknown", message, path, expected=expected, observed=value[:80] or "nothing")
        elif int(parsed[1]) > newest[0]:
            message = f"{field} is a major version that this wheelguard cannot read."
            yield fault("format-unknown", message, path, expected=expected, observed=value[:80])
        elif (int(parsed[1]), int(parsed[2] or 0)) > newest:
            message = f"{field} is newer than this wheelguard knows, so new fields go unchecked."
            yield fault("format-newer", message, path, expected=expected, observed=value[:80])


def check_folder_name(dist_info: str, name: WheelName) -> Iterator[Fault]:
    stem = dist_info.removesuffix(".dist-info")
    # Old tools left hyphens in both the name and the version.
    splits = [(stem[:at], stem[at + 1 :]) for at, character in enumerate(stem) if character == "-"]
    versions = [version for project, version in splits if normalise(project) == name.name]
    if not versions:
        message = "The .dist-info folder is named after another project than the file."
        yield fault("name-mismatch", message, dist_info, expected=name.name, observed=stem)
    elif not any(
        same_version(name.version, version) for version in (versions[0], versions[0].replace("_", "-"))
    ):
        message = "The .dist-info folder is named after another version than the file."
        yield fault("version-mismatch", message, dist_info, expected=name.version, observed=versions[0])


def check_metadata(metadata: Metadata, name: WheelName) -> Iterator[Fault]:
    path, headers = metadata.path, metadata.headers
    yield from _check_format("Metadata-Version", headers.get("metadata-version", ()), _NEWEST_METADATA, path)
    if not name.valid:
        return
    for value in dict.fromkeys(headers.get("name", ("",))):
        if normalise(value) != name.name:
            message = "METADATA does not name the project that the file name does."
            yield fault("name-mismatch", message, path, expected=name.name, observed=value[:200] or "nothing")
    for value in dict.fromkeys(headers.get("version", ("",))):
        if not same_version(name.version, value):
            message = "METADATA does not give the version that the file name does."
            yield fault(
                "version-mismatch", message, path, expected=name.version, observed=value[:200] or "nothing"
            )


def check_wheel_file(path: str, data: bytes, name: WheelName) -> Iterator[Fault]:
    message = parse_headers(data.decode("utf-8", "replace"))
    yield from _check_format("Wheel-Version", message.values("wheel-version"), _NEWEST_WHEEL, path)
    # A wheel has a handful of tags, and each line can expand to thousands.
    tags = {tag for value in message.values("tag")[:64] for tag in expand_tags(value)}
    if name.valid and tags != name.tags:
        hidden = re.search(r"(?im)^tag:", message.body)
        text = (
            "A blank line in WHEEL hides its tags." if hidden else "WHEEL's tags differ from the file name's."
        )
        yield fault(
            "tag-mismatch",
            text,
            path,
            expected=listed(sorted(name.tags)),
            observed=listed(sorted(tags)) or "none",
        )
