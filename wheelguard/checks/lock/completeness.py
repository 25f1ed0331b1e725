"""Whether a set of wheels holds all that they require."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from wheelguard.checks.family import Amendment, WholeSet
from wheelguard.checks.lock import rules
from wheelguard.locks.requirers import requirements_in_force
from wheelguard.model.findings import Evidence, Finding
from wheelguard.model.lock import Location, Pin, by_name
from wheelguard.model.release import Requirement
from wheelguard.support.grouping import grouped
from wheelguard.support.versions import admits
from wheelguard.support.wording import listed


def unmet_requirements(
    in_force: Iterable[tuple[Pin, Requirement, bool]], held: Mapping[str, list[Pin]], holder: str
) -> Iterator[tuple[Pin, Finding]]:
    """One finding for each package that is absent, and one for each pin that wants another version."""
    wanted = grouped((each.name, (pin, each)) for pin, each, certain in in_force if certain)
    for name, askers in wanted.items():
        if name not in held:
            (pin, requirement), labels = askers[0], sorted({pin.label for pin, _ in askers})
            message = f"{listed(labels, 4)} require{'s' * (len(labels) == 1)} {name}, which {holder} lacks."
            yield pin, replace(rules.INCOMPLETE.at_pin(pin, message, expected=requirement.text), subject=name)
            continue
        versions = [each.version or "" for each in held[name]]
        conflicts = {
            id(pin): (pin, each.specifier)
            for pin, each in askers
            if each.specifier and all(versions) and not any(admits([each.specifier], one) for one in versions)
        }
        for pin, specifier in conflicts.values():
            message = f"{pin.label} requires {name}{specifier}, and {holder} has {listed(versions)}."
            finding = rules.CONFLICT.at_pin(pin, message, expected=specifier, observed=listed(versions))
            yield pin, replace(finding, subject=name)


def left_to_resolve(paths: Sequence[str], names: Sequence[str]) -> str:
    """The problem with requirements files that neither pin all that is required nor shut the rest out."""
    output = "requirements.lock" if "requirements.lock" not in paths else "complete.lock"
    return (
        f"{listed(paths)} leaves the installer to resolve {listed(names, 5)}, which was not checked. "
        f"Lock it with `uv pip compile --generate-hashes {shlex.join(paths)} -o {output}`, "
        "and verify that file."
    )


def among_named(whole: WholeSet) -> Iterator[Amendment]:
    """For `install` with no lock, which installs the named wheels and nothing that they require."""
    wheels = [
        (Pin(name=each.name, version=each.version, location=Location("", None)), each, each.footprint)
        for each in whole.examinations
        if each.footprint
    ]
    examined = {id(pin): each for pin, each, _ in wheels}
    in_force = requirements_in_force([(pin, each.requirements) for pin, _, each in wheels], whole.markers)
    advice = "Unless the environment has it already, name it too, or install from a lock."
    for pin, finding in unmet_requirements(in_force, by_name(pin for pin, *_ in wheels), "this install"):
        evidence = Evidence(expected=finding.evidence.expected, observed=finding.evidence.observed)
        yield Amendment(examined[id(pin)], [replace(finding, evidence=evidence, advice=advice)])
