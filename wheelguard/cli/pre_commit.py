"""The pre-commit hook. pre-commit passes options and then files, and `verify` wants -r before each lock."""

import os
import shutil
import sys

from wheelguard.cli import main
from wheelguard.cli.verify import verify


def verify_arguments(arguments: list[str]) -> list[str]:
    """The command line of `verify` for the options and lock files that pre-commit passes."""
    parsed = verify.make_context("verify", list(arguments), resilient_parsing=True)
    locks = parsed.params.get("targets") or ()
    options = arguments[: len(arguments) - len(locks)]
    # Set for a push, and for `pre-commit run --from-ref`. The hook's own options come later, and so win.
    base = os.environ.get("PRE_COMMIT_FROM_REF") or "HEAD"
    named = [f"--requirement={each}" for each in locks]
    return ["verify", "--since", base, "--policy-ref", base, *options, *named]


def _users_python() -> str:
    """The Python on the PATH before pre-commit put the hook's own first. Empty if there is none."""
    own = os.path.dirname(sys.executable)
    path = os.environ.get("PATH", "").replace(own + os.pathsep, "", 1)
    # On Windows, `python3` is a stub that opens the store.
    return shutil.which("python" if os.name == "nt" else "python3", path=path) or ""


if __name__ == "__main__":
    # `language_version` says what runs the hook, and must not change the target.
    os.environ.setdefault("WHEELGUARD_DEFAULT_PYTHON", _users_python())
    sys.argv[1:] = verify_arguments(sys.argv[1:])
    main()
