"""The rule on pickles that run code when they are loaded."""

from collections.abc import Iterator

from wheelguard.model.exposure import Survey
from wheelguard.model.findings import Finding
from wheelguard.model.rule import Rule
from wheelguard.support.grouping import grouped
from wheelguard.support.wording import listed

PICKLE_CODE = Rule(
    name="file-pickle-code",
    summary="A new or changed pickle names something that starts a process, uses the network or runs code.",
    explanation="Loading a pickle calls what it names. A model made of arrays needs none of these. A name "
    "that is worked out during loading counts too, and is shown as `?`: no pickler writes one. Pickles are "
    "also found inside archives, and in PyTorch, NumPy and joblib files.",
    advice="Do not load it. Read it with `python -m pickletools`, and ask the publisher why it needs that.",
)


def that_run_code(survey: Survey) -> Iterator[Finding]:
    for path, named in grouped((each.places[0].path, each) for each in survey.dangerous_globals).items():
        first, *others = (each.places[0] for each in named)
        message = f"Loading it can call {listed([each.value for each in named])}."
        yield PICKLE_CODE.found(message, path, observed=first.text, places=others)
