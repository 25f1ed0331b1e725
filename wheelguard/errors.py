"""Errors that carry their cause, the next step and an exit code."""

from wheelguard.support.credentials import redact


class WheelguardError(Exception):
    """Anything that wheelguard can explain to its user. Credentials in its text are masked."""

    exit_code = 3

    def __init__(self, cause: str, advice: str = "") -> None:
        cause, advice = redact(cause), redact(advice)
        super().__init__(cause, advice)
        self.cause = cause
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.cause} {self.advice}".strip()


class UsageError(WheelguardError):
    """The arguments, the policy or a lock is wrong, or a named path is missing."""

    exit_code = 2


class IncompleteError(WheelguardError):
    """Something could not be checked, through no fault of the request."""


def describe(error: BaseException) -> str:
    """One sentence on why a step stopped, for an error of any type, with credentials masked."""
    if isinstance(error, WheelguardError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return redact(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.")
    if isinstance(error, MemoryError):
        return "Out of memory. Try a lower --jobs."
    what = redact(f"{type(error).__name__}: {error}")
    return f"Internal error ({what}). Please report it to wheelguard's maintainers."
