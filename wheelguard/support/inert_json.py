"""JSON that is safe to print in a terminal or a CI log."""

import json
import re

import msgspec

from wheelguard.support.inert import INLINE_LOG_COMMAND, encodable


def _encodable(value: object) -> object:
    if isinstance(value, dict):
        return {key: _encodable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(each) for each in value]
    return encodable(value) if isinstance(value, str) else value


def inert_json(value: object, indent: int = 2) -> str:
    """ASCII, with a final newline. An indent of 0 gives one line."""
    try:
        encoded = msgspec.json.encode(value)
    except UnicodeEncodeError:
        encoded = msgspec.json.encode(_encodable(msgspec.to_builtins(value)))
    text = msgspec.json.format(encoded, indent=indent).decode("utf-8")
    if not text.isascii() or "\x7f" in text:
        text = re.sub(
            r"[^\x00-\x7e]+", lambda found: json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f"), text
        )
    # No line of JSON starts with `::`, so only the inline commands remain.
    return INLINE_LOG_COMMAND.sub(r"\\u0023", text) + "\n"
