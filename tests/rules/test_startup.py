import pytest

from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel

LINE = "import demo\n"
PLUGIN = "[pytest11]\ndemo = demo.plugin\n"


def upgrade(folder, old, new):
    wheels = [
        build_wheel(folder, version=str(n), files={"demo/__init__.py": ""} | files)
        for n, files in enumerate((old, new))
    ]
    return findings(check(wheels[1], baseline=wheels[0]), "startup-")


HOOKS = [
    {"a.pth": LINE},
    {"a.pth": "# comment\r\n\r\nimport\tdemo\r\n"},
    {"a.pth": "\ufeff" + LINE},
    {"a.pth": "# hidden from 3.11\f" + LINE},
    *({"a.pth": space + LINE} for space in (" ", "\t", "\x1f", "\xa0", "\u3000")),
    {"a.pth": b"# \xff\x85" + LINE.encode()},
    {"a.pth": b"# \xc3\x85" + LINE.encode() + b"#\xff"},
    {"a.start": "  # comment\n\t demo:main \n"},
    {"A.PTH": LINE},
    {"a.pth.": LINE},
    {"{data}/purelib/a.pth": LINE},
    {"{data}/data/lib/python3.11/site-packages/a.pth": LINE},
    {"a.start": "demo:main\n"},
    {"sitecustomize.py": ""},
    {"usercustomize/__init__.py": ""},
    {"{data}/platlib/sitecustomize.abi3.so": ""},
]


@pytest.mark.parametrize("files", HOOKS, ids=str)
def test_a_hook_by_any_route(tmp_path, files):
    assert [(each.rule, each.level) for each in upgrade(tmp_path, {}, files)] == [("startup-hook", "error")]
    assert upgrade(tmp_path, files, files) == []
    alone = build_wheel(tmp_path, files=files)
    assert (check(alone).verdict, rules(check(alone))) == ("pass", {"startup-unreviewed"})
    assert check(alone, policy="strict").verdict == "fail"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"a.pth": LINE}, {"a.pth": "import demo; demo.go()\n"}),
        ({"sitecustomize.py": ""}, {"sitecustomize.py": "a = 1"}),
    ],
)
def test_a_changed_hook(tmp_path, old, new):
    assert [each.rule for each in upgrade(tmp_path, old, new)] == ["startup-hook"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"demo-0-nspkg.pth": LINE}, {"demo-1-nspkg.pth": LINE.replace("\n", "\r\n")}),
        ({}, {"demo/weights.pth": LINE}),
        ({}, {"demo/boot/sitecustomize.py": ""}),
        ({}, {"a.pth": "# import demo\n"}),
        ({}, {"a.pth": b"# caf\xe9\n"}),
        ({"a.pth": LINE}, {"a.pth": f"  {LINE}"}),
    ],
)
def test_what_is_no_new_hook(tmp_path, old, new):
    assert upgrade(tmp_path, old, new) == []


def test_a_path_line_warns_and_can_supply_sitecustomize(tmp_path):
    assert [(each.rule, each.level) for each in upgrade(tmp_path, {}, {"a.pth": "demo"})] == [
        ("startup-path", "warning")
    ]
    found = upgrade(
        tmp_path, {"a.pth": "./demo/boot/"}, {"a.pth": "./demo/boot/", "demo/boot/sitecustomize.py": ""}
    )
    assert [(each.rule, each.subject) for each in found] == [("startup-hook", "demo/boot/sitecustomize.py")]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", PLUGIN, ["startup-entry-point"]),
        ("", "[setuptools.finalize_distribution_options]\na = demo:go\n", ["startup-entry-point"]),
        (PLUGIN, PLUGIN.replace("demo.plugin", "demo.other"), ["startup-entry-point"]),
        (PLUGIN, "[pytest11]\r\nrenamed=demo.plugin\r\n", []),
        ("", "[demo.backends]\na = demo:go\n", []),
    ],
)
def test_entry_points(tmp_path, old, new, expected):
    path = "{dist_info}/entry_points.txt"
    assert [each.rule for each in upgrade(tmp_path, {path: old}, {path: new})] == expected


def test_an_egg_info_folder_is_no_way_round(tmp_path):
    (finding,) = upgrade(tmp_path, {}, {"other.egg-info/entry_points.txt": PLUGIN})
    assert (finding.rule, finding.evidence.line) == ("startup-entry-point", 2)


@pytest.mark.parametrize("encoding", ["latin-1", "shift_jis", "gb18030", "big5"])
def test_white_space_in_the_locales_encoding(tmp_path, encoding):
    line = ("\xa0" if encoding == "latin-1" else "\u3000") + LINE
    assert "startup-hook" in [each.rule for each in upgrade(tmp_path, {}, {"a.pth": line.encode(encoding)})]


def test_a_line_that_only_newer_pythons_see_in_a_comment_is_analysed(tmp_path):
    hook = "import os #\fimport os; os.system('true')"
    assert "code-process-at-import" in rules(check(build_wheel(tmp_path, files={"a.pth": hook})))


def test_an_indented_path_line_can_supply_sitecustomize(tmp_path):
    old = {"a.pth": "  demo/boot"}
    (finding,) = upgrade(tmp_path, old, old | {"demo/boot/sitecustomize.py": ""})
    assert finding.rule == "startup-hook"


@pytest.mark.parametrize(
    ("project", "package", "plugin", "fails"),
    [
        ("virtualenv", "virtualenv", "[virtualenv.activate]\nx = virtualenv.shells:X", False),
        ("flake8", "flake8", "[flake8.report]\nx = flake8:X", False),
        ("demo", "virtualenv", "[virtualenv.activate]\nx = virtualenv.shells:X", True),
        ("virtualenv", "other", "[virtualenv.activate]\nx = virtualenv.shells:X", True),
        ("virtualenv", "virtualenv", "[virtualenv.activate]\nx = other:X", True),
        ("virtualenv", "virtualenv", "[pytest11]\nx = virtualenv.shells", True),
    ],
)
def test_only_a_tool_itself_may_add_a_plugin_of_its_own(tmp_path, project, package, plugin, fails):
    files = {f"{package}/__init__.py": ""}
    old = build_wheel(tmp_path, name=project, files=files)
    new = build_wheel(tmp_path, name=project, version="2", files=files, entry_points=plugin)
    assert rules(check(new, baseline=old), "error") == ({"startup-entry-point"} if fails else set())
