"""The ways in which a Jinja template or a YAML file can make Python run code."""

import re
from collections.abc import Iterator

from wheelguard.exposure.sightings import Sighting

_INTERNALS = r"__(?:globals|subclasses|builtins|import|mro)__"
_OPEN_EXPRESSION = r"\{[{%][^}]*$"
_TAG = r"python/(?:object(?:/apply|/new)?|name|module):([\w.]{1,200})"


def template_escapes(text: str) -> Iterator[Sighting]:
    for found in re.finditer(_INTERNALS, text):
        if re.search(_OPEN_EXPRESSION, text[max(0, found.start() - 200) : found.start()]):
            yield Sighting("call", "Python's internals from a template", *found.span(), found[0])


def yaml_calls(text: str) -> Iterator[Sighting]:
    """An unsafe loader calls what a tag names, as a pickle's loader does."""
    for found in re.finditer(_TAG, text):
        from wheelguard.exposure.pickles import is_dangerous

        if is_dangerous(found[1] if "." in found[1] else f"builtins.{found[1]}"):
            yield Sighting("call", f"{found[1]} from YAML", *found.span())
