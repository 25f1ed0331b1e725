"""The options that commands share, gathered into the API's values."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import click
from click import option
from msgspec import Struct

from wheelguard.cli.outputs import Outputs, parse_output
from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.model.report import EXIT_CODES
from wheelguard.model.request import NAMING_FIELDS, IndexOptions, LockSelection, Request, TargetOptions
from wheelguard.report.formats import FORMATS, request_for
from wheelguard.support.inert import inert
from wheelguard.support.process import stop_collecting

Command = Callable[..., None]
Decorator = Callable[[Any], Any]

COMMON_FORMATS = [name for name, format in FORMATS.items() if not format.diff_only]
_DIFF_FORMATS = [name for name, format in FORMATS.items() if format.diff_only]


def many(*names: str, metavar: str, help: str) -> Decorator:
    """An option that may be repeated."""
    return option(*names, multiple=True, metavar=metavar, help=f"{help} Repeatable.")


def _flag(name: str, help: str) -> Decorator:
    return option(name, is_flag=True, help=help)


def reword(command: click.Command, **helps: str | None) -> None:
    """Gives shared options this command's own help. None hides one that it refuses or ignores."""
    for each in command.params:
        if isinstance(each, click.Option) and each.name in helps:
            each.help = helps[each.name]
            each.hidden = each.help is None


def format_options(formats: Sequence[str], listed: str) -> Decorator:
    """--format and --output. `listed` names the formats in the help."""
    kind = click.Choice(formats, case_sensitive=False)
    format = option(
        "--format", type=kind, default="text", metavar="FORMAT", help=f"For standard output: {listed}."
    )
    output = many("--output", metavar="FORMAT=FILE", help="Also write that format to a file.")
    return lambda function: format(output(function))


def common_outputs(output: Sequence[str]) -> list[tuple[str, str]]:
    """Each --output as its format and its file, for a command that takes only the common formats."""
    files = [parse_output(each) for each in output]
    if refused := {each for each, _ in files}.difference(COMMON_FORMATS):
        raise UsageError(f"Only `wheelguard diff` makes a {min(refused)}.", "Choose another format.")
    return files


_SUBJECT = (
    click.argument("targets", nargs=-1, metavar="[TARGET]..."),
    many("-r", "--requirement", "locks", metavar="LOCK", help="A lock file, in any common format."),
    option("--env", metavar="VENV", help="Check what is installed in this environment."),
    option(
        "--baseline",
        metavar="OLD",
        help='Compare with a wheel, an sdist, a folder, name==version, a lock, or "previous".',
    ),
    option("--since", metavar="GIT_REF", help="Take the lock at this commit as the baseline."),
    option("--at", metavar="GIT_REF", help="Check the lock as this commit holds it."),
)
_POLICY = (
    option(
        "--policy",
        metavar="FILE|NAME",
        help="A file, or one of default, strict, nightly and gate. Default: wheelguard.toml.",
    ),
    option("--policy-ref", metavar="GIT_REF", help="Read the policy and the approvals from this commit."),
    option("--approvals", metavar="FILE", help="The recorded reviews. Default: wheelguard-approved.toml."),
    option(
        "--base-policy", metavar="FILE", help="A floor under the policy. Default: $WHEELGUARD_BASE_POLICY."
    ),
    many("--shared-approvals", metavar="PATH", help="More approvals, read only: a file or a folder."),
    option("--trust-root", metavar="FILE", help="A Sigstore trust root, in place of the shipped one."),
    many("--repository", "repositories", metavar="[NAME=]PLACE", help="Compare with this git URL or clone."),
    option("--advisories", metavar="PATH", help="OSV records: a zip or a folder. Default: the kept copy."),
    _flag("--all-code", "With no baseline, analyse all the code and not only start-up hooks."),
    option("-j", "--jobs", metavar="N", type=click.IntRange(min=1), help="Cores to use. Default: all."),
    option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster."),
)
_OUTPUT = format_options(
    list(FORMATS), f"{', '.join(COMMON_FORMATS)}, or with diff, {', '.join(_DIFF_FORMATS)}"
)
_SELECTION = (
    many("--group", "groups", metavar="NAME", help="Include this dependency group of the lock."),
    many("--no-group", "no_groups", metavar="NAME", help="Leave this dependency group out."),
    many("--extra", "extras", metavar="NAME", help="Include this extra of the lock."),
    _flag("--all-groups", "Include every dependency group."),
    _flag("--all-extras", "Include every extra."),
)
_TARGET = (
    option(
        "--python",
        metavar="PYTHON",
        help="Choose wheels for this interpreter or environment. "
        "Default: the project's version, else the running one.",
    ),
    many("--platform", "platforms", metavar="TAG", help="Choose wheels for this platform."),
    option("--python-version", metavar="X.Y", help="Choose wheels for this version of Python."),
    _flag("--all-platforms", "Check every wheel, whatever its platform."),
)
_INDEX = (
    option(
        "-i", "--index-url", metavar="URL", help="The main index. Default: the lock's, else pip's or uv's."
    ),
    many("--extra-index-url", "extra_index_urls", metavar="URL", help="Another index."),
    many("-f", "--find-links", metavar="DIR", help="A folder or a page of wheels."),
    _flag("--no-index", "Use --find-links alone."),
    _flag("--offline", "Use the cache and local files alone."),
)
_CONNECTION = (
    option(
        "--cache-dir",
        metavar="DIR",
        help="Keep downloads here. Default: $WHEELGUARD_CACHE_DIR, else the user's cache.",
    ),
    option("--cert", metavar="FILE", help="A CA bundle for the index."),
    option("--client-cert", metavar="FILE", help="A client certificate with its key."),
    option("--proxy", metavar="URL", help="An HTTP proxy. Default: pip's, else $HTTPS_PROXY."),
    option(
        "--timeout",
        metavar="SECONDS",
        type=click.FloatRange(min=0, min_open=True),
        help="The longest silence of a server. Default: 15.",
    ),
    option(
        "--retries",
        metavar="N",
        type=click.IntRange(min=0),
        help="Further tries of a failed request. Default: 4.",
    ),
)


def _with(options: Sequence[Decorator], function: Command) -> Command:
    for add in reversed(options):
        function = add(function)
    return function


def _take(shape: type[Struct], values: dict[str, Any]) -> dict[str, Any]:
    return {name: values.pop(name) for name in shape.__struct_fields__ if name in values}


def _request(values: dict[str, Any]) -> Request:
    parts: dict[str, type[Struct]] = {
        "index": IndexOptions,
        "target": TargetOptions,
        "selection": LockSelection,
    }
    values |= {name: shape(**_take(shape, values)) for name, shape in parts.items()}
    # An unset variable in a pipeline must not switch a comparison or a trusted policy off.
    for name in (*NAMING_FIELDS, "shared_approvals"):
        given = values.get(name)
        if given == "" or (isinstance(given, tuple) and "" in given):
            raise UsageError(f"--{name.replace('_', '-')} is empty.", "Give it a value, or leave it out.")
    return Request(**_take(Request, values))


def _is_one_upgrade(request: Request) -> bool:
    is_a_set = request.locks or request.env or any(map(os.path.isdir, request.targets))
    return not is_a_set and len(request.targets) <= 2


def report_only_option(function: Command) -> Command:
    """--report-only, for a command that hands nothing over: its exit 0 would say that it had."""

    @functools.wraps(function)
    def lenient(report_only: bool, **values: Any) -> None:
        try:
            function(**values)
        except (SystemExit, IncompleteError) as end:
            code = end.code if isinstance(end, SystemExit) else end.exit_code
            if not (report_only and code in (EXIT_CODES["fail"], EXIT_CODES["incomplete"])):
                raise
            if isinstance(end, IncompleteError):
                click.echo(inert(f"wheelguard: {describe(end)}"), err=True)
            click.echo(f"wheelguard: Not a pass. Without --report-only, the exit code is {code}.", err=True)

    return _with([_flag("--report-only", "Give the same report, and exit 0 in place of 1 or 3.")], lenient)


def selection_options(function: Command) -> Command:
    """The options that choose a lock's groups and extras, for `request_options` to take in."""
    return _with(_SELECTION, function)


def connection_options(function: Command) -> Command:
    """The cache and the connection, for a command that asks no index. They are fields of `IndexOptions`."""
    return _with(_CONNECTION, function)


def request_options(function: Command) -> Command:
    """The policy, target and index options. The function gets them as `request`."""

    @functools.wraps(function)
    def gathered(**values: Any) -> None:
        request = _request(values)
        function(request=request, **values)

    return _with((*_POLICY, *_TARGET, *_INDEX, *_CONNECTION), gathered)


def gate_options(function: Command) -> Command:
    """The options of a gate, which has no target of its own. The function gets them as `request`."""

    @functools.wraps(function)
    def gathered(**values: Any) -> None:
        request = _request(values)
        function(request=request, **values)

    locks = many("-r", "--requirement", "locks", metavar="LOCK", help="A lock whose pins serve as baselines.")
    return _with((locks, *_POLICY, *_INDEX, *_CONNECTION), gathered)


def verify_options(function: Command) -> Command:
    """All that `verify` takes. The function gets them as `request` and `outputs`."""

    @functools.wraps(function)
    def gathered(format: str, output: tuple[str, ...], **values: Any) -> None:
        files = [parse_output(each) for each in output]
        formats = {format, *(each for each, _ in files)}
        for name in _DIFF_FORMATS:
            if name in formats and click.get_current_context().info_name != "diff":
                raise UsageError(
                    f"Only `wheelguard diff` makes a {name}.", f"Run: wheelguard diff OLD NEW --format {name}"
                )
        request = request_for(_request(values), formats)
        if _is_one_upgrade(request):
            stop_collecting()
        function(request=request, outputs=Outputs(request, format, files), **values)

    return _with((*_SUBJECT, *_POLICY, _OUTPUT, *_SELECTION, *_TARGET, *_INDEX, *_CONNECTION), gathered)
