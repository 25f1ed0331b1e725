"""One self-contained page. Its content security policy lets it run its own script and load nothing."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from wheelguard.model.report import Report
from wheelguard.report import (
    advisory_words,
    dependency_lines,
    digest,
    exposure_words,
    finding_evidence,
    phrases,
    repository_words,
    upgrades,
)
from wheelguard.report.html import overview
from wheelguard.report.html.anchors import Anchors
from wheelguard.report.html.payload import Payload, kind_group
from wheelguard.report.html.pointers import listed_findings
from wheelguard.report.stories import stories_of
from wheelguard.support.inert import inert
from wheelguard.support.inert_json import inert_json
from wheelguard.support.wording import counted, listed

_SCRIPTS = "base words paint hunks files viewed sidebar search place navigation start".split()
_STYLES = "page overview files media".split()


def _joined(folder: str, names: list[str], suffix: str) -> Markup:
    parts = (files(__name__).joinpath(folder, name + suffix).read_text("utf-8") for name in names)
    return Markup("\n".join(parts))


def _allowed(content: str) -> Markup:
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'")


def _printed(value: object) -> object:
    """Every value that the template prints comes through here before it is escaped."""
    if isinstance(value, Markup):
        return value
    return "" if value is None else inert(str(value))


@cache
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
        phrases=phrases,
        repository_words=repository_words,
        digest=digest,
        wording=upgrades,
        dependencies=dependency_lines,
        details=finding_evidence,
        words=exposure_words,
        advisories=advisory_words,
        overview=overview,
        counted=counted,
        listed=listed,
        listed_findings=listed_findings,
    )
    tests = (overview.is_calm, overview.reaches_nothing_new, overview.has_unread_files)
    environment.tests.update({each.__name__: each for each in tests})
    return environment.get_template("page.html")


def render(report: Report) -> str:
    every = stories_of(report)
    stories = [
        each
        for each in every
        if len(every) == 1 or each.pulled_by or not (each.view.is_quiet and overview.is_calm(each.view))
    ]
    shown = [each.view for each in stories]
    anchors = Anchors(shown, report.findings)
    payload = Payload(stories, anchors)
    script, style = _joined("scripts", _SCRIPTS, ".js"), _joined("styles", _STYLES, ".css")
    return _template().render(
        report=report,
        stories=stories,
        shown=shown,
        anchors=anchors,
        exposure={anchors.package(each): overview.shown_exposure(each, payload) for each in shown},
        entrants=overview.entrants(stories, payload),
        groups=overview.finding_groups(report, stories, payload),
        packages=overview.package_rows(report, [each.view for each in every]),
        grounds=phrases.grounds(report),
        skipped=[line.partition(":")[0] for line in phrases.skipped_lines(report.results)],
        not_done=list(phrases.not_done(report)),
        cuts=list(payload.cuts()),
        kinds=sorted({kind_group(file.member.kind) for each in shown for file in each.files}),
        # With no `<`, nothing in the data can end its element.
        data=Markup(inert_json(payload.data(), indent=-1).replace("<", r"\u003c")),
        script=script,
        style=style,
        script_hash=_allowed(script),
        style_hash=_allowed(style),
    )
