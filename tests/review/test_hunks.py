import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.review.pairs import program, review, rows
from wheelguard.compare.review import layout
from wheelguard.compare.review.hunks import MOST_EXCERPTS, TextDiff
from wheelguard.model.findings import Evidence, Finding, Place
from wheelguard.model.policy import Limits


def changed(old, new, path="demo/a.py", **options):
    return review({path: old}, {path: new}, **options)[path]


def added(file):
    return [row.text for row in rows(file, "+")]


def test_a_hunk_has_context_numbers_and_the_enclosing_definition():
    old = "def first():\n" + "".join(f"    step({n})\n" for n in range(10))
    file = changed(old, old.replace("step(6)", "leap(6)"))
    (hunk,) = file.hunks
    assert (file.added, file.removed, hunk.heading) == (1, 1, "def first")
    assert [(row.sign, row.old, row.new) for row in hunk.rows] == [
        *((" ", n, n) for n in (5, 6, 7)),
        ("-", 8, 0),
        ("+", 0, 8),
        *((" ", n, n) for n in (9, 10, 11)),
    ]


LINES = st.lists(st.sampled_from("abcdefg"), max_size=40)


@given(LINES, LINES, st.sets(st.integers(1, 40), max_size=3))
def test_every_row_is_the_line_that_its_numbers_name(old, new, wanted):
    diff = TextDiff(*("".join(f"{line}\n" for line in side) for side in (old, new)))
    shown = [row for hunk in diff.hunks(wanted, 1000) for row in hunk.rows]
    for lines, side, sign in ((old, "old", "-"), (new, "new", "+")):
        numbered = [(getattr(row, side), row.text) for row in shown if getattr(row, side)]
        assert numbered == sorted(set(numbered))
        assert set(numbered) <= set(enumerate(lines, 1))
        assert sum(row.sign == sign for row in shown) == (diff.added if sign == "+" else diff.removed)
    assert {line for line in wanted if line <= len(new)} <= {row.new for row in shown}


BUNDLE = "".join(f"function f{n}(a){{return a+{n}}};" for n in range(5000))


def test_a_minified_file_gets_an_excerpt_of_each_change():
    new = BUNDLE.replace("a+2500}", "steal(a)}").replace("f4000(a)", "f4000(a,b)")
    file = changed(BUNDLE, new, "demo/app.js")
    first, second = rows(file, "+")
    assert "return steal(a)}" in first.text
    assert "f4000(a,b)" in second.text
    assert first.column == new.index("steal") + 1
    assert max(len(row.text) for row in rows(file)) < 120
    assert file.cut is None


def test_excerpts_are_bounded_and_say_so():
    file = changed(BUNDLE, BUNDLE.replace("0};", "0+1};"), "demo/app.html")
    assert len(added(file)) == MOST_EXCERPTS
    assert file.cut == "450 changes in long lines not shown"


def test_a_long_new_line_is_shortened_and_its_neighbours_are_not():
    file = changed("a = 1\n", f"a = 1\nb = '{'x' * 50_000}'; run(b)\nrun(a)\n")
    long, short = added(file)
    assert "characters left out⟩" in long
    assert long.endswith("run(b)")
    assert len(long) < 1100
    assert (short, file.cut) == ("run(a)", "long lines shortened")


@pytest.mark.parametrize(
    ("line", "shown", "caution"),
    [
        ("ok = 1 # \u202e}\u2066", "ok = 1 # ⟨U+202E⟩}⟨U+2066⟩", "bidirectional characters"),
        ("ad\u200bmin = 1", "ad⟨U+200B⟩min = 1", "invisible characters"),
        ("x = '\U000e0101\u3164'", "x = '⟨U+E0101⟩⟨U+3164⟩'", "invisible characters"),
        ("# \x1b[8m", "# ⟨U+001B⟩[8m", "invisible characters"),
        ("# note\rrun()", "# note⟨CR⟩run()", "a line break that looks like none"),
        ("pass" + " " * 5000 + ";run()", "pass⟨5,000 blank columns⟩;run()", "text pushed far to the right"),
        ("pass" + "\t" * 30 + ";run()", "pass⟨240 blank columns⟩;run()", "text pushed far to the right"),
        ("naïve = '日本語'", "naïve = '日本語'", None),
        ("x = '⟨U+202E⟩'", "x = '⟨U+27E8⟩U+202E⟨U+27E9⟩'", None),
        (" " * 40 + "deep()", " " * 40 + "deep()", None),
    ],
)
def test_what_hides_is_made_visible(line, shown, caution):
    file = changed("a = 1\n", f"a = 1\n{line}\n")
    assert (added(file), file.cautions) == ([shown], (caution,) if caution else ())


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (b"a\r\nb\r\n", b"a\r\nc\r\n", ["b", "c"]),
        (b"a\n", b"a\r\n", ["a", "a⟨CR⟩"]),
        (b"a\n", b"a", ["a", "a⟨no final newline⟩"]),
        (b"cafe\n", b"caf\xe9\n", ["cafe", "caf⟨byte 0xE9⟩"]),
        ("a\r\nb\r\n".encode("utf-16"), "a\r\nc\r\n".encode("utf-16"), ["b", "c"]),
        (b"a();\n", b"/*\0*/b();\n", ["a();", "/*⟨U+0000⟩*/b();"]),
    ],
)
def test_line_ends_and_encodings(old, new, shown):
    assert [row.text for row in rows(changed(old, new, "demo/a.js")) if row.sign != " "] == shown


@pytest.mark.parametrize(("coding", "cautions"), [("utf-7", ("Python reads it as utf-7",)), ("UTF-8", ())])
def test_an_encoding_that_can_turn_a_comment_into_code_is_pointed_out(coding, cautions):
    assert changed("a = 1\n", f"#!python\n# coding: {coding}\n# +AAo-run()\n").cautions == cautions


def test_an_old_invisible_character_in_a_long_line_is_no_caution():
    old = f"x='\u200b';{BUNDLE}"
    assert changed(old, old + "more()", "demo/app.js").cautions == ()


def test_a_removed_line_says_when_its_requirement_stays():
    files = review({}, {}, old={"requires": ["a", "b", "c", "a"]}, new={"requires": ["a", "B"]})
    shown = {(row.sign + row.text, row.aside) for row in rows(files["demo.dist-info/METADATA"])}
    assert shown >= {
        ("-Requires-Dist: a", "still required"),
        ("+Requires-Dist: B", "already required"),
        ("-Requires-Dist: c", ""),
    }


def test_a_binary_gets_its_kind_size_and_digest():
    file = changed(b"\x89PNG\0\1", b"\x89PNG\0\2\3", "demo/a.png")
    assert (file.compared, file.hunks, file.cut) == (False, (), None)
    assert (file.new.kind, file.old.size, file.new.size) == ("image", 6, 7)


def test_text_that_turns_binary_is_pointed_out():
    assert changed("hello\n", bytes(range(256)), "demo/a.txt").cautions == ("was text, now opaque",)


def test_a_file_past_the_source_limit_is_named_but_not_read():
    file = changed(program("a"), program("b"), limits=Limits(source_size=300))
    assert (file.hunks, file.folded) == ((), None)
    assert "source-size" in file.cut


def test_a_cited_line_is_shown_past_the_budget_and_in_an_unchanged_file(monkeypatch):
    monkeypatch.setattr(layout, "MOST_ROWS_PER_FILE", 10)
    evidence = Evidence("demo/a.py", 30, places=(Place("demo/b.py", 20, ""),))
    same = {"demo/b.py": program("b")}
    finding = Finding("code-x", "error", "demo/a.py", "", evidence, "")
    files = review(same, same | {"demo/a.py": program("a")}, findings=[finding])
    assert [row.new for row in rows(files["demo/a.py"])] == [*range(1, 11), *range(27, 34)]
    assert (files["demo/a.py"].added, files["demo/a.py"].cut) == (40, "23 changed lines not shown")
    assert files["demo/b.py"].status == "cited"
    assert "b_19 = 19" in [row.text for row in rows(files["demo/b.py"])]


def test_a_password_in_a_requirement_is_masked():
    new = {"requires": ["a @ https://me:hunter2@h.invalid/a.whl"]}
    assert "Requires-Dist: a @ https://***@h.invalid/a.whl" in added(
        review({}, {}, new=new)["demo.dist-info/METADATA"]
    )
