"""A baseline that is a wheel or a folder on this machine."""

import os
from collections.abc import Sequence

from wheelguard.engine.plan.jobs import Baseline
from wheelguard.engine.plan.local import named_file, wheels_below
from wheelguard.engine.plan.pairing import closest_release
from wheelguard.engine.planned import Plan
from wheelguard.errors import UsageError
from wheelguard.model.job import WheelFile
from wheelguard.support.wording import listed
from wheelguard.wheel.filename import split_filename


def require_same_project(baseline: str, project: str, names: Sequence[str]) -> None:
    if names and project not in names:
        raise UsageError(
            f"The baseline {baseline} is a release of {project}, not of {listed(sorted(set(names)), 3)}.",
            "Name an earlier release of the same project.",
        )


class LocalBaseline:
    def __init__(self, path: str, names: Sequence[str], plan: Plan) -> None:
        """`names` are the projects under examination, as far as their file names tell."""
        self._path = path
        self._projects: dict[str, list[WheelFile]] = {}
        self._named: WheelFile | None = None
        if os.path.isdir(path):
            scanned = Plan()
            for wheel in wheels_below(path, scanned):
                self._projects.setdefault(split_filename(wheel.filename).name, []).append(wheel)
            plan.problems += scanned.problems
        else:
            self._named = named_file(path, "baseline")
            if (name := split_filename(self._named.filename)).valid:
                require_same_project(path, name.name, names)

    def find(self, wheel: WheelFile) -> Baseline:
        name = split_filename(wheel.filename)
        if self._named:
            old = split_filename(self._named.filename)
            if old.valid and name.valid and old.name != name.name:
                return Baseline.skipped(f"the baseline is a release of {old.name}")
            return Baseline.found(self._named)
        wheels = self._projects.get(name.name, [])
        # A folder may be its own baseline: then each wheel is compared with the one before it.
        others = [each for each in wheels if os.path.abspath(each.path) != os.path.abspath(wheel.path)]
        if found := closest_release(wheel.filename, others, or_higher=len(others) == len(wheels)):
            return Baseline.found(found)
        return Baseline.skipped(f"{self._path} holds no earlier wheel of {name.name}")
