"""A gating index that runs on threads of the calling process."""

import contextlib
import ipaddress
import socket
import threading
from collections.abc import Mapping
from time import monotonic
from typing import Self

from wheelguard.checks.release import YOUNG
from wheelguard.errors import UsageError, describe
from wheelguard.gate.edits import Edits
from wheelguard.gate.engine import GateEngine, empty_report
from wheelguard.gate.journal import Journal, Log
from wheelguard.gate.keeper import Keeper
from wheelguard.gate.path_tokens import PathTokens
from wheelguard.gate.routes import Routes
from wheelguard.gate.server import Server
from wheelguard.gate.state import State
from wheelguard.index.address import is_local, origin
from wheelguard.model.report import Report
from wheelguard.model.request import Request, StrPath, as_strings

# How often the cache is pruned: while files arrive, and otherwise.
_BUSY_SECONDS, _QUIET_SECONDS = 15.0, 600.0


class Gate:
    """An index that serves only what passes. It listens from the moment that it is made, until it is closed.

    The request gives the policy, the approvals and the upstream indexes. Its `locks` supply baselines.
    Port 0 takes any free one. `cache_size` is in bytes. `log` is called with each decision, on any thread.
    Raises UsageError if a setting is wrong, or the address is taken.
    """

    def __init__(
        self,
        request: Request | None = None,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        password: str | None = None,
        state_dir: StrPath | None = None,
        cache_size: int = 20 * 1000**3,
        log: Log | None = None,
    ) -> None:
        request = request or Request()
        check_gate_request(request, password)
        self._tokens = PathTokens()
        self._journal = Journal(log and (lambda entry: log(self._masked(entry))))
        self._closing = threading.Event()
        with contextlib.ExitStack() as stack:
            engine = stack.enter_context(GateEngine.for_request(request))
            engine.connect()
            self._state = State(None if state_dir is None else as_strings(state_dir)[0])
            self._keeper = Keeper(engine, engine.terms(request), self._state, self._journal, cache_size)
            self._tokens = PathTokens(each.url for each in self._keeper.upstreams.sources)
            edits = Edits(engine, request, self._keeper)
            self._server = Server(host, port)
            stack.callback(self._server.stop)
            stack.callback(self._keeper.close)
            self._refuse_a_loop()
            self._is_open = password is None and not ipaddress.ip_address(self._server.address).is_loopback
            self._server.start(Routes(self._keeper, password, self._server.waiting))
            edits.watch_until(self._closing)
            threading.Thread(target=self._prune, daemon=True).start()
            self._parts = stack.pop_all()
        policy = self._keeper.terms.context.criteria.policy.identity
        self._journal.log("started", url=self.url, upstreams=self.upstreams, policy=policy.sha256)

    @property
    def port(self) -> int:
        return self._server.port

    @property
    def root_url(self) -> str:
        """The page of what was refused and withheld. Upstream's file `/a/b.whl` is at `files/a/b.whl`."""
        address = self._server.address
        host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/"

    @property
    def url(self) -> str:
        """The index's address, for an installer."""
        return f"{self.root_url}simple/"

    @property
    def upstreams(self) -> tuple[str, ...]:
        """The indexes and folders behind the gate, with no credentials."""
        return tuple(self._tokens.masked(each.label) for each in self._keeper.upstreams.sources)

    @property
    def cautions(self) -> tuple[str, ...]:
        """What about its settings may surprise whoever starts it."""
        context = self._keeper.terms.at_present()
        policy, found = context.criteria.policy.base, empty_report(context).findings
        cautions = [f"{each.subject}: {each.message} {each.advice}" for each in found]
        if policy.releases.minimum_age_days and policy.rules.get(YOUNG.name, YOUNG.level) != "error":
            cautions.append('This policy serves young releases. To withhold them, write `extends = "gate"`.')
        if self._is_open:
            cautions.append("There is no password, so whoever reaches this port can read what upstream has.")
        return tuple(cautions)

    def report(self) -> Report:
        """A result for each file that was asked for. What was withheld is under `not_checked`.

        It fails if a file is refused for an error, and is incomplete if a request got no verdict.
        """
        return self._journal.report(empty_report(self._keeper.terms.at_present()))

    def close(self) -> None:
        """Lets the files that are on their way arrive, and ends the rest. `report` still works."""
        if not self._closing.is_set():
            self._closing.set()
            self._parts.close()
            self._journal.log("stopped")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _masked(self, entry: Mapping[str, object]) -> dict[str, object]:
        return {key: self._tokens.masked(to) if isinstance(to, str) else to for key, to in entry.items()}

    def _refuse_a_loop(self) -> None:
        """Whoever has followed the printed settings has made the gate their default index."""
        own = {"localhost", "127.0.0.1", "::1", self._server.address, socket.gethostname().lower()}
        for source in self._keeper.upstreams.sources:
            if not is_local(source.url) and origin(source.url)[1:] in {(each, self.port) for each in own}:
                raise UsageError(
                    f"{source.label} is this gate itself.", "Name its upstream with --index-url."
                )

    def _prune(self) -> None:
        last = float("-inf")
        while not self._closing.wait(1):
            if monotonic() - last > (_BUSY_SECONDS if self._keeper.has_grown else _QUIET_SECONDS):
                self._keeper.has_grown, last = False, monotonic()
                try:
                    self._state.prune()
                    if not self._keeper.files.prune():
                        self._keeper.has_grown = True
                except OSError as error:
                    self._journal.log("prune-failed", reason=describe(error))


def check_gate_request(request: Request, password: str | None = None) -> None:
    if password == "":
        raise UsageError("The gate's password is empty.", "Give it a value, or leave it out.")
    if request.targets or request.env or request.baseline or request.since or request.at:
        raise UsageError(
            "A gate checks what its clients ask for, and chooses each baseline itself.",
            "Name no target, environment or baseline. Locks can supply baselines.",
        )
