"""The startup check: hooks and entry points that run unasked."""

from wheelguard.engine.case import Case
from wheelguard.model.findings import Check
from wheelguard.rules import startup
from wheelguard.support.wording import counted


def run(case: Case) -> Check:
    facts = case.wheel.facts
    baseline = case.baseline.facts if case.baseline else None
    case.add(startup.hooks(facts, baseline, case.job.enters_lock))
    case.add(startup.entry_points(facts, baseline, case.job.enters_lock))
    plugins = len(startup.unasked_entry_points(facts))
    return Check("ran", f"{counted(len(facts.hooks), 'hook')}, {counted(plugins, 'plugin')}")
