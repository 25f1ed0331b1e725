import ast
import json
import os
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from msgspec import Struct

import wheelguard
from tests.kit import run
from tests.kit.index import Index, isolate_installer_settings
from tests.kit.real import ROOT
from tests.kit.sigstore import Instance
from tests.kit.wheels import build_wheel
from wheelguard import IndexOptions, LockSelection, Request, TargetOptions

EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"))


@pytest.fixture
def upgrade():
    """The new wheel and the old one. The upgrade fails."""
    files = {"demo/__init__.py": "VERSION = 2\n"}
    return build_wheel(".", "demo", "2.0", files, requires=["more"]), build_wheel(".")


def test_every_public_name_exists():
    assert all(getattr(wheelguard, name) is not None for name in wheelguard.__all__)
    assert not hasattr(wheelguard, "nothing")
    assert set(wheelguard.__all__) <= set(dir(wheelguard))


def test_type_checkers_see_the_names_that_are_exported():
    tree = ast.parse(Path(wheelguard.__file__).read_bytes())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    typed = {each.asname: node.module for node in imports for each in node.names if each.asname}
    assert typed == wheelguard._HOMES


def test_whatever_a_function_returns_can_be_named():
    public = [getattr(wheelguard, name) for name in wheelguard.__all__]
    pending = [each.__annotations__["return"] for each in public if hasattr(each, "__code__")]
    seen = set()
    while pending:
        hint = pending.pop()
        pending += typing.get_args(hint)
        if isinstance(hint, type) and issubclass(hint, Struct) and hint not in seen:
            seen.add(hint)
            # An attachment's `file` is the engine's own record of where the bytes are.
            fields = typing.get_type_hints(hint).items()
            pending += (each for name, each in fields if (hint, name) != (wheelguard.Attachment, "file"))
    assert wheelguard.Hunk in seen
    assert [each for each in seen if each not in public] == []


def test_a_request_takes_paths():
    request = wheelguard.Request(targets=build_wheel(".", version="2"), baseline=build_wheel("."))
    report = json.loads(wheelguard.render(wheelguard.verify(request), "json"))
    assert report["results"][0]["baseline"]["version"] == "1.0"


def test_options_take_lone_strings_lists_and_paths():
    assert IndexOptions(find_links="dir").find_links == ("dir",)
    given = IndexOptions(find_links=[Path("a"), "b"], cache_dir=Path("cache"))
    assert given == IndexOptions(find_links=("a", "b"), cache_dir="cache")
    given = TargetOptions(python=Path("venv"), platforms="win_amd64")
    assert (given.python, given.platforms) == ("venv", ("win_amd64",))
    assert LockSelection(groups="dev", extras=["a", "b"]) == LockSelection(groups=("dev",), extras=("a", "b"))


def test_a_folder_of_links_may_be_a_path():
    index = IndexOptions(find_links=build_wheel("links").parent, no_index=True)
    assert wheelguard.verify(Request(targets="demo==1.0", index=index)).verdict == "pass"


def test_functions_take_paths():
    wheel, key, verdict, saved = build_wheel("in"), Path("key"), Path("verdict"), Path("report.json")
    policy = Path("policy.toml")
    policy.write_text('version = 1\nextends = "strict"\n')
    saved.write_text(
        wheelguard.render(wheelguard.fetch(Request(targets=wheel, policy=policy), Path("out")), "json")
    )
    wheelguard.generate_key(key)
    wheelguard.sign_verdict(saved, key, verdict)
    digest = wheelguard.policy_digest(policy)
    assert wheelguard.verify_verdict(verdict, [Path("key.pub")], Path("out"), policy_sha256=digest).accepted
    assert wheelguard.audit(Request(targets=wheel.parent), Path("audit.jsonl")).verdict == "pass"
    root = Instance(".").root
    assert wheelguard.load_trust_root(Path(root)).origin == root


def test_a_report_is_signed_as_its_json_is(upgrade):
    report = run.check(upgrade[0], baseline=upgrade[1])
    Path("report.json").write_text(wheelguard.render(report, "json"), encoding="utf-8")
    wheelguard.generate_key("key")
    signed = wheelguard.sign_verdict(report, "key", "one")
    assert signed.predicate.verification_result == "FAILED"
    assert signed == wheelguard.sign_verdict("report.json", "key", "two", now=signed.predicate.time_verified)
    with pytest.raises(wheelguard.UsageError, match="overwrite key"):
        wheelguard.sign_verdict(report, Path("key"), Path("key"))


def test_a_wrong_request_raises():
    with pytest.raises(wheelguard.UsageError, match="does not exist"):
        wheelguard.verify(wheelguard.Request(targets=("gone.whl",)))


@pytest.mark.parametrize(
    ("options", "arguments"), [({}, ()), ({"paths": "demo/*.py"}, ("--path", "demo/*.py"))]
)
def test_the_diff_and_the_next_command_are_those_of_the_command(upgrade, options, arguments):
    new, old = upgrade
    request = Request(targets=new, baseline=old, review=True)
    report = wheelguard.with_next_command(wheelguard.verify(request), request)
    assert report.next_command.startswith("wheelguard approve demo-2.0")
    assert wheelguard.render_diff(report, **options) == run.wheelguard("diff", old, new, *arguments).stdout


def test_a_diff_needs_a_review(upgrade):
    with pytest.raises(wheelguard.UsageError, match="review=True"):
        wheelguard.render_diff(run.check(upgrade[0], baseline=upgrade[1]))


def test_a_replay_reads_as_the_commands(upgrade, monkeypatch):
    isolate_installer_settings(monkeypatch)
    with Index() as index:
        for wheel in upgrade:
            index.add(wheel)
        request = Request(index=IndexOptions(index_url=index.url))
        replay = wheelguard.with_next_command(wheelguard.replay("demo", 1, request), request)
        printed = run.wheelguard("replay", "demo", "--last", 1, "--index-url", index.url).stdout
    assert replay.next_command == f"wheelguard diff demo==1.0 demo==2.0 --index-url {index.url}"
    assert wheelguard.render_replay(replay) == printed


def test_an_incomplete_replay_is_tried_again(upgrade):
    Path("wheelguard.toml").write_text('version = 1\nrequire = ["lock"]\n')
    request = Request(index=IndexOptions(find_links=".", no_index=True))
    replay = wheelguard.with_next_command(wheelguard.replay("demo", 1, request, until="1.0"), request)
    assert replay.next_command == "wheelguard replay demo --last 1 --until 1.0 --find-links . --no-index"


def test_rules_and_schemas():
    rule = next(each for each in wheelguard.list_rules() if each.name == "dependency-added")
    assert wheelguard.explain(rule.name).startswith(f"dependency-added ({rule.level} by default)")
    with pytest.raises(wheelguard.UsageError, match="dependency-added"):
        wheelguard.explain("dependency-addd")
    for name, schema in (("policy", wheelguard.policy_schema()), ("report", wheelguard.report_schema())):
        assert json.loads(json.dumps(schema)) == run.wheelguard("schema", name).json


def test_the_manuals_example(upgrade, capsys):
    with pytest.raises(SystemExit, match="1"):
        exec(EXAMPLES[0], {})
    assert "error dependency-added more" in capsys.readouterr().out


def test_the_manuals_other_examples(upgrade, capsys):
    for example in EXAMPLES[1:]:
        exec(example, {})
    assert {"accepted", "['pass', 'fail']"} <= set(capsys.readouterr().out.splitlines())


def test_the_manual_names_every_function():
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in wheelguard.__all__ if name[0].islower() and f"`{name}`" not in manual] == []


TYPED_PROGRAM = """
from pathlib import Path
from typing import assert_type

import wheelguard
from wheelguard import ApprovalOutcome, Evidence, Level, Replay, Request, Statement

def places(report: wheelguard.Report, level: Level) -> list[Evidence]:
    return [each.evidence for result in report.results for each in result.findings if each.level == level]

request = Request(targets=("a.whl",), index=wheelguard.IndexOptions(offline=True))
assert_type(wheelguard.approve(request, "Read it"), ApprovalOutcome)
assert_type(wheelguard.with_next_command(wheelguard.replay("demo", 3), request), Replay)
assert_type(wheelguard.sign_verdict(wheelguard.fetch(request, Path("out")), Path("key"), "v"), Statement)
assert_type(wheelguard.__version__, str)
# Strict mypy also reports an ignore that is not needed.
wheelguard.verfy(request)  # type: ignore[attr-defined]
wheelguard.verify("a.whl")  # type: ignore[arg-type]
"""


def test_a_users_program_passes_strict_mypy():
    everything = f"from wheelguard import {', '.join(wheelguard.__all__)}"
    programs = [TYPED_PROGRAM, everything, "from wheelguard import *\nverify(Request())", *EXAMPLES]
    for number, text in enumerate(programs):
        Path(f"program_{number}.py").write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "."]
    done = subprocess.run(command, env=os.environ | {"MYPYPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
