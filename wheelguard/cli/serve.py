"""`wheelguard serve`."""

import contextlib
import functools
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import urlsplit

import click

import wheelguard
from wheelguard.cli.cache import Size
from wheelguard.cli.help_page import Sectioned
from wheelguard.cli.options import gate_options
from wheelguard.model.request import Request
from wheelguard.support.inert import inert
from wheelguard.support.inert_json import inert_json
from wheelguard.support.signals import Stopped, forget_signal, uninterrupted
from wheelguard.support.user_files import decode_user_text, read_user_bytes

_PASSWORD_VARIABLE = "WHEELGUARD_GATE_PASSWORD"
_MOST_LINES = 20_000
_M_ARENA_MAX = -8


class _Log:
    """Lines of JSON on standard output. A reader that stalls costs lines, and never an install."""

    def __init__(self) -> None:
        self._lines: queue.Queue[Mapping[str, object] | None] = queue.Queue(_MOST_LINES)
        self._dropped = 0
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def add(self, entry: Mapping[str, object] | None) -> None:
        try:
            self._lines.put_nowait(entry)
        except queue.Full:
            self._dropped += 1

    def close(self) -> None:
        self.add(None)
        self._writer.join(2)

    def _write(self) -> None:
        for entry in iter(self._lines.get, None):
            dropped, self._dropped = self._dropped, 0
            line = inert_json({**entry, "lines_lost": dropped} if dropped else entry, indent=0).encode()
            # Not through sys.stdout, whose lock a stalled write would hold at the exit.
            with contextlib.suppress(OSError):
                while line:
                    line = line[os.write(sys.stdout.fileno(), line) :]


def _password(path: str | None) -> str | None:
    if path is None:
        return os.environ.get(_PASSWORD_VARIABLE)
    return decode_user_text(read_user_bytes(path, "password file"), path).strip()


def _settings(gate: "wheelguard.Gate", has_password: bool) -> Iterator[str]:
    report, host = gate.report(), urlsplit(gate.url).hostname
    url = gate.url.replace("://", "://user:PASSWORD@") if has_password else gate.url
    yield f"wheelguard is serving {gate.url}"
    yield f"  Upstream  {', '.join(gate.upstreams)}"
    yield f"  Policy    {report.policy.source}"
    yield f"  Refusals  {gate.root_url}"
    yield ""
    yield f"  pip       export PIP_INDEX_URL={url}"
    if host not in ("127.0.0.1", "::1"):
        yield f"            export PIP_TRUSTED_HOST={host}"
    yield f"  uv        export UV_DEFAULT_INDEX={url}"
    yield f"  Poetry    poetry source add --priority=primary wheelguard {gate.url}"
    if has_password:
        yield "            poetry config http-basic.wheelguard user"
    yield ""
    yield "Take any other index and find-links out of their settings: those go round the gate."
    yield from (f"Warning: {each}" for each in gate.cautions)


def _allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (max(soft, min(8192, hard) if hard > 0 else 8192), hard)
            )


def _ready_the_heap() -> Callable[[], object]:
    """Gives what returns freed memory. glibc would keep each thread's, which after large pages is a third."""
    with contextlib.suppress(ImportError, OSError, AttributeError, TypeError):
        import ctypes

        library = ctypes.CDLL(None)
        trim = functools.partial(library.malloc_trim, 0)
        library.mallopt(_M_ARENA_MAX, 1)
        return trim
    return lambda: None


@click.command(cls=Sectioned)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. Default: 127.0.0.1.")
@click.option(
    "--port", default=8417, type=click.IntRange(0, 65535), metavar="N", help="Default: 8417. 0 takes any."
)
@click.option(
    "--password-file", metavar="FILE", help=f"Ask clients for this password. Default: ${_PASSWORD_VARIABLE}."
)
@click.option("--state-dir", metavar="DIR", help="Keep verdicts here. Default: $WHEELGUARD_STATE_DIR.")
@click.option("--cache-size", type=Size(), default="20GB", help="Prune the cache to this. Default: 20GB.")
@gate_options
def serve(
    request: Request, host: str, port: int, password_file: str | None, state_dir: str | None, cache_size: int
) -> None:
    """Run a package index that serves only what passes.

    It stands in front of your indexes, and logs each decision as a line of JSON on standard output.

    \b
    wheelguard serve
    wheelguard serve --index-url https://mirror.example.invalid/simple -r uv.lock
    """
    _allow_many_connections()
    password, trim = _password(password_file), _ready_the_heap()
    with contextlib.closing(_Log()) as log:
        gate = wheelguard.Gate(
            request,
            host=host,
            port=port,
            password=password,
            state_dir=state_dir,
            cache_size=cache_size,
            log=log.add,
        )
        try:
            click.echo("\n".join(map(inert, _settings(gate, password is not None))), err=True)
            while True:
                time.sleep(2)
                trim()
        except Stopped:
            # A signal is how a server is meant to end.
            forget_signal()
        finally:
            with uninterrupted():
                gate.close()
