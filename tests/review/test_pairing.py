from tests.review.pairs import program, review
from wheelguard.compare import renames


def pairs(old_files, new_files, **options):
    """The changes outside .dist-info, as (status, old path, new path)."""
    files = review(old_files, new_files, **options).values()
    return {
        (file.status, file.old and file.old.path, file.new and file.new.path)
        for file in files
        if not file.path.startswith("demo-1.1.dist-info")
    }


def test_versioned_folders_are_paired():
    same = {"{data}/scripts/same": "#!python\n"}
    files = review(
        same | {"{data}/scripts/tool": "#!python\n1\n"}, same | {"{data}/scripts/tool": "#!python\n2\n"}
    )
    assert {file.path: (file.status, file.old.path) for file in files.values()} == {
        "demo-1.1.data/scripts/tool": ("modified", "demo-1.0.data/scripts/tool"),
        "demo-1.1.dist-info/METADATA": ("modified", "demo-1.0.dist-info/METADATA"),
        "demo-1.1.dist-info/RECORD": ("modified", "demo-1.0.dist-info/RECORD"),
    }


def test_a_move_from_purelib_to_the_root_is_no_change():
    assert pairs({"{data}/purelib/demo/a.py": "x = 1\n"}, {"demo/a.py": "x = 1\n"}) == set()


def test_added_removed_and_modified():
    assert pairs({"a.py": program("a"), "b.py": "1"}, {"c.py": program("c"), "b.py": "2"}) == {
        ("removed", "a.py", None),
        ("modified", "b.py", "b.py"),
        ("added", None, "c.py"),
    }


def test_a_new_executable_bit_is_a_change():
    (file,) = review(
        {"t.sh": "1"}, {"t.sh": "1"}, versions=("1.0", "1.0"), new={"modes": {"t.sh": 0o755}}
    ).values()
    assert (file.status, file.folded, file.cautions) == ("modified", None, ("now executable",))


def test_equal_files_that_move_keep_their_names():
    old, new = {"one/a.txt": "same", "one/b.txt": "same"}, {"two/b.txt": "same", "z/a.txt": "same"}
    assert pairs(old, new) == {("renamed", "one/a.txt", "z/a.txt"), ("renamed", "one/b.txt", "two/b.txt")}


def test_empty_files_move_only_with_their_folder():
    old = {"p/a/__init__.py": "", "p/a/m.py": program("m"), "p/gone/__init__.py": ""}
    new = {"p/b/__init__.py": "", "p/b/m.py": program("m"), "p/come/__init__.py": ""}
    assert pairs(old, new) == {
        ("renamed", "p/a/__init__.py", "p/b/__init__.py"),
        ("renamed", "p/a/m.py", "p/b/m.py"),
        ("removed", "p/gone/__init__.py", None),
        ("added", None, "p/come/__init__.py"),
    }


def test_hashed_and_numbered_names_pair_whatever_their_content():
    names = [
        ("s/app-66f23594d38c7f16.js", "s/app-3c431f6c9086e487.js"),
        ("s/index-BxK3a9Zq.js", "s/index-D7mQpL2w.js"),
        ("libs/libz-040039e1.so.1.2.11", "libs/libz-a1b2c3d4.so.1.3"),
    ]
    old, new = ({pair[side]: f"\0{pair[side]}" for pair in names} for side in (0, 1))
    assert pairs(old, new) == {("renamed", *pair) for pair in names}


def test_bundles_named_only_by_a_hash_pair_by_content():
    def bundle(name, tail):
        return program(name).replace("\n", ";") + tail

    old = {"s/0a1b2c3d4e.js": bundle("one", "a()"), "s/ff1b2c3d4e.js": bundle("two", "a()")}
    new = {"s/9e8d7c6b5a.js": bundle("one", "b()"), "s/1e8d7c6b5a.js": bundle("two", "b()")}
    assert pairs(old, new) == {
        ("renamed", "s/0a1b2c3d4e.js", "s/9e8d7c6b5a.js"),
        ("renamed", "s/ff1b2c3d4e.js", "s/1e8d7c6b5a.js"),
    }


def test_bundles_pair_after_a_minifier_renames_their_variables():
    def bundle(word, variable):
        return "".join(f"{variable}.{word}{n}({variable});" for n in range(50))

    old = {"s/1.0a1b2c3d4e.js": bundle("first", "a"), "s/2.0a1b2c3d4e.js": bundle("second", "a")}
    new = {"s/4.9e8d7c6b5a.js": bundle("first", "e"), "s/3.9e8d7c6b5a.js": bundle("second", "e")}
    assert pairs(old, new) == {("renamed", *paths) for paths in zip(old, new, strict=True)}


def test_a_module_renamed_and_edited():
    assert pairs({"p/old.py": program("x")}, {"q/new.py": program("x") + "more = 1\n"}) == {
        ("renamed", "p/old.py", "q/new.py")
    }


def test_text_that_becomes_python_is_new_code():
    assert pairs({"p/notes.txt": program("x")}, {"p/notes.py": program("x")}) == {
        ("removed", "p/notes.txt", None),
        ("added", None, "p/notes.py"),
    }


def test_many_renames_are_not_compared_each_with_each(monkeypatch):
    comparisons = []
    likeness = renames._likeness
    monkeypatch.setattr(renames, "_likeness", lambda *both: comparisons.append(1) or likeness(*both))
    count, licence = 500, program("licence", 5)
    old = {f"a/m{n}.py": licence + program(f"v{n}", 12) for n in range(count)}
    new = {f"b/n{count - n}.py": licence + program(f"v{n}", 13) for n in range(count)}
    assert pairs(old, new) == {("renamed", f"a/m{n}.py", f"b/n{count - n}.py") for n in range(count)}
    assert len(comparisons) <= 4 * count
