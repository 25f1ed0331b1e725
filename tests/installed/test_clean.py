"""What pip and uv leave behind is clean."""

import io
import os
import shutil
import sys
import zipfile
from importlib import resources
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.kit.run import findings, rules, wheelguard
from tests.kit.venvs import INSTALLERS, Venv, find_python, make_venv, run, snapshot, write_lock
from tests.kit.wheels import build_wheel, record_text, repack
from tests.locks.tools import run_tool

COMMAND = "[console_scripts]\ndemo = demo:main\n"
each_installer = pytest.mark.parametrize("installer", INSTALLERS)


def assert_clean(inspect, root):
    for lock in (False, True):
        report = inspect(root, lock)
        assert [each for each in findings(report) if each.level != "note"] == []
        assert report.verdict == "pass"
    return report


@each_installer
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_a_fresh_environment_is_clean_also_after_use(inspect, demo, installer, version):
    maker = "uv" if installer == "uv" else "venv"
    venv = make_venv(Path("venv").resolve(), maker=maker, python=find_python(version))
    venv.install(installer, demo)
    run(venv.root / "bin/demo")
    run(venv.python, "-OO", "-c", "import demo")
    (result,) = assert_clean(inspect, venv.root).results
    assert (result.name, result.version, result.trust) == ("demo", "1.0", ("lock-hash",))


def test_the_packages_and_the_hook_of_a_seeded_environment_are_clean(inspect, demo):
    venv = make_venv(Path("venv").resolve(), with_pip=True)
    run(venv.python, "-m", "pip", "install", "--no-index", demo)
    assert "installed-unlocked" in rules(assert_clean(inspect, venv.root), "note")


def test_the_rows_that_virtualenv_writes_for_its_seeds(inspect, venv):
    command = venv.root / "bin/demo-3.11"
    shebang = (venv.root / "bin/demo").read_text().splitlines()[0]
    launcher = "import sys\nif __name__ == '__main__':\n    from demo import main\n    sys.exit(main())\n"
    command.write_text(f"{shebang}\n{launcher}")
    (venv.site / "demo-1.0.virtualenv").touch()
    with open(venv.site / "demo-1.0.dist-info/RECORD", "a") as record:
        record.write(
            "../../../bin/demo-3.11,,\ndemo-1.0.virtualenv,,\ndemo/__pycache__,,\ndemo/pure.x.pyc,,\n"
        )
    assert_clean(inspect, venv.root)
    command.write_text(command.read_text() + "import this\n")
    assert rules(inspect(venv.root)) == {"installed-modified"}


def test_a_bundled_wheel_that_was_patched_without_its_record(inspect):
    bundled = Path("base/lib/python{}.{}/ensurepip/_bundled".format(*sys.version_info))
    patched = repack(
        build_wheel("plain", "pip"), bundled, {"pip/__init__.py": "# patched"}, regenerate_record=False
    )
    venv = make_venv(Path("venv").resolve())
    venv.install("uv", patched)
    Path("base/bin").mkdir()
    with open(venv.root / "pyvenv.cfg", "a") as settings:
        settings.write(f"home = {Path('base/bin').resolve()}\n")
    assert rules(inspect(venv.root)) == rules(inspect(venv.root), "note") == {"installed-patched"}
    (venv.site / "pip/__init__.py").write_text("# patched again")
    assert rules(inspect(venv.root)) == {"installed-modified"}


def test_uvs_own_hook_is_known_by_its_content(inspect, demo):
    venv = make_venv(Path("venv").resolve(), maker="uv", python=find_python("3.9"))
    venv.install("uv", demo)
    assert_clean(inspect, venv.root)
    for name in ("_virtualenv.py", "_virtualenv.pth"):
        with open(venv.site / name, "a") as file:
            file.write("\nimport this\n")
    assert {each.subject for each in findings(inspect(venv.root), "installed-unowned-hook")} == {
        "_virtualenv.py",
        "_virtualenv.pth",
    }


@each_installer
@pytest.mark.parametrize("name", ["with space", "it's a", "a $b", "é" * 70, "(long)" * 30])
def test_paths_that_need_a_shell_to_start_python(inspect, demo, installer, name):
    venv = make_venv(Path(name).resolve())
    venv.install(installer, demo)
    assert_clean(inspect, venv.root)
    command = venv.root / "bin/demo"
    command.write_text(command.read_text().replace("exec' ", "exec' $(true)", 1))
    assert rules(inspect(venv.root, True), "error") == {"installed-modified"}


@pytest.mark.parametrize(
    "word", ["\"{bin}/''';import this;'''/../python\"", "true;{bin}/python", "env {bin}/python"]
)
def test_a_shell_line_that_holds_more_than_a_path(inspect, venv, word):
    line = f"'''exec' {word.format(bin=venv.root / 'bin')} \"$0\" \"$@\""
    venv.forge("../../../bin/tool.py", f"#!/bin/sh\n{line}\n' '''\nprint('tool')\n")
    assert rules(inspect(venv.root, True)) == {"installed-modified"}


def test_a_prefix_that_debians_pip_filled(inspect, demo):
    if not os.path.isdir("/usr/lib/python3/dist-packages/pip"):
        pytest.skip("Debian's python3-pip is not installed")
    run("/usr/bin/python3", "-m", "pip", "install", "--no-index", "--prefix", "folder", demo)
    assert assert_clean(inspect, "folder") == inspect("folder/local", True)
    next(Path("folder").rglob("demo.h")).write_text("edited")
    assert rules(inspect("folder")) == rules(inspect("folder", True)) == {"installed-modified"}


def test_what_virtualenv_and_poetry_leave(inspect):
    Path("app/app").mkdir(parents=True)
    Path("app/app/__init__.py").touch()
    Path("app/pyproject.toml").write_text(
        f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\nscripts.app = "app:main"\n'
        f'dependencies = ["demo @ {build_wheel(Path("w").resolve(), entry_points=COMMAND).as_uri()}"]\n'
    )
    venv = Venv(Path("it's a venv").resolve())
    run_tool("virtualenv", venv.root, cwd="app")
    run_tool(
        "poetry",
        "install",
        cwd="app",
        env={"VIRTUAL_ENV": str(venv.root), "POETRY_VIRTUALENVS_CREATE": "true"},
    )
    policy = '[rules]\ninstalled-bytecode = "off"'
    report = inspect(venv.root, locks=("app/poetry.lock",), policy=policy)
    assert [each.rule for each in findings(report) if each.level != "note"] == []
    assert report.verdict == "pass"
    assert {each.name for each in report.results} >= {"app", "demo"}
    venv.forge("demo/__init__.py", "edited = True")
    assert rules(inspect(venv.root, locks=("app/poetry.lock",), policy=policy), "error") == {
        "installed-modified"
    }


def test_a_relocatable_environment_of_links(inspect, demo):
    venv = make_venv(Path("venv").resolve(), "--relocatable", maker="uv")
    command = [
        find_uv_bin(),
        "pip",
        "install",
        "-p",
        venv.python,
        "--link-mode",
        "symlink",
        "--compile-bytecode",
    ]
    run("env", "-u", "UV_NO_CACHE", *command, "--cache-dir", "cache", demo)
    assert (venv.site / "single.py").is_symlink()
    assert_clean(inspect, venv.root.rename("moved"))


@each_installer
@pytest.mark.parametrize("option", ["--target", "--prefix"])
def test_a_folder_that_is_no_virtual_environment(inspect, demo, installer, option):
    start = [sys.executable, "-m", "pip"] if installer == "pip" else [find_uv_bin(), "pip"]
    python = ["--python", sys.executable] * (installer == "uv")
    run(*start, "install", *python, "--no-index", option, "folder", demo)
    assert_clean(inspect, "folder")


def test_a_copied_environment_passes_and_says_where_its_commands_lead(inspect, venv):
    shutil.copytree(venv.root, "copy", symlinks=True)
    report = inspect("copy", True)
    assert (report.verdict, rules(report)) == ("pass", {"installed-interpreter"})


def test_the_environment_may_be_named_by_its_parts(inspect, venv):
    assert inspect(venv.python, True) == inspect(venv.site, True) == inspect(venv.root, True)


@each_installer
@pytest.mark.parametrize(
    "hook",
    [
        "{project}",
        "import __editable___mine_finder; __editable___mine_finder.install()",
        "import _mine_editable_loader; _mine_editable_loader.init()",
    ],
)
def test_an_editable_install(inspect, venv, demo, installer, hook):
    project = Path("project").resolve()
    files = {"mine.pth": hook.format(project=project), "__editable___mine_finder.py": "def install(): pass\n"}
    wheel = build_wheel(project, "mine", files=files)
    (project / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "be"\nbackend-path = ["."]\n'
    )
    (project / "be.py").write_text(
        f"import shutil\ndef build_editable(folder, *_, **__):\n    shutil.copy({wheel.name!r}, folder)\n"
        f"    return {wheel.name!r}\n"
    )
    venv.install(installer, "-e", project)
    report = inspect(venv.root)
    assert (findings(report), "mine" in [each.name for each in report.not_checked]) == ([], True)
    assert rules(inspect(venv.root, True)) == {"installed-unlocked"}
    shutil.copy(demo, ".")
    Path("lock.txt").write_text(demo.with_name("lock.txt").read_text() + "-e ./project\n")
    assert findings(inspect(venv.root, "lock.txt")) == []
    venv.forge(
        "mine.pth", "import _mine_editable_loader; _mine_editable_loader.init(); 1", "mine-1.0.dist-info"
    )
    assert rules(inspect(venv.root, "lock.txt")) == {"startup-unreviewed"}
    with open(project / "pyproject.toml", "a") as settings:
        settings.write('[project]\nname = "another"\n')
    assert "installed-unlocked-hook" in rules(inspect(venv.root, "lock.txt"), "error")


def test_a_project_installed_by_setup_py_develop(inspect, venv):
    (venv.site / "mine.egg-link").write_text("/src/mine\n.")
    (venv.site / "easy-install.pth").write_text("/src/mine\n")
    assert findings(inspect(venv.root)) == []
    (venv.site / "easy-install.pth").write_text("/src/mine\n/src/other\n")
    assert rules(inspect(venv.root)) == {"installed-unowned-hook"}


def test_two_packages_that_share_a_path(inspect):
    wheels = [
        build_wheel("wheels", name, files={"shared/__init__.py": f"# {name}\n"}) for name in ("one", "two")
    ]
    venv = make_venv(Path("venv").resolve())
    for wheel in wheels:
        venv.install("uv", wheel)
    for lock in (False, write_lock("wheels/lock.txt", *wheels)):
        report = inspect(venv.root, lock)
        assert (report.verdict, rules(report) - {"file-shadows-package"}) == (
            "pass",
            {"installed-overwritten"},
        )


def test_the_wheel_that_was_installed_is_the_one_compared(inspect):
    plain = build_wheel("wheels", tag="py3-none-any")
    better = build_wheel("wheels", files={"demo/fast.py": ""}, tag="py311.py312.py313.py314-none-any")
    venv = make_venv(Path("venv").resolve())
    venv.install("uv", plain)
    first, second = write_lock("wheels/lock.txt", plain, better).read_text().splitlines()
    Path("wheels/lock.txt").write_text(f"{first} {second.split()[1]}\n")
    report = inspect(venv.root, "wheels/lock.txt")
    assert (findings(report), report.results[0].filename) == ([], plain.name)


def windows_launcher(source):
    """As pip makes one: its launcher program, a #! line and a ZIP archive."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("__main__.py", source)
    program = resources.files("pip._vendor.distlib").joinpath("t64.exe").read_bytes()
    return program + b'#!"C:\\venv\\Scripts\\python.exe"\r\n' + archive.getvalue()


@pytest.mark.parametrize(("addition", "found"), [("", set()), ("import this\n", {"installed-modified"})])
def test_a_windows_layout(inspect, addition, found):
    wheel = build_wheel(
        "wheels", tag="cp312-cp312-win_amd64", entry_points="[console_scripts]\ndemo = demo:main\n"
    )
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if not name.endswith("RECORD")}
    source = (
        f"import sys\n{addition}from demo import main\nif __name__ == '__main__':\n    sys.exit(main())\n"
    )
    files["../../Scripts/demo.exe"] = windows_launcher(source)
    files["demo-1.0.dist-info/RECORD"] = record_text(files.items(), "demo-1.0.dist-info").encode()
    files |= {"../../pyvenv.cfg": b"include-system-site-packages = false\r\nversion = 3.12.1\r\n"}
    files |= {
        f"../../Scripts/{name}": b""
        for name in ("python.exe", "pythonw.exe", "Activate.ps1", "deactivate.bat")
    }
    for name, data in files.items():
        path = Path(os.path.normpath(f"venv/Lib/site-packages/{name}"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    assert findings(inspect("venv")) == []
    report = inspect("venv", write_lock("wheels/lock.txt", wheel))
    assert (rules(report), report.results[0].filename) == (found, wheel.name)


def test_nothing_in_the_environment_is_run_or_changed(venv, demo):
    venv.python.unlink()
    venv.python.write_text(f"#!/bin/sh\ntouch {venv.root}/started\n")
    venv.python.chmod(0o755)
    before = snapshot(venv.root)
    for words in ((), ("-r", demo.with_name("lock.txt"), "--no-index", "--find-links", demo.parent)):
        assert wheelguard("verify", "--env", venv.root, *words).exit_code == 0
    assert snapshot(venv.root) == before


@pytest.mark.parametrize(
    ("words", "exit_code", "cause"),
    [
        (["absent"], 2, "does not exist"),
        (["."], 2, "not a Python environment"),
        (["empty", "--python", "empty"], 2, "never starts an interpreter"),
        (["empty"], 3, "No packages are installed"),
    ],
)
def test_what_is_no_environment(words, exit_code, cause):
    make_venv("empty")
    done = wheelguard("verify", "--env", *words)
    assert (done.exit_code, cause in done.output) == (exit_code, True)


def test_the_locks_own_project_is_expected(inspect, venv, demo):
    venv.forge("mine.py", "", "mine-1.0.dist-info")
    Path("mine").mkdir()
    Path("mine/pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1.0"\n')
    Path("lock.txt").write_text(demo.with_name("lock.txt").read_text() + "-e ./mine#egg=mine\n")
    shutil.copy(demo, ".")
    assert findings(inspect(venv.root, "lock.txt")) == []
