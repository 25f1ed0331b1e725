"""Takes one file from upstream's listing to the engine's report."""

from collections.abc import Callable

from msgspec.structs import replace

from wheelguard.engine.planning.obtain import Subject, job_with_baseline
from wheelguard.errors import IncompleteError
from wheelguard.gate.baselines import Choice
from wheelguard.gate.engine import GateEngine
from wheelguard.gate.standing import Question
from wheelguard.index.client import Session
from wheelguard.model.job import WheelFile
from wheelguard.model.report import Report


def examine(
    engine: GateEngine,
    session: Session,
    question: Question,
    *,
    review: bool,
    hold: Callable[[WheelFile], None],
) -> Report:
    """A report with one result. `hold` is told of each file that must stay in the cache meanwhile."""
    project, file = question.project, question.file
    subject = Subject(project.name, str(file.version))
    try:
        wheel = subject.identified(session.fetch(question.offer))
    except IncompleteError as error:
        unavailable = subject.unavailable(error, file.filename)
        findings = unavailable.findings + question.findings
        return engine.judge(question.context, replace(unavailable, findings=findings))
    hold(wheel)

    def against(choice: Choice) -> Report:
        request = question.context.request
        request = replace(request, review=review, all_code=request.all_code or choice.filename is None)
        context = replace(question.context, request=request)
        job = job_with_baseline(
            context,
            project.name,
            wheel,
            lambda new: choice.fetch(project, session, context, new),
            question.findings,
        )
        if job.baseline:
            hold(job.baseline)
        return engine.judge(context, job)

    first, *others = question.baselines
    report = against(first)
    # Approved bytes are their own baseline, whichever is offered.
    own = report.results[0].baseline
    if report.verdict == "pass" and not (own and own.sha256 == report.results[0].sha256):
        return next((each for each in map(against, others) if each.verdict != "pass"), report)
    return report
