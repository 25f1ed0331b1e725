"""An upgrade laid out for a reviewer."""

from msgspec import Struct


class Review(Struct, frozen=True):
    """The content of the changes between a wheel and its baseline."""
