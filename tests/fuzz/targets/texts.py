"""The readers of scripts, pages, commands and data finish or say why not, and point into the text."""

from tests.kit import exposures
from wheelguard.exposure.files import uses_in
from wheelguard.exposure.javascript.tokens import split
from wheelguard.exposure.sightings import UnfinishedError, as_text

_TEXTS = (
    *exposures.IN_SCRIPTS.values(),
    *exposures.IN_PAGES.values(),
    *exposures.IN_COMMANDS.values(),
    *(each.new for each in (*exposures.CALLS.values(), *exposures.CERTIFICATES.values())),
)
SEEDS = [each.encode() if isinstance(each, str) else each for each in _TEXTS]
WORDS = [
    each.encode() for each in "\" ' ` ${ } \\ \\u{ \\ud800 / /* // ( ) [ ] , + <!-- &#x %00 @ 0x é".split()
]


def check(data):
    text = as_text(data)
    script = split(text)
    assert len(script.code) == len(text)
    assert all(kept in (" ", was) for kept, was in zip(script.code, text, strict=True))
    try:
        for form in ("script", "page", "style", "commands", "data", "source", "binary"):
            for use in uses_in("a", data, form):
                assert use.sighting.value
                assert 1 <= (use.place.line or 1) <= text.count("\n") + 1
    except UnfinishedError:
        return False
    return True
