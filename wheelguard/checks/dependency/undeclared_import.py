"""An import that a default installation cannot be relied on to satisfy."""

from collections.abc import Collection, Iterator, Mapping

from wheelguard.model.behaviour import ForeignImport, ImportFacts
from wheelguard.model.findings import Finding
from wheelguard.model.rule import Rule
from wheelguard.support.wording import counted

UNDECLARED_IMPORT = Rule(
    name="dependency-undeclared-import",
    level="warning",
    summary="An unconditional import is not in the standard library, the wheel or its default requirements.",
    explanation="The import fails on a clean install, or is met by whichever package happens to hold that "
    "name. A name is reported when it matches a requirement that the upgrade removed, or added only under an "
    "extra. Any other is reported only when the import is new, and the names or the other wheels of the "
    "run leave no doubt. Guarded, lazy and TYPE_CHECKING imports do not count, nor do tests and examples.",
    advice="Add the project to your own requirements, and ask the maintainers to declare it.",
    subject_is_project=True,
    quotes="requirement",
)

# The top-level names that each project's wheel is known to hold.
Offered = Mapping[str, Collection[str]]


def undeclared_imports(facts: ImportFacts, offered: Offered) -> Iterator[Finding]:
    for each in facts.imports:
        if any(each.name in offered.get(project, ()) for project in facts.default):
            continue
        if cause := _cause(each, facts, offered):
            project, reason = cause
            first = each.places[0]
            places = counted(len(each.places), "place")
            yield UNDECLARED_IMPORT.finding(
                project,
                f"{each.name} is imported unconditionally in {places}, but {reason}.",
                path=first.path,
                line=first.line,
                observed=first.text,
                places=each.places,
            )


def _cause(imported: ForeignImport, facts: ImportFacts, offered: Offered) -> tuple[str, str] | None:
    """The project that the import needs, and why it may be absent. None while there is doubt."""
    from wheelguard.behaviour.project_names import provides

    def provider(projects: Collection[str]) -> str | None:
        name = imported.name
        holding = (
            each for each in projects if (name in offered[each] if each in offered else provides(each, name))
        )
        return min(holding, default=None)

    if project := provider(facts.removed):
        return project, f"this release no longer requires {project} by default"
    if project := provider(facts.newly_optional):
        return project, f"this release adds {project} only under an extra"
    if project := provider(facts.optional):
        # A new module that needs an extra is what extras are for.
        is_needed = imported.new and imported.central
        return (project, f"{project} is required only under an extra") if is_needed else None
    if not imported.new:
        return None
    if project := provider(offered):
        return project, f"{project}, which provides it, is not a requirement"
    if facts.default <= facts.recognised | offered.keys():
        return imported.name.strip("_").lower().replace("_", "-"), "no default requirement provides it"
    return None
