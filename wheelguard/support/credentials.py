"""Keeps the credentials in a URL out of reports, logs and caches."""

import os
import re

_USER_INFO = re.compile(r"(?<=://)[^/\s]+@")
_SECRET_PARAMETER = re.compile(
    r"([?&][\w.-]{0,40}?(?:token|secret|password|passwd|key|signature|credential|sig|auth)=)[^&#\s]+", re.I
)
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSW|KEY|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8


def redact(text: str) -> str:
    """Masks user information and secret-looking query values in every URL of the text."""
    if "://" not in text:
        return text
    # A lock can expand `${TOKEN}` into any part of a URL, and some indexes want it in the path.
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and value in text and _SECRET_VARIABLE.search(name):
            text = text.replace(value, "***")
    return _SECRET_PARAMETER.sub(r"\1***", _USER_INFO.sub("***@", text))
