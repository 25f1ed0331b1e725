import os

import pytest

from tests.locks.reading import WINDOWS, digest, left_out, read, refusal, releases, write
from wheelguard.locks import read_locks
from wheelguard.locks.scope import OTHER_PLATFORM, OWN_PROJECT
from wheelguard.model.request import LockSelection, Request

A, B, C = map(digest, "abc")
COMPILED = f"""\
# Généré par pip-compile
--index-url https://main.invalid/simple

Demo_Pkg[Fast]==1.0 \\
    --hash={A} \\
    --hash={B}
    # via
    #   -r app.in
    #   other
other==2.0 ; sys_platform == "linux" \\
    --hash={C}
    # via app (pyproject.toml)
"""


def test_a_compiled_file_gives_pins_hashes_lines_and_requirers():
    lock = read(COMPILED)
    demo, other = lock.pins
    assert (demo.name, demo.version, demo.extras, demo.hashes) == ("demo-pkg", "1.0", ("fast",), (A, B))
    assert (demo.location.line, other.location.line) == (4, 10)
    assert (demo.required_by, other.required_by) == (("other",), ("app",))
    assert lock.index_url == "https://main.invalid/simple"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_how_the_file_was_saved_makes_no_difference(encoding, newline):
    assert read(COMPILED.replace("\n", newline).encode(encoding)) == read(COMPILED)


@pytest.mark.parametrize(
    "text",
    [
        f"demo==1.0 --hash={A}",
        f"  DEMO == 1.0\t--hash {A.upper()}   # why\n\n",
        f"demo (==1.0) \\  \n --hash='{A}' \\",
        f"demo>=0.5,==1.0 --hash={A} --hash={A} --config-settings=a=b",
        f"demo===1.0;python_version>'3' --hash={A}",
        f"# ends in a backslash \\\ndemo==v1.0 --hash={A}",
        f"--require-hashes\n--pre\n--trusted-host h.invalid\ndemo==1.0 --hash={A}\ndemo==1.0\ndemo",
    ],
)
def test_spellings_of_one_pin(text):
    (pin,) = read(text).pins
    assert (pin.name, pin.version, pin.hashes) == ("demo", "1.0", (A,))


@pytest.mark.parametrize("separator", ["\f", "\v", "\x1c", "\x85", "\u2028", " \\\n"])
def test_a_requirement_that_an_installer_sees_cannot_hide_in_a_comment(separator):
    assert releases(read(f"demo==1.0 # fine{separator}hidden==2.0")) == ["demo 1.0", "hidden 2.0"]


def test_a_declared_encoding_is_honoured_unless_it_could_hide_a_line():
    assert releases(read("# -*- coding: latin-1 -*-\n# é\ndemo==1.0".encode("latin-1"))) == ["demo 1.0"]
    assert "utf-7" in refusal("# coding: utf-7\n# +AAo-hidden==2.0\ndemo==1.0")


def test_markers_choose_between_versions():
    text = 'demo==1.0; os_name == "nt"\ndemo==2.0; os_name != "nt"\nwin==1; os_name == "nt"'
    assert releases(read(text)) == ["demo 2.0"]
    assert left_out(read(text)) == {"demo": OTHER_PLATFORM, "win": OTHER_PLATFORM}
    assert releases(read(text, environment=WINDOWS)) == ["demo 1.0", "win 1"]
    assert releases(read(text, environment=None)) == ["demo 1.0", "demo 2.0", "win 1"]


def test_includes_are_relative_to_the_including_file_and_keep_their_own_lines():
    write("locks/base.txt", "\n# base\nbase==1.0\n-r ../shared.txt")
    write("shared.txt", "shared==3.0")
    lock = read("-r base.txt\n--requirement=../shared.txt\n-rbase.txt\ntop==2.0", "locks/dev.txt")
    assert [(pin.name, pin.location.path, pin.location.line) for pin in lock.pins] == [
        ("base", os.path.join("locks", "base.txt"), 2),
        ("shared", "shared.txt", 1),
        ("top", "locks/dev.txt", 4),
    ]


def test_constraints_pin_and_hash_what_is_required_and_install_nothing():
    write("constraints.txt", f"demo==1.0 --hash={A}\nother==2.0 --hash={B}\nunused==3.0\nloose<4")
    lock = read("-c constraints.txt\ndemo[x]>=1\nother==2.0")
    assert [(pin.version, pin.hashes, pin.extras) for pin in lock.pins] == [
        ("1.0", (A,), ("x",)),
        ("2.0", (B,), ()),
    ]
    assert list(left_out(lock)) == ["unused"]


def test_a_pin_given_twice_accepts_only_what_both_lines_accept():
    (pin,) = read(f"demo==1.0 --hash={A} --hash={B}\ndemo==1.0 --hash={B} --hash={C}").pins
    assert pin.hashes == (B,)
    apart = read(f"demo==1.0 --hash={A}\ndemo==1.0 --hash={C}").pins
    assert [pin.hashes for pin in apart] == [(A,), (C,)]


def test_index_options_with_variables_and_relative_folders(monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    write("locks/wheels/keep", "")
    text = "-i https://u:${TOKEN}@a.invalid/\n--extra-index https://b.invalid/\n-f wheels\n--no-index"
    lock = read(text, "locks/r.txt")
    assert (lock.index_url, lock.extra_index_urls) == ("https://u:s3cret@a.invalid/", ("https://b.invalid/",))
    assert (lock.find_links, lock.no_index) == ((os.path.abspath("locks/wheels"),), True)


@pytest.mark.parametrize(
    ("options", "built"),
    [
        ("--no-binary A_b", {"a-b"}),
        ("--no-binary :all:\n--only-binary c", {"a-b"}),
        ("--no-binary :all:\n--no-binary :none:", set()),
        ("--no-binary c\n--only-binary :all:", set()),
    ],
)
def test_no_binary_is_followed_as_pip_follows_it(options, built):
    assert read(f"{options}\na-b==1\nc==1").built_from_source == built


@pytest.mark.parametrize(
    ("line", "name", "version", "source", "origin"),
    [
        ("x @ git+https://h.invalid/o/r.git@abc", "x", None, "vcs", "https://h.invalid/o/r.git@abc"),
        ("-e git+ssh://git@h.invalid/r@v1#egg=My_X", "my-x", None, "vcs", "ssh://git@h.invalid/r@v1"),
        (
            "git+https://u:pw@h.invalid/o/repo.git@a/b",
            "repo",
            None,
            "vcs",
            "https://u:pw@h.invalid/o/repo.git@a/b",
        ),
        ("x[a] @ https://h.invalid/a;b.zip ; os_name != 'nt'", "x", None, "url", "https://h.invalid/a;b.zip"),
        ("https://h.invalid/x_y-1.0-py3-none-any.whl", "x-y", "1.0", "url", None),
        ("./w/x-1.0-py3-none-any.whl[a]", "x", "1.0", "path", None),
        ("some-name-2.0.tar.gz", "some-name", None, "path", None),
    ],
)
def test_direct_references(line, name, version, source, origin):
    (pin,) = read(line).pins
    assert (pin.name, pin.version, pin.source) == (name, version, source)
    assert origin in (None, pin.origin)


def test_a_hash_in_a_url_counts():
    (pin,) = read(f"x @ https://h.invalid/x-1.0-py3-none-any.whl#{A.replace(':', '=')}").pins
    assert (pin.hashes, pin.files[0].url) == ((A,), "https://h.invalid/x-1.0-py3-none-any.whl")


@pytest.mark.parametrize(
    "line",
    [
        "-e .",
        "-e .[dev]",
        "-e './my lib'",
        "--editable=lib ; os_name == 'nt'",
        "./lib",
        "-e file:.#egg=app",
        "lib @ file:///srv/lib",
    ],
)
def test_the_projects_own_folders_are_left_out(line):
    lock = read(line)
    assert (lock.pins, list(left_out(lock).values())) == ((), [OWN_PROJECT])


@pytest.mark.parametrize("line", ["demo", "demo>=1.0", "demo==1.*", "demo~=1.0", "demo; os_name == 'nt'"])
def test_an_unpinned_line_says_how_to_lock_it(line):
    message = refusal(f"fine==1.0\n{line}")
    assert f"requirements.txt, line 2: {line!r} is not pinned" in message
    assert "uv pip compile --generate-hashes requirements.txt" in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("demo=1.0", "line 1: 'demo=1.0' is not a requirement"),
        ("demo==1.0 --hash=sha256:abc", "is not a hash"),
        (f"demo==1.0\n  --hash={A}", "line 2: this hash belongs to no requirement"),
        (f"demo==1.0 --hash={A} \\\nother==2.0", "'other==2.0' follows the options"),
        ("demo==1.0; os_name = 'nt'", "is not a valid marker"),
        ("demo==1.0\ndemo==2.0", "demo 1.0 conflicts with ==2.0 in requirements.txt, line 2"),
        ("--frobnicate", "is not an option"),
        ("--index-url", "needs a value"),
        ("-i https://[broken/", "is not a valid URL"),
        ("-r missing.txt", "'missing.txt' does not exist"),
        ("-r requirements.txt", "includes itself"),
        ("-r https://h.invalid/r.txt", "included by URL"),
        ("a==1\n<<<<<<< HEAD\nb==1\n=======\nb==2\n>>>>>>> main", "line 2: a merge conflict"),
        ("good @ https://h.invalid/evil-1.0-py3-none-any.whl", "which is not its wheel"),
        ("x @ https://h.invalid/..%2Fx-1.0-py3-none-any.whl", "is not a file name"),
        ("".join(f"a==1 --hash={digest(str(n))}\n" for n in range(200)), "more than 100"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        ("".join(f"a==1; python_version != '2.{n}'\n" for n in range(200)), "more than 100"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_wrong_file_is_refused_with_its_cause(text, cause):
    assert cause in refusal(text)


def test_no_message_holds_a_password(monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    for text in (
        "demo==${TOKEN}",
        "-i https://u:s3cret@[x/",
        "-i https://h.invalid/?code=a s3cret",
        *(f"a @ git+https://u:s3cret{mark}x@h.invalid/a.git" for mark in "/#?"),
        "a @ https://u:[s3cret]@h.invalid/a-1-py3-none-any.whl",
        "a @ https://u:s3cret\uff03@h.invalid/a-1-py3-none-any.whl",
        f"a==1 --pre https://u:s3cret@h.invalid/{'x' * 200}",
    ):
        assert "s3cret" not in refusal(text)


def test_several_locks_each_keep_their_own_index():
    paths = (write("a.txt", "-i https://a.invalid/\na==1"), write("b.txt", "-i https://b.invalid/\nb==1"))
    lock, baseline = read_locks(Request(locks=paths, selection=LockSelection(all_groups=True)), None)
    assert [pin.origin for pin in lock.pins] == ["https://a.invalid/", "https://b.invalid/"]
    assert baseline is None
