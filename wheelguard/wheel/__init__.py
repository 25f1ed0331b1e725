"""Reads a wheel into facts: its ZIP framing, RECORD, metadata, file kinds and start-up hooks."""

from wheelguard.wheel.opening import OpenWheel, open_wheel

__all__ = ["OpenWheel", "open_wheel"]
