"""Where installers would take different files of one release, a reader is told each thing once."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from wheelguard.model.report import Report, Result
from wheelguard.support.names import is_wheel_name


def _handed_over(results: Sequence[Result]) -> list[Result | None]:
    """For each result, that of the file which it is an alternative to, if any."""
    by_filename = {each.filename: each for each in results if not each.instead_of}
    return [by_filename.get(each.instead_of) if each.instead_of else None for each in results]


def without_repeats(report: Report) -> Report:
    """The report less the findings and exposure that an alternative shares with the file handed over."""

    def fresh(result: Result, first: Result) -> Result:
        told = {*first.findings, *first.exposure}
        return replace(
            result,
            findings=tuple(each for each in result.findings if each not in told),
            exposure=tuple(each for each in result.exposure if each not in told),
        )

    pairs = zip(report.results, _handed_over(report.results), strict=True)
    return replace(report, results=tuple(fresh(each, first) if first else each for each, first in pairs))


def platform_labels(results: Sequence[Result]) -> list[str]:
    """For each result, the tags that tell it from other files of its release. Empty for an only file."""
    files = Counter((each.name, each.version) for each in results)

    def label(filename: str) -> str:
        return filename[:-4].split("-", 2)[-1] if is_wheel_name(filename) else "sdist"

    return [
        label(each.filename) if each.filename and files[each.name, each.version] > 1 else ""
        for each in results
    ]
