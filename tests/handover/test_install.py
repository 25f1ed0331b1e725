"""`wheelguard install`, with real pip and real uv."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.kit.run import wheelguard
from tests.kit.venvs import INSTALLERS, build_sdist, make_venv, snapshot, write_lock
from tests.kit.wheels import build_wheel
from tests.locks.repository import commit_files

LOCK = ("-r", "lock.txt", "--no-index", "--find-links", "wheels")
GOOD = {"demo/__init__.py": "good = True\n"}
BACKEND = """
import glob, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    (name,) = glob.glob("*.whl")
    shutil.copy(name, folder)
    return name
"""
each_installer = pytest.mark.parametrize("installer", INSTALLERS)


@pytest.fixture
def venv(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(find_uv_bin()), os.environ["PATH"]]))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    write_lock("lock.txt", build_wheel("wheels", files=GOOD, requires=["absent; extra == 'x'"]))
    return make_venv(Path("a venv").resolve())


def install(venv, installer, *words, **options):
    return wheelguard(
        "install", *(words or LOCK), "--python", venv.python, "--installer", installer, **options
    )


def plain_sdist():
    """`plain` 1.0, whose build needs the package `backend` and copies out a wheel made here."""
    wheel = build_wheel("inner", "plain")
    sdist = build_sdist("wheels", '["backend"]', {wheel.name: wheel.read_bytes()})
    return sdist, build_wheel("wheels", "backend", files={"backend.py": BACKEND})


@each_installer
def test_a_pass_installs_and_the_environment_then_verifies(venv, installer, tmp_path):
    run = install(venv, installer, *LOCK, "--format", "json", env={"TMPDIR": tmp_path})
    assert (run.exit_code, run.json["verdict"]) == (0, "pass")
    assert (venv.site / "demo/__init__.py").read_text() == "good = True\n"
    assert (venv.site / "demo-1.0.dist-info/INSTALLER").read_text().strip() == installer
    assert not (venv.site / "demo-1.0.dist-info/direct_url.json").exists()
    assert not [*tmp_path.iterdir(), *venv.root.glob(".wheelguard-*")]
    assert wheelguard("verify", "--env", venv.root, *LOCK).exit_code == 0


def test_uvs_symlink_mode_leaves_files_that_outlive_its_cache(venv):
    assert install(venv, "uv", env={"UV_LINK_MODE": "symlink"}).exit_code == 0
    assert (venv.site / "demo/__init__.py").read_text() == "good = True\n"


@each_installer
def test_other_bytes_of_the_same_version_are_replaced(venv, installer):
    venv.install(
        installer, build_wheel("rogue", files={"demo/__init__.py": "good = False\n", "demo/extra.py": ""})
    )
    assert install(venv, installer).exit_code == 0
    assert (venv.site / "demo/__init__.py").read_text() == "good = True\n"
    assert not (venv.site / "demo/extra.py").exists()


@each_installer
def test_no_setting_redirects_the_installer(venv, installer):
    rogue = build_wheel(
        "rogue", files={"demo/__init__.py": "good = False\n"}, tag="py311.py312.py313-none-any"
    ).parent
    rogue, elsewhere = rogue.resolve(), Path("elsewhere").resolve()
    Path("pin.txt").write_text("demo==9\n")
    pin = Path("pin.txt").resolve()
    (venv.root / "pip.conf").write_text(f"[global]\nfind-links = {rogue}\ntarget = {elsewhere}\n")
    Path("uv.toml").write_text(f'[pip]\nfind-links = ["{rogue}"]\ntarget = "{elsewhere}"\n')
    Path("pip.py").write_text("")
    settings = {"PIP_TARGET": elsewhere, "PIP_DRY_RUN": 1, "PIP_CONSTRAINT": pin, "PIP_FIND_LINKS": rogue}
    settings |= {"UV_OVERRIDE": pin, "UV_FIND_LINKS": rogue, "UV_CONFIG_FILE": Path("uv.toml").resolve()}
    assert install(venv, installer, "wheels", env=settings).exit_code == 0
    assert (venv.site / "demo/__init__.py").read_text() == "good = True\n"
    assert not elsewhere.exists()


@each_installer
def test_dependencies_are_not_resolved(venv, installer):
    build_wheel("wheels", "needed")
    assert install(venv, installer, build_wheel("wheels", "needy", requires=["needed"])).exit_code == 0
    assert [path.name for path in venv.site.glob("*.dist-info")] == ["needy-1.0.dist-info"]


@pytest.mark.parametrize(
    ("spoil", "exit_code"), [(lambda path: path.write_bytes(b"other"), 1), (Path.unlink, 3)]
)
def test_any_other_verdict_leaves_the_environment_untouched(venv, spoil, exit_code):
    bad = build_wheel("wheels", "other")
    write_lock("lock.txt", "wheels/demo-1.0-py3-none-any.whl", bad)
    spoil(bad)
    before = snapshot(venv.root)
    run = install(venv, "auto")
    assert (run.exit_code, "Nothing was installed" in run.output, snapshot(venv.root)) == (
        exit_code,
        True,
        before,
    )


@each_installer
def test_an_installer_that_fails_is_no_pass(venv, installer):
    foreign = build_wheel("foreign", tag="cp39-cp39-win32")
    run = install(venv, installer, foreign, "--format", "json")
    assert (run.exit_code, run.json["verdict"]) == (3, "incomplete")
    assert f"{installer} failed" in run.json["problems"][0]
    assert "demo" in run.stderr


@each_installer
@pytest.mark.parametrize("blocked", ["alpha", "zulu"])
def test_an_installer_that_fails_midway_is_undone(venv, installer, blocked):
    extras = {"{data}/data/share/demo/old.txt": "", "demo/gone/__init__.py": ""}
    command = "[console_scripts]\ndemo = demo:main\n"
    venv.install("pip", build_wheel("old", version="0.9", files=GOOD | extras, entry_points=command))
    venv.install("pip", build_wheel("old", "bystander"))
    for name in ("alpha", "zulu"):
        build_wheel(
            "wheels", name, files={f"{name}/__init__.py": "", f"{{data}}/scripts/{name}": "#!python\n"}
        )
    (venv.site / blocked).write_text("a file where a folder must go")
    before = snapshot(venv.root)
    run = install(venv, installer, "wheels")
    assert (run.exit_code, "was put back as it was" in " ".join(run.stdout.split())) == (3, True)
    (venv.root / ".lock").unlink(missing_ok=True)  # uv's own
    assert snapshot(venv.root) == before


def test_what_cannot_be_undone_is_admitted(venv):
    (venv.site / "unowned.py").write_text("mine = True\n")
    (venv.site / "blocked").touch()
    clashing = build_wheel("clash", files={"unowned.py": "", "blocked/__init__.py": ""})
    run = install(venv, "pip", clashing, "--format", "json")
    overwritten = (venv.site / "unowned.py").read_text() == ""
    assert (run.exit_code, overwritten, "partly changed" in run.json["problems"][0]) == (3, True, True)


@each_installer
def test_a_named_sdist_is_built_with_verified_wheels_alone(venv, installer):
    sdist, backend = plain_sdist()
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\nsdists = ["plain"]\n')
    write_lock("lock.txt", sdist)
    unlocked = install(venv, installer, env={"PIP_FIND_LINKS": Path("wheels").resolve()})
    assert (unlocked.exit_code, "build requirements" in unlocked.output) == (3, True)
    write_lock("lock.txt", sdist, backend)
    assert install(venv, installer).exit_code == 0
    assert (venv.site / "plain/__init__.py").exists()
    assert wheelguard("verify", "--env", venv.root, *LOCK).exit_code == 0
    write_lock("lock.txt", sdist)
    assert install(venv, installer, *LOCK, "--no-build-isolation").exit_code == 0


def test_an_sdist_is_built_only_once_it_is_named_or_approved(venv):
    write_lock("lock.txt", *plain_sdist())
    before = snapshot(venv.root)
    assert install(venv, "auto").exit_code == 1
    Path("wheelguard.toml").write_text('version = 1\n[rules]\nlock-sdist-only = "off"\n')
    unreviewed = install(venv, "auto", *LOCK, "--format", "json")
    assert (unreviewed.exit_code, snapshot(venv.root)) == (3, before)
    assert wheelguard(*shlex.split(unreviewed.json["next_command"])[1:]).exit_code == 0
    assert install(venv, "auto").exit_code == 0


@each_installer
def test_build_requirements_are_verified_and_stay_out_of_the_environment(venv, installer):
    sdist, backend = plain_sdist()
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\nsdists = ["plain"]\n')
    write_lock("lock.txt", sdist)
    report = install(venv, installer, *LOCK, "--format", "json").json
    (how_to_lock,) = re.findall("`(printf.*)`", report["problems"][0])
    subprocess.run(f"{how_to_lock} --no-index -f wheels", shell=True, check=True, capture_output=True)
    again, good = shlex.split(report["next_command"])[1:], backend.read_bytes()
    build_wheel("wheels", "backend", files={"backend.py": ""})
    assert (wheelguard(*again).exit_code, list(venv.site.iterdir())) == (1, [])
    backend.write_bytes(good)
    run = wheelguard(*again)
    assert (run.exit_code, "Installed 1 verified package." in run.stderr) == (0, True)
    assert {each.name for each in venv.site.iterdir()} == {"plain", "plain-1.0.dist-info"}


@pytest.mark.parametrize(("installer", "folder"), [("uv", "."), ("auto", "lib")])
def test_an_allowed_commit_is_built_from_the_bytes_that_were_read(venv, installer, folder):
    wheel, (_, backend) = build_wheel("inner", "plain"), plain_sdist()
    settings = '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n'
    files = {f"{folder}/pyproject.toml": settings, f"{folder}/{wheel.name}": wheel.read_bytes()}
    url, commit = commit_files("far", files)
    Path("lock.txt").write_text(f"plain @ git+{url}@{commit}#subdirectory={folder}\n")
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\nurls = ["plain"]\n')
    run = install(venv, installer, *LOCK, "--build-requirements", write_lock("build.txt", backend))
    assert (run.exit_code, (venv.site / "plain/__init__.py").exists()) == (0, True), run.output
    assert wheelguard("verify", "--env", venv.root, *LOCK).exit_code == 0


def test_a_build_that_fails_does_not_suggest_itself(venv):
    refusing = {"backend.py": "raise SystemExit('No compiler')"}
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\nsdists = ["plain"]\n')
    write_lock("lock.txt", plain_sdist()[0], build_wheel("wheels", "backend", files=refusing))
    run = install(venv, "uv", *LOCK, "--format", "json")
    assert (run.exit_code, run.json["next_command"]) == (3, None)


def test_an_allowed_repository_is_not_left_out_in_silence(venv):
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\nurls = ["far"]\n')
    with open("lock.txt", "a") as lock:
        lock.write("far @ git+https://git.invalid/far@main\n")
    run = install(venv, "auto")
    assert (run.exit_code, "no verified file" in run.output, list(venv.site.iterdir())) == (3, True, [])


def test_the_active_environment_and_its_own_pip_are_the_default(venv):
    assert wheelguard("install", *LOCK).exit_code == 2
    seeded = make_venv(Path("seeded").resolve(), with_pip=True)
    assert wheelguard("install", *LOCK, env={"VIRTUAL_ENV": seeded.root}).exit_code == 0
    assert (seeded.site / "demo-1.0.dist-info/INSTALLER").read_text() == "pip\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [((*LOCK, "--all-platforms"), "platform"), (("wheels", "more"), "More than one file of demo")],
)
def test_wrong_usage(venv, words, cause):
    build_wheel("more", version="2.0")
    run = install(venv, "auto", *words)
    assert (run.exit_code, cause in run.stderr) == (2, True)
