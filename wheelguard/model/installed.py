"""What an environment holds."""

from msgspec import Struct


class Installed(Struct, frozen=True, kw_only=True):
    """A distribution in an environment."""

    dist_info: str
