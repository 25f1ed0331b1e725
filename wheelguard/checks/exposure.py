"""The exposure check: what a release can newly reach or do, from its Python code and its other files."""

import functools
from collections.abc import Iterator, Sequence

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.exposure import Exposure, ExposureKind, merged
from wheelguard.model.findings import Check, Finding
from wheelguard.model.rule import Rule, rules_in

_rule = functools.partial(Rule, level="warning", quotes="code")

HOST = _rule(
    name="exposure-host",
    summary="Code, a page, data or a binary names a host or mail address that the baseline never did.",
    explanation="Stolen data has to go somewhere. A host is new when no file of the baseline names its "
    "registrable domain, and on shared hosting each tenant is its own domain. Links do not count.",
    advice="Find out whose it is and what is sent there.",
)
CALL = _rule(
    name="exposure-call",
    summary="The release newly makes a call that can run text as code, or give secrets away.",
    explanation="Such as eval, exec, unpickling, unsafe YAML or a shell. Each has honest uses, and each is "
    "a back door if an outsider can choose its input.",
    advice="Read each place, and check where its input comes from.",
)

_TOLD: dict[ExposureKind, tuple[Rule, str]] = {
    "host": (HOST, "It names {}, whose domain the baseline never named."),
    "call": (CALL, "It has a new use of {}."),
}


def _findings(exposure: Sequence[Exposure]) -> Iterator[Finding]:
    for each in exposure:
        if each.kind in _TOLD and each.places and not each.quiet:
            (rule, sentence), (first, *others) = _TOLD[each.kind], each.places
            message = sentence.format(each.value)
            yield rule.finding(
                each.value, message, path=first.path, line=first.line, observed=first.text, places=others
            )


def run(case: Case) -> Outcome[None]:
    if case.baseline is case.release:
        return Outcome(Check("ran", "the same bytes as the baseline: nothing is new"))
    if case.extent == "hooks":
        return Outcome(Check("skipped", "no baseline; --all-code lists all that the wheel can reach"))
    exposure = merged(case.analysis.exposure)
    if case.extent == "wheel":
        return Outcome(Check("ran", "no baseline: all that the wheel can reach is listed"), exposure=exposure)
    return Outcome(Check("ran", "changed files read"), list(_findings(exposure)), exposure=exposure)


FAMILY = Family("exposure", rules_in(globals()), run)
