"""Runs the commands of the scheduled GitHub workflow and GitLab job, on one morning after another."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.adoption.pipelines import INTEGRATIONS, program, run_script, shellcheck
from tests.kit.index import Index
from tests.kit.index_runs import write_lock
from tests.kit.osv import record, write_dump
from tests.kit.real import ROOT
from tests.locks.repository import git
from tests.watch.days import publish

WORKFLOW = (INTEGRATIONS / "github-watch.yml").read_text(encoding="utf-8")
STEPS = yaml.safe_load(WORKFLOW)["jobs"]["watch"]["steps"]
SCRIPTS = {step["id"]: step["run"] for step in STEPS if "run" in step}
JOB = yaml.safe_load((INTEGRATIONS / "gitlab-watch.yml").read_text(encoding="utf-8"))["wheelguard-watch"]


@pytest.fixture
def variables(tmp_path):
    """A checkout whose pin has a new release that fails, and a dump of advisories on this machine."""
    write_dump(record("PYSEC-1", versions=["1.0"]), path=tmp_path / "all.zip")
    for module in ("pip", "venv", "wheelguard", "sysconfig"):
        Path(f"{module}.py").write_text("raise SystemExit('the checkout was imported')")
    with Index() as index:
        write_lock("requirements.txt", {"demo==1.0": [publish(index, "1.0")]}, f"--index-url {index.url}")
        publish(index, "1.1", requires=["other"])
        yield {
            "WHEELGUARD_ARGS": JOB["variables"]["WHEELGUARD_ARGS"] + " --jobs 1",
            "WHEELGUARD_ADVISORIES_URL": tmp_path / "all.zip",
        }


def mornings(script, variables):
    """One with news, one with none, and one on which the advisories cannot be had."""
    first, second = run_script(script, variables), run_script(script, variables)
    assert all(each in first.stdout for each in ("dependency-added", "PYSEC-1")), first.stdout
    assert "nothing new; 1 still waiting" in second.stdout, second.stdout
    third = run_script(script, variables | {"WHEELGUARD_ADVISORIES_URL": "missing.zip"})
    assert (first.returncode, second.returncode, third.returncode) == (1, 0, 3)


def test_the_github_workflow(variables, tmp_path):
    # A link, so that the modules are compiled already.
    Path(STEPS[1]["with"]["path"]).symlink_to(ROOT)
    variables |= {"RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": tmp_path / "summary.md"}
    installed = run_script(SCRIPTS["install"], variables)
    assert installed.returncode == 0, installed.stdout
    mornings(SCRIPTS["watch"], variables)
    assert "wheelguard approve demo==1.1" in (tmp_path / "summary.md").read_text()
    kept = {
        step["uses"].partition("@")[0]: Path(
            step["with"]["path"].replace("${{ runner.temp }}", str(tmp_path))
        )
        for step in STEPS[3:]
        if "uses" in step
    }
    assert list(kept) == ["actions/cache/restore", "actions/upload-artifact", "actions/cache/save"]
    assert kept["actions/cache/restore"] == kept["actions/cache/save"]
    assert [each.name for each in kept["actions/cache/save"].iterdir()] == ["watch.json"]
    assert (kept["actions/upload-artifact"] / "digest.html").stat().st_size


def test_actionlint_accepts_the_github_workflow():
    git("init", "--quiet")
    Path(".github/workflows").mkdir(parents=True)
    Path(".github/workflows/watch.yml").write_text(WORKFLOW)
    done = subprocess.run([program("actionlint")], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_shellcheck_accepts_both():
    shellcheck("\n".join(SCRIPTS.values()), "bash")
    shellcheck("\n".join([*JOB["before_script"], *JOB["script"]]), "sh")


def test_the_gitlab_job(variables):
    # That job's own test runs these lines.
    gate = yaml.safe_load((INTEGRATIONS / "gitlab-ci.yml").read_text(encoding="utf-8"))["wheelguard"]
    assert JOB["before_script"] == gate["before_script"]
    mornings("\n".join(JOB["script"]), variables | {"python": sys.executable})
    kept = (*JOB["cache"]["paths"], *JOB["artifacts"]["paths"], JOB["artifacts"]["reports"]["junit"])
    assert all(Path(path).stat().st_size for path in kept)
