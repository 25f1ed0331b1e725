"""Turns a report into text, JSON and the other formats. `formats` lists them."""

from typing import TYPE_CHECKING

from wheelguard.support.lazy import import_on_first_use

if not TYPE_CHECKING:
    __getattr__ = import_on_first_use(__name__)
