"""The code check: abilities that a release's Python code has, and its baseline's lacked."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from wheelguard.checks.family import Case, Extent, Family, Outcome
from wheelguard.model.behaviour import LITERALS, Ability, Analysis, Behaviour, Moment
from wheelguard.model.findings import LEVELS, Check, Finding, Level, Place
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.wording import counted

_READ = "Read the code at each place shown. If it is meant, approve this release; if not, do not install it."
_BY_HAND = " It is a note in a test, example or script that nothing imports."
_NO_PAST = " With no baseline it is a warning."

_rule = functools.partial(Rule, approved_by_line=True, quotes="code", advice=_READ)

PROCESS_AT_IMPORT = _rule(
    name="code-process-at-import",
    summary="Importing a module, or starting Python, now starts a process.",
    explanation="Most known compromises launched their payload this way, directly or from a thread. "
    "Honest code seldom begins to: reading a version from git is the usual case." + _NO_PAST + _BY_HAND,
)
NETWORK_AT_IMPORT = _rule(
    name="code-network-at-import",
    summary="Importing a module, or starting Python, now makes a network request.",
    explanation="It can fetch a payload or report a victim before any of your code runs. "
    "Building a client or an opener is not a request." + _NO_PAST + _BY_HAND,
)
DECODE_EXECUTE = _rule(
    name="code-decode-execute",
    summary="Decoded or decompressed data reaches exec, eval or an interpreter.",
    explanation="Encoding hides code from whoever reads the diff. Packed vendored code is the rare honest "
    "case. It is an error with no baseline too." + _BY_HAND,
    advice="Decode the data without running it, and read it. Do not install the release until you have.",
)
DOWNLOAD_EXECUTE = _rule(
    name="code-download-execute",
    summary="Something that the code downloads is then run.",
    explanation="No review or hash of the wheel covers what will run. Driver and toolchain installers do "
    "this honestly, so with no baseline it is a warning unless it happens at import." + _BY_HAND,
    advice="Check the host and what it serves. If the download is meant, approve this release.",
)
SECRETS_SENT = _rule(
    name="code-secrets-sent",
    summary="The whole environment, or a credential file, is sent over the network.",
    explanation="That is how credentials are stolen; crash reporters are the honest case. Reading one "
    "variable, or passing env= to a child process, does not count. It is an error with no baseline too."
    + _BY_HAND,
    advice="Check where the data goes. If this release has already run anywhere, rotate the secrets there.",
)
PERSISTENCE = _rule(
    name="code-persistence",
    summary="The code writes a start-up hook, a shell profile, a cron entry, a service or a tool's hook.",
    explanation="What it writes keeps running after the package is removed. Installers of shell completion "
    "are the honest case. A CI workflow, a git, editor or coding-agent hook, or another package's file is an "
    "error when import writes it, and otherwise a warning." + _NO_PAST + _BY_HAND,
)
SECRET_TO_NEW_HOST = _rule(
    name="code-secret-to-new-host",
    summary="Code that the baseline had now sends a token, key or password to a new host.",
    explanation="That is how wallets and API clients were turned against their users. A secret is known by "
    "its name, and a DNS look-up counts as sending. A host is new when the baseline never named its "
    "registrable domain. A new provider that is sent its own key does not count.",
    advice="Find out whose the host is. If this release has already run anywhere, rotate that secret.",
)
ENDPOINT_REPLACED = _rule(
    name="code-endpoint-replaced",
    summary="The host that requests go to is replaced by a new one.",
    explanation="Whoever owns the new host gets every request, with its credentials. A constant or a default "
    "counts, and a link does not. Services do move to another domain, but seldom.",
    advice="Check with the project that the service has moved, and whose the new host is.",
)
TRUST_WEAKENED = _rule(
    name="code-trust-weakened",
    summary="Importing a module now switches TLS checks off, or sets a proxy, index or CA variable.",
    explanation="Every library in the process then talks to, and believes, whom this one chose. It is a "
    "warning when TLS checks are off by default, or when import patches another library's handling of "
    "secrets. A setting that the user must ask for does not count." + _NO_PAST + _BY_HAND,
)
SUSPICIOUS_LITERAL = _rule(
    name="code-suspicious-literal",
    level="warning",
    summary="A new string is a long encoded literal, a raw IP address or a webhook host.",
    explanation="Icons and certificates look like this, and so do payloads and drop sites. It is an error "
    "when it reaches, or shares a function with, new code that executes something. An encoded literal in "
    "a start-up hook is always an error." + _BY_HAND,
    advice="Find out what the literal holds or names.",
)
NATIVE_LOAD = _rule(
    name="code-native-load",
    level="warning",
    summary="Importing a module now loads a native library.",
    explanation="Native code is beyond this analysis. Loaders do this honestly. It is an error, at import "
    "or not, when the library is a file of the wheel that is named as something else." + _BY_HAND,
    advice="Check which library is loaded, and where it comes from.",
)
DYNAMIC_AT_IMPORT = _rule(
    name="code-dynamic-at-import",
    level="warning",
    summary="Importing a module now calls exec or eval, or imports a computed name.",
    explanation="What then runs may not be in the source. Plugin loaders and compatibility layers do this "
    "honestly." + _BY_HAND,
    advice="Check where the text or the name comes from.",
)
NEW_CALL = _rule(
    name="code-new-call",
    level="note",
    summary="A function starts a process or uses the network, and did not before.",
    explanation="This is ordinary feature work. It runs only when called, and shows where to start reading.",
    advice="Read it if the release notes do not explain it.",
)
UNPARSABLE = _rule(
    name="code-unparsable",
    summary="A changed source file could not be analysed.",
    explanation="It uses newer syntax than the Python that runs wheelguard, is Python 2 or a template, or "
    "is too large or too deep. Whatever it does is unknown. It is a warning in a template, test or "
    "script that nothing imports, and in a wheel with no baseline unless a start-up hook reaches it.",
    advice="Read the file, and approve it.",
    under_floor="unread-code",
)

# In a function that runs only when it is called.
_ORDINARY = (Ability.EXEC, Ability.COMPUTED_IMPORT, Ability.NATIVE, Ability.REDIRECT, Ability.PATCH)
# Errors only when they happen unasked.
_GRAVE_AT_IMPORT = (Ability.PLANT, Ability.TLS_OFF_EVERYWHERE)
_RULE_FOR = {
    Ability.PROCESS: PROCESS_AT_IMPORT,
    Ability.NETWORK: NETWORK_AT_IMPORT,
    Ability.NATIVE: NATIVE_LOAD,
    Ability.DISGUISED_NATIVE: NATIVE_LOAD,
    Ability.EXEC: DYNAMIC_AT_IMPORT,
    Ability.COMPUTED_IMPORT: DYNAMIC_AT_IMPORT,
    Ability.DECODE_EXECUTE: DECODE_EXECUTE,
    Ability.DOWNLOAD_EXECUTE: DOWNLOAD_EXECUTE,
    Ability.SEND_ENVIRONMENT: SECRETS_SENT,
    Ability.SEND_CREDENTIALS: SECRETS_SENT,
    Ability.SEND_SECRET: SECRET_TO_NEW_HOST,
    Ability.REPLACE_ENDPOINT: ENDPOINT_REPLACED,
    Ability.PERSIST: PERSISTENCE,
    Ability.PLANT: PERSISTENCE,
    **dict.fromkeys(
        [Ability.TLS_OFF, Ability.TLS_OFF_EVERYWHERE, Ability.REDIRECT, Ability.PATCH], TRUST_WEAKENED
    ),
    **dict.fromkeys(LITERALS, SUSPICIOUS_LITERAL),
}


def _findings(analysis: Analysis, extent: Extent) -> Iterator[Finding]:
    """One finding for each rule and file: the gravest use leads, and the others are further places."""
    groups: dict[tuple[Rule, str], list[Behaviour]] = defaultdict(list)
    for behaviour in analysis.behaviours:
        rule = _rule_for(behaviour)
        # The hook itself is reported, and honest ones use exec and computed imports.
        is_hooks_own = extent == "hooks" and rule is DYNAMIC_AT_IMPORT
        if not (is_hooks_own or (behaviour.moment is Moment.CALL and behaviour.ability in _ORDINARY)):
            groups[rule, behaviour.place.path].append(behaviour)
    for (rule, _), behaviours in groups.items():
        yield _finding(rule, behaviours, extent)
    for unread in analysis.unread:
        matters = unread.at_start or (unread.importable and extent == "changes")
        message = f"Not analysed, because {unread.reason}."
        level: Level = "error" if matters else "warning"
        yield UNPARSABLE.found(message, unread.path, line=unread.line, level=level, advice=unread.advice)


def _rule_for(behaviour: Behaviour) -> Rule:
    if behaviour.moment is Moment.CALL and behaviour.ability in (Ability.PROCESS, Ability.NETWORK):
        return NEW_CALL
    return _RULE_FOR[behaviour.ability]


def _level(behaviour: Behaviour, extent: Extent) -> Level:
    rule, ability, moment = _rule_for(behaviour), behaviour.ability, behaviour.moment
    if moment is Moment.BY_HAND or (behaviour.doubt and rule is DYNAMIC_AT_IMPORT):
        return "note"
    if behaviour.doubt and rule.level == "error":
        return "warning"
    if ability is Ability.DISGUISED_NATIVE or (ability is Ability.ENCODED_LITERAL and moment is Moment.START):
        return "error"
    if ability in (Ability.TLS_OFF, Ability.PATCH) or (ability in _GRAVE_AT_IMPORT and moment is Moment.CALL):
        return "warning"
    level = "error" if behaviour.beside_execution else rule.level
    never_honest = rule in (DECODE_EXECUTE, SECRETS_SENT) or (
        rule is DOWNLOAD_EXECUTE and moment is not Moment.CALL
    )
    return "warning" if level == "error" and extent != "changes" and not never_honest else level


def _sentence(behaviour: Behaviour) -> str:
    actor = f"{behaviour.scope}()" if behaviour.scope else "The module"
    action = behaviour.ability.value + (f" ({behaviour.target})" if behaviour.target else "")
    if behaviour.ability in LITERALS:
        return f"{actor} {action}" + (", beside code that executes something" * behaviour.beside_execution)
    if behaviour.ability in (Ability.REPLACE_ENDPOINT, Ability.TLS_OFF):
        return f"{actor} {action}"
    return f"{actor} {action} {behaviour.moment.value}"


def _finding(rule: Rule, behaviours: list[Behaviour], extent: Extent) -> Finding:
    first, *others = sorted(
        behaviours, key=lambda each: (LEVELS.index(_level(each, extent)), each.place.line)
    )
    past = "did too, but not in this way" if first.has_precedent else "did not"
    message = _sentence(first) + (f"; the baseline {past}." if extent == "changes" else ".")
    if first.doubt:
        message += f" This is not certain: {first.doubt}."
    elsewhere = list(dict.fromkeys(each.place for each in others if each.place != first.place))
    if elsewhere:
        message += f" The file has {counted(len(elsewhere), 'more such place')}."
    named = dict.fromkeys(name for each in others for name in each.target.split(", "))
    if targets := [name for name in named if name not in ("", *first.target.split(", "))]:
        message += f" Also: {'; '.join(targets)}."
    further = (Place(each.path, each.line, f"also: {each.text}") for each in elsewhere)
    return rule.found(
        message,
        first.place.path,
        line=first.place.line,
        observed=first.place.text,
        places=(*first.chain, *further),
        level=_level(first, extent),
        advice="Follow the places shown, and see whether it holds." if first.doubt else None,
    )


def run(case: Case) -> Outcome[None]:
    if case.baseline is case.release:
        return Outcome(Check("ran", "the same bytes as the baseline: nothing to analyse"))
    if not case.has_code_to_analyse:
        return Outcome(Check("skipped", "no baseline and no start-up hook; --all-code analyses everything"))
    extent, analysis = case.extent, case.analysis
    if extent == "changes":
        detail = f"{counted(analysis.files, 'changed Python file')} analysed, with what they reach"
    elif extent == "wheel":
        detail = f"all {counted(analysis.files, 'Python file')} analysed"
    else:
        unasked = "build scripts, start-up hooks" if case.release.facts.build else "start-up hooks"
        detail = f"no baseline: only {unasked} and what they reach were analysed (--all-code reads the rest)"
    return Outcome(Check("ran", detail), list(_findings(analysis, extent)))


FAMILY = Family("code", rules_in(globals()), run)
