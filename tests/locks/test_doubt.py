"""Where a marker, a group or a field is in doubt the package is checked, and a contradiction is refused."""

import json

import pytest

from tests.locks.reading import LINUX, digest, left_out, read, refusal, releases, write
from wheelguard.index.target import resolve_target
from wheelguard.model.request import TargetOptions

HOST = "https://files.invalid"


def uv_lock(wheel="", marker=""):
    wheel = wheel or f'url = "{HOST}/demo-1.0-py3-none-any.whl"'
    return f"""
        version = 1
        [[package]]
        name = "app"
        source = {{ virtual = "." }}
        dependencies = [{{ name = "demo", marker = '''{marker or "os_name != 'x'"} ''' }}]
        [[package]]
        name = "demo"
        version = "1.0"
        source = {{ registry = "{HOST}/simple" }}
        wheels = [{{ {wheel} }}]
    """


def pipfile_lock(**entry):
    return json.dumps({"_meta": {}, "default": {"demo": {"version": "==1.0", **entry}}})


@pytest.mark.parametrize(
    "marker",
    [
        'platform_release >= "5.0"',
        'platform_release < "5.0"',
        '"tegra" in platform_version',
        'extra in "x"',
        'extra == ""',
        'python_version == "x"',
        'python_version ~= "3"',
        'python_version not in "3.110"',
        'python_version in "3.11.0"',
        'python_version <= "3.11.0rc1"',
        'sys_platform > "darwin"',
        'sys_platform not in "linux2 win32"',
        'os_name ~= "nt"',
        '"a" == "b"',
        '"dev" in dependency_groups',
        'os_name == "nt" or platform_release == "1"',
    ],
)
def test_a_marker_that_some_installer_may_call_true(marker):
    kernel = LINUX | {"platform_release": "6.18.44-x"}
    for name, text in [
        ("requirements.txt", f"demo==1.0; {marker}"),
        ("uv.lock", uv_lock(marker=marker)),
        ("Pipfile.lock", pipfile_lock(markers=marker)),
    ]:
        assert releases(read(text, name, kernel)) == ["demo 1.0"], name


@pytest.mark.parametrize(
    "marker",
    [
        'sys_platform == "darwin" and platform_release >= "20"',
        'python_version in "2.7 3.4"',
        'python_full_version < "3.11.3"',
        'python_full_version >= "3.12.0a1"',
        'platform_machine in "arm64 aarch64"',
        '"bsd" in sys_platform',
        'os.name == "nt"',
        'extra == "x"',
    ],
)
def test_a_marker_that_all_call_false(marker):
    assert list(left_out(read(f"demo==1.0; {marker}"))) == ["demo"]


@pytest.mark.parametrize(("python", "taken"), [("3.12", [False, True]), ("3.12.1", [False])])
def test_a_python_without_its_patch_release_settles_no_fork_on_that(python, taken):
    forks = 'demo==1; python_full_version < "3.12.4"\ndemo==2; python_full_version >= "3.12.4"'
    target = resolve_target(TargetOptions(python_version=python))
    assert [pin.in_doubt for pin in read(forks, environment=target.environment).pins] == taken


@pytest.mark.parametrize(
    "entry",
    [
        {"sys_platform": "== 'win32'"},
        {"python_version": "< '3'"},
        {"git": f"{HOST}/demo.git", "editable": True, "markers": "os_name == 'nt'"},
    ],
)
def test_what_pipenv_ignores_leaves_nothing_out(entry):
    assert releases(read(pipfile_lock(**entry), "Pipfile.lock")) == ["demo 1.0"]


@pytest.mark.parametrize("without_groups", ["pyproject.toml", "part/pyproject.toml"])
def test_the_default_groups_of_a_workspaces_root_and_members_all_count(without_groups):
    write("pyproject.toml", "")
    write("part/pyproject.toml", "")
    write(without_groups, "[tool.uv]\ndefault-groups = []")
    text = 'version = 1\nmanifest = { members = ["app", "part"] }\n'
    for name, folder in (("app", "."), ("part", "part")):
        text += f"""
            [[package]]
            name = "{name}"
            source = {{ virtual = "{folder}" }}
            dev-dependencies = {{ dev = [{{ name = "for-{name}" }}] }}
            [[package]]
            name = "for-{name}"
            version = "1"
            source = {{ registry = "{HOST}/simple" }}
        """
    assert releases(read(text, "uv.lock")) == ["for-app 1", "for-part 1"]


@pytest.mark.parametrize("linked", ["demo-1.0-py311-none-any.whl", "demo-1.0.tar.gz"])
def test_a_file_whose_name_and_link_differ_is_refused(linked):
    name, url = "demo-1.0-py3-none-win32.whl", f"{HOST}/{linked}"
    release = 'name = "demo"\nversion = "1.0"\n'
    locks = {
        "uv.lock": uv_lock(f'filename = "{name}", url = "{url}"'),
        "pdm.lock": f'metadata.lock_version = "4.5"\n[[package]]\n{release}'
        f'files = [{{ file = "{name}", url = "{url}" }}]',
        "pylock.toml": f'lock-version = "1.0"\ncreated-by = "x"\n[[packages]]\n{release}'
        f'wheels = [{{ name = "{name}", url = "{url}", hashes.sha256 = "{digest("a")[7:]}" }}]',
    }
    for path, text in locks.items():
        assert f"leads to '{linked}'" in refusal(text, path)


@pytest.mark.parametrize("linked", ["Demo-1.0-py3.py2-none-any.whl", "download?id=7"])
def test_a_link_may_spell_the_name_otherwise_or_not_at_all(linked):
    text = uv_lock(f'filename = "demo-1.0-py2.py3-none-any.whl", url = "{HOST}/{linked}"')
    assert releases(read(text, "uv.lock")) == ["demo 1.0"]


def test_poetry_may_keep_what_only_an_unchosen_extra_needs_here():
    """Solving again, it finds `shared` through the extra, and keeps it because `main` names it."""
    write(
        "pyproject.toml",
        """[project]
        dependencies = ["shared; os_name == 'nt'"]
        optional-dependencies.fast = ["speedup"]""",
    )
    entries = [
        ("shared", "os_name == 'nt' or extra == 'fast'", ""),
        ("speedup", "extra == 'fast'", 'shared = "*", apart = "*"'),
        ("apart", "extra == 'fast'", ""),
    ]
    text = "".join(
        f'''[[package]]
        name = "{name}"
        version = "1.0"
        groups = ["main"]
        markers = "{marker}"
        dependencies = {{ {needs} }}
        '''
        for name, marker, needs in entries
    )
    lock = read(text + '[extras]\nfast = ["speedup"]\n[metadata]\nlock-version = "2.1"', "poetry.lock")
    assert releases(lock) == ["shared 1.0"]


@pytest.mark.parametrize("markers", ['"<empty>"', '{ main = "<empty>" }'])
def test_poetrys_word_for_a_marker_that_is_never_true(markers):
    text = f"""
        [[package]]
        name = "demo"
        version = "1.0"
        groups = ["main"]
        dependencies.never = {{ version = "*", markers = "<empty>" }}
        [[package]]
        name = "never"
        version = "1.0"
        groups = ["main"]
        markers = {markers}
        [metadata]
        lock-version = "2.1"
    """
    write("pyproject.toml", '[project]\ndependencies = ["demo"]')
    assert releases(read(text, "poetry.lock")) == ["demo 1.0"]
