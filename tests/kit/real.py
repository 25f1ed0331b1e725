"""Published files, named by sha256 in fixtures/*.tsv, downloaded once and cached."""

import csv
import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import requests
from pypi_simple import PYPI_SIMPLE_ENDPOINT, PyPISimple

from wheelguard.support.atomic import write_atomically

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("WHEELGUARD_TEST_CACHE") or ROOT / ".cache" / "wheels")
# Tests change the environment, and downloads need the one that the run began with.
_ENVIRONMENT = dict(os.environ)


def manifest(name):
    with open(ROOT / "fixtures" / name, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@functools.cache
def _rows():
    rows = [row for path in sorted((ROOT / "fixtures").glob("*.tsv")) for row in manifest(path.name)]
    return [row for row in rows if {"project", "version", "filename", "sha256"} <= row.keys()]


@functools.cache
def _pip_setting(key):
    from_environment = _ENVIRONMENT.get(f"PIP_{key.upper().replace('-', '_')}")
    command = [sys.executable, "-m", "pip", "config", "get", f"global.{key}"]
    return (
        from_environment
        or subprocess.run(command, env=_ENVIRONMENT, capture_output=True, text=True).stdout.strip()
    )


def index_url():
    """The package index that this machine's pip uses."""
    return _pip_setting("index-url") or PYPI_SIMPLE_ENDPOINT


def _download(row):
    with requests.Session() as session:
        session.verify = _pip_setting("cert") or True
        retries = requests.adapters.Retry(
            total=4, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504)
        )
        session.mount("https://", requests.adapters.HTTPAdapter(max_retries=retries))
        page = PyPISimple(index_url(), session=session).get_project_page(row["project"], timeout=180)
        reply = session.get(
            next(each.url for each in page.packages if each.filename == row["filename"]), timeout=180
        )
        reply.raise_for_status()
        return reply.content


def _fetch(row):
    path = CACHE / row["sha256"][:16] / row["filename"]
    if not path.exists() or hashlib.sha256(path.read_bytes()).hexdigest() != row["sha256"]:
        data = _download(row)
        assert hashlib.sha256(data).hexdigest() == row["sha256"], f"{row['filename']} is not the pinned file"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    return path


def real_file(filename):
    """The cached file, alone in its folder. Copy it before putting anything beside it."""
    return _fetch(next(row for row in _rows() if row["filename"] == filename))


def real_wheel(project, version):
    wheels = (row for row in _rows() if row["filename"].endswith(".whl"))
    return _fetch(next(row for row in wheels if (row["project"], row["version"]) == (project, version)))
