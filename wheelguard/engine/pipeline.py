"""The one way from a plan to a verdict: examine each file, check the whole set, then judge."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from wheelguard.checks.family import Amendment, Family, WholeSet
from wheelguard.checks.table import CATALOGUE, FAMILIES
from wheelguard.engine.executor import execute
from wheelguard.engine.judge import Judge
from wheelguard.engine.plan import Context, Plan
from wheelguard.engine.workers import Workers
from wheelguard.errors import UsageError, describe
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import Check
from wheelguard.model.job import Job
from wheelguard.model.report import Report, Result
from wheelguard.support.grouping import grouped


class Pipeline:
    """One run's use of the workers and the judge."""

    def __init__(self, context: Context, workers: Workers) -> None:
        self._context, self._workers, self._judge = context, workers, Judge(context)

    def report(self, plan: Plan) -> Report:
        return self._judge.report(*self._check(plan))

    def result_alone(self, work: Job | Examination) -> Result:
        """The result that a plan with only this work would give."""
        (examination,), _ = self._check(Plan(ready=(work,)))
        return self._judge.result(examination)

    def reports_apart(self, plan: Plan, count: int, set_of: Callable[[Examination], int]) -> list[Report]:
        """The reports that `count` runs would give, which share the workers and see nothing of each other."""
        examinations, remarks = execute(plan, self._workers, self._context.progress)
        sets = grouped((set_of(each), each) for each in examinations)
        return [
            Judge(self._context).report(*self._check_whole(plan, sets.get(number, []), list(remarks)))
            for number in range(count)
        ]

    def _check(self, plan: Plan) -> tuple[list[Examination], Remarks]:
        return self._check_whole(plan, *execute(plan, self._workers, self._context.progress))

    def _check_whole(
        self, plan: Plan, examinations: list[Examination], remarks: list[Remarks]
    ) -> tuple[list[Examination], Remarks]:
        whole = WholeSet(
            examinations=examinations,
            request=self._context.request,
            criteria=self._context.criteria,
            catalogue=CATALOGUE,
            now=self._context.now,
            advisories=self._context.advisories,
            lock=plan.lock,
            baseline_lock=plan.baseline_lock,
            markers=plan.markers,
            cores=self._workers.cores,
            spread=self._workers.spread,
        )
        # Applied only once every family has spoken, so that none sees what another adds.
        amendments: dict[Examination, list[tuple[str, Amendment]]] = {each: [] for each in examinations}
        for family in FAMILIES:
            for found in _across(family, whole):
                if isinstance(found, Remarks):
                    remarks.append(found)
                else:
                    amendments[found.examination].append((family.name, found))
        return [_amended(each, amendments[each]) for each in examinations], Remarks.of_all(remarks)


def _across(family: Family[Any], whole: WholeSet) -> list[Amendment | Remarks]:
    found: list[Amendment | Remarks] = []
    if family.across:
        kept = {each: each.kept[family.name] for each in whole.examinations if family.name in each.kept}
        try:
            found.extend(family.across(whole, kept))
        except UsageError:
            raise
        except Exception as error:
            problem = f"The {family.name} check could not finish. {describe(error)}"
            found += (Amendment(each, check=Check("failed", problem)) for each in whole.examinations)
            found.append(Remarks(problems=(problem,)))
    return found


def _amended(examination: Examination, amendments: Sequence[tuple[str, Amendment]]) -> Examination:
    is_void = any(each.voids_baseline for _, each in amendments)
    trust = tuple(each for each in examination.trust if not (is_void and each == "baseline"))
    return replace(
        examination,
        findings=examination.findings + tuple(found for _, each in amendments for found in each.findings),
        checks=examination.checks | {name: each.check for name, each in amendments if each.check},
        trust=() if any(each.voids_trust for _, each in amendments) else trust,
        advisories=next((each.advisories for _, each in amendments if each.advisories), None),
    )
