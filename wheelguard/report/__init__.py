"""One module for each format. Each reads the report alone, and has a function `render`."""

import importlib
from typing import TYPE_CHECKING

from wheelguard.errors import UsageError

if TYPE_CHECKING:
    from wheelguard.model.report import Report

FORMATS = ("text", "json", "markdown", "sarif", "junit", "html", "patch")


def render(report: "Report", format: str = "text") -> str | bytes:
    """The report in one of FORMATS. A patch is bytes, and needs a request with `patch=True`."""
    if format not in FORMATS:
        raise UsageError(f"There is no format `{format}`.", f"Choose one of {', '.join(FORMATS)}.")
    module = importlib.import_module(f"{__name__}.{'json_report' if format == 'json' else format}")
    rendered: str | bytes = module.render(report)
    return rendered
