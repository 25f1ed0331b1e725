"""The ways in which an index lets a run down, each with its cause and the next step."""

from wheelguard.errors import IncompleteError

LATER = "Try again later, or use --offline if the cache is warm."
_LOG_IN = "Put the credentials in netrc, in the index's URL or in your installer's settings for that server."
_STATUSES = {
    401: ("Unauthorized: credentials are missing or wrong", _LOG_IN),
    403: ("Forbidden: these credentials give no access to it", "Check the account's rights. " + _LOG_IN),
    404: ("Not Found", "Check the name and the index's URL."),
    407: ("Proxy Authentication Required", "Put the credentials in the proxy's URL."),
    429: ("Too Many Requests", LATER),
}


class UnavailableError(IncompleteError):
    """A page or a file could not be had. `status` is the HTTP status, if that is the cause."""

    def __init__(self, cause: str, advice: str = LATER, status: int | None = None) -> None:
        super().__init__(cause, advice)
        self.status = status


class PassingError(UnavailableError):
    """A failure that another attempt may not meet."""

    # How many seconds the server asked us to wait.
    retry_after: float = 0


class OtherBytesError(IncompleteError):
    """A file is not the one that a hash promised."""

    def __init__(self, filename: str, expected: tuple[str, ...], observed: str, *, by_index: bool) -> None:
        whose = "its index lists" if by_index else "was recorded for it"
        super().__init__(
            f"{filename} has {observed}, which is not the hash that {whose}.",
            "Find out why the file changed.",
        )
        self.filename = filename
        self.expected = expected
        self.observed = observed
        # Whether the broken promise is the index's own, rather than a lock's or an approval's.
        self.by_index = by_index


def status_error(place: str, status: int, login_hint: str = "") -> UnavailableError:
    """The server's own reason phrase is left out: it may repeat a credential."""
    meaning, advice = _STATUSES.get(status, ("(a server error)" if status >= 500 else "(unexpected)", LATER))
    kind = PassingError if status in (408, 429) or status >= 500 else UnavailableError
    hint = f" {login_hint}" if login_hint and status in (401, 403) else ""
    return kind(f"{place} answered HTTP {status} {meaning}.{hint}", advice, status)


def too_large(place: str, limit: int, setting: str) -> UnavailableError:
    return UnavailableError(
        f"{place} is larger than the limit of {limit:,} bytes.",
        f"If that is expected, raise limits.{setting} in the policy.",
    )
