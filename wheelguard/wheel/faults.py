"""How the readers of a wheel say what is wrong with it."""

from wheelguard.model.findings import Evidence
from wheelguard.model.release import Fault


def fault(
    kind: str,
    message: str,
    path: str | None = None,
    *,
    line: int | None = None,
    expected: object = None,
    observed: object = None,
) -> Fault:
    expected, observed = (None if each is None else str(each) for each in (expected, observed))
    return Fault(kind, message, Evidence(path, line, expected, observed))


class RefusedError(Exception):
    """A fault after which nothing more can be read."""

    def __init__(self, reason: Fault) -> None:
        super().__init__(reason)
        self.fault = reason


def past_limit(what: str, key: str, limit: float, observed: str, path: str | None = None) -> RefusedError:
    message = f"{what} is past the policy's limits.{key}."
    return RefusedError(fault("limit", message, path, expected=f"at most {limit:,.0f}", observed=observed))
