import os
import re
import tomllib
from pathlib import Path

import pytest

from tests.kit.run import rules, wheelguard
from tests.kit.sdists import build_sdist
from tests.kit.sigstore import Instance, github
from tests.kit.wheels import build_wheel, sha256_of
from tests.locks.reading import write
from tests.locks.shelf import write_lines
from wheelguard.api.init import init
from wheelguard.checks.table import CATALOGUE
from wheelguard.errors import UsageError
from wheelguard.model.request import IndexOptions, Request
from wheelguard.policy.loading import load_policy

POLICY = Path("wheelguard.toml")


def init_for(shelf, pin_publishers=True, **request):
    options = IndexOptions(index_url=shelf.index.url, retries=0)
    return init(Request(index=options, jobs=1, **request), pin_publishers=pin_publishers)


def test_with_no_lock_it_writes_the_default_policy_whose_examples_are_valid():
    default = load_policy(None, CATALOGUE).identity.sha256
    run = wheelguard("init")
    assert (run.exit_code, "Found no lock" in run.stdout) == (0, True)
    assert load_policy(None, CATALOGUE).identity.sha256 == default
    assert len(POLICY.read_text().splitlines()) < 25
    POLICY.write_text(re.sub(r"(?m)^# (?=[\w-]+ = )", "", POLICY.read_text()))
    assert load_policy(None, CATALOGUE).for_package("x").dependencies.deny == ("pycrypto",)


def test_the_lock_passes_afterwards_and_the_next_command_works(shelf):
    sdist = build_sdist(".", "old")
    shelf.index.add(sdist)
    lines = [
        shelf.pin("demo"),
        f"old==1.0 --hash=sha256:{sha256_of(sdist)}",
        "tool @ git+https://git.invalid/t@1",
    ]
    assert shelf.verify([f"--index-url {shelf.index.url}", *lines]).verdict == "fail"
    run = wheelguard("init", "--policy", "strict")
    policy = tomllib.loads(POLICY.read_text())
    assert (policy["extends"], policy["dependencies"]) == ("strict", {"sdists": ["old"], "urls": ["tool"]})
    assert "Allowed as sdists: old." in run.stdout
    assert wheelguard(*run.stdout.partition("Next: wheelguard ")[2].split()).exit_code == 0


@pytest.fixture
def signed(shelf, tmp_path):
    """Publishes a signed release of demo, and gives its line."""
    instance = Instance(tmp_path)

    def publish(version, repository):
        wheel = instance.sign(build_wheel(shelf.folder, "demo", version), github(repository))
        shelf.index.add(wheel, provenance=Path(f"{wheel}.provenance").read_bytes())
        return f"demo=={version} --hash=sha256:{sha256_of(wheel)}"

    return publish, instance.root


def test_the_publishers_that_it_saw_are_pinned(shelf, signed):
    publish, root = signed
    write_lines("requirements.txt", [publish("1.0", "acme/demo"), shelf.pin("unsigned")])
    assert list(init_for(shelf, trust_root=root).publishers) == ["demo"]
    same = shelf.verify([publish("2.0", "acme/demo")], trust_root=root)
    assert (same.verdict, "publisher" in same.results[0].trust) == ("pass", True)
    assert rules(shelf.verify([publish("3.0", "thief/demo")], trust_root=root), "error") == {
        "provenance-publisher"
    }


def test_publishers_are_left_out_on_request_and_when_the_evidence_fails(shelf, signed):
    publish, root = signed
    write_lines("requirements.txt", [publish("1.0", "acme/demo")])
    init_for(shelf, pin_publishers=False, trust_root=root)
    assert "packages" not in tomllib.loads(POLICY.read_text())
    POLICY.unlink()
    done = init_for(shelf)
    assert (done.publishers, done.failing + done.unseen) == ({}, ("demo",))


def test_it_says_what_it_could_not_see(shelf):
    write_lines("requirements.txt", [shelf.pin("demo"), "absent==1.0"])
    run = wheelguard("init", "--index-url", shelf.index.url)
    assert "nothing is recorded for them: absent." in run.stdout
    assert run.stdout.split("absent.\n")[1].startswith("    ")


def test_an_unpinned_file_is_explained_if_found_and_refused_if_named(shelf):
    write_lines("requirements.txt", ["demo>=1"])
    with pytest.raises(UsageError, match="not pinned"):
        init_for(shelf, locks=("requirements.txt",))
    assert not POLICY.exists()
    assert "uv pip compile" in init_for(shelf).problem
    assert (wheelguard("init").exit_code, POLICY.exists()) == (2, False)


def test_nothing_is_written_when_no_package_could_be_had(shelf):
    write_lines("requirements.txt", ["absent==1.0"])
    run = wheelguard("init", "--index-url", shelf.index.url)
    assert (run.exit_code, "absent" in run.stderr, POLICY.exists()) == (3, True, False)


def test_locks_are_found_in_subfolders_and_loose_requirements_are_passed_over(shelf):
    for folder in ("backend", "services/api/requirements", "tests/fixtures"):
        os.makedirs(folder)
    for path in ("backend/requirements.txt", "services/api/requirements/main.txt", "tests/requirements.txt"):
        write_lines(path, [shelf.pin("demo")])
    write_lines("services/api/requirements/dev.txt", ["demo>=1"])
    done = init_for(shelf)
    assert done.locks == ("backend/requirements.txt", "services/api/requirements/main.txt")
    assert ["dev.txt" in each for each in done.passed_over] == [True]


@pytest.mark.parametrize("existing", ["file", "link", "pyproject"])
def test_it_overwrites_nothing(existing):
    if existing == "link":
        os.symlink("elsewhere.toml", POLICY)
    elif existing == "file":
        write(POLICY, "not even TOML")
    else:
        write("pyproject.toml", "[tool.wheelguard]\nversion = 1")
    before = {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}
    run = wheelguard("init")
    assert (run.exit_code, "has a policy" in run.stderr) == (2, True)
    assert {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()} == before
