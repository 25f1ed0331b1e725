import os

import pytest

from wheelguard.errors import UsageError
from wheelguard.support.atomic import replacing, write_atomically
from wheelguard.support.credentials import redact
from wheelguard.support.globs import glob_matches
from wheelguard.support.user_files import decode_user_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["", "\n", "#", "#\n", "#\u0100", "a=1", "# Geprüft\n"])
def test_even_a_short_file_is_read_in_any_encoding(text, mark, encoding):
    assert decode_user_text((mark + text).encode(encoding), "file") == text


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_byte_that_is_not_utf8_is_named_with_its_line(mark):
    with pytest.raises(UsageError, match=r"file, line 2: byte 0xfc is not valid UTF-8\."):
        decode_user_text(mark + b"a\n\xfc", "file")


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("*.py", "a.py", True),
        ("*.py", "demo/a.py", False),
        ("**/*.py", "a.py", True),
        ("**/*.py", "demo/deep/A.PY", True),
        ("**/*.py", "x.py/evil.so", False),
        ("demo/**", "demo/deep/a", True),
        ("demo/", "demo/deep/a", True),
        ("demo/**", "demo", False),
        ("demo/**/a", "demo/a", True),
        ("./demo\\?.txt", "demo/a.txt", True),
        ("**/a/" * 30 + "b", "a/" * 200 + "c", False),
    ],
)
def test_globs_are_anchored(pattern, path, expected):
    assert glob_matches(pattern, path) == expected


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@a.invalid/x",
        "https://hunter2@a.invalid",
        "https://me:a@hunter2@a.invalid",
        "https://a.invalid/?X-Token=hunter2",
    ],
)
def test_credentials_are_masked(url):
    masked = redact(f"Cannot reach {url} now")
    assert "hunter2" not in masked
    assert "a.invalid" in masked


def test_a_secret_from_the_environment_is_masked_in_a_path(monkeypatch):
    monkeypatch.setenv("INDEX_TOKEN", "hunter2hunter2")
    assert redact("https://a.invalid/hunter2hunter2/simple") == "https://a.invalid/***/simple"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with replacing(tmp_path / "report") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    write_atomically(tmp_path / "report", b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert (os.listdir(tmp_path), (tmp_path / "report").read_bytes()) == (["report"], b"old")
