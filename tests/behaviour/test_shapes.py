"""Imitations of real compromises, and their honest look-alikes, inside a real wheel."""

from collections import Counter

import pytest

from tests.kit.run import check, findings
from tests.kit.shapes import all_shapes

SHAPES = all_shapes()
ERRORS = [shape for shape in SHAPES if shape.rule not in ("quiet", "missed") and shape.level == "error"]
LESSER = [shape for shape in SHAPES if shape.level != "error"]


def judged(shape, folder, setting="nowhere"):
    old, new = shape.build(folder, setting)
    report = check(new, baseline=old)
    assert report.results[0].checks["code"].status == "ran", report.results[0].checks["code"].detail
    assert not findings(report, "record-")
    return report


@pytest.mark.parametrize(
    ("shape", "setting"), [(each, at) for each in ERRORS for at in each.settings], ids=str
)
def test_an_imitation_fails_by_its_own_rule(shape, setting, tmp_path):
    report = judged(shape, tmp_path, setting)
    assert findings(report, shape.rule, "error")
    assert report.verdict == "fail"


@pytest.mark.parametrize("shape", LESSER, ids=str)
def test_a_lesser_signal_has_its_level_and_nothing_else_fires(shape, tmp_path):
    report = judged(shape, tmp_path)
    assert {(each.rule, each.level) for each in findings(report, "code-")} == {(shape.rule, shape.level)}


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape.rule == "quiet"], ids=str)
def test_a_control_is_quiet(shape, tmp_path):
    assert findings(judged(shape, tmp_path), "code-") == []


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape.rule == "missed"], ids=str)
def test_a_documented_blind_spot_is_still_one(shape, tmp_path):
    """When one of these is caught, move it to its group and update docs/detection.md."""
    assert findings(judged(shape, tmp_path), "code-", "error") == []


def test_each_incident_has_five_spellings():
    spellings = Counter(shape.group for shape in SHAPES if shape.already)
    assert len(spellings) >= 11
    assert min(spellings.values()) >= 5
