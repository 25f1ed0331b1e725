"""Keeps the credentials in a URL out of reports, logs and caches."""

import re

_USER_INFO = re.compile(r"(?<=://)[^/\s]+@")
_SECRET_PARAMETER = re.compile(
    r"([?&][\w.-]{0,40}?(?:token|secret|password|passwd|key|signature|credential|sig|auth)=)[^&#\s]+", re.I
)


def redact(text: str) -> str:
    """Masks user information and secret-looking query values in every URL of the text."""
    if "://" not in text:
        return text
    return _SECRET_PARAMETER.sub(r"\1***", _USER_INFO.sub("***@", text))
