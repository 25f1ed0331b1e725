import email.parser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel
from wheelguard.checks.metadata.fields import parse_headers

HEAD = b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
WHEEL = "Wheel-Version: 1.0\nTag: py3-none-any\n"


def with_metadata(folder, data):
    return build_wheel(folder, files={"{dist_info}/METADATA": data})


@pytest.mark.parametrize(
    ("files", "rule", "level"),
    [
        ({"METADATA": HEAD.replace(b"demo", b"other")}, "name-mismatch", "error"),
        ({"METADATA": HEAD + b"Name: other\n"}, "name-mismatch", "error"),
        ({"METADATA": HEAD.replace(b"1.0", b"2.0")}, "version-mismatch", "error"),
        ({"METADATA": HEAD.replace(b"2.1", b"3.0")}, "format-unknown", "error"),
        ({"METADATA": HEAD.replace(b"2.1", b"2.7")}, "format-newer", "warning"),
        ({"METADATA": HEAD + b"Author: Andr\xe9\n"}, "sloppy", "warning"),
        ({"METADATA": HEAD + b"Requires-Dist: pytz (>dev)\n"}, "legacy-specifier", "warning"),
        ({"METADATA": HEAD + b"Requires-Dist: a>=1.*; os_name == 'nt'\n"}, "legacy-specifier", "warning"),
        ({"METADATA": None}, "missing", "error"),
        ({"WHEEL": None}, "missing", "error"),
        ({"WHEEL": WHEEL.replace("1.0", "2.0")}, "format-unknown", "error"),
        ({"WHEEL": "Tag: py3-none-any\n"}, "format-unknown", "error"),
        ({"WHEEL": WHEEL.replace("1.0", "1.9")}, "format-newer", "warning"),
        ({"WHEEL": WHEEL.replace("py3", "cp36")}, "tag-mismatch", "warning"),
        ({"WHEEL": WHEEL.replace("\nTag", "\n\nTag")}, "tag-mismatch", "warning"),
        ({"entry_points.txt": "[console_scripts]\n../../x = demo:main\n"}, "entry-point", "error"),
        ({"entry_points.txt": "[a]\n[console_scripts] # x\nx = demo:main\n"}, "entry-point", "error"),
        ({"entry_points.txt": "[a]\nnonsense\n"}, "sloppy", "warning"),
    ],
)
def test_faults(tmp_path, files, rule, level):
    report = check(
        build_wheel(tmp_path, files={f"{{dist_info}}/{name}": data for name, data in files.items()})
    )
    assert rules(report, level) == {f"metadata-{rule}"}
    assert report.verdict == ("fail" if level == "error" else "pass")


@pytest.mark.parametrize(
    "data",
    [
        HEAD.replace(b"demo", b"DEMO").replace(b"1.0", b"1.0.0"),
        HEAD.replace(b"\n", b"\r\n") + b"requires-dist: a\r\n ; extra == 'x'\r\n\r\nText\r\n",
        HEAD.replace(b"2.1", b"2.6") + b"Unknown-Field: 1\n",
        HEAD + b"Requires-Dist: a\n\n# Demo\n\nWrite this:\n\nRequires-Dist: example\n",
        HEAD + b"\n# Demo\n```\nAuthor: A\nRequires-Dist: example\n```\n",
        HEAD + b"License: first line\nsecond line, not indented\n",
    ],
)
def test_lenient_reading(tmp_path, data):
    assert findings(check(with_metadata(tmp_path, data))) == []


@pytest.mark.parametrize(
    "data",
    [
        HEAD + b"Requires-Dist: kept\nRequires-Dist: caf\xe9\n",
        HEAD + b"\nRequires-Dist: kept\n",
        HEAD + b"no colon here\nRequires-Dist: kept\n",
        HEAD + b"Requires-Dist : kept\n",
        HEAD + b"Summary: a\r\rprose\nRequires-Dist: kept\n",
        HEAD + b"Summary: a\n\nmore prose\nLicense: MIT\nRequires-Dist: kept\n",
        b"\xef\xbb\xbf" + HEAD + b"Requires-Dist: kept\n",
        (HEAD + b"Requires-Dist: kept\n").decode().encode("utf-16"),
        HEAD + b"Requires-Dist: kept; nonsense ==\n",
        HEAD + b"Requires-Dist: =?utf-8?q?kept?=\n",
    ],
)
def test_unreadable_requirements_never_read_as_none(tmp_path, data):
    report = check(
        with_metadata(tmp_path, data), baseline=build_wheel(tmp_path, version="0.9", requires=["kept"])
    )
    assert rules(report, "error") == {"metadata-requirements-unreadable"}
    assert "dependency-removed" not in rules(report)
    assert report.results[0].checks["dependency"].status == "failed"


@pytest.mark.parametrize(
    ("requires", "listed", "expected"),
    [
        ([], "hidden\n", {"metadata-requirements-unreadable"}),
        ([], "\n[test]\n", set()),
        (["a"], "a\n", set()),
    ],
)
def test_pip_falls_back_on_requires_txt(tmp_path, requires, listed, expected):
    wheel = build_wheel(tmp_path, files={"{dist_info}/requires.txt": listed}, requires=requires)
    assert rules(check(wheel)) == expected


def test_exactly_one_top_level_dist_info(tmp_path):
    assert rules(check(build_wheel(tmp_path, files={"pip-99.dist-info/METADATA": ""}))) == {
        "metadata-dist-info"
    }
    assert rules(check(build_wheel(tmp_path, files={"demo/pip-99.dist-info/METADATA": ""}))) == set()


@pytest.mark.parametrize(
    ("filename", "expected"),
    [
        ("other-1.0-py3-none-any.whl", {"metadata-name-mismatch"}),
        ("demo-2.0-py3-none-any.whl", {"metadata-version-mismatch"}),
        ("download.whl", {"metadata-filename"}),
        ("Demo-1.0.0-7-py3-none-any.whl", set()),
    ],
)
def test_renamed_file(tmp_path, filename, expected):
    assert rules(check(build_wheel(tmp_path).rename(tmp_path / filename))) == expected


@given(
    st.lists(
        st.sampled_from(["A", "b-c", ":", ": ", " ", "\t", "\n", "\n", "\r", "\r\n", "x", "\f", "\u2028"])
    )
)
def test_headers_are_those_that_pip_sees(pieces):
    text = "Name: demo\n" + "".join(pieces)
    theirs = [(name.lower(), value.split()) for name, value in email.parser.Parser().parsestr(text).items()]
    assert [(each.name, each.value.split()) for each in parse_headers(text).headers if each.name] == theirs
