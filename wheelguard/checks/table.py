"""Every family of rules. The order is that of a report, and means nothing else."""

from typing import Any

from wheelguard.checks import (
    advisory,
    archive,
    baseline,
    build,
    code,
    dependency,
    exposure,
    file,
    installed,
    lock,
    metadata,
    policy,
    provenance,
    record,
    release,
    repository,
    startup,
)
from wheelguard.checks.family import Family
from wheelguard.model.rule import Catalogue

# Every run imports these, so each leaves its heavy parts unimported until it has input.
FAMILIES: tuple[Family[Any], ...] = (
    archive.FAMILY,
    record.FAMILY,
    metadata.FAMILY,
    baseline.FAMILY,
    dependency.FAMILY,
    build.FAMILY,
    file.FAMILY,
    startup.FAMILY,
    code.FAMILY,
    exposure.FAMILY,
    lock.FAMILY,
    release.FAMILY,
    advisory.FAMILY,
    provenance.FAMILY,
    repository.FAMILY,
    installed.FAMILY,
    policy.FAMILY,
)

CATALOGUE = Catalogue(
    checks=tuple(family.name for family in FAMILIES),
    for_sources=frozenset(family.name for family in FAMILIES if family.is_for_sources),
    rules={rule.name: rule for family in FAMILIES for rule in family.rules},
)
