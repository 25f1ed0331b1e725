"""The exposure check: what a release can newly reach or do, from its Python code and its other files."""

import functools
from collections.abc import Iterator, Sequence

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.exposure import MOST_PLACES, Exposure, ExposureKind, UnreadFile, merged
from wheelguard.model.findings import Check, Finding, Level, Place
from wheelguard.model.rule import Details, Rule, rules_in
from wheelguard.support.grouping import grouped
from wheelguard.support.wording import counted, listed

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
CERTIFICATE = _rule(
    name="exposure-certificate",
    summary="The release holds a certificate that the file it replaces did not.",
    explanation="Whoever has the key of a trusted certificate can pose as any server. A bundle of roots "
    "gains a few honestly each year. One among tests or examples is only listed.",
    advice="Check its fingerprint against the authority's own, or the root store that the project follows.",
)
NATIVE = _rule(
    name="exposure-native",
    summary="A binary gains a class of imports, a library or a search path.",
    explanation="The classes are starting a process, using the network, loading a library and running Python "
    "text. A rebuild gains none. A binary can also act through Python's own modules, which this cannot see.",
    advice="Find out from the release notes or the source why it needs that.",
)
UNREAD = _rule(
    name="exposure-unread",
    summary="A changed file could not be read to its end, so its exposure is unknown.",
    explanation="It is damaged, past a limit, or packed in a format that wheelguard cannot open. It is an "
    "error for a script, a page, a pickle or a binary, unless there is no baseline. Among tests or examples "
    "it is a warning for those, and otherwise a note.",
    advice="Look at the file with other tools and approve this release, or raise the limit that is named.",
)

_TOLD: dict[ExposureKind, tuple[Rule, str]] = {
    "host": (HOST, "It names {}; the baseline never named that domain."),
    "call": (CALL, "It has a new use of {}."),
    "certificate": (CERTIFICATE, "It adds the certificate of {}."),
    "native-import": (NATIVE, "The binary gains: {}."),
}
# A file that brings more new domains or certificates than this is a list of them, and gets one warning.
_MOST_TOLD = 20


def _finding(same: Sequence[Exposure]) -> Finding:
    rule, sentence = _TOLD[same[0].kind]
    first, *others = dict.fromkeys(place for each in same for place in each.places)
    named = listed([each.value + f" in place of {each.replaces}" * bool(each.replaces) for each in same])
    where: Details = {"observed": first.text or None, "places": others}
    is_cut = any(len(each.places) >= MOST_PLACES for each in same)
    message = sentence.format(named) + " It may be in more places than are listed." * is_cut
    return rule.finding(same[0].value, message, path=first.path, line=first.line, **where)


def _on_hosts(hosts: Sequence[Exposure]) -> Iterator[Finding]:
    from wheelguard.wheel.hosts import registrable_domain

    by_domain = grouped((registrable_domain(each.value), each) for each in hosts).values()
    for path, domains in grouped((same[0].places[0].path, same) for same in by_domain).items():
        if len(domains) <= _MOST_TOLD:
            yield from map(_finding, domains)
        else:
            message = (
                f"It names {len(domains):,} domains that the baseline never did. The exposure lists each."
            )
            yield HOST.found(message, path, places=(same[0].places[0] for same in domains))


def _warnings(exposure: Sequence[Exposure]) -> Iterator[Finding]:
    told = [each for each in exposure if each.kind in _TOLD and each.places and not each.quiet]
    if hosts := [each for each in told if each.kind == "host"]:
        yield from _on_hosts(hosts)
    others = (((each.kind, each.places[0].path), each) for each in told if each.kind != "host")
    for (kind, path), same in grouped(others).items():
        if kind == "certificate" and len(same) > _MOST_TOLD:
            yield CERTIFICATE.found(f"It adds {len(same):,} certificates. The exposure lists each.", path)
        else:
            yield from (_finding([each]) for each in same)


def _on_unread(unread: Sequence[UnreadFile], has_baseline: bool) -> Iterator[Finding]:
    """One finding for each reason and level."""

    def level(file: UnreadFile) -> Level:
        if file.is_code:
            return "error" if has_baseline and not file.is_aside else "warning"
        return "note" if file.is_aside or not has_baseline else "warning"

    for (reason, its_level), files in grouped(
        ((each.reason, level(each)), each.path) for each in unread
    ).items():
        first, *others = dict.fromkeys(files)
        message = f"Not read to its end, because {reason}."
        message += f" The same goes for {counted(len(others), 'other file')}." * bool(others)
        yield UNREAD.found(message, first, level=its_level, places=(Place(each, None, "") for each in others))


def run(case: Case) -> Outcome[None]:
    if case.baseline is case.release:
        return Outcome(Check("ran", "the same bytes as the baseline: nothing is new"))
    if not (survey := case.survey):
        return Outcome(Check("skipped", "no baseline; --all-code lists all that the wheel can reach"))
    exposure = merged((*case.analysis.exposure, *survey.exposure))
    findings = list(_on_unread(survey.unread, bool(case.baseline)))
    if case.baseline:
        findings += _warnings(exposure)
        detail = f"{counted(survey.files, 'changed file')} read for what is newly within reach"
    else:
        detail = f"no baseline: all that {counted(survey.files, 'file')} can reach is listed"
    detail += f"; {len(survey.unread):,} could not be finished" * bool(survey.unread)
    return Outcome(Check("ran", detail), findings, exposure=exposure)


FAMILY = Family("exposure", rules_in(globals()), run)
