"""A supply-chain integrity verifier for Python wheels.

The names here are the public API. Each is imported on first use, so that the command starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from wheelguard.errors import IncompleteError, UsageError, WheelguardError
from wheelguard.version import __version__

if TYPE_CHECKING:
    from wheelguard.api.approve import approve
    from wheelguard.api.audit import audit
    from wheelguard.api.evidence import generate_key, sign_verdict, verify_verdict
    from wheelguard.api.fetch import fetch
    from wheelguard.api.init import init
    from wheelguard.api.install import install
    from wheelguard.api.replay import replay
    from wheelguard.api.verify import verify
    from wheelguard.model.findings import Check, Finding
    from wheelguard.model.report import Report, Result
    from wheelguard.model.request import IndexOptions, LockSelection, Progress, Request, TargetOptions
    from wheelguard.report.formats import render

__all__ = [
    "Check",
    "Finding",
    "IncompleteError",
    "IndexOptions",
    "LockSelection",
    "Progress",
    "Report",
    "Request",
    "Result",
    "TargetOptions",
    "UsageError",
    "WheelguardError",
    "__version__",
    "approve",
    "audit",
    "fetch",
    "generate_key",
    "init",
    "install",
    "render",
    "replay",
    "sign_verdict",
    "verify",
    "verify_verdict",
]

_HOMES = {
    "api.approve": ("approve",),
    "api.audit": ("audit",),
    "api.evidence": ("generate_key", "sign_verdict", "verify_verdict"),
    "api.fetch": ("fetch",),
    "api.init": ("init",),
    "api.install": ("install",),
    "api.replay": ("replay",),
    "api.verify": ("verify",),
    "model.findings": ("Check", "Finding"),
    "model.report": ("Report", "Result"),
    "model.request": ("IndexOptions", "LockSelection", "Progress", "Request", "TargetOptions"),
    "report.formats": ("render",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
