"""Upgrades that the formats are tested on."""

import functools
import hashlib

from tests.kit.real import real_wheel
from tests.kit.run import check
from tests.kit.wheels import build_wheel
from wheelguard import Request, verify
from wheelguard.model.request import IndexOptions

UPGRADES = {
    "april": ("skypilot-nightly", "1.0.0.dev20250424", "1.0.0.dev20250426"),
    "august": ("skypilot-nightly", "1.0.0.dev20250829", "1.0.0.dev20250831"),
    "october": ("skypilot-nightly", "1.0.0.dev20251016", "1.0.0.dev20251017"),
    "torchx": ("torchx-nightly", "2025.7.2", "2025.7.3"),
}
# Markup for every medium at once. It names no real host or user, and nothing runs it.
MARKUP = (
    "</script></td></details><img src=//x.invalid/i onerror=window.ran=1><script>window.ran=1</script> "
    "``` `` ` | \\| @some-user #1 ![i](//x.invalid/i) [l](//x.invalid) www.x.invalid ]]> {0} {{7*7}} "
    "\x1b[2J \u202e ##[error]x [[ATTACHMENT|/x]] <!--"
)
MARKED_NAME = "demo/<img src=x onerror=window.ran=1> `a|b` @some-user ![i](i) ##[error].pth.py"


def real_pair(name):
    project, *versions = UPGRADES[name]
    return [real_wheel(project, version) for version in versions]


def reviewed(old, new, **request):
    return check(new, baseline=old, review=True, **request)


@functools.cache
def real_report(name):
    return reviewed(*real_pair(name), patch=True)


def hostile_pair(folder):
    """Markup in a file's name, in metadata, in source and in what findings quote."""
    source = f"import os\nos.system({MARKUP!r})\n# {MARKUP}\n'''\n```\n ````\n::error::x\n'''\n"
    files = {"demo/__init__.py": source, MARKED_NAME: source, "x.pth": f"import os # {MARKUP}\n"}
    metadata = f"License: {MARKUP}\nProject-URL: Home, {MARKUP}"
    requires = ['a; platform_release == "`|` @some-user <img src=x> ![i](i)"']
    old = build_wheel(folder / "old", files={"demo/__init__.py": "'''\n```\n ````\n::error::x\n'''\n"})
    return old, build_wheel(folder / "new", version="1.1", files=files, metadata=metadata, requires=requires)


def write_lock(path, wheels):
    pins = (
        "{}=={} --hash=sha256:{}\n".format(
            *wheel.name.split("-")[:2], hashlib.sha256(wheel.read_bytes()).hexdigest()
        )
        for wheel in wheels
    )
    path.write_text("# locked\n" + "".join(pins))
    return path


def lock_upgrade(folder):
    """The wheels of an old lock and a new: two change, one enters, one leaves and one stays."""
    house = folder / "wheels"
    steady = build_wheel(house, "steady")
    old = [
        build_wheel(house, "alpha", files={"alpha/a.py": "one = 1\n"}, requires=["gone"]),
        build_wheel(house, "beta", files={"beta/b.py": "two = 2\n"}),
        build_wheel(house, "gone"),
    ]
    new = [
        build_wheel(house, "alpha", "2.0", files={"alpha/a.py": "one = 'uno'\n"}, requires=["come"]),
        build_wheel(
            house, "beta", "2.0", files={"beta/b.py": "two = 'dos'\n"}, metadata="Requires-Python: >=3"
        ),
        build_wheel(house, "come", files={"come/c.py": "three = 'tres'\n"}),
    ]
    return [*old, steady], [*new, steady]


def lock_report(folder, **request):
    old, new = lock_upgrade(folder)
    index = IndexOptions(no_index=True, find_links=(str(folder / "wheels"),))
    locks = str(write_lock(folder / "old.txt", old)), str(write_lock(folder / "new.txt", new))
    return verify(Request(baseline=locks[0], locks=locks[1:], index=index, review=True, jobs=1, **request))
