"""Runs the commands of the GitLab job, the Dockerfile and the pre-commit hook."""

import json
import re
import sys
from pathlib import Path

import pytest
import yaml

from tests.adoption.pipelines import (
    INTEGRATIONS,
    merge_policy,
    organisation,
    published_source,
    run_script,
    shallow_checkout,
    shellcheck,
)
from tests.kit.osv import record, write_dump
from tests.kit.real import ROOT
from tests.locks.repository import commit, git
from tests.locks.shelf import write_lines
from tests.locks.tools import run_tool, tool

JOB = yaml.safe_load((INTEGRATIONS / "gitlab-ci.yml").read_text(encoding="utf-8"))["wheelguard"]
JOB_SCRIPT = "\n".join([*JOB["before_script"], *JOB["script"]])
PARSE_DOCKERFILE = (
    "import dockerfile, json, sys;"
    "print(json.dumps([(each.cmd.upper(), each.value) for each in dockerfile.parse_file(sys.argv[1])]))"
)


def test_the_gitlab_jobs_meet_gitlabs_schema():
    jobs = (INTEGRATIONS / name for name in ("gitlab-ci.yml", "gitlab-watch.yml"))
    assert "ok" in run_tool("check-jsonschema", "--builtin-schema", "gitlab-ci", *jobs).stdout


def test_shellcheck_accepts_the_gitlab_job():
    shellcheck(JOB_SCRIPT, "sh")


def test_the_gitlab_job(pull_request, tmp_path):
    server, base, head = pull_request
    shallow_checkout(server, "change")
    variables = JOB["variables"] | {
        "WHEELGUARD_COMMIT": published_source(tmp_path / "source"),
        "WHEELGUARD_REPOSITORY": (tmp_path / "source").as_uri(),
        "WHEELGUARD_CACHE_DIR": tmp_path / "cache",
        "TMPDIR": tmp_path,
        "CI_PROJECT_ID": "1",
        "CI_COMMIT_BEFORE_SHA": "0" * 40,
    }
    merge_request = variables | {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_PROJECT_ID": "1",
    }
    first = run_script(JOB_SCRIPT, merge_request)
    assert (first.returncode, "lock-package-added" in first.stdout) == (1, True), first.stdout
    assert all(Path(path).stat().st_size for path in (*JOB["artifacts"]["paths"], "wheelguard.xml"))

    def exit_code(variables):
        return run_script("\n".join(JOB["script"]), variables | {"python": sys.executable}).returncode

    assert exit_code(variables) == 0
    assert exit_code(variables | {"CI_COMMIT_BEFORE_SHA": base}) == 1
    assert exit_code(variables | {"CI_COMMIT_BEFORE_SHA": head}) == 0
    git("clone", "--quiet", "--bare", server, tmp_path / "upstream.git")
    merge_policy(server)
    assert exit_code(merge_request) == 0
    from_fork = {
        "CI_MERGE_REQUEST_PROJECT_ID": "2",
        "CI_MERGE_REQUEST_PROJECT_URL": (tmp_path / "upstream").as_uri(),
    }
    assert exit_code(merge_request | from_fork) == 1


def test_the_gitlab_job_takes_an_organisations_floor_and_approvals_and_report_only(pull_request, tmp_path):
    server, base, _ = pull_request
    shallow_checkout(server, "change")
    floor, shared = organisation(tmp_path / "our policy", base)
    variables = {
        "python": sys.executable,
        "CI_COMMIT_BEFORE_SHA": base,
        "WHEELGUARD_LOCK": "requirements.txt",
        "WHEELGUARD_BASE_POLICY": floor,
        "WHEELGUARD_SHARED_APPROVALS": shared,
        "WHEELGUARD_REPORT_ONLY": "true",
        "WHEELGUARD_ADVISORIES": "true",
        "WHEELGUARD_ADVISORIES_URL": write_dump(record("PYSEC-1", name="newcomer", versions=["1.0"])),
    }
    run = run_script("\n".join(JOB["script"]), variables)
    assert run.returncode == 0, run.stdout
    told = ("FAIL", "Read for all", "dependency-denied", "PYSEC-1")
    assert all(each in run.stdout for each in told), run.stdout


def test_the_dockerfiles_commands(pull_request, tmp_path):
    """No engine is needed: Docker's own parser reads the file, and the commands run with /opt moved."""
    server, base, _ = pull_request
    parsed = json.loads(run_tool("python", "-c", PARSE_DOCKERFILE, INTEGRATIONS / "Dockerfile").stdout)
    arguments = dict(value[0].split("=") for kind, value in parsed if kind == "ARG")
    prepare, fetch, install = (
        value[0].replace("/opt/", f"{tmp_path}/") for kind, value in parsed if kind == "RUN"
    )
    published_source(tmp_path / "wheelguard")

    def run(command, **variables):
        return run_script(command, arguments | variables, shell=("sh",), cwd=server)

    prepared = run(prepare)
    assert prepared.returncode == 0, prepared.stdout
    assert (run(fetch, BASE=base).returncode, (tmp_path / "wheels").exists()) == (1, False)
    assert run(fetch).returncode == 0
    installed = run(install, PIP_TARGET=tmp_path / "image")
    assert {path.name for path in (tmp_path / "image").iterdir()} >= {"demo", "newcomer"}, installed.stdout


def test_the_pre_commit_hook_through_try_repo(shelf, tmp_path):
    published_source(tmp_path / "source")
    lines = [f"--index-url {shelf.index.url}", shelf.pin("demo")]
    write_lines("requirements.txt", lines)
    commit()
    write_lines("requirements.txt", [*lines, shelf.pin("newcomer")])
    write_lines("requirements/dev.txt", [shelf.pin("tester")])
    write_lines("notes.txt", ["no lock"])
    git("add", "--all")
    done = run_script(
        f'"{tool("pre-commit")}" try-repo "{tmp_path}/source"', {"PRE_COMMIT_HOME": tmp_path / "home"}
    )
    assert done.returncode == 1
    assert "newcomer 1.0 enters" in done.stdout, done.stdout
    assert "tester 1.0 enters" in done.stdout


def test_the_hook_takes_options_and_the_base_of_a_push(pull_request):
    server, base, _ = pull_request
    hook = "python -I -m wheelguard.cli.pre_commit"

    def exit_code(options, **variables):
        return run_script(f"{hook} {options} requirements.txt", variables, cwd=server).returncode

    assert exit_code("--all-groups") == 0
    assert exit_code("--jobs 1", PRE_COMMIT_FROM_REF=base) == 1
    assert exit_code("--policy-ref HEAD", PRE_COMMIT_FROM_REF=base) == 0
    assert exit_code("--no-such-option") == 2


def test_the_hooks_target_is_the_users_python_and_not_its_own(shelf, tmp_path):
    write_lines("bin/python3", ["#!/bin/sh", """echo '"3.9.1"'"""])
    Path("bin/python3").chmod(0o755)
    pins = [f"{name}==1.0 ; python_version {test} '3.9'" for name, test in (("old", "=="), ("new", ">"))]
    pins = [shelf.pin(pin[:3]).replace(pin.split()[0], pin) for pin in pins]
    write_lines("requirements.txt", [f"--index-url {shelf.index.url}", *pins])
    commit()
    path = f"{Path(sys.executable).parent}:{Path('bin').absolute()}:$PATH"
    done = run_script(f'PATH="{path}" python -m wheelguard.cli.pre_commit --format json requirements.txt', {})
    assert [each["name"] for each in json.loads(done.stdout)["results"]] == ["old"]


@pytest.mark.parametrize(
    ("path", "is_lock"),
    [
        *(
            (path, True)
            for path in ("uv.lock", "a/poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.dev.toml")
        ),
        *((path, True) for path in ("pylock.toml", "requirements-dev.txt", "a/requirements/base.txt")),
        *((path, False) for path in ("Cargo.lock", "requirements.in", "pyproject.toml", "notes.txt")),
    ],
)
def test_the_files_that_start_the_hook(path, is_lock):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    assert bool(re.search(hook["files"], path)) == is_lock
