"""One review of a package that enters a lock serves every platform's wheel of that pin."""

import pytest

from tests.kit.binaries import elf
from tests.kit.index_runs import ask, write_lock
from tests.kit.run import rules
from tests.kit.wheels import build_wheel
from wheelguard import IndexOptions, Request, TargetOptions, approve

HOUSE = {"no_index": True, "find_links": ("house",)}


def native(machine, **more):
    files = {f"demo/_speed.cpython-311-{machine}-linux-gnu.so": elf(), "demo/__init__.py": ""} | more
    return build_wheel("house", files=files, tag=f"cp311-cp311-manylinux_2_17_{machine}")


def target(machine):
    return TargetOptions(platforms=(f"manylinux_2_28_{machine}",), python_version="3.11")


def lock(*wheels):
    other = {"other==1.0": [build_wheel("house", "other")]}
    write_lock("old.txt", other)
    write_lock(pins=other | {"demo==1.0": wheels})


def errors(machine, **more):
    report = ask(None, lock="lock.txt", baseline="old.txt", target=target(machine), options=HOUSE, **more)
    return {each.rule for result in report.results for each in result.findings if each.blocks}, report


def approve_on_x86():
    request = Request(
        locks="lock.txt", baseline="old.txt", target=target("x86_64"), index=IndexOptions(**HOUSE), jobs=1
    )
    assert approve(request, "Read it").added


def test_an_approval_on_one_platform_lets_the_package_in_on_another():
    lock(native("x86_64"), native("aarch64"))
    assert errors("aarch64")[0] == {"lock-package-added", "file-type-new"}
    approve_on_x86()
    assert errors("aarch64")[1].verdict == "pass"


def test_it_does_not_reach_a_wheel_that_the_lock_accepts_only_later():
    lock(first := native("x86_64"), native("aarch64"))
    approve_on_x86()
    lock(first, native("aarch64", **{"demo/more.py": ""}))
    assert errors("aarch64")[0] == {"lock-package-added", "file-type-new"}


@pytest.mark.parametrize(
    ("files", "rule"), [({"a.pth": "import os\n"}, "startup-hook"), ({"demo/a.txt": elf()}, "file-disguised")]
)
def test_the_other_wheel_still_answers_for_its_own_content(files, rule):
    lock(native("x86_64"), native("aarch64", **files))
    approve_on_x86()
    assert rule in errors("aarch64")[0]


def test_allow_covers_the_native_code_of_a_package_that_enters():
    lock(native("x86_64"))
    _, report = errors("x86_64", policy='[dependencies]\nallow = ["demo"]')
    assert (report.verdict, "file-type-new" in rules(report, "note")) == ("pass", True)
