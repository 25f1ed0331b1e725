"""Reads METADATA leniently, but never takes requirements that it cannot read for none."""

import functools
import re

from msgspec import Struct
from packaging import requirements as pep508

from wheelguard.checks.archive.rules import past_limit
from wheelguard.checks.metadata import rules
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import Metadata, Requirement
from wheelguard.support.names import normalise
from wheelguard.wheel.markers import comparisons, holds, may_hold, named_extra, nesting, parse_marker

_REQUIRES = re.compile(r"requires-dist[ \t]*:", re.IGNORECASE)
_HEADER_LIKE = re.compile(r"[\w-]+:|[ \t]|$")
_CORE_HEADER = re.compile(
    r"(?:author|maintainer|license|home-page|keywords|platform|classifier|project-url|requires-python|provides"
    r"|description-content-type|download-url)[\w-]*:",
    re.IGNORECASE,
)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_NAME = re.compile(r"[\x21-\x39\x3b-\x7e]*(?=:)")
# A report repeats a line for each of its extras, so with more than these it counts under any.
_MOST_EXTRAS = 64
# A name and extras, then versions that predate PEP 440, as in `pytz (>dev)` or `numpy>=1.*`.
_LEGACY = re.compile(
    r"(?P<head>[\w.-]++\s*+(?:\[[\w.,\s-]*+\])?)\s*+\(?\s*+"
    r"(?P<versions>(?:[<>=!~]{1,3}+\s*+[\w.*+!'\"-]++[\s,]*+)++)\)?\s*+(?P<marker>;.*)?",
    re.ASCII,
)


class Header(Struct, frozen=True, gc=False):
    # In lower case.
    name: str
    value: str
    line: int


class Message(Struct, frozen=True):
    headers: list[Header]
    body: str
    body_line: int
    # Whether a plain blank line, or the end of the file, ends the headers. Parsers differ otherwise.
    ends_cleanly: bool

    def values(self, name: str) -> list[str]:
        return [header.value for header in self.headers if header.name == name]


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


def _unreadable(message: str, path: str, line: int, text: str | None = None) -> Finding:
    return rules.REQUIREMENTS_UNREADABLE.found(message, path, line=line, observed=text and text[:300])


def read_requirement(
    header: Header, path: str, limits: Limits, findings: list[Finding]
) -> Requirement | None:
    text = header.value.replace("\n", "")
    if text.count("(") > limits.marker_nesting and (depth := nesting(text)) > limits.marker_nesting:
        raise past_limit("A marker's nesting", "marker-nesting", limits, f"{depth:,} deep", path)
    if len(text) > limits.requirement_length:
        observed = f"{len(text):,} characters"
        raise past_limit("A requirement", "requirement-length", limits, observed, path)
    if not text.isascii() and text != text.encode("utf-8", "replace").decode("utf-8"):
        findings.append(_unreadable("A requirement is not valid UTF-8.", path, header.line, text))
        return None
    requirement, is_legacy = parse_requirement(text, header.line)
    if requirement is None:
        findings.append(_unreadable("A requirement cannot be parsed.", path, header.line, text))
    elif is_legacy:
        message = (
            f"The versions asked of {requirement.name} are in a form that current installers may refuse."
        )
        findings.append(rules.LEGACY_SPECIFIER.found(message, path, line=header.line, observed=text))
    return requirement


def _decode(data: bytes, path: str, findings: list[Finding]) -> str:
    for mark, encoding in ((b"\xef\xbb\xbf", "utf-8-sig"), (b"\xff\xfe", "utf-16"), (b"\xfe\xff", "utf-16")):
        if data.startswith(mark):
            findings.append(_unreadable("A byte-order mark hides every header from pip.", path, 1))
            return data.decode(encoding, "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        findings.append(rules.SLOPPY.found("It is not valid UTF-8.", path, line=line))
        return data.decode("utf-8", "surrogateescape")


def read_metadata(path: str, data: bytes, limits: Limits) -> tuple[Metadata, list[Finding]]:
    """Raises RefusedError past a limit."""
    findings: list[Finding] = []
    message = parse_headers(_decode(data, path, findings))
    lines = (header for header in message.headers if header.name == "requires-dist")
    requirements = [read_requirement(header, path, limits, findings) for header in lines]
    why = "A blank or malformed line above hides this requirement from some installers, or from all."
    findings += [_unreadable(why, path, number, line) for number, line in _hidden_requirements(message)]
    headers: dict[str, list[str]] = {}
    for header in message.headers:
        headers.setdefault(header.name, []).append(header.value)
    metadata = Metadata(
        path,
        {name: tuple(values) for name, values in headers.items()},
        message.body,
        tuple(each for each in requirements if each is not None),
        requirements_certain=all(each.rule != rules.REQUIREMENTS_UNREADABLE.name for each in findings),
    )
    return metadata, findings


def parse_headers(text: str) -> Message:
    found: list[tuple[str, list[str], int]] = []
    body_at, body_line, ends_cleanly = len(text), 0, True
    for number, match in enumerate(_LINE.finditer(text), start=1):
        line = match[1]
        if line.startswith((" ", "\t")):
            if found:
                found[-1][1].append(line)
        elif name := _NAME.match(line):
            found.append((name[0].lower(), [line[name.end() + 1 :]], number))
        elif not line.startswith("From "):
            body_at, body_line = (match.start(), number) if line else (match.end(), number + 1)
            ends_cleanly = not line and re.search(r"\r(?!\n)", text[: match.end()]) is None
            break
    headers = [Header(name, "\n".join(lines).strip(), number) for name, lines, number in found]
    return Message(headers, text[body_at:], body_line, ends_cleanly)


@functools.lru_cache(maxsize=512)
def _scope(marker: str | None) -> tuple[bool, tuple[str, ...]]:
    """Whether it is required with no extra, and if not, the extras that can bring it in."""
    tree = parse_marker(marker)
    if holds(tree, lambda comparison: may_hold(comparison, "")):
        return True, ()
    tests = [each for each in comparisons(tree) if (each.operator == "==") == bool(named_extra(each))]
    # `*` is any extra, as in `extra != ""`.
    extras = {normalise(name) or "*" for each in tests if (name := named_extra(each)) is not None}
    return False, tuple(sorted(extras)) if len(extras) <= _MOST_EXTRAS else ("*",)


def _parse(text: str) -> pep508.Requirement | None:
    try:
        return pep508.Requirement(text)
    except (ValueError, SyntaxError):
        return None


def parse_requirement(text: str, line: int) -> tuple[Requirement | None, bool]:
    """The requirement, or None if it is unreadable, and whether its versions are in a legacy form."""
    parsed, legacy = _parse(text), None
    if parsed is None and (legacy := _LEGACY.fullmatch(text)):
        parsed = _parse(f"{legacy['head']} {legacy['marker'] or ''}")
    if parsed is None:
        return None, False
    marker = str(parsed.marker) if parsed.marker else None
    default, under_extras = _scope(marker)
    requirement = Requirement(
        name=normalise(parsed.name),
        extras=tuple(sorted({normalise(extra) for extra in parsed.extras})),
        specifier="".join(legacy["versions"].split()) if legacy else str(parsed.specifier),
        url=parsed.url,
        marker=marker,
        default=default,
        under_extras=under_extras,
        text=text,
        line=line,
    )
    return requirement, legacy is not None
