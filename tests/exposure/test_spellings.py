"""Each way to spell an exposure draws its finding, and each look-alike none."""

import pytest

from tests.kit.exposures import GROUPS, fault
from tests.kit.run import check
from tests.kit.wheels import build_wheel


@pytest.mark.parametrize("group", GROUPS)
def test_each_edit_of_a_group(tmp_path, group):
    wheel, faults = build_wheel(tmp_path), {}
    for name, edit in GROUPS[group][2].items():
        old, new = edit.build(wheel, tmp_path)
        faults[name] = fault(group, name, check(new, baseline=old).results[0])
    assert not [f"{name}: {each}" for name, each in faults.items() if each]
