"""The order in which each installer prefers a release's files. They disagree, so a pass covers them all."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Literal

from wheelguard.index.digests import agreement
from wheelguard.index.listing import Candidate, build_of, tags_of
from wheelguard.index.target import Target
from wheelguard.support.grouping import grouped
from wheelguard.support.names import is_wheel_name

Installer = Literal["pip", "uv", "poetry", "pdm"]
# Pipenv installs with its copy of pip.
_BY_FORMAT: dict[str, tuple[Installer, ...]] = {
    "uv.lock": ("uv",),
    "poetry.lock": ("poetry",),
    "pdm.lock": ("pdm",),
    "Pipfile.lock": ("pip",),
}
_SDIST_RANK = 1 << 30


def installers_of(formats: str) -> frozenset[Installer]:
    """The tools that install from a lock of that format, or of those formats with commas between."""
    return frozenset(tool for each in formats.split(", ") for tool in _BY_FORMAT.get(each, ("pip", "uv")))


def _best(files: Sequence[Candidate], key: Callable[[Candidate], Any]) -> list[Candidate]:
    """All that tie: a page's form, a lock's order or a sort by name decides between them."""
    keys = list(map(key, files))
    top = max(keys, default=None)
    return [file for file, each in zip(files, keys, strict=True) if each == top]


def _by_tag_order(
    files: Sequence[Candidate], target: Target, order: dict[str, int], accepted: tuple[str, ...]
) -> Iterator[tuple[Installer, list[Candidate]]]:
    ranks = {
        each.filename: min((order[tag] for tag in tags_of(each.filename) if tag in order), default=None)
        if is_wheel_name(each.filename)
        else _SDIST_RANK
        for each in files
    }
    fitting = [each for each in files if ranks[each.filename] is not None]
    admitted = [each for each in fitting if target.admits(each.file.requires_python)]

    def tag(each: Candidate) -> int:
        return -(ranks[each.filename] or 0)

    def usual(each: Candidate) -> tuple[object, ...]:
        known = bool(agreement(each.file.digests, accepted))
        return known, each.version, tag(each), build_of(each.filename)

    def exact(each: Candidate) -> tuple[object, ...]:
        """For tools to which 1.0 is not also 1.0+cpu."""
        return each.version.local is None, each.version

    yield "pip", _best(admitted, lambda each: (not each.file.is_yanked, usual(each)))
    # uv takes a yanked file of a pinned version like any other, and ignores upper bounds on Python.
    yield "uv", _best(admitted, usual)
    yield "uv", [each for each in _best(fitting, usual) if is_wheel_name(each.filename)]
    # Among a lock's own files, which have no link yet, uv looks at neither version nor hash.
    locked = [each for each in fitting if not each.file.url]
    yield "uv", _best(locked, lambda each: (tag(each), build_of(each.filename)))
    # Its earlier releases took the first there, whatever its build number.
    yield "uv", _best(locked, tag)[:1]
    # Poetry puts the build number before the tag.
    yield (
        "poetry",
        _best(
            fitting, lambda each: (exact(each), not each.file.is_yanked, build_of(each.filename), tag(each))
        ),
    )


def _pdm_python(python: str, abi: str, target: Target) -> tuple[int, int] | None:
    """The minor version and the kind of ABI, which PDM weighs before the platform. None if it cannot fit."""
    own = target.python[1]
    digits = python[3:]
    if python[:3] not in (target.interpreter, "py3") or not (digits.isdecimal() or not digits):
        return None
    minor = int(digits or 0)
    if abi == "abi3":
        return (minor, 1) if python[:2] == "cp" and minor <= own and not target.is_free_threaded else None
    if digits and minor != own:
        return None
    if abi == "none":
        return minor, 0
    abi = abi.partition("_")[0].replace("pypy", "pp")
    return (minor, 2) if abi.startswith(python) and abi.endswith("t") == target.is_free_threaded else None


def _by_pdm(files: Sequence[Candidate], target: Target) -> list[Candidate]:
    """PDM scores each part of a tag by itself, ignores build numbers, and takes the first of a tie."""
    platforms = {name: -rank for rank, name in enumerate((*target.platform_orders[-1], "any"))}

    def score(filename: str) -> tuple[int, ...] | None:
        if not is_wheel_name(filename):
            return ()
        tags = [tag.split("-") for tag in tags_of(filename)]
        python = max(filter(None, (_pdm_python(tag[0], tag[1], target) for tag in tags)), default=None)
        platform = max((platforms[tag[2]] for tag in tags if tag[2] in platforms), default=None)
        return None if python is None or platform is None else (*python, platform)

    scores = {each.filename: score(each.filename) for each in files}
    usable = [
        each
        for each in files
        if scores[each.filename] is not None and target.admits(each.file.requires_python)
    ]
    return _best(usable, lambda each: (not each.file.is_yanked, each.version, scores[each.filename]))[:1]


def _choices(
    files: Sequence[Candidate], target: Target, accepted: tuple[str, ...]
) -> Iterator[tuple[Installer, Candidate]]:
    for order in target.tag_orders:
        for tool, best in _by_tag_order(files, target, order, accepted):
            yield from ((tool, each) for each in best)
    yield from (("pdm", each) for each in _by_pdm(files, target))


def preferred(
    files: Sequence[Candidate], target: Target, accepted: tuple[str, ...], tools: Collection[Installer]
) -> list[Candidate]:
    """Each wheel that some installer would take from one release's files, and each sdist that `tools` would.

    A lock can be exported to any tool, so every tool's wheel counts. An sdist or a yanked file fails a
    run, so only the lock's own tools have a say in those.
    """
    if len(files) == 1 and is_wheel_name(files[0].filename) and target.rank(files[0].filename) is not None:
        return list(files)
    taken = [each for tool, each in _choices(files, target, accepted) if tool in tools or _is_harmless(each)]
    sources = list(grouped((id(each.listing), each) for each in files).values())
    if len(sources) > 1:
        # uv stops at the first index that has the name, and PDM can be told to.
        for source in sources:
            own = ((tool, each) for tool, each in _choices(source, target, accepted) if _is_wheel(each))
            taken += (each for tool, each in own if tool in tools or _is_harmless(each))
        indexes = [source for source in sources if not source[0].listing.flat]
        if "uv" in tools and len(indexes) > 1:
            # To uv, the first extra index comes before the main one.
            seen = [*indexes[1], *(each for each in files if each.listing.flat)]
            taken += (each for tool, each in _choices(seen, target, accepted) if tool == "uv")
    return list({id(each): each for each in taken}.values())


def _is_harmless(candidate: Candidate) -> bool:
    return _is_wheel(candidate) and not candidate.file.is_yanked


def _is_wheel(candidate: Candidate) -> bool:
    return is_wheel_name(candidate.filename)
