"""Reads METADATA leniently, but never takes requirements that it cannot read for none."""

import re

from wheelguard.model.policy import Limits
from wheelguard.model.release import Fault, Metadata, Requirement
from wheelguard.wheel.faults import fault, past_limit
from wheelguard.wheel.headers import Header, Message, parse_headers
from wheelguard.wheel.markers import nesting
from wheelguard.wheel.requirements import parse_requirement

_REQUIRES = re.compile(r"requires-dist[ \t]*:", re.IGNORECASE)
_HEADER_LIKE = re.compile(r"[\w-]+:|[ \t]|$")
_CORE_HEADER = re.compile(
    r"(?:author|maintainer|license|home-page|keywords|platform|classifier|project-url|requires-python|provides"
    r"|description-content-type|download-url)[\w-]*:",
    re.IGNORECASE,
)


def _hidden_requirements(message: Message) -> list[tuple[int, str]]:
    """Requires-Dist lines below the headers, unless they are an example in the description."""
    if "requires-dist" not in message.body.lower():
        return []
    has_none = not message.values("requires-dist")
    hidden = []
    only_headers_so_far, among_headers, in_example = True, False, False
    for number, line in enumerate(re.split(r"\r\n|\r|\n", message.body), start=message.body_line):
        if _REQUIRES.match(line):
            if (
                not message.ends_cleanly
                or only_headers_so_far
                or (has_none and among_headers and not in_example)
            ):
                hidden.append((number, line))
            continue
        in_example = in_example or line.startswith(("```", "~~~", "Metadata-Version:"))
        only_headers_so_far = only_headers_so_far and _HEADER_LIKE.match(line) is not None
        among_headers = _CORE_HEADER.match(line) is not None
    return hidden


def _unreadable(message: str, path: str, line: int, text: str | None = None) -> Fault:
    return fault("requirements-unreadable", message, path, line=line, observed=text and text[:300])


def _read_requirement(header: Header, path: str, limits: Limits, faults: list[Fault]) -> Requirement | None:
    text = header.value.replace("\n", "")
    if text.count("(") > limits.marker_nesting and (depth := nesting(text)) > limits.marker_nesting:
        raise past_limit(
            "A marker's nesting", "marker-nesting", limits.marker_nesting, f"{depth:,} deep", path
        )
    if len(text) > limits.requirement_length:
        observed = f"{len(text):,} characters"
        raise past_limit("A requirement", "requirement-length", limits.requirement_length, observed, path)
    if not text.isascii() and text != text.encode("utf-8", "replace").decode("utf-8"):
        faults.append(_unreadable("A requirement is not valid UTF-8.", path, header.line, text))
        return None
    requirement, is_legacy = parse_requirement(text, header.line)
    if requirement is None:
        faults.append(_unreadable("A requirement cannot be parsed.", path, header.line, text))
    elif is_legacy:
        message = (
            f"The versions asked of {requirement.name} are in a form that current installers may refuse."
        )
        faults.append(fault("legacy-specifier", message, path, line=header.line, observed=text))
    return requirement


def _decode(data: bytes, path: str, faults: list[Fault]) -> str:
    for mark, encoding in ((b"\xef\xbb\xbf", "utf-8-sig"), (b"\xff\xfe", "utf-16"), (b"\xfe\xff", "utf-16")):
        if data.startswith(mark):
            faults.append(_unreadable("A byte-order mark hides every header from pip.", path, 1))
            return data.decode(encoding, "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        faults.append(fault("sloppy", "It is not valid UTF-8.", path, line=line))
        return data.decode("utf-8", "surrogateescape")


def read_metadata(path: str, data: bytes, limits: Limits) -> tuple[Metadata, list[Fault]]:
    """Raises RefusedError past a limit."""
    faults: list[Fault] = []
    message = parse_headers(_decode(data, path, faults))
    lines = (header for header in message.headers if header.name == "requires-dist")
    requirements = [_read_requirement(header, path, limits, faults) for header in lines]
    why = "A blank or malformed line above hides this requirement from some installers, or from all."
    faults += [_unreadable(why, path, number, line) for number, line in _hidden_requirements(message)]
    headers: dict[str, list[str]] = {}
    for header in message.headers:
        headers.setdefault(header.name, []).append(header.value)
    metadata = Metadata(
        path,
        {name: tuple(values) for name, values in headers.items()},
        message.body,
        tuple(each for each in requirements if each is not None),
        requirements_certain=all(each.kind != "requirements-unreadable" for each in faults),
    )
    return metadata, faults
