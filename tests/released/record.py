"""Has a checkout of the release write fixtures/released: python -m tests.released.record CHECKOUT"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.kit.index import isolate_installer_settings
from tests.kit.run import wheelguard
from tests.released import project
from tests.released.project import AUDIT, INDEX, NEW, RELEASED, RUNS, SHIPPED_POLICIES, UPGRADE


def run(*arguments, expect=0):
    done = wheelguard(*arguments)
    assert done.exit_code == expect, done.output
    return done


def record_policies():
    Path("requirements.txt").write_text("tool @ git+https://git.invalid/tool@" + "a" * 40 + "\n")
    run("init", "--no-index")
    os.remove("requirements.txt")
    os.rename("wheelguard.toml", "init.toml")
    digests = {
        name: wheelguard("verify", NEW, "--policy", name, "--format", "json").json["policy"]["sha256"]
        for name in SHIPPED_POLICIES
    }
    Path("shipped-policies.json").write_text(json.dumps(digests, indent=2) + "\n")


def record_verdicts():
    run("approve", *UPGRADE[1:], "--approvals", "approvals.toml", "--reason", "For the tests")
    run("evidence", "keygen", "--out", "test-only.key")
    for name, options in RUNS.items():
        code, report, verdict = int(name == "failed"), f"{name}.report.json", f"{name}.verdict.json"
        run(*UPGRADE, *options, "--output", f"json={report}", expect=code)
        run("evidence", "sign", report, "--key", "test-only.key", "--out", verdict)
        check = ("evidence", "verify", verdict, "new", "--key", "test-only.key.pub", "--format", "json")
        Path(f"{name}.check.json").write_text(run(*check, expect=code).stdout)


def record_audits():
    run("approve", NEW, "--policy", "strict", "--approvals", "one-finding.toml", "--reason", "For the audit")
    with project.mirror() as index:
        run("audit", "--index-url", index.url, *AUDIT, expect=1)
    lines = Path("audit.jsonl").read_text().replace(index.root, INDEX).splitlines(keepends=True)
    os.remove("audit.jsonl")
    Path("finished.jsonl").write_text("".join(lines))
    # As a kill leaves it: two whole results, and the start of a third.
    Path("interrupted.jsonl").write_text("".join(lines[:3]) + lines[3][:40])


def main(checkout):
    isolate_installer_settings(pytest.MonkeyPatch())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ.update(PYTHONPATH=checkout, WHEELGUARD_CACHE_DIR=os.path.join(folder, "cache"))
        surface = subprocess.check_output([sys.executable, Path(__file__).with_name("surface.py")])
        Path("surface.txt").write_bytes(surface)
        shutil.copy(RELEASED / "full.toml", ".")
        project.build_wheels()
        record_policies()
        record_verdicts()
        record_audits()
        for path in filter(Path.is_file, Path().iterdir()):
            shutil.copyfile(path, RELEASED / path.name)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
