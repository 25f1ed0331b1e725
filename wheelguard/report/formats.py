"""The table of report formats. A format's module is imported only when it renders."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple, Protocol

from msgspec.structs import replace

import wheelguard.report
from wheelguard.errors import UsageError
from wheelguard.model.request import Request

if TYPE_CHECKING:
    import wheelguard.report.html
    import wheelguard.report.json_report
    import wheelguard.report.junit
    import wheelguard.report.markdown
    import wheelguard.report.patch
    import wheelguard.report.sarif
    import wheelguard.report.text
    from wheelguard.model.report import Report


class Renderer(Protocol):
    """What a format's module provides."""

    def render(self, report: "Report", /) -> str | bytes:
        """The whole output, made from the report alone."""


class Format(NamedTuple):
    """A format's module, and what the format needs of a run."""

    module: Callable[[], Renderer]
    needs_review: bool = False
    needs_patch: bool = False
    # Whether `diff` is the only command that offers it.
    diff_only: bool = False


FORMATS: dict[str, Format] = {
    "text": Format(lambda: wheelguard.report.text),
    "json": Format(lambda: wheelguard.report.json_report),
    "markdown": Format(lambda: wheelguard.report.markdown),
    "sarif": Format(lambda: wheelguard.report.sarif),
    "junit": Format(lambda: wheelguard.report.junit),
    "html": Format(lambda: wheelguard.report.html, needs_review=True),
    "patch": Format(lambda: wheelguard.report.patch, needs_patch=True, diff_only=True),
}


def request_for(request: Request, formats: Collection[str]) -> Request:
    """The request, also asking for whatever those formats need."""
    return replace(
        request,
        review=request.review or any(FORMATS[name].needs_review for name in formats),
        patch=request.patch or any(FORMATS[name].needs_patch for name in formats),
    )


def render(report: "Report", format: str = "text") -> str | bytes:
    """The report in the named format. A patch is bytes, and needs a request with `patch=True`."""
    if format not in FORMATS:
        raise UsageError(f"There is no format `{format}`.", f"Choose one of {', '.join(FORMATS)}.")
    return FORMATS[format].module().render(report)
