"""The command line: thin click commands over the public API."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import click

import wheelguard
from wheelguard.errors import WheelguardError, describe
from wheelguard.support.lazy import import_on_first_use
from wheelguard.support.process import claim_process, keep_all_objects
from wheelguard.support.signals import Stopped, received_signal, stopping_on_signals
from wheelguard.version import __version__

if TYPE_CHECKING:
    import wheelguard.cli.advisories
    import wheelguard.cli.approve
    import wheelguard.cli.audit
    import wheelguard.cli.cache
    import wheelguard.cli.evidence
    import wheelguard.cli.handover
    import wheelguard.cli.init
    import wheelguard.cli.reference
    import wheelguard.cli.replay
    import wheelguard.cli.run
    import wheelguard.cli.serve
    import wheelguard.cli.trust_root
    import wheelguard.cli.verify
    import wheelguard.cli.watch
else:
    __getattr__ = import_on_first_use(__name__)

# Each command, and its line in --help. A command's module is imported only when it runs.
_COMMANDS: dict[str, tuple[Callable[[], click.Command], str]] = {
    "verify": (
        lambda: wheelguard.cli.verify.verify,
        "Check wheels, a lock file or an environment against a policy.",
    ),
    "diff": (
        lambda: wheelguard.cli.verify.diff,
        "Verify an upgrade, and lay its changes out for a reviewer.",
    ),
    "fetch": (lambda: wheelguard.cli.handover.fetch, "Make a wheelhouse of verified wheels, or nothing."),
    "install": (lambda: wheelguard.cli.handover.install, "Verify, then install exactly those bytes."),
    "serve": (lambda: wheelguard.cli.serve.serve, "Run a package index that serves only what passes."),
    "run": (lambda: wheelguard.cli.run.run, "Run one command behind a gate of its own."),
    "approve": (lambda: wheelguard.cli.approve.approve, "Record a review in wheelguard-approved.toml."),
    "replay": (
        lambda: wheelguard.cli.replay.replay,
        "Show what the policy would have said about past releases.",
    ),
    "watch": (lambda: wheelguard.cli.watch.watch, "Report the releases that are new since the last run."),
    "audit": (lambda: wheelguard.cli.audit.audit, "Check a whole mirror or artifact store, resumably."),
    "evidence": (
        lambda: wheelguard.cli.evidence.evidence,
        "Sign a verdict, or check wheels against a signed one.",
    ),
    "advisories": (lambda: wheelguard.cli.advisories.advisories, "Keep a local copy of OSV's records."),
    "trust-root": (lambda: wheelguard.cli.trust_root.trust_root, "Show or refresh the Sigstore trust root."),
    "cache": (lambda: wheelguard.cli.cache.cache, "Show or prune the cache of downloads."),
    "init": (lambda: wheelguard.cli.init.init, "Write a short policy for this project."),
    "explain": (lambda: wheelguard.cli.reference.explain, "Explain a rule, or list them all."),
    "schema": (
        lambda: wheelguard.cli.reference.schema,
        "Print the JSON Schema of the policy or of the report.",
    ),
}
_INCOMPLETE = 3


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            from wheelguard.support.wording import nearest

            ctx.fail(f"No such command {cmd_name!r}. Did you mean `{nearest(cmd_name, _COMMANDS)}`?")
        load, _ = _COMMANDS[cmd_name]
        return load()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # click would exit 1, which means that a wheel failed.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise WheelguardError("Standard output was closed before the report was written.") from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 pass, 1 fail, 2 a wrong command line, policy or lock, 3 incomplete.",
)
@click.version_option(__version__, message="wheelguard %(version)s")
def commands() -> None:
    """Verify Python wheels before you install them.

    \b
    wheelguard verify NEW.whl --baseline OLD.whl
    wheelguard verify -r requirements.txt --since main
    """


def _say(message: str) -> None:
    from wheelguard.support.credentials import redact
    from wheelguard.support.inert import inert

    try:
        click.echo(inert(f"wheelguard: {redact(message)}"), err=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def _run() -> int:
    try:
        return int(commands.main(prog_name="wheelguard", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        _say(error.format_message() + (f" See `{context.command_path} --help`." if context else ""))
        return 2
    except SystemExit as verdict:
        return int(verdict.code or 0)
    except click.Abort:
        _say("Cancelled.")
        return _INCOMPLETE
    except Exception as error:
        if os.environ.get("WHEELGUARD_TRACEBACK"):
            raise
        _say(describe(error))
        return error.exit_code if isinstance(error, WheelguardError) else _INCOMPLETE


def _prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # It was closed, as by `>&-`. The next file to be opened would take its number and its output.
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def main() -> NoReturn:
    """Runs the command in `sys.argv` and exits. The process is wheelguard's own from here on."""
    claim_process()
    _prepare_streams()
    exit_code = _INCOMPLETE
    with contextlib.suppress(Stopped), stopping_on_signals():
        exit_code = _run()
    if number := received_signal():
        _say("Interrupted. The work is unfinished, so there is no verdict.")
        exit_code = 128 + number
    # The interpreter would otherwise search all that is left, only to free it a moment sooner.
    keep_all_objects()
    sys.exit(exit_code)
