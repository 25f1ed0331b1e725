"""The rules on a release and its git repository."""

from wheelguard.model.rule import Rule

DIFFERS = Rule(
    name="repository-differs",
    summary="The release holds code that its commit does not.",
    explanation="Whoever steals an upload token can change the wheel, but not the repository. It is an error "
    "if what the commit lacks is a hook, or starts a process, uses the network or runs text as code. Other "
    "code is a warning. Generated data, compiled files and what the baseline lacked too are notes.",
    advice="Compare the file with the commit's. If the project's build makes it, approve this release.",
    quotes="code",
    enforces=("repository.compare", "repository.url"),
    silenced_by=("repository.compare", "repository.url"),
)
TAG_MISSING = Rule(
    name="repository-tag-missing",
    level="warning",
    summary="The baseline has a tag in the repository, and this release has none.",
    explanation="Most malicious releases were uploaded with no tag. Some honest projects push it late.",
    advice="Ask the project whether it made this release, or wait for the tag.",
    concerns_release=True,
)
CHANGED = Rule(
    name="repository-changed",
    level="warning",
    summary="The release names another repository than its baseline does.",
    explanation="It is compared with the baseline's, but the next release would go by the new one.",
    advice="Check that the project has moved. Set the package's `repository.url` to keep the choice.",
    concerns_release=True,
)
