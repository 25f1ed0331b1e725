"""Each tool's own logins reach its source, and no other server."""

import hashlib
import json
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.index.test_connection import secure_index, self_signed
from tests.kit.index_runs import ask, why_incomplete, write_lock
from tests.kit.wheels import build_wheel, sha256_of
from tests.locks.tools import run_tool
from wheelguard.errors import UsageError

USER, SECRET = "robot", "hunter2/hunter2"
PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["demo==1.0"]\n'
POETRY = {"POETRY_HTTP_BASIC_CORP_FEED_USERNAME": USER, "POETRY_HTTP_BASIC_CORP_FEED_PASSWORD": SECRET}
UV = {"UV_INDEX_CORP_FEED_USERNAME": USER, "UV_INDEX_CORP_FEED_PASSWORD": SECRET}
LOGIN_TOML = f'username = "{USER}"\npassword = "{SECRET}"\n'


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return str(Path(path).absolute())


def logins_seen(index):
    return {seen.headers.get("Authorization") for seen in index.requests} - {None}


@pytest.fixture
def setenv(monkeypatch):
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.abspath("config"))
    monkeypatch.setenv("POETRY_CONFIG_DIR", os.path.abspath("config"))
    return lambda variables: [monkeypatch.setenv(*each) for each in variables.items()]


@pytest.fixture
def private(index, other_index):
    for each in (index, other_index):
        each.add(build_wheel("w"))
        each.login = f"{USER}:{SECRET}"
    return index


@pytest.fixture
def keyring(monkeypatch):
    """Puts a `keyring` program on PATH that knows the login under one service's name."""

    def holding(service):
        path = write(
            "bin/keyring",
            f'#!/bin/sh\necho "$@" >> "$0.asked"\n[ "$2" = "{service}" ] || exit 1\n'
            f'[ "$3" = --mode ] && echo {USER}\necho {SECRET}\n',
        )
        os.chmod(path, 0o755)
        monkeypatch.setenv("PATH", os.path.dirname(path), prepend=os.pathsep)
        return Path(f"{path}.asked")

    return holding


def locked_by(tool, url, settings="", env=None):
    """The lock that the real tool writes for a project in `svc`."""
    table = {"uv": "uv.index", "poetry": "poetry.source", "pdm": "pdm.source"}[tool]
    source = f'[[tool.{table}]]\nname = "corp-feed"\nurl = "{url}"\n'
    more = {"uv": "default = true\n", "poetry": "", "pdm": 'include_packages = ["*"]\n'}[tool]
    write("svc/pyproject.toml", PROJECT + source + more + settings)
    run_tool(tool, "lock", cwd="svc", env=env)
    return Path(f"svc/{tool}.lock")


def test_poetry(private, other_index, setenv, keyring):
    lock = locked_by("poetry", private.url, env=POETRY)
    assert "401" in why_incomplete(ask(None, lock=lock))
    write("config/auth.toml", f"[http-basic.corp-feed]\n{LOGIN_TOML}")
    assert ask(None, lock=lock).exit_code == 0
    write("config/auth.toml", f'[http-basic.corp-feed]\nusername = "{USER}"\n')
    keyring("poetry-repository-corp-feed")
    assert ask(None, lock=lock).exit_code == 0
    setenv({"POETRY_KEYRING_ENABLED": "false"})
    assert ask(None, lock=lock).exit_code == 3
    setenv(POETRY)
    assert ask(None, lock=lock).exit_code == 0

    lock.write_text(lock.read_text().replace(private.root, other_index.root))
    assert ask(None, lock=lock).exit_code != 0
    project = lock.with_name("pyproject.toml")
    project.write_text(project.read_text().replace(private.root, other_index.root))
    setenv({"POETRY_REPOSITORIES_CORP_FEED_URL": private.url})
    assert ask(None, lock=lock).exit_code != 0
    assert other_index.requests
    assert logins_seen(other_index) == set()


def test_poetrys_certificates_serve_their_source_alone(setenv):
    with secure_index(client=self_signed("client.pem")) as index:
        files = {"CERT": os.path.abspath("server.pem"), "CLIENT_CERT": os.path.abspath("client.pem")}
        variables = {f"POETRY_CERTIFICATES_CORP_FEED_{key}": path for key, path in files.items()}
        lock = locked_by("poetry", index.url, env=variables)
        setenv(variables)
        assert ask(None, lock=lock).exit_code == 0
        setenv({"POETRY_REPOSITORIES_CORP_FEED_URL": "https://corp.invalid/simple"})
        assert "not trusted" in why_incomplete(ask(None, lock=lock))


def test_uvs_named_login_from_another_folder(private, other_index, setenv):
    lock = locked_by("uv", private.url, env=UV)
    setenv(UV)
    assert ask(None, lock=lock).exit_code == 0
    lock.write_text(lock.read_text().replace(private.root, other_index.root))
    assert ask(None, lock=lock).exit_code != 0
    project = lock.with_name("pyproject.toml")
    project.write_text(project.read_text().replace(private.root, other_index.root))
    write("config/uv/uv.toml", f'[[index]]\nname = "corp-feed"\nurl = "{private.url}"\n')
    assert ask(None, lock=lock).exit_code != 0
    assert logins_seen(other_index) == set()


def test_uvs_store(private, other_index, setenv):
    store = {"UV_CREDENTIALS_DIR": os.path.abspath("store")}
    os.mkdir("svc")
    run_tool(
        "uv", "auth", "login", private.url, "--username", USER, "--password", SECRET, cwd="svc", env=store
    )
    setenv(store)
    assert (ask(private, "demo==1.0").exit_code, ask(other_index, "demo==1.0").exit_code) == (0, 3)


def test_uvs_keyring_is_asked_only_when_it_is_switched_on(private, setenv, keyring):
    lock = locked_by("uv", private.url, 'authenticate = "always"\n', UV)
    asked = keyring(private.url)
    setenv({"PIP_NO_INPUT": "0"})
    assert (ask(None, lock=lock).exit_code, asked.exists()) == (3, False)
    private.requests.clear()
    write("config/uv/uv.toml", 'keyring-provider = "subprocess"\n')
    assert ask(None, lock=lock).exit_code == 0
    assert all("Authorization" in seen.headers for seen in private.requests)
    assert len(asked.read_text().splitlines()) == 1


@pytest.mark.parametrize("user", ["", f"{USER}@"])
@pytest.mark.parametrize(
    ("provider", "no_input", "exit_code"),
    [("subprocess", "1", 0), ("auto", "0", 0), ("auto", "1", 3), ("disabled", "0", 3)],
)
def test_pips_keyring(private, other_index, setenv, keyring, user, provider, no_input, exit_code):
    asked = keyring(urlsplit(private.url).netloc)
    setenv({"PIP_KEYRING_PROVIDER": provider, "PIP_NO_INPUT": no_input})
    assert ask(private.url.replace("://", f"://{user}"), "demo==1.0").exit_code == exit_code
    assert asked.exists() == (exit_code == 0)
    assert (ask(other_index, "demo==1.0").exit_code, logins_seen(other_index)) == (3, set())


def test_a_lock_cannot_pass_the_keyring_an_option(private, setenv, keyring):
    asked = keyring("nothing")
    setenv({"PIP_KEYRING_PROVIDER": "subprocess"})
    header = "-i " + private.url.replace("://", "://--keyring-path=x@")
    assert ask(None, lock=write_lock(pins={"demo==1.0": Path("w").iterdir()}, header=header)).exit_code == 3
    assert "--keyring-path" not in asked.read_text()


def test_pdm(private, other_index, setenv):
    config = write("pdm/config.toml", f'[pypi]\nurl = "{private.url}"\n[pypi.corp-feed]\n{LOGIN_TOML}')
    settings = {"PDM_CONFIG_FILE": config, "PDM_IGNORE_STORED_INDEX": "1", "PDM_PYTHON": sys.executable}
    lock = locked_by("pdm", private.url, env=settings)
    assert ask(None, lock=lock).exit_code == 3
    setenv(settings)
    assert ask(None, lock=lock).exit_code == 0
    write(config, f'[pypi.corp-feed]\nurl = "{private.url}"\n{LOGIN_TOML}')
    project = lock.with_name("pyproject.toml")
    project.write_text(project.read_text().replace(private.root, other_index.root))
    assert (ask(None, lock=lock).exit_code != 0, logins_seen(other_index)) == (True, set())


def test_pipenvs_variables_from_the_dotenv_file(private, other_index, setenv):
    url = private.url.replace("://", "://${FEED_USER}:${FEED_PASSWORD}@")
    write(
        "svc/Pipfile",
        f'[[source]]\nname = "corp"\nurl = "{url}"\nverify_ssl = true\n[packages]\ndemo = "*"\n',
    )
    entry = {"version": "==1.0", "hashes": [f"sha256:{sha256_of(next(Path('w').iterdir()))}"]}
    meta = {"pipfile-spec": 6, "sources": [{"name": "corp", "url": url, "verify_ssl": True}]}
    asked = {"_meta": {"sources": meta["sources"], "requires": {}}, "default": {"demo": "*"}, "develop": {}}
    compact = json.dumps(asked, sort_keys=True, separators=(",", ":"))
    meta["hash"] = {"sha256": hashlib.sha256(compact.encode()).hexdigest()}
    lock = write("svc/Pipfile.lock", json.dumps({"_meta": meta, "default": {"demo": entry}, "develop": {}}))
    assert ask(None, lock=lock).exit_code == 3
    write("svc/.env", f"FEED_USER={USER} # ours\r\nexport FEED_PASSWORD='{SECRET}'\r\n")
    assert ask(None, lock=lock).exit_code == 0

    setenv({"FEED_USER": USER, "FEED_PASSWORD": "hunter2"})
    write(
        lock, Path(lock).read_text().replace(urlsplit(private.url).netloc, urlsplit(other_index.url).netloc)
    )
    with pytest.raises(UsageError, match="Pipfile does not name its server"):
        ask(None, lock=lock)
    assert other_index.requests == []
