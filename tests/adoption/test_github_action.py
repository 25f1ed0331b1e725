"""Runs the scripts of action.yml as a runner would."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.adoption.pipelines import (
    INTEGRATIONS,
    merge_policy,
    organisation,
    program,
    run_script,
    shallow_checkout,
    shellcheck,
)
from tests.kit.osv import record, write_dump
from tests.kit.real import ROOT
from tests.locks.reading import write
from tests.locks.repository import git
from tests.locks.tools import run_tool

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))


class Runner:
    """Enough of a runner for this action: contexts, `||`, step outputs and the job summary."""

    def __init__(self, folder, event, install=False, **inputs):
        self.folder, self.summary, self.log = folder, folder / "summary.md", ""
        given = {name: each.get("default") for name, each in ACTION["inputs"].items()}
        given |= {"lock": "requirements.txt"} | {
            name.replace("_", "-"): value for name, value in inputs.items()
        }
        self.values = {f"inputs.{name}": value for name, value in given.items()}
        self.values |= {"github.event.repository.default_branch": "main", **event}
        self.values["steps.install.outputs.python"] = sys.executable
        steps = [step for step in ACTION["runs"]["steps"] if install or step["id"] != "install"]
        self.exit_code = next(filter(None, map(self._run, steps)), 0)
        self.outputs = {name: self._expand(each["value"]) for name, each in ACTION["outputs"].items()}

    def _expand(self, text):
        def first_set(found):
            return next(filter(None, (self.values.get(name.strip()) for name in found[1].split("||"))), "")

        return re.sub(r"\$\{\{(.*?)\}\}", first_set, text)

    def _run(self, step):
        output = self.folder / f"{step['id']}.output"
        output.write_text("")
        variables = {name: self._expand(value) for name, value in step["env"].items()} | {
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_OUTPUT": output,
            "GITHUB_REF": self.values["github.ref"],
            "GITHUB_STEP_SUMMARY": self.summary,
            "RUNNER_TEMP": self.folder,
            "RUNNER_TOOL_CACHE": self.folder / "tools",
        }
        done = run_script(step["run"], variables, cwd=self._expand(step.get("working-directory", ".")))
        self.log += done.stdout
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            self.values[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode

    @property
    def refs(self):
        return tuple(self.values[f"steps.base.outputs.{name}"] for name in ("since", "policy-ref"))


def pull_request_event(base):
    return {
        "github.ref": "refs/pull/1/merge",
        "github.base_ref": "main",
        "github.event.pull_request.base.sha": base,
    }


def test_a_pull_request_cannot_approve_itself_and_passes_once_the_policy_is_merged(pull_request, tmp_path):
    server, base, _ = pull_request
    shallow_checkout(server, "change")
    run = Runner(tmp_path, pull_request_event(base), install=True)
    assert (run.exit_code, run.outputs["verdict"]) == (1, "fail"), run.log
    assert "lock-package-added" in run.log
    assert "newcomer" in run.summary.read_text()
    assert json.loads(Path(run.outputs["reports"], "report.sarif").read_text())["version"] == "2.1.0"

    reviewed = merge_policy(server)
    rerun = Runner(tmp_path, pull_request_event(base))
    assert (rerun.exit_code, rerun.outputs["verdict"], rerun.refs) == (0, "pass", (base, reviewed)), rerun.log


@pytest.mark.parametrize(
    ("event", "inputs", "expected", "exit_code"),
    [
        ({"github.ref": "refs/heads/main", "github.event.before": "{base}"}, {}, ("{base}", "{base}"), 1),
        ({"github.ref": "refs/heads/change", "github.event.before": "{head}"}, {}, ("{base}", "{base}"), 1),
        ({"github.ref": "refs/heads/main", "github.event.before": "0" * 40}, {}, ("", ""), 0),
        ({"github.ref": "refs/heads/main"}, {"base": "main"}, ("{base}", "{base}"), 1),
        (pull_request_event("{base}"), {"policy_ref": "none"}, ("{base}", ""), 0),
        (pull_request_event("{base}"), {"base": "none"}, ("", "{base}"), 0),
        (
            {
                "github.ref": "refs/heads/gh-readonly-queue/main/pr-1",
                "github.event.merge_group.base_sha": "{base}",
                "github.event.merge_group.base_ref": "refs/heads/main",
            },
            {},
            ("{base}", "{base}"),
            1,
        ),
    ],
    ids=["push", "branch push", "first push", "named base", "own policy", "no base", "merge queue"],
)
def test_the_base_of_each_event(pull_request, tmp_path, event, inputs, expected, exit_code):
    server, base, head = pull_request
    shallow_checkout(server, "change")
    run = Runner(
        tmp_path, {key: value.format(base=base, head=head) for key, value in event.items()}, **inputs
    )
    assert (run.refs, run.exit_code) == (tuple(each.format(base=base) for each in expected), exit_code), (
        run.log
    )


def test_a_base_that_cannot_be_fetched_stops_the_job(pull_request, tmp_path):
    server, base, _ = pull_request
    shallow_checkout(server, "change")
    git("remote", "set-url", "origin", tmp_path / "gone")
    run = Runner(tmp_path, pull_request_event(base))
    assert (run.exit_code, run.outputs["verdict"]) == (2, "")
    assert "fetch-depth: 0" in run.log


def test_several_locks_and_more_options(shelf, tmp_path):
    for name in ("one", "two"):
        write(f"app/{name} lock.txt", shelf.pin(name))
    inputs = {
        "lock": "one lock.txt\r\ntwo lock.txt\n",
        "args": f"--index-url {shelf.index.url}\n--format json",
    }
    run = Runner(tmp_path, {"github.ref": "refs/heads/main"}, working_directory="app", **inputs)
    assert [result["name"] for result in json.loads(run.log)["results"]] == ["one", "two"]


def test_advisories_and_repositories(shelf, tmp_path):
    write("requirements.txt", f"--index-url {shelf.index.url}\n{shelf.pin('demo')}")
    event, dump = {"github.ref": "refs/heads/main"}, write_dump(record("MAL-1", versions=["1.0"]))
    assert Runner(tmp_path, event, advisories="missing.zip").exit_code == 3
    git("init", "--quiet", "a clone")
    run = Runner(tmp_path, event, advisories=dump, repository="idle=a clone\r\n")
    assert (run.exit_code, "MAL-1" in run.log, "--repository idle" in run.log) == (1, True, True), run.log


def test_an_organisations_floor_and_approvals_and_report_only(pull_request, tmp_path):
    server, base, _ = pull_request
    shallow_checkout(server, "change")
    floor, shared = organisation(tmp_path / "our policy", base)
    inputs = {"base_policy": floor, "shared_approvals": f"{shared}\r\n", "report_only": "true"}
    run = Runner(tmp_path, pull_request_event(base), **inputs)
    assert (run.exit_code, run.outputs["verdict"]) == (0, "fail"), run.log
    assert ("Read for all" in run.log, "dependency-denied" in run.log) == (True, True)
    assert Runner(tmp_path, pull_request_event(base), report_only="yes").exit_code == 2


def test_it_installs_on_the_newest_python_that_works_and_keeps_the_target(tmp_path):
    """Each stand-in answers to its version alone, and pip fails on the newest."""
    for minor, pip_status in ((23, 1), (22, 0), (21, 0)):
        python = tmp_path / "tools" / "Python" / f"3.{minor}.0" / "x64" / "bin" / "python"
        script = f"""#!/bin/sh
        case "$*" in
          *"(3, {minor})"*) ;;
          *"-m venv"*) mkdir "$4/bin"; ln -s "$0" "$4/bin/python" ;;
          *"-m pip"*) exit {pip_status} ;;
          *purelib*) dirname "$0" ;;
          *"-m wheelguard"*) echo "3.{minor} checks for $WHEELGUARD_DEFAULT_PYTHON" ;;
          *) exit 1 ;;
        esac"""
        write(python, script)
        python.chmod(0o755)
    run = Runner(tmp_path, {"github.ref": "refs/heads/main"}, install=True, python=sys.executable)
    assert (run.exit_code, run.log) == (0, f"3.22 checks for {sys.executable}\n")


def test_no_expression_is_substituted_into_a_script():
    assert not [step["id"] for step in ACTION["runs"]["steps"] if "${{" in step["run"]]


def test_the_metadata_meets_githubs_schema():
    assert (
        "ok" in run_tool("check-jsonschema", "--builtin-schema", "github-actions", ROOT / "action.yml").stdout
    )


@pytest.mark.parametrize("step", ACTION["runs"]["steps"], ids=lambda step: step["id"])
def test_shellcheck_accepts_each_script(step):
    shellcheck(step["run"], "bash")


def test_actionlint_accepts_the_workflows_and_their_use_of_the_action():
    git("init", "--quiet")
    write("action.yml", (ROOT / "action.yml").read_bytes())
    write(".github/workflows/ci.yml", (ROOT / ".github" / "workflows" / "ci.yml").read_bytes())
    example = (
        (INTEGRATIONS / "github-workflow.yml")
        .read_text()
        .replace("uses: OWNER/wheelguard@COMMIT", "uses: ./")
    )

    def lint(workflow):
        write(".github/workflows/example.yml", workflow)
        return subprocess.run([program("actionlint")], capture_output=True, text=True)

    assert (lint(example).returncode, lint(example).stdout) == (0, "")
    assert '"lokc" is not defined' in lint(example.replace("lock:", "lokc:")).stdout
