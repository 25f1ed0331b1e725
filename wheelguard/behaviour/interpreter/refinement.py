"""Decides when a function is walked again with the very data that a call gives it.

A summary does not say which part of an argument goes where. If only one part is decoded, downloaded or
secret, the summary leaves in doubt what a second walk can tell.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from wheelguard.behaviour.interpreter.objects import Context
from wheelguard.behaviour.interpreter.summaries import CodeSite, CodeSummary
from wheelguard.behaviour.interpreter.values import (
    CREDENTIALS,
    DECODED,
    DOWNLOADED,
    ENVIRONMENT,
    ORIGINS,
    PURE,
    SOURCED,
    SURE,
    SUSPECT,
    UNKNOWN,
    Value,
    is_sure,
)
from wheelguard.behaviour.tables.sinks import SinkKind

# In a context: which call it is for, so that each call's trails stay its own.
_CALL = -2
_CODE, _SECRETS = (DECODED, DOWNLOADED, SUSPECT), (ENVIRONMENT, CREDENTIALS)
_MATTERING = {
    SinkKind.EXEC: _CODE,
    SinkKind.PROCESS: _CODE + _SECRETS,
    SinkKind.FEED: _CODE + _SECRETS,
    SinkKind.REQUEST: _SECRETS,
    SinkKind.TRANSFER: _SECRETS,
    SinkKind.WRITE: (DECODED, DOWNLOADED),
}


def leaves_doubt(summary: CodeSummary, given: int, fill: Callable[[int], int]) -> bool:
    """Whether data that the call surely gives reaches an act or the result only perhaps."""

    def is_doubtful(taint: int, origins: Sequence[int]) -> bool:
        wanted = [origin for origin in origins if is_sure(given, origin)]
        filled = fill(taint) if wanted else 0
        return any(filled & origin and not is_sure(filled, origin) for origin in wanted)

    if any(is_doubtful(act.taint, _MATTERING.get(act.kind, ())) for act in summary.open_acts.values()):
        return True
    returned = summary.returns or UNKNOWN
    # An object that is built from the data knows its fields only if the data was known then.
    is_built = bool(returned.refs and not returned.taint & PURE and fill(returned.taint) & SOURCED & SURE)
    return is_built or is_doubtful(returned.taint, (DECODED, DOWNLOADED, *_SECRETS))


def refined(context: Context, values: Sequence[Value], site: CodeSite) -> Context:
    """The context, with where each argument holds data of some origin."""
    known = dict(context)
    for index, value in enumerate(values):
        if value.taint & ORIGINS:
            before = known.get(index, UNKNOWN)
            known[index] = replace(_outline(value), refs=before.refs, texts=before.texts)
    known[_CALL] = Value(texts=(str(site),))
    return tuple(known.items())


def is_refined(context: Context) -> bool:
    return bool(context) and context[-1][0] == _CALL


def _outline(value: Value) -> Value:
    items = value.items and tuple(map(_outline, value.items))
    keys = value.keys and tuple(Value((), key.texts, key.taint & ORIGINS) for key in value.keys)
    return Value((), (), value.taint & ORIGINS, items, keys, value.ordered, None, value.weight)
