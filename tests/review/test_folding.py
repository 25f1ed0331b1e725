import pytest

from tests.kit.wheels import build_wheel, repack
from tests.review.pairs import program, review, review_wheels

OLD_ID, NEW_ID = "pbgtEUoCUdmJyLHjgln5A", "3xvBA5BSGbiQ87tVmfbpY"


def folded(path, template, swap, moved=None, versions=("1.0", "1.1")):
    """The fold of a file in which `@` stands for each side of the swap, beside a file that moved."""
    sides = [
        {path: template.replace("@", value), **({moved.replace("@", value): "content"} if moved else {})}
        for value in swap
    ]
    return review(*sides, versions=versions)[path].folded


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("demo/_version.py", '__version__ = "@"\n'),
        ("demo/a.py", 'URL = "https://docs.invalid/v@/x"  # since @\n'),
        ("demo/a.yaml", "version: @\n"),
        ("demo/VERSION", "@\n"),
        ("demo/package.json", '{"version": "@", "other": "11.0.3"}'),
        ("demo/app.js", 'const version="@";'),
    ],
)
def test_the_version_folds(path, template):
    assert folded(path, template, ("1.0", "1.1")) == "the same after 1.0 → 1.1"


@pytest.mark.parametrize(
    ("path", "template", "versions"),
    [
        ("demo/a.py", "check(verify=@)\n", ("1", "0")),
        ("demo/a.py", 'x = f"{limit(@)}"\n', ("1.0", "9.9")),
        ("demo/a.js", "check(@);", ("1", "0")),
        ("demo/a.yaml", "verify: @\n", ("1", "0")),
        ("demo/a.sh", "sleep @\n", ("1.0", "9999")),
        ("demo/a.py", 'get("http://@/x")\n', ("192.0.2.1", "192.0.2.66")),
        ("demo/a.py", 'HOST = "@"\n', ("192.0.2.1", "192.0.2.66")),
        ("demo/a.py", 'eval("@")\n', ("1.0", "1.0+payload")),
        ("demo/a.py", '__version__ = "@" +\n', ("1.0", "1.1")),
        ("demo.pth", 'import demo; demo.go("@")\n', ("1.0", "1.1")),
    ],
)
def test_the_version_does_not_fold_where_it_acts(path, template, versions):
    assert folded(path, template, versions, versions=versions) is None


@pytest.mark.parametrize(
    ("path", "template", "swap", "moved"),
    [
        ("s/i.html", '<script src="/s/@/m.js"></script>{"id":"@"}', (OLD_ID, NEW_ID), "s/@/m.js"),
        ("s/a.css", "a{background:url(/s/@)}", ("bg.0a1b2c.png", "bg.3d4e5f.png"), "s/@"),
        ("s/a.js", 'import("./@")', ("chunk-old.js", "chunk-new.js"), "s/@"),
        ("demo/a.py", 'open("data/@/table.csv")\n', ("v1", "v2"), "demo/data/@/table.csv"),
        ("demo/a.py", 'BUILD = "@"\n', (OLD_ID, NEW_ID), "s/@/m.js"),
    ],
)
def test_a_new_name_folds_in_a_url_or_a_string(path, template, swap, moved):
    assert folded(path, template, swap, moved) == "the same after {} → {}".format(*swap)


@pytest.mark.parametrize(
    ("path", "template", "swap", "moved"),
    [
        ("demo/a.py", "@(text)\n", ("print", "eval"), "demo/@"),
        ("demo/a.js", "@(text)\n", ("print", "eval"), "demo/@"),
        ("demo/a.html", '<a onclick="@(text)">', ("print", "eval"), "demo/@"),
        ("demo/a.py", 'getattr(builtins, "@")(text)\n', ("print", "eval"), "demo/@"),
        ("demo/a.py", 'NAME = "@"\n', ("json", "pickle"), "demo/@/x.txt"),
        ("demo/a.py", 'run(["/bin/@"])\n', ("ls", "rm"), "bin/@"),
        ("demo/a.py", 'TARGET = "@"\n', ("yaml.safe_load", "yaml.unsafe_load"), "demo/@"),
        ("demo/a.py", 'TARGET = "@"\n', ("json.loads", "pickle.loads"), "demo/@"),
        ("demo/a.py", "@(text)\n", ("handler0001", "handler0002"), "demo/@"),
        ("demo/a.py", 'f"{@(text)}"\n', ("handler0001", "handler0002"), "demo/@"),
        ("demo/a.html", '<a onclick="@(text)">', ("handler0001", "handler0002"), "demo/@"),
        ("demo/a.js", '"a"+@(text)+"b"', ("handler0001", "handler0002"), "demo/@"),
        ("demo/a.py", 'exec(b64decode("@"))\n', ("cHJpbnQoMSkK", "cHJpbnQoMikK"), "demo/@"),
        ("demo/a.html", '<script src="https://@/m.js">', ("good.invalid", "evil.invalid"), "s/@/m.js"),
        ("demo/a.html", '<script src="//@.invalid/m.js">', (OLD_ID, NEW_ID), "s/@.invalid/m.js"),
        ("demo/a.html", '<script src="https://cdn.invalid/@/m.js">', ("good", "evil"), "s/@/m.js"),
    ],
)
def test_a_new_name_cannot_hide_code(path, template, swap, moved):
    assert folded(path, template, swap, moved) is None


def site(build, page):
    return {f"s/{build}/m.js": "content", "s/i.html": page}


PAGE = f'<script src="/s/{OLD_ID}/m.js"></script>\n<p id="{OLD_ID}">hello</p>\n'


def test_any_other_changed_byte_unfolds_the_file():
    honest = PAGE.replace(OLD_ID, NEW_ID)
    assert review(site(OLD_ID, PAGE), site(NEW_ID, honest))["s/i.html"].folded
    altered = [honest[:at] + "~" + honest[at + 1 :] for at in range(len(honest))]
    for page in [
        *altered,
        honest + " ",
        honest[:-1],
        honest.replace("\n", "\r\n"),
        PAGE.replace(OLD_ID, NEW_ID, 1),
    ]:
        assert review(site(OLD_ID, PAGE), site(NEW_ID, page))["s/i.html"].folded is None, page


def test_a_name_that_no_file_took_does_not_fold():
    assert review(site(OLD_ID, PAGE), site(OLD_ID, PAGE.replace(OLD_ID, NEW_ID)))["s/i.html"].folded is None


def test_a_renamed_file_folds_what_names_it_but_not_its_own_change():
    def files(name):
        return {f"s/{name}": f'self="{name}";', "s/i.html": f'<script src="/s/{name}">'}

    result = review(files("app-0a1b2c3d.js"), files("app-4e5f6a7b.js"))
    assert result["s/i.html"].folded
    assert (result["s/app-4e5f6a7b.js"].status, result["s/app-4e5f6a7b.js"].folded) == ("renamed", None)


@pytest.mark.parametrize(
    ("old", "new", "folds"),
    [
        ("demo/a/m.py", "demo/b/m.py", True),
        ("demo/m.py", "sitecustomize.py", False),
        ("demo/m.py", "demo/__init__.py", False),
        ("demo/m.pth", "m.pth", False),
        ("demo/m.txt", "demo/m.js", False),
        ("demo/m.py", "{data}/scripts/m.py", False),
    ],
)
def test_a_move_folds_unless_it_gives_the_file_a_new_role(old, new, folds):
    content = "import os\n" + program("x")
    (file,) = (each for each in review({old: content}, {new: content}).values() if each.status == "renamed")
    assert bool(file.folded) == folds


def metadata_fold(old, new):
    return review(None, None, old=old, new=new)["demo.dist-info/METADATA"].folded


def test_reordered_repeated_and_respelled_metadata_folds():
    old = {"requires": ["a>=1", "b", "b"], "metadata": "Classifier: X\nClassifier: Y\nSummary: s"}
    new = {"requires": ["B", "a >= 1"], "metadata": "Summary: s\nClassifier: Y\nClassifier: X"}
    assert metadata_fold(old, new) == "compared by meaning: the same after 1.0 → 1.1"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"requires": ["a>=1"]}, {"requires": ["a>=2"]}),
        ({"metadata": "Author: a"}, {"metadata": "Author: b"}),
        ({"metadata": "\nbody"}, {"metadata": "\nbody!"}),
        ({"metadata": "\nbody"}, {"metadata": "\nbody", "requires": ["hidden"]}),
        ({"metadata": "Home-page: a\nHome-page: b"}, {"metadata": "Home-page: b\nHome-page: a"}),
        (
            {"requires": ["a @ https://one@h.invalid/a.whl"]},
            {"requires": ["a @ https://two@h.invalid/a.whl"]},
        ),
    ],
)
def test_other_changes_to_metadata_do_not_fold(old, new):
    assert metadata_fold(old, new) is None


def test_record_folds_only_when_it_holds():
    assert "recomputed" in review(None, None)["demo.dist-info/RECORD"].folded
    edited = repack(build_wheel("new", version="1.1"), "edited", {"demo/a.py": ""}, regenerate_record=False)
    files = review_wheels(build_wheel("old"), edited).files
    assert [each.folded for each in files if each.path.endswith("/RECORD")] == [None]
