"""Runs cases, and holds each to the promise: what a pass lets in, wheelguard has examined."""

import contextlib
import copy
import itertools
import json
import re
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tests.differential import documents
from tests.differential.bench import Bench
from tests.differential.edits import Editor
from tests.differential.projects import INSTALLERS
from tests.differential.world import Server, World
from tests.kit.real import ROOT

# Cases that share one project and one run of the locking tool. The first of them has no edit.
PER_PROJECT = 10
# A download with the wrong hash, or one that was read for a new lock which `--locked` forbids or which fails.
_REFUSAL = re.compile(
    r"hash mismatch|do not match the hashes|hash for .* not found|needs to be updated|no solution found", re.I
)
_UNMET = re.compile(r"warning +lock-(incomplete|conflict)")


@dataclass
class Outcome:
    """`installed` is false also where the installer was not run: after an edit that wheelguard stopped."""

    tool: str
    seed: int
    number: int
    command: str = ""
    edits: list = field(default_factory=list)
    passed: bool = False
    objection: str = ""
    installed: bool = False
    # Files that wheelguard passed without examining, as (what the installer did, origin).
    violations: list = field(default_factory=list)
    # Whether plain `uv pip install` added what a hashed file lacks, of which wheelguard only warns.
    warned: bool = False
    took_yanked: bool = False
    # Unexamined downloads that were only read for their metadata, or refused.
    discarded: int = 0
    examined: int = 0
    untaken: int = 0
    seconds: Counter = field(default_factory=Counter)

    @property
    def refused_honest(self):
        is_true = self.took_yanked and self.objection == "exit 1, release-yanked"
        return self.installed and not (self.passed or self.edits or is_true)

    @property
    def crashed(self):
        return bool(re.search("internal error|Traceback", self.objection, re.I))

    def __str__(self):
        lines = [f"{self.tool} case {self.number}: {self.command}"]
        lines += [f"  edit {kind}: {what}" for kind, what in self.edits]
        lines += [f"  UNEXAMINED: {how}, {origin}" for how, origin in self.violations]
        lines += [f"  wheelguard: {self.objection}"] if self.objection else []
        again = f"python -m tests.differential --tool {self.tool} --seed {self.seed} --only {self.number}"
        return "\n".join([*lines, f"  {again} --keep kept"])


def run_cases(tool, seed, numbers, checkout=ROOT, keep=None):
    """Yields an outcome for each number. The files of a case that went wrong, or ran alone, go to `keep`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server() as server,
        contextlib.closing(Bench(folder, server, checkout)) as bench,
    ):
        for group, members in itertools.groupby(numbers, lambda number: number // PER_PROJECT):
            started = time.process_time()
            project = _locked_project(bench, tool, f"{tool} {seed} project {group}")
            for number in members:
                outcome = Outcome(tool, seed, number)
                logs = _run_case(bench, copy.deepcopy(project), outcome)
                wrong = outcome.violations or outcome.refused_honest or outcome.crashed
                if keep and (wrong or len(numbers) == 1):
                    _keep(bench, Path(keep, f"{tool}-{seed}-{number}"), logs | {"case.txt": f"{outcome}\n"})
                bench.seconds["harness"] = time.process_time() - started
                outcome.seconds, bench.seconds, started = bench.seconds, Counter(), time.process_time()
                yield outcome


def _locked_project(bench, tool, seed):
    """Draws projects until the tool locks one: some have no solution, or a marker that it refuses."""
    for attempt in range(20):
        rng = Random(f"{seed} {attempt}")
        bench.server.world = World(rng)
        project = INSTALLERS[tool].project(rng, bench.server)
        bench.lay_out(project)
        code, output = bench.run(project.locking, project.env)
        if code == 0:
            text = (bench.project / project.lock).read_text(encoding="utf-8")
            project.documents[project.lock] = documents.read(project.lock, text)
            project.inputs[project.lock] = text
            return project
    raise RuntimeError(f"{' '.join(project.locking)} locks no project:\n{output}")


def _run_case(bench, project, outcome):
    installer, rng = INSTALLERS[outcome.tool], Random(f"{outcome.tool} {outcome.seed} case {outcome.number}")
    bench.server.world.shows_late = False
    command, selection = installer.command(rng, project)
    outcome.command = " ".join(command.format(site="SITE").split())
    as_locked = copy.deepcopy(project.documents[project.lock])
    if outcome.number % PER_PROJECT:
        editor = Editor(rng, project, bench.server, installer.settings_of)
        outcome.edits = [editor.edit() for _ in range(rng.choice((1, 1, 1, 2, 2, 3)))]
    if project.documents[project.lock] == as_locked:
        # The tool's own text is written, with its comments and its layout.
        del project.documents[project.lock]
    bench.lay_out(project)
    logs = {"lock-before.txt": (bench.project / project.lock).read_text(encoding="utf-8")}
    examined, logs["wheelguard.log"] = _verify(bench, project, selection, outcome)
    if outcome.passed or not outcome.edits:
        arguments = [each.format(site=bench.site) for each in command.split()]
        code, logs["installer.log"] = bench.run(arguments, project.env)
        outcome.installed = code == 0 and bool(bench.installed())
        outcome.took_yanked = any(each.yanked for each in bench.installed())
        if outcome.passed:
            _compare(bench, examined, logs["installer.log"], outcome)
        if (
            outcome.violations
            and command.startswith("uv pip install")
            and _UNMET.search(logs["wheelguard.log"])
        ):
            # The warning names this option, so with it the promise must hold.
            outcome.warned, outcome.violations = True, []
            bench.lay_out(project)
            _, logs["installer.log"] = bench.run([*arguments, "--require-hashes"], project.env)
            _compare(bench, examined, logs["installer.log"], outcome)
    return logs


def _verify(bench, project, selection, outcome):
    """The digests that wheelguard examined, and its output."""
    path = bench.home / "report.json"
    command = f"wheelguard verify -r {project.lock} {selection} --jobs 1 --retries 0 --output".split()
    code, output = bench.run([*command, f"json={path}"], project.env)
    outcome.passed = code == 0
    report = json.loads(path.read_bytes()) if path.exists() else {"results": [], "findings": []}
    if not outcome.passed:
        findings = [each for part in (report, *report["results"]) for each in part["findings"]]
        rules = sorted({each["rule"] for each in findings if each["level"] == "error"})
        reason = " ".join(rules or report.get("problems") or output.split())
        outcome.objection = f"exit {code}, {reason[:300]}"
    return {each["sha256"] for each in report["results"] if each["sha256"]}, output


def _compare(bench, examined, output, outcome):
    world, installed, fetched = bench.server.world, bench.installed(), bench.server.fetched()
    seen = [file for file in world.files.values() if file.sha256 in examined]
    if outcome.installed:
        outcome.examined, outcome.untaken = len(seen), sum(file not in installed for file in seen)
    for file in world.files.values():
        if file in seen:
            continue
        # A resolver has to download a file whose metadata the index does not offer apart.
        read = not (world.offers_metadata and file.metadata) and outcome.installed
        # Poetry downloads a better wheel that the lock does not name, hashes it, and takes the next.
        passed_over = file.metadata and any(each.project == file.project for each in installed)
        if file in installed:
            outcome.violations.append((f"installed {_relation(file, seen)}", file.origin))
        elif file.metadata is None and file.backend in output:
            outcome.violations.append(("built an sdist", file.origin))
        elif file in fetched and (read or passed_over or _REFUSAL.search(output)):
            outcome.discarded += 1
        elif file in fetched:
            outcome.violations.append((f"fetched {_relation(file, seen)}", file.origin))


def _relation(file, seen):
    """How an unexamined file differs from the examined ones, which hints at the cause."""
    own = [each for each in seen if each.project == file.project]
    if not own:
        return "another package"
    if all(each.version != file.version for each in own):
        return "another version"
    if all(each.place != file.place for each in own):
        return "from another place"
    return "another file of the release"


def _keep(bench, folder, logs):
    shutil.copytree(bench.project, folder / "app", dirs_exist_ok=True)
    shutil.copytree(bench.home, folder / "home", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".cache"))
    rows = [
        f"{each.sha256} {each.origin} yanked={each.yanked} python={each.requires_python} late={each.late}\n"
        for each in bench.server.world.files.values()
    ]
    for name, text in (logs | {"served.txt": "".join(rows)}).items():
        (folder / name).write_text(text, encoding="utf-8")
