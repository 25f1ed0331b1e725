"""Tries again after a passing failure, within a bounded time."""

import email.utils
from collections.abc import Callable, Hashable
from time import monotonic, sleep, time
from typing import TypeVar

from wheelguard.index.failures import PassingError, UnavailableError
from wheelguard.index.settings import DEFAULT_RETRIES
from wheelguard.support.wording import counted

Result = TypeVar("Result")

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0
_PATIENCE = 30.0
# After so many requests in a row were given up, a service is left alone for a while.
_GIVEN_UP = 3
_REST = 60.0


def seconds_to_wait(retry_after: str | None) -> float:
    """Reads a Retry-After header, which holds seconds or a date."""
    text = (retry_after or "").strip()
    if text.isascii() and text.isdigit():
        return float(text)
    try:
        return max(0.0, email.utils.parsedate_to_datetime(text).timestamp() - time())
    except (ValueError, OverflowError):
        return 0.0


class Retries:
    def __init__(self, retries: int, timeout: float) -> None:
        self._retries = retries
        self._timeout = timeout
        self._patience = max(_PATIENCE, 2 * timeout) * max(1, retries / DEFAULT_RETRIES)
        self._given_up: dict[Hashable, list[tuple[float, PassingError]]] = {}

    def run(self, service: Hashable, attempt: Callable[[], Result]) -> Result:
        """Requests with one `service` are taken to fail together."""
        wasted = 0.0
        attempts = 0
        while True:
            self._refuse_if_down(service)
            started = monotonic()
            try:
                result = attempt()
            except PassingError as error:
                pause = max(error.retry_after, min(_FIRST_PAUSE * 2 ** min(attempts, 10), _LONGEST_PAUSE))
                attempts += 1
                # A long download that broke off was not time spent waiting.
                wasted += min(monotonic() - started, self._timeout) + pause
                if attempts > self._retries or wasted > self._patience:
                    self._given_up.setdefault(service, []).append((monotonic(), error))
                    asked = f" It asked for a wait of {error.retry_after:.0f} s." if error.retry_after else ""
                    cause = f"{error.cause}{asked} Gave up after {counted(attempts, 'attempt')}."
                    raise UnavailableError(cause, error.advice, error.status) from None
                sleep(pause)
            else:
                self._given_up.pop(service, None)
                return result

    def _refuse_if_down(self, service: Hashable) -> None:
        """Keeps the time that a dead index costs from growing with the number of packages."""
        failures = self._given_up.get(service, [])
        if len(failures) >= _GIVEN_UP and monotonic() - failures[-1][0] < _REST:
            first = failures[0][1]
            raise UnavailableError(f"The index keeps failing: {first.cause}", first.advice, first.status)
