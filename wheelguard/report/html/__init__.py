"""One self-contained page. Its content security policy lets it run its own script and load nothing."""

import base64
import hashlib
from importlib.resources import files

import jinja2
from markupsafe import Markup

from wheelguard.model.report import Report
from wheelguard.report import dependency_lines, finding_details, standing, summary, upgrades
from wheelguard.report.html.overview import finding_groups, package_rows
from wheelguard.report.html.payload import Payload
from wheelguard.support.inert import inert
from wheelguard.support.inert_json import inert_json

_SCRIPTS = ("base", "words", "paint", "hunks", "files", "sidebar", "navigation")
_STYLES = ("page", "files", "media")


def _joined(folder: str, names: tuple[str, ...], suffix: str) -> Markup:
    parts = (files(__name__).joinpath(folder, name + suffix).read_text("utf-8") for name in names)
    return Markup("\n".join(parts))


def _allowed(content: str) -> Markup:
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'")


def _printed(value: object) -> object:
    """Every value that the template prints comes through here before it is escaped."""
    if isinstance(value, Markup):
        return value
    return "" if value is None else inert(str(value))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        finalize=_printed,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        summary=summary, wording=upgrades, dependencies=dependency_lines, details=finding_details
    )
    return environment.get_template("page.html")


def render(report: Report) -> str:
    every = upgrades.upgrades(report)
    shown = [each for each in every if len(every) == 1 or not each.is_quiet]
    payload = Payload(shown)
    script, style = _joined("scripts", _SCRIPTS, ".js"), _joined("styles", _STYLES, ".css")
    return _template().render(
        report=report,
        shown=shown,
        payload=payload,
        groups=finding_groups(report, shown, payload),
        packages=package_rows(report, every, shown, payload),
        standing=standing.standing(report),
        skipped=[line.partition(":")[0] for line in summary.skipped_lines(report.results)],
        not_done=list(standing.not_done(report)),
        cuts=list(payload.cuts()),
        kinds=sorted({file.member.kind for each in shown for file in each.files}),
        # With no `<`, nothing in the data can end its element.
        data=Markup(inert_json(payload.packages(), indent=-1).replace("<", r"\u003c")),
        script=script,
        style=style,
        script_hash=_allowed(script),
        style_hash=_allowed(style),
    )
