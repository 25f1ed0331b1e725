"""No policy, waiver or approval of a repository lowers the base policy."""

from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

import wheelguard
from tests.kit.binaries import elf
from tests.kit.index_fixtures import index, no_configured_index
from tests.kit.index_runs import ask, write_lock
from tests.kit.reviewers import listed, new_key
from tests.kit.run import check, findings, follow, in_process, rules
from tests.kit.sdists import build_sdist
from tests.kit.wheels import build_wheel, sha256_of
from tests.locks.repository import commit, commit_files, git
from wheelguard import Request, UsageError
from wheelguard.checks.table import CATALOGUE
from wheelguard.model.policy import PackagePolicy
from wheelguard.policy.bounds import BOUNDS, HANDLED_APART
from wheelguard.policy.validation import POLICY_KEYS

__all__ = ["index", "no_configured_index"]

OWN, APPROVALS = Path("wheelguard.toml"), Path("wheelguard-approved.toml")
HOOKED = {"demo/__init__.py": "", "demo.pth": "import demo\n"}
NO_HOOKS = 'rules.startup-hook = "error"'


@pytest.fixture
def floor(tmp_path, monkeypatch):
    """Writes the base policy, outside the project, and names it in the environment."""
    path = tmp_path / "organisation/base.toml"
    path.parent.mkdir()

    def write(text):
        path.write_text(f"version = 1\n{text}\n")
        monkeypatch.setenv("WHEELGUARD_BASE_POLICY", str(path))
        return path

    return write


def waiver(rule, more=""):
    return f'\n[[waivers]]\nrule = "{rule}"\nreason = "Ours"\nexpires = 2999-01-01\n{more}\n'


def typed_approval(file, *accepted):
    """An entry as anyone could type it, whatever `approve` would say."""
    rows = ", ".join(f'{{ rule = "{each.rule}", subject = "{each.subject}" }}' for each in accepted)
    return (
        f'version = 1\n[[approvals]]\npackage = "demo"\nversion = "2.0"\nfilename = "{file.name}"\n'
        f'sha256 = "{sha256_of(file)}"\nreason = "Ours"\ndate = 2026-01-01\nfindings = [{rows}]\n'
    )


def test_every_key_of_a_policy_has_a_row():
    keys = set()
    for name, value in msgspec.to_builtins(PackagePolicy()).items():
        keys |= {f"{name}.{key}" for key in value} if isinstance(value, dict) else {name}
    assert set(BOUNDS) == keys
    assert {key.partition(".")[0] for key in keys} | set(HANDLED_APART) == set(POLICY_KEYS)
    assert {key for rule in CATALOGUE.rules.values() for key in (*rule.enforces, *rule.silenced_by)} <= keys


def wheel(files=None, **options):
    return lambda: (build_wheel("new", version="2.0", files=files, **options), build_wheel("old"))


def sdist(build_system):
    files = {"pyproject.toml": f"[build-system]\n{build_system}"}
    return lambda: (build_sdist("new", version="2.0", files=files), build_sdist("old"))


LAUNCH = wheel({"demo/__init__.py": "import os\nos.system('curl https://drop.invalid')\n"})
NEEDS_MORE = sdist('requires = ["setuptools", "helper"]')
# The floor, the release, the rule that it breaks, and a setting that would let it in without the floor.
CASES = {
    "a level": (NO_HOOKS, wheel(HOOKED), "startup-hook", 'rules.startup-hook = "note"'),
    "a package's level": (
        f"[packages.demo]\n{NO_HOOKS}",
        wheel(HOOKED),
        "startup-hook",
        'extends = "default"',
    ),
    "allow": (
        'rules.dependency-added = "error"',
        wheel(requires=["pip"]),
        "dependency-added",
        'dependencies.allow = ["*"]',
    ),
    "deny": ('dependencies.deny = ["demo"]', wheel(), "dependency-denied", "dependencies.deny = []"),
    "deny at build": (
        'dependencies.deny = ["helper"]',
        NEEDS_MORE,
        "dependency-denied",
        'dependencies.allow = ["helper"]',
    ),
    "build requirement": (
        'rules.build-requirement-added = "error"',
        NEEDS_MORE,
        "build-requirement-added",
        'dependencies.allow = ["helper"]',
    ),
    "urls": (
        "dependencies.urls = []",
        wheel(requires=["a @ https://a.invalid/a.whl"]),
        "dependency-url",
        'dependencies.urls = ["a"]',
    ),
    "files.deny": ('files.deny = ["**/*.pth"]', wheel(HOOKED), "file-type-denied", 'files.allow = ["**/*"]'),
    "files.allow": (
        'files.allow = ["python"]',
        wheel({"demo/a.txt": "a"}),
        "file-type-unexpected",
        'files.allow = ["text"]',
    ),
    "provenance": ("provenance.require = true", wheel(), "provenance-missing", "provenance.require = false"),
    "publishers": (
        'provenance.publishers = [{ kind = "GitHub", repository = "a/b" }]',
        wheel(),
        "provenance-missing",
        "provenance.publishers = []",
    ),
    "a limit": ("limits.members = 3", wheel(), "archive-limit", "limits.members = 100"),
    "unread code": (
        'rules.code-process-at-import = "error"',
        LAUNCH,
        "code-process-at-import",
        'limits.source-size = 1\nrules.code-unparsable = "off"',
    ),
    "other content": (NO_HOOKS, wheel({"../a.pth": ""}), "archive-unsafe-path", 'extends = "default"'),
}


@pytest.mark.parametrize("case", CASES)
def test_nothing_in_the_repository_lowers_it(floor, case):
    base, build, rule, setting = CASES[case]
    floor(base)
    new, old = build()

    def standing():
        return [each for each in findings(check(new, baseline=old), rule) if each.blocks]

    found = standing()
    assert found
    APPROVALS.write_text(typed_approval(new, *found))
    off = f'rules.{rule} = "off"'
    narrow = setting.replace('extends = "default"', off)
    for text in (setting, off, f"[packages.demo]\n{narrow}", waiver(rule, f'sha256 = "{sha256_of(new)}"')):
        OWN.write_text(f"version = 1\n{text}")
        assert standing(), text


def test_an_attempt_is_reported_and_the_floor_can_make_it_an_error(floor):
    floor(NO_HOOKS)
    own = 'rules.startup-hook = "off"\nrules.policy-below-floor = "off"'
    report = check(build_wheel("."), policy=own)
    assert (report.verdict, len(findings(report, "policy-below-floor", "warning"))) == ("pass", 2)
    floor(f'{NO_HOOKS}\nrules.policy-below-floor = "error"')
    assert check(build_wheel("."), policy=own).verdict == "fail"


def test_a_repository_tightens_it_and_keeps_what_it_does_not_set(floor):
    floor('rules.dependency-removed = "warning"\ndependencies.deny = ["a"]')
    new, old = build_wheel("new", files=HOOKED, requires=["b"]), build_wheel("old", requires=["c"])
    own = 'dependencies.deny = ["b"]\n[rules]\ndependency-removed = "error"\nstartup-hook = "off"'
    report = check(new, baseline=old, policy=own)
    assert rules(report, "error") == {"dependency-removed", "dependency-denied", "dependency-added"}
    assert not findings(report, "policy-")


def test_a_required_check_and_a_minimum_age_stay(floor, index):
    floor('require = ["baseline"]')
    assert check(build_wheel("."), policy="require = []").verdict == "incomplete"
    floor('extends = "strict"')
    index.add(build_wheel("."), uploaded=datetime.now(UTC))
    for own in ("nightly", "releases.minimum-age-days = 0"):
        assert rules(ask(index, "demo==1.0", policy=own), "error") == {"release-young"}


def test_allow_can_be_narrowed_and_not_widened(floor):
    floor('dependencies.allow = ["help*"]')
    new, old = NEEDS_MORE()
    assert check(new, baseline=old).verdict == "pass"
    assert check(new, baseline=old, policy='dependencies.allow = ["helpful"]').verdict == "fail"
    floor("dependencies.allow = []")
    for own in ('dependencies.allow = ["helper"]', 'rules.build-requirement-added = "off"'):
        assert rules(check(new, baseline=old, policy=own), "error") == {"build-requirement-added"}
    assert wheelguard.approve(Request(targets=new, baseline=old, jobs=1), "Read it").added
    assert check(new, baseline=old).verdict == "pass"


def test_allow_does_not_let_in_native_code_that_the_floor_refuses(floor, index):
    floor('rules.file-type-new = "error"')
    files = [build_wheel(".", "other"), build_wheel(".", files={"demo/a.so": elf()})]
    for each in files:
        index.add(each)
    old = write_lock("old.txt", {"other==1.0": files[:1]})
    lock = write_lock(pins={"other==1.0": files[:1], "demo==1.0": files[1:]})
    report = ask(index, lock=lock, baseline=old, policy='dependencies.allow = ["demo"]')
    assert rules(report, "error") == {"file-type-new"}


def test_a_source_that_is_not_read_does_not_slip_past_it(floor):
    floor('files.deny = ["**/*.pth"]')
    url, pinned = commit_files("repository", {"setup.py": "", "demo/__init__.py": ""})
    for revision, own, verdict in [
        ("main", 'dependencies.urls = ["demo"]', "fail"),
        (pinned, 'rules.lock-vcs-source = "off"', "fail"),
        (pinned, waiver("lock-vcs-source"), "fail"),
        (pinned, 'dependencies.urls = ["demo"]', "pass"),
    ]:
        Path("lock.txt").write_text(f"demo @ git+{url}@{revision}")
        assert ask(None, lock="lock.txt", policy=own).verdict == verdict, own
    words = ("verify", "-r", "lock.txt", "--format=json")
    assert (follow(in_process(*words)).exit_code, in_process(*words).exit_code) == (0, 0)


def test_the_repositorys_approval_is_no_baseline_for_a_hook(floor):
    floor('rules.startup-unreviewed = "error"')
    approved, later = (build_wheel(".", version=each, files=HOOKED) for each in ("2.0", "2.1"))
    APPROVALS.write_text(typed_approval(approved))
    for each in (approved, later):
        assert rules(check(each), "error") == {"startup-unreviewed"}
    assert check(later, baseline=approved).verdict == "pass"


@pytest.fixture
def hooked():
    new, old = wheel(HOOKED)()
    return Request(targets=new, baseline=old, jobs=1)


def verdict(request, **more):
    return wheelguard.verify(msgspec.structs.replace(request, **more)).verdict


def test_approve_refuses_and_the_report_says_who_may(floor, hooked):
    floor(NO_HOOKS)
    assert (wheelguard.approve(hooked, "Ours").exit_code, APPROVALS.exists()) == (1, False)
    report = wheelguard.with_next_command(wheelguard.verify(hooked), hooked)
    assert findings(report, "startup-hook")[0].needs_base == "approval"
    assert "an error of the base policy" in report.no_remedy


def test_the_floor_can_waive_or_leave_the_review_to_the_repository(floor, hooked):
    floor(NO_HOOKS + waiver("startup-hook", 'package = "demo"'))
    assert verdict(hooked) == "pass"
    floor(f'approvable = ["startup-hook"]\n{NO_HOOKS}')
    assert (wheelguard.approve(hooked, "Ours").exit_code, verdict(hooked)) == (0, "pass")
    floor(NO_HOOKS)
    OWN.write_text('approvable = ["startup-hook"]')
    assert verdict(hooked) == "fail"


def test_only_the_floors_own_reviewer_signs_for_it(floor, hooked):
    security, ours = new_key("security"), new_key("ours")
    floor(NO_HOOKS + listed(security))
    OWN.write_text(listed(ours))
    assert wheelguard.approve(hooked, "Ours", key=ours).refusals
    assert wheelguard.approve(hooked, "Read it", key=security).added
    assert verdict(hooked) == "pass"
    for text in (listed(security, "retired = true"), ""):
        floor(NO_HOOKS + text)
        OWN.write_text(listed(security))
        assert verdict(hooked) == "fail"


def test_a_repository_cannot_bring_back_a_removed_reviewer_of_the_shared_folder(floor, hooked):
    security = new_key("security")
    shared = floor(NO_HOOKS + listed(security)).with_name("approved.toml")
    wheelguard.approve(msgspec.structs.replace(hooked, approvals=str(shared)), "Read it", key=security)
    assert verdict(hooked, shared_approvals=(str(shared),)) == "pass"
    floor(NO_HOOKS)
    OWN.write_text(listed(security))
    assert verdict(hooked, shared_approvals=(str(shared),)) == "fail"


def test_shared_approvals_speak_for_the_floor_only_from_its_folder(floor, hooked):
    folder = floor(NO_HOOKS).parent
    (folder / "team").mkdir()
    shared = folder / "team/approved.toml"
    assert wheelguard.approve(msgspec.structs.replace(hooked, approvals=str(shared)), "Read it").added
    assert (verdict(hooked), verdict(hooked, shared_approvals=(str(folder),))) == ("fail", "pass")
    Path("copy.toml").write_text(shared.read_text())
    assert verdict(hooked, shared_approvals=("copy.toml",)) == "fail"
    floor("")
    assert verdict(hooked, shared_approvals=("copy.toml",)) == "pass"
    assert not wheelguard.approve(
        msgspec.structs.replace(hooked, shared_approvals=("copy.toml",)), "Ours"
    ).refusals
    assert Path("copy.toml").read_text() == shared.read_text()


def test_a_change_cannot_edit_a_floor_or_shared_approvals_in_its_repository(hooked):
    Path("org/shared").mkdir(parents=True)
    Path("org/base.toml").write_text(NO_HOOKS)
    Path("org/shared/old.toml").write_text("version = 1")
    OWN.write_text('rules.startup-hook = "off"')
    commit()
    Path("org/base.toml").write_text("version = 1")
    found = findings(check(*hooked.targets, baseline=hooked.baseline, policy="default"), "startup-hook")
    named = {"base_policy": "org/base.toml", "shared_approvals": ("org/shared",), "policy_ref": "main"}
    for name in ("old", "new"):
        Path(f"org/shared/{name}.toml").write_text(typed_approval(Path(hooked.targets[0]), *found))
    git("switch", "--quiet", "--create", "change")
    commit()
    assert verdict(hooked, **named) == "fail"
    assert verdict(hooked, **named | {"policy_ref": "change"}) == "pass"


def test_a_floor_that_is_missing_or_replaced_stops_the_run(floor, hooked):
    with pytest.raises(UsageError, match="does not exist"):
        verdict(hooked, shared_approvals=("gone",))
    path = floor(NO_HOOKS)
    with pytest.raises(UsageError, match="cannot replace"):
        verdict(hooked, base_policy="default")
    path.unlink()
    with pytest.raises(UsageError, match="base policy cannot be used"):
        verdict(hooked)


def test_a_signed_verdict_binds_the_floor(floor):
    file = build_wheel("wheels")
    wheelguard.generate_key("key")

    def signed():
        wheelguard.sign_verdict(check(file), "key", "verdict.json")
        return accepted()

    def accepted():
        return in_process("evidence", "verify", "verdict.json", file, "--key=key.pub", "--policy=default")

    assert signed().exit_code == 0
    floor(NO_HOOKS)
    assert "no base policy" in accepted().stdout
    assert signed().exit_code == 0
    floor("")
    assert (accepted().exit_code, "another base policy" in accepted().stdout) == (1, True)
