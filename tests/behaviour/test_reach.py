"""What Python code newly reaches, and the rules that follow from it."""

from collections import Counter

import pytest

from tests.kit.run import check
from tests.kit.shapes import all_shapes

SHAPES = all_shapes("exposure")


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_shape_gets_its_level(shape, tmp_path):
    old, new = shape.build(tmp_path)
    result = check(new, baseline=old).results[0]
    assert not result.unfinished
    assert shape.is_met_by(result.findings), [(each.rule, each.message) for each in result.findings]


def test_each_harmful_kind_has_five_spellings():
    spellings = Counter(shape.group for shape in SHAPES if shape.rule not in ("passes", "silent"))
    assert min(spellings.values()) >= 5
