"""The way that data took from its source, which travels with its taint."""

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.summaries import CodeSite, Use
from wheelguard.behaviour.interpreter.values import SOURCED, SURE, Value, is_sure, retainted

Trail = tuple[CodeSite, ...]
_Fields = dict[str, dict[int, Trail]]
_SHARED = "the data is in an object or a container on the way, or names a file, so other data may be used"
_both, _either = int.__and__, int.__or__


class Traced(int):
    """Taint that knows a trail for each of its origins.

    It compares as the plain number, and masks and unions keep the trails, so no model has to pass them on.
    """

    trails: dict[int, Trail]

    def __and__(self, mask: int) -> int:
        bits = _both(self, mask)
        if bits == self:
            return self
        return _traced(bits, self.__dict__) if bits & SOURCED else bits

    def __or__(self, other: int) -> int:
        bits = _either(self, other)
        if bits == self:
            return self
        trails = self.trails
        if type(other) is Traced and other.trails is not trails and _both(self, SOURCED) != bits & SOURCED:
            better = {
                origin: trail
                for origin, trail in other.trails.items()
                if _certainty(other, origin) > _certainty(self, origin)
            }
            return _traced(bits, {"trails": trails | better})
        return _traced(bits, self.__dict__)

    __rand__ = __and__
    __ror__ = __or__


def _traced(bits: int, fields: _Fields) -> Traced:
    """A number cannot have slots, and a dictionary for each would be three times its size."""
    taint = Traced(bits)
    taint.__dict__ = fields
    return taint


def _certainty(taint: int, origin: int) -> int:
    bits = _both(taint, origin)
    return bool(bits) + bool(bits & SURE)


def starting_at(origin: int, site: CodeSite) -> int:
    """The taint of data that appears here."""
    return _traced(origin, {"trails": {origin: (site,)}})


def trail_of(taint: int, origin: int) -> Trail:
    """The source, then each place where the data was returned or stored."""
    return taint.trails.get(origin, ()) if isinstance(taint, Traced) else ()


def starting_in(taint: int, site: CodeSite) -> int:
    """The part of the taint whose source is in the same function as the site."""
    trails = taint.trails if isinstance(taint, Traced) else {}
    near = (origin for origin, (at, *_) in trails.items() if (at.path, at.scope) == (site.path, site.scope))
    return taint & sum(near)


def traced_use(use: Use, taint: int, origin: int, last: CodeSite | None = None) -> Use:
    """The use, with the way that its data took and any doubt about it. `last` is a further step."""
    source, *trail = dict.fromkeys([*trail_of(taint, origin), last])
    doubt = "" if is_sure(taint, origin) else _SHARED
    return use._replace(source=source, trail=tuple(filter(None, trail)), doubt=doubt)


def passing(value: Value, site: CodeSite) -> Value:
    """The value, with one more step on its trails. Of a long trail the two ends are kept."""
    # The parts of a collection mostly share their trails.
    known: dict[int, _Fields] = {}

    def extended(taint: int) -> int:
        if not isinstance(taint, Traced):
            return taint
        if (fields := known.get(id(taint.trails))) is None:
            trails = {
                origin: trail if site in trail else (*trail[: Budget.TRAIL - 1], site)
                for origin, trail in taint.trails.items()
            }
            fields = known[id(taint.trails)] = {"trails": trails}
        return _traced(taint, fields)

    return retainted(value, extended) if isinstance(value.taint, Traced) else value
