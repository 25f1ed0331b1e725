from junitparser import Error, Failure, JUnitXml

from tests.formats.samples import hostile_pair, lock_report, real_report, reviewed
from tests.kit.run import check
from tests.kit.wheels import build_wheel
from wheelguard.report.formats import render


def parsed(report):
    return JUnitXml.fromstring(render(report, "junit").encode())


def cases(xml, outcome):
    every = (case for suite in xml for case in suite)
    return {
        (case.classname, case.name): each
        for case in every
        for each in case.result
        if isinstance(each, outcome)
    }


def test_errors_are_failures_and_warnings_are_output():
    xml = parsed(real_report("august"))
    ((name, failure),) = cases(xml, Failure).items()
    assert name == ("skypilot-nightly", "dependency")
    assert failure.message == "dependency-added: pip, dependency-added: setuptools"
    assert any("dependency-loosened filelock" in (case.system_out or "") for suite in xml for case in suite)


def test_the_counts_are_those_that_a_parser_finds(tmp_path):
    xml = parsed(lock_report(tmp_path))
    stated = xml.tests, xml.failures, xml.errors, xml.skipped
    xml.update_statistics()
    assert stated == (xml.tests, xml.failures, xml.errors, xml.skipped)
    assert set(cases(xml, Failure)) == {("alpha", "dependency"), ("come", "lock")}


def test_a_pass_has_no_failure_and_names_what_it_skipped(tmp_path):
    xml = parsed(check(build_wheel(tmp_path)))
    assert (xml.failures, xml.errors) == (0, 0)
    assert "baseline" in [case.name for suite in xml for case in suite if case.is_skipped]


def test_what_could_not_be_checked_is_an_error(tmp_path):
    assert set(cases(parsed(check(tmp_path)), Error)) == {("wheelguard", "the run as a whole")}
    required = check(build_wheel(tmp_path), policy='require = ["baseline"]')
    assert set(cases(parsed(required), Error)) == {("demo", "baseline")}


def test_markup_and_control_characters_stay_text(tmp_path):
    report = reviewed(*hostile_pair(tmp_path))
    text = cases(parsed(report), Failure)["demo", "startup"].text
    assert "</script></td>" in text
    assert not any(active in render(report, "junit") for active in ("\x1b", "##[", "[[ATTACHMENT", "<img"))
