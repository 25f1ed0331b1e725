import os
import subprocess
import sys
from pathlib import Path

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from wheelguard.errors import UsageError
from wheelguard.index import installer_config
from wheelguard.index.settings import Settings
from wheelguard.model.lock import Location, Lock, Pin
from wheelguard.model.request import IndexOptions

A, B, C = (f"https://{name}.invalid/simple" for name in "abc")


@pytest.fixture(autouse=True)
def _only_this_tests_files(monkeypatch, no_configured_index):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.delenv("UV_NO_CONFIG")
    for variable in ("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(variable, os.path.abspath(variable))


def rounds(lock=None, bound=None, **options):
    lock = Lock(path="lock", format="test", pins=(), **lock) if lock else None
    pin = Pin(name="demo", version="1", location=Location("lock", 1), origin=bound)
    return [[source.label for source in each] for each in Settings(IndexOptions(**options)).rounds(lock, pin)]


def test_options_beat_the_lock_which_beats_the_configuration(monkeypatch):
    assert rounds() == [[PYPI_SIMPLE_ENDPOINT.rstrip("/")]]
    monkeypatch.setenv("PIP_INDEX_URL", C)
    assert rounds() == [[C]]
    assert rounds({"index_url": B}) == [[B]]
    assert rounds({"index_url": B}, bound=A) == [[A]]
    assert rounds({"index_url": B}, bound=C, index_url=A) == [[A]]


def test_a_main_index_hides_the_extra_indexes_of_weaker_layers(monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", B)
    assert rounds(index_url=A) == [[A]]


def test_an_extra_index_adds_to_the_next_layer():
    assert rounds({"index_url": B}, extra_index_urls=(A, B + "/")) == [[A, B]]


def test_the_lock_decides_between_the_indexes_of_the_options():
    assert rounds(bound=B, index_url=A, extra_index_urls=(B,)) == [[B]]


def test_a_folder_comes_before_the_indexes_of_weaker_layers():
    assert rounds({"index_url": A}, find_links=(".",)) == [[os.getcwd()], [A]]
    assert rounds({"index_url": A}, find_links=(".",), no_index=True) == [[os.getcwd()]]
    assert rounds(index_url=A, find_links=(".",)) == [[A, os.getcwd()]]


@pytest.mark.parametrize("option", [{"find_links": ("absent",)}, {"index_url": "a.invalid/simple"}])
def test_a_missing_path_in_the_options_is_a_usage_error(option):
    with pytest.raises(UsageError, match="does not exist"):
        rounds(**option)


def test_an_empty_index_option_does_not_fall_back_to_the_public_index():
    with pytest.raises(UsageError, match="empty"):
        rounds(index_url="")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pip_files_and_variables(monkeypatch, encoding):
    text = f"[global]\nindex_url = {C}\nextra-index-url =\n  {B}\n  {C}\n[install]\nindex-url = {A}\n"
    Path("pip.conf").write_text(text, encoding=encoding, newline="\r\n")
    monkeypatch.setattr(installer_config, "_pip_files", lambda _: ["pip.conf"])
    assert rounds() == [[A, B, C]]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", C)
    assert rounds() == [[A, C]]


@pytest.mark.skipif(sys.platform != "linux", reason="the folders are Linux's")
def test_pip_reads_the_same_files_in_the_same_order(monkeypatch):
    monkeypatch.delenv("PIP_CONFIG_FILE")
    for folder, url in (("XDG_CONFIG_DIRS", A), ("XDG_CONFIG_HOME", B)):
        Path(folder, "pip").mkdir(parents=True)
        Path(folder, "pip/pip.conf").write_text(f"[install]\nindex-url = {url}\n")
        command = [sys.executable, "-m", "pip", "config", "list"]
        assert f"install.index-url='{url}'" in subprocess.check_output(command, text=True)
        assert installer_config.read_pip_config().index_url == url


def test_a_broken_pip_file_is_named_but_not_quoted(monkeypatch):
    Path("pip.conf").write_text("index-url = https://me:secret@a.invalid\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    with pytest.raises(UsageError, match=r"pip\.conf") as raised:
        rounds()
    assert "secret" not in str(raised.value)


def test_uv_project_settings_are_found_from_a_subfolder(monkeypatch):
    Path("pyproject.toml").write_text(
        f"""[tool.uv]
        index = [
          {{ url = "{A}", default = true }},
          {{ url = "{B}" }},
          {{ url = "{C}", explicit = true }},
          {{ url = "wheels", format = "flat" }},
        ]"""
    )
    expected = [[A, B, os.path.abspath("wheels")]]
    Path("sub").mkdir()
    Path("sub/pyproject.toml").write_text("[project]\nname = 'member'")
    monkeypatch.chdir("sub")
    assert rounds() == expected


def test_uv_variables_beat_its_files_and_a_pip_variable_beats_both(monkeypatch):
    Path("XDG_CONFIG_HOME/uv").mkdir(parents=True)
    Path("XDG_CONFIG_HOME/uv/uv.toml").write_text(f'[pip]\nindex-url = "{A}"')
    assert rounds() == [[A]]
    monkeypatch.setenv("UV_INDEX_URL", B)
    assert rounds() == [[B]]
    monkeypatch.setenv("PIP_INDEX_URL", C)
    assert rounds() == [[C]]


def test_a_broken_uv_file_is_named():
    Path("uv.toml").write_text("index-url = 3")
    with pytest.raises(UsageError, match=r"uv\.toml.*index-url"):
        rounds()


def test_the_default_index_loads_its_library_only_when_no_index_is_configured(monkeypatch):
    code = (
        "import sys; from wheelguard import IndexOptions; from wheelguard.index.settings import Settings;"
        "print(next(Settings(IndexOptions()).rounds())[0].url, 'pypi_simple' in sys.modules)"
    )

    def printed():
        return subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()

    assert printed() == [PYPI_SIMPLE_ENDPOINT, "True"]
    monkeypatch.setenv("PIP_INDEX_URL", "https://index.invalid/simple/")
    assert printed() == ["https://index.invalid/simple/", "False"]
