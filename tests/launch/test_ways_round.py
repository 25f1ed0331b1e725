"""What is seen before the command starts."""

import json
import os
import shlex
from pathlib import Path

import pytest

import wheelguard
from tests.kit.wheels import build_wheel
from wheelguard.launch.survey import Survey

WHEEL = "wheels/demo-1.0-py3-none-any.whl"
GIT = "https://git.example.invalid/demo"
PROJECT = '[project]\nname = "app"\nversion = "1"\n'


@pytest.fixture(autouse=True)
def _wheels():
    build_wheel("wheels")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("command", "files", "said"),
    [
        ("pip install --proxy= demo", {}, "--proxy"),
        ("pip3.11 --prox http://proxy.invalid install demo", {}, "--proxy"),
        ("python -Im pip install --no-proxy-env demo", {}, "--no-proxy-env"),
        ("python3 -mpip --isolated install demo", {}, "--isolated"),
        ("nice -n 5 env A=1 pip install --cache-dir c demo", {}, "--cache-dir"),
        ("pipx install --pip-args '--cache-dir c' demo", {}, "--cache-dir"),
        ("poetry run pip install --isolated demo", {}, "--isolated"),
        ("uv run --no-project --python 3.11 pip install --isolated demo", {}, "--isolated"),
        ("pdm sync", {"pdm.toml": "[install]\ncache = true"}, "hardlink"),
        ("sudo pip install demo", {}, "sudo"),
        ("env -i pip install demo", {}, "env -i"),
        ("env no_proxy=* pip install demo", {}, "no_proxy"),
        ("bash -ec 'unset HTTPS_PROXY; pip install demo'", {}, "HTTPS_PROXY"),
        ("sh -c 'UV_NO_CACHE=0 uv sync'", {}, "UV_NO_CACHE"),
        ("sh -c 'PIP_FIND_LINKS=wheels pip install demo'", {}, "PIP_FIND_LINKS"),
        ("sh -c 'cd sub && pip install -r r.txt'", {"sub/r.txt": "-f ../wheels"}, "r.txt, line 1"),
        (
            "pip install -qUr r.txt",
            {"r.txt": "-c a/c.txt", "a/c.txt": "\n--find-l ../wheels"},
            "c.txt, line 2",
        ),
        ("pip install -rr.txt", {"r.txt": "-f wheels\r\n".encode("utf-16")}, "wheels as a source"),
        ("pip install -r a/r.txt", {"a/r.txt": "-f wheels"}, "wheels as a source"),
        ("uv pip sync --system r.txt", {"r.txt": "--extra-index-url wheels"}, "wheels as a source"),
        ("uv pip install -r -", {}, "standard input"),
        ("pip install -r /dev/stdin", {}, "/dev/stdin"),
        ("pip lock -f wheels demo", {}, "wheels as a source"),
        ("uv add --index mine=wheels demo", {}, "wheels as a source"),
        ("uv pip install demo", {"uv.toml": '[pip]\nfind-links = ["wheels"]'}, "uv.toml"),
        ("uv pip install demo", {"uv.toml": 'https-proxy = "http://proxy.invalid"'}, "https-proxy"),
        ("uv --config-file u.toml sync", {"u.toml": '[[index]]\nurl = "wheels"'}, "u.toml"),
        ("uv --directory a sync", {"a/uv.lock": '[[package]]\nsource = {registry = "../wheels"}'}, "uv.lock"),
        ("make", {"uv.lock": '[[package]]\nsource = {registry = "wheels"}'}, "uv.lock"),
        ("uv run s.py", {"s.py": '# /// script\n# [tool.uv]\n# find-links = ["wheels"]\n# ///\n'}, "s.py"),
        (f"pip install git+{GIT}", {}, "--allow-host git.example.invalid"),
        ("uvx --from 'demo @ git+ssh://git@git.example.invalid/d' demo", {}, "host git.example.invalid"),
        ("uv pip install --system git+file:///nowhere", {}, "--allow-host localhost"),
        ("pip install -r r.txt", {"r.txt": f"-e hg+{GIT}#egg=demo"}, "r.txt, line 1"),
        ("pip install -e .[a]", {"pyproject.toml": f'{PROJECT}dependencies = ["d @ git+{GIT}"]'}, GIT),
        ("pip install ./a", {"a/pyproject.toml": f'[build-system]\nrequires = ["d@git+{GIT}"]'}, GIT),
        ("uv sync", {"pyproject.toml": f'{PROJECT}[tool.uv.sources]\nd = {{git = "{GIT}"}}'}, GIT),
        ("poetry -C a install", {"a/poetry.lock": f'[[package]]\nsource = {{type="git", url="{GIT}"}}'}, GIT),
        ("pdm sync", {"pdm.lock": '[[package]]\ngit = "git@git.example.invalid:d"'}, "host git.example.inv"),
        ("pipenv sync", {"Pipfile.lock": json.dumps({"default": {"d": {"git": GIT}}})}, GIT),
        ("pip install -r pylock.toml", {"pylock.toml": f'[[packages]]\nvcs = {{url = "{GIT}"}}'}, GIT),
    ],
)
def test_a_way_round_that_cannot_be_closed_is_refused(command, files, said):
    write(files)
    with pytest.raises(wheelguard.UsageError) as refusal:
        Survey(shlex.split(command), [])
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("uv run make -f wheels", {}),
        ("uv run --frozen pytest --isolated -r a", {}),
        ("uvx ruff check --cache-dir wheels", {}),
        ("uv sync --extra wheels --index mine --cache-dir c", {}),
        ("pip install --pre --no-cache-dir -r absent.txt -r loop.txt", {"loop.txt": "-r loop.txt"}),
        ("pip install demo", {"uv.toml": 'find-links = ["wheels"]'}),
        ("uv --no-config pip install demo", {"uv.toml": 'find-links = ["wheels"]'}),
        ("uv pip install demo", {"pyproject.toml": f'{PROJECT}[tool.uv.sources]\nd = {{git = "{GIT}"}}'}),
        ("make", {"pyproject.toml": f'{PROJECT}dependencies = ["d @ git+{GIT}"]'}),
        ("make", {"pyproject.toml": PROJECT + 'authors = [{email = "git@example.invalid"}]'}),
        ("uv sync", {"pyproject.toml": PROJECT + 'authors = [{email = "git@example.invalid"}]'}),
        ("uv sync", {"pyproject.toml": f'{PROJECT}urls = {{git = "{GIT}.git"}}'}),
        ("poetry install", {"pyproject.toml": '[tool.poetry.dependencies]\nsvn = "^1.0"'}),
        ("poetry install", {"poetry.lock": f'[[package]]\nextras = {{a = ["d @ git+{GIT}"]}}'}),
        ("poetry lock", {"poetry.lock": "<<<<<<< HEAD\n"}),
        ("sh -c 'echo \"unfinished'", {}),
    ],
)
def test_an_ordinary_command_starts(command, files):
    write(files)
    survey = Survey(shlex.split(command), [])
    assert survey.archives == survey.repositories == []


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (f"pip install {WHEEL}[extra]", {}),
        (f"uv pip install --system {WHEEL}", {}),
        (f"uv run --with {WHEEL} python", {}),
        ("sh -c 'pip install wheels/*.whl'", {}),
        ("sh -c 'pip install ~/wheels/*.whl'", {}),
        (f"sh -c '2>&1 pip install {WHEEL}'", {}),
        (f"conda run -n app python -m pip install {WHEEL}", {}),
        (f"timeout -s KILL 60 pip install {WHEEL}", {}),
        ("pip install -r r.txt", {"r.txt": f"demo @ file:{WHEEL} ; os_name != 'x' --hash=sha256:00"}),
        ("uv sync --frozen", {"uv.lock": f'[[package]]\nsource = {{path = "{WHEEL}"}}'}),
        ("poetry install", {"poetry.lock": f'[[package]]\nsource = {{type = "file", url = "{WHEEL}"}}'}),
        (
            "pdm install",
            {"pyproject.toml": f'{PROJECT}dependencies = ["d @ file:///${{PROJECT_ROOT}}/{WHEEL}"]'},
        ),
        ("pipenv install", {"Pipfile": f'[packages]\ndemo = {{file = "{WHEEL}"}}'}),
    ],
)
def test_a_local_file_is_seen(command, files, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    write(files)
    assert [os.path.abspath(each) for each in Survey(shlex.split(command), []).archives] == [
        os.path.abspath(WHEEL)
    ]


@pytest.mark.parametrize(
    "variable", ["PIP_CONSTRAINT", "PIP_REQUIREMENT", "UV_OVERRIDE", "UV_BUILD_CONSTRAINT"]
)
def test_a_file_that_a_variable_names_is_read(variable, monkeypatch):
    write({"c.txt": "-f wheels"})
    monkeypatch.setenv(variable, "c.txt")
    with pytest.raises(wheelguard.UsageError, match=r"c\.txt"):
        Survey(["make"], [])


@pytest.mark.parametrize(
    ("command", "options", "said"),
    [
        (
            ["uv", "lock"],
            {"request": wheelguard.Request(index=wheelguard.IndexOptions(index_url="wheels"))},
            "lock",
        ),
        ([], {}, "no command"),
        ("pip install demo", {}, "list of words"),
        (["no-such-program"], {}, "Cannot run no-such-program"),
        (["true"], {"allow_hosts": "https://a.invalid"}, "not a host"),
    ],
)
def test_a_wrong_request_is_explained(command, options, said):
    with pytest.raises(wheelguard.UsageError, match=said):
        wheelguard.run(command, **options)
