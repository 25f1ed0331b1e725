"""How old a verdict may be."""

import re
from datetime import datetime, timedelta

from wheelguard.errors import UsageError
from wheelguard.support.wording import counted

_UNITS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_DURATION = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([a-z]+)")
# The clocks of two pipeline stages may differ by this much.
_CLOCK_SKEW = timedelta(minutes=5)


def parse_duration(text: str) -> timedelta:
    """A number and a unit, such as 90m, 12h or 7 days."""
    if found := _DURATION.fullmatch(text.strip().lower()):
        for unit, seconds in _UNITS.items():
            if found[2] in (unit[0], unit[:3], unit, f"{unit}s"):
                return timedelta(seconds=float(found[1]) * seconds)
    raise UsageError(f"{text!r} is not a duration.", "Give a number and a unit: 30s, 90m, 12h, 7d or 2w.")


def _spoken(duration: timedelta) -> str:
    total = int(duration.total_seconds())
    unit = next((unit for unit in ("day", "hour", "minute") if total >= 2 * _UNITS[unit]), "second")
    return counted(total // _UNITS[unit], unit)


def age_problem(signed: datetime, now: datetime, max_age: timedelta | None) -> str | None:
    if signed - now > _CLOCK_SKEW:
        return f"It is dated {_spoken(signed - now)} in the future, so a clock is wrong."
    if max_age is not None and now - signed > max_age:
        return (
            f"It has expired: it was signed {_spoken(now - signed)} ago, and the limit is {_spoken(max_age)}."
        )
    return None
