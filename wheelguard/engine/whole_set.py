"""Runs the rules that need every wheel of the run."""

import importlib
from collections.abc import Sequence

from wheelguard.engine.planned import Context, Plan
from wheelguard.errors import UsageError, describe
from wheelguard.model.examination import Examination


def check_across(examinations: Sequence[Examination], plan: Plan, context: Context) -> None:
    deferred = {name for examination in examinations for name in examination.deferred}
    has_input = {
        "file": len(examinations) > 1,
        "undeclared_import": "dependency" in deferred,
        "code": "code" in deferred,
        "lock": plan.lock is not None,
        "installed": context.request.env is not None,
    }
    for name in (name for name, needed in has_input.items() if needed):
        try:
            importlib.import_module(f"wheelguard.engine.checks.{name}").across(examinations, plan, context)
        except UsageError:
            raise
        except Exception as error:
            plan.problems.append(f"The {name.replace('_', ' ')} check could not finish. {describe(error)}")
