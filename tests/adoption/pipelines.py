"""What the tests of the pipeline recipes share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit.real import ROOT
from tests.kit.run import in_process
from tests.locks.repository import UNCONFIGURED_GIT, commit, git
from tests.locks.tools import DOWNLOADING

INTEGRATIONS = ROOT / "docs" / "integrations"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed; conda-forge has it")


def shellcheck(script, shell):
    done = subprocess.run(
        [program("shellcheck"), f"--shell={shell}", "-"], input=script, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def run_script(script, variables, shell=("bash", "-e", "-o", "pipefail"), cwd="."):
    """Runs it with this machine's way to the package index, and none of the variables of a real CI run."""
    ours = ("GITHUB_", "CI_", "GIT_", "PRE_COMMIT")
    environment = {key: value for key, value in DOWNLOADING.items() if not key.startswith(ours)}
    environment |= UNCONFIGURED_GIT | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "WHEELGUARD_CACHE_DIR": os.environ["WHEELGUARD_CACHE_DIR"],
    }
    environment |= {key: str(value) for key, value in variables.items()}
    return subprocess.run(
        [*shell, "-c", script],
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def shallow_checkout(server, branch):
    """What a runner starts with: one commit, and no sight of its base."""
    git("clone", "--quiet", "--depth=1", "--branch", branch, server.as_uri(), ".")


def merge_policy(server):
    """Lands the change's policy on main by itself, as its reviewer would."""
    git("switch", "--quiet", "main", cwd=server)
    git("checkout", "change", "--", "wheelguard.toml", cwd=server)
    return commit(server)


def organisation(folder, base):
    """A floor that denies `demo`, and a folder whose approval lets the change's `newcomer` in."""
    (folder / "approvals").mkdir(parents=True)
    (folder / "base.toml").write_text('dependencies.deny = ["demo"]')
    git("fetch", "--quiet", "--depth=1", "origin", base)
    words = ("-r", "requirements.txt", "--since", base, "--policy=default", "--reason=Read for all")
    assert in_process("approve", *words, "--approvals", folder / "approvals/all.toml").exit_code == 0
    return str(folder / "base.toml"), str(folder / "approvals")


def published_source(folder):
    """The working tree's wheelguard as a repository of its own. Returns its commit."""
    for name in ("wheelguard", "policies", "requirements"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    return commit(folder)
