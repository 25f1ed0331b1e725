"""Runs the product: the real command in a subprocess, or the API in this process."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

COMMAND = [sys.executable, "-m", "wheelguard"]


@dataclass
class Run:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    def findings(self, rule=None, level=None):
        """The findings of a JSON report, as dictionaries."""
        report = self.json
        every = [each for part in (*report["results"], report) for each in part["findings"]]
        return [each for each in every if rule in (None, each["rule"]) and level in (None, each["level"])]


def wheelguard(*arguments, cwd=None, env=None, stdin=b""):
    """`env` adds to the environment, and None in it removes a variable. A traceback fails the test."""
    merged = {key: str(value) for key, value in (os.environ | (env or {})).items() if value is not None}
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=merged, input=stdin, capture_output=True, timeout=900)
    run = Run(
        done.returncode, *(each.decode("utf-8", "surrogateescape") for each in (done.stdout, done.stderr))
    )
    assert "Traceback (most recent call last)" not in run.stderr, run.stderr
    return run


def check(*wheels, baseline=None, policy=None, now=None, **request):
    """The API's report. `policy` is a shipped policy's name, a path, or TOML text with no `version` line."""
    from wheelguard import Request, verify

    with tempfile.TemporaryDirectory() as folder:
        if isinstance(policy, str) and "=" in policy:
            Path(folder, "policy.toml").write_text(f"version = 1\n{policy}", encoding="utf-8")
            policy = Path(folder, "policy.toml")
        named = {"baseline": baseline and str(baseline), "policy": policy and str(policy), "jobs": 1}
        return verify(Request(targets=tuple(map(str, wheels)), **named | request), now=now)


def findings(report, rule=None, level=None):
    """The findings of an API report. A `rule` that ends in a hyphen selects a family."""
    every = [each for part in (*report.results, report) for each in part.findings]
    if rule:
        every = [
            each for each in every if each.rule == rule or (rule[-1] == "-" and each.rule.startswith(rule))
        ]
    return [each for each in every if level in (None, each.level)]


def rules(report, level=None):
    return {finding.rule for finding in findings(report, level=level)}


def in_process(*arguments):
    """A command's run without the cost of a new interpreter. A usage error is raised, not printed."""
    from click.testing import CliRunner

    from wheelguard.cli import commands

    done = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    return Run(done.exit_code, done.stdout, done.stderr)


def follow(run):
    """Runs the next command of a JSON report, split as a shell would."""
    program, *words = shlex.split(run.json["next_command"])
    assert program == "wheelguard"
    return in_process(*words)
