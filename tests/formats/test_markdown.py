import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.formats.samples import MARKED_NAME, hostile_pair, lock_report, real_report, reviewed
from tests.kit.run import check
from tests.kit.wheels import build_wheel
from wheelguard.report.formats import render
from wheelguard.report.markdown.markup import code, fenced, prose, table_head, table_row

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OUR_HTML = re.compile(r"<details><summary>[\w ,:()+-]+</summary>\n|</details>\n?")
# What GitHub turns into a mention, a link or an emoji when it stands outside code.
LIVE_TEXT = re.compile(r"@\w|#\d|www\.|://|:\w+:|[<>`$]")


def assert_inert(markdown):
    tokens = PARSER.parse(markdown)
    assert all(OUR_HTML.fullmatch(token.content) for token in tokens if token.type == "html_block")
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert [
        child.content for child in inline if child.type == "text" and LIVE_TEXT.search(child.content)
    ] == []
    return tokens


def table_rows(tokens):
    rows = []
    for before, token in pairwise(tokens):
        if token.type == "tr_open":
            rows.append([])
        elif before.type in ("td_open", "th_open"):
            rows[-1].append("".join(child.content for child in token.children))
    return rows


def test_markup_in_a_wheel_stays_text(tmp_path):
    markdown = render(reviewed(*hostile_pair(tmp_path)), "markdown")
    tokens = assert_inert(markdown)
    assert [MARKED_NAME.replace("##[", "\\x23#["), "python", "added"] in [
        [row[0], row[1], row[2].partition(";")[0]] for row in table_rows(tokens)
    ]
    assert any("\n ```\n  ````\n" in token.content for token in tokens if token.type == "fence")
    assert tokens[-1].type == "bullet_list_close"
    assert "\x1b" not in markdown


HOSTILE = st.lists(
    st.sampled_from(
        [
            *"`|\\ ()[]<>*_~$!#&.:-\n\r\t",
            "```",
            "@user",
            "word",
            "1",
            "<img src=x>",
            "![i](x)",
            "www.x.invalid",
        ]
    ),
    max_size=12,
).map("".join)


@settings(max_examples=400)
@given(HOSTILE)
def test_no_text_escapes_its_cell_or_its_fence(text):
    table = f"{table_head('a', 'b', 'c')}\n{table_row(code(text), prose(text), 'end')}"
    tokens = assert_inert(f"{table}\n\n- x {prose(text)}\n{fenced('diff', [text], '  ')}\n\nend")
    assert table_rows(tokens)[1][2] == "end"
    assert [token.type for token in tokens].count("fence") == 1
    assert tokens[-2].content == "end"


def test_a_real_upgrade_is_whole():
    markdown = render(real_report("august"), "markdown")
    assert_inert(markdown)
    assert markdown.startswith("## ❌ wheelguard: FAIL")
    assert "**added** to the default set: `pip`, `setuptools`" in markdown
    assert "+Classifier: Programming Language :: Python :: 3.13" in markdown
    assert "-Requires-Dist" not in markdown
    assert "Cut to fit" not in markdown


def test_the_least_important_is_cut_first(tmp_path):
    files = {f"demo/módulo_{'日' * 30}{n}.py": f"value = {n}\n" * 20 for n in range(1500)}
    files["demo/__init__.py"] = "import os\nos.system('true')\n"
    new = build_wheel(tmp_path, version="1.1", files=files, requires=["pip"])
    markdown = render(reviewed(build_wheel(tmp_path), new), "markdown")
    assert 60_000 < len(markdown.encode()) < 65_000
    assert re.search(r"Cut to fit a comment:\*\* [\d,]+ file names, 1,50\d file diffs\.", markdown)
    assert markdown.index("+os.system('true')") < markdown.index("`pip`") < markdown.index("**Skipped**")
    assert markdown.count("<details>") == markdown.count("</details>")


def test_errors_alone_cannot_pass_the_limit(tmp_path):
    for number in range(60):
        unlisted = "".join(f"{'long' * 100}{n},sha256={'A' * 43},1\n" for n in range(12))
        build_wheel(tmp_path, f"p{number}", record=lambda text, unlisted=unlisted: text + unlisted)
    markdown = render(check(tmp_path), "markdown")
    assert len(markdown) < 65_000
    assert re.search(r"Cut to fit a comment:\*\* \d+ [\w ]*error", markdown)
    assert "**Checked**" in markdown


def test_a_lock_upgrade_lists_its_packages(tmp_path):
    rows = table_rows(assert_inert(render(lock_report(tmp_path), "markdown")))
    assert ["gone", "1.0", "", "", "leaves the lock, was required by alpha"] in rows
    assert ["beta", "1.0", "2.0", "pass"] in [row[:4] for row in rows]
    assert "steady" not in [row[0] for row in rows]


def test_verify_counts_the_files_that_it_did_not_lay_out(tmp_path):
    report = check(
        build_wheel(tmp_path, version="1.1", files={"demo/a.py": "1"}), baseline=build_wheel(tmp_path)
    )
    assert "### Files\n\n1 added, 2 modified, 1 removed" in render(report, "markdown")


def test_verify_with_no_baseline_claims_no_comparison(tmp_path):
    markdown = render(check(build_wheel(tmp_path)), "markdown")
    assert "no baseline" in markdown
    assert "no change" not in markdown
