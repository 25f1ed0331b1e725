"""A script that differs only in its neighbours' hashed names is not read, and any other is."""

import pytest

from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel
from wheelguard.exposure import javascript

SCRIPT = 'import"./index-{name}.js";eval(a);fetch("{address}");\n//# sourceMappingURL=a-{name}.js.map\n'


def upgrade(folder, *new):
    old = {"demo/a-AAAAAAAA.js": SCRIPT.format(name="AAAAAAAA", address="https://one.invalid")}
    files = {f"demo/{number}-BBBBBBBB.js": SCRIPT.format(**each) for number, each in enumerate(new)}
    before = build_wheel(folder / "old", files=old)
    return check(build_wheel(folder / "new", version="2", files=files), baseline=before)


def test_a_renamed_chunk_is_not_read(tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(javascript, "read_script", lambda text: iter(read.append(text) or ()))
    report = upgrade(tmp_path, {"name": "B-b_1BBB", "address": "https://one.invalid"})
    assert (read, report.results[0].checks["exposure"].status) == ([], "ran")


def test_another_host_of_the_same_length_is_found(tmp_path):
    report = upgrade(tmp_path, {"name": "BBBBBBBB", "address": "https://two.invalid"})
    assert [each.subject for each in findings(report, "exposure-host")] == ["two.invalid"]


@pytest.mark.parametrize(("copies", "calls"), [(1, []), (2, ["eval"])])
def test_one_old_script_excuses_one_new_one(copies, calls, tmp_path):
    report = upgrade(tmp_path, *[{"name": "BBBBBBBB", "address": "https://one.invalid"}] * copies)
    assert [each.subject for each in findings(report, "exposure-call")] == calls
