"""The text of a project's first policy."""

from collections.abc import Mapping, Sequence

from wheelguard.model.provenance import Publisher
from wheelguard.policy.toml_text import inline_table, toml_string

_TEMPLATE = """\
# What `wheelguard verify` accepts in this project. `wheelguard explain` lists the rules.
version = 1
# default, strict, nightly, or the path of another policy.
extends = {base}

[rules]
# Any rule can be error, warning, note or off.
# release-young = "error"

[dependencies]
# May enter the lock with no review. Anything else needs `wheelguard approve`.
# allow = ["types-*"]
# May never be installed.
# deny = ["pycrypto"]
# May be built from an sdist, whose hash is checked and whose content is not.
{sdists}
# May come from a repository or a URL instead of an index.
{urls}
"""
_PUBLISHERS = """
# Who signed the wheels of the lock. Each later release must be signed by the same publisher,
# so these packages need an index that serves provenance.
[packages]
"""


def _names(key: str, names: Sequence[str]) -> str:
    return f"{key} = [{', '.join(map(toml_string, names))}]" if names else f"# {key} = []"


def _inline(publisher: Publisher) -> str:
    return inline_table({"kind": publisher.kind, **publisher.claims})


def starter_policy(
    base: str, sdists: Sequence[str], urls: Sequence[str], publishers: Mapping[str, Sequence[Publisher]]
) -> str:
    """A policy that extends `base`, allows those packages' sdists and URLs, and pins those publishers."""
    text = _TEMPLATE.format(
        base=toml_string(base), sdists=_names("sdists", sdists), urls=_names("urls", urls)
    )
    pins = [
        f"{name}.provenance.publishers = [{', '.join(map(_inline, publishers[name]))}]\n"
        for name in sorted(publishers)
    ]
    return text + _PUBLISHERS + "".join(pins) if pins else text
