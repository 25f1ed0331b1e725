"""An executor on a Dask cluster. It gives up with a clear error where Dask would wait for ever."""

import contextlib
import functools
import logging
import pickle
import pkgutil
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError
from typing import Any

from wheelguard.engine.shared_storage import SharedJob
from wheelguard.engine.worker_process import WorkerDiedError
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.model.job import Job
from wheelguard.support.process import claim_process, is_claimed
from wheelguard.version import __version__

_POLL_SECONDS = 0.5
# Given no host or no port, Dask would guess.
_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?(?:[\w.-]+|\[[\w:.%]+\]):[0-9]{1,5}/?")
_ADDRESS_FORMS = "Write it as tcp://HOST:PORT, or as tls://HOST:PORT with Dask's TLS settings."
_SAME_INSTALL = "Install the same wheelguard, with its dask extra, on the scheduler and on every worker."


class ClusterError(IncompleteError):
    """The cluster as a whole cannot go on."""


def _call(client_version: str, task: bytes) -> object:
    """Runs on a worker, which may have joined after the run began."""
    if client_version != __version__:
        raise ClusterError(f"A worker has wheelguard {__version__}, not {client_version}.", _SAME_INSTALL)
    claim_process()
    return pickle.loads(task)()


class ClusterExecutor(Executor):
    """Sends calls to a connected Dask client. Once `failure` is set, every call fails with it."""

    def __init__(self, client: Any, address: str, patience: float) -> None:
        self._client, self._address, self._patience = client, address, patience
        self._tasks = client.get_executor(pure=False)
        self._pending: set[Future[Any]] = set()
        self.failure: ClusterError | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        # How many tasks the cluster can run at once. It follows workers as they come and go.
        self.slots = self._await_workers()
        self._check_installed()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        answer: Future[Any] = Future()
        try:
            # As bytes, so that Dask does not search the arguments for tasks and keys.
            is_job = len(args) == 1 and isinstance(args[0], Job)
            task = pickle.dumps(SharedJob(fn, *args) if is_job else functools.partial(fn, *args, **kwargs))
        except OSError as error:
            answer.set_exception(error)
            return answer
        with self._lock:
            if self.failure:
                answer.set_exception(self.failure)
                return answer
            self._pending.add(answer)
        try:
            remote = self._tasks.submit(_call, __version__, task)
        except Exception:
            self._fail(self._lost())
        else:
            remote.add_done_callback(lambda done: self._relay(done, answer))
        return answer

    def withdraw(self, futures: Iterable[Future[Any]]) -> None:
        """Stops waiting for these calls. The cluster may still finish them."""
        for future in futures:
            future.cancel()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Fails the unfinished calls. Closing the client is what cancels their tasks."""
        self._closed.set()
        self._fail(ClusterError("The engine was closed during the run."))

    def _relay(self, remote: Future[Any], answer: Future[Any]) -> None:
        from distributed import KilledWorker

        if remote.cancelled():
            self._fail(self._lost())
            return
        error = remote.exception()
        if isinstance(error, KilledWorker):
            error = WorkerDiedError(
                "Every worker that took this wheel died.",
                "Give the workers more memory, and read their logs.",
            )
        with self._lock:
            self._pending.discard(answer)
        with contextlib.suppress(InvalidStateError):
            if error:
                answer.set_exception(error)
            else:
                answer.set_result(remote.result())

    def _fail(self, failure: ClusterError) -> None:
        with self._lock:
            self.failure = self.failure or failure
            pending, self._pending = self._pending, set()
        for answer in pending:
            with contextlib.suppress(InvalidStateError):
                answer.set_exception(self.failure)

    def _lost(self) -> ClusterError:
        return ClusterError(
            f"The connection to the scheduler at {self._address} was lost.", "Check that it runs."
        )

    def _await_workers(self) -> int:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                threads = self._client.sync(self._client.scheduler.ncores, callback_timeout=self._patience)
            except Exception:
                raise self._lost() from None
            if slots := sum(threads.values()):
                return int(slots)
            if time.monotonic() > deadline or self._closed.wait(_POLL_SECONDS):
                raise ClusterError(
                    f"The scheduler at {self._address} has had no worker for {self._patience:g} s.",
                    f"Start some with `dask worker {self._address} --nworkers auto --nthreads 1`.",
                )

    def _check_installed(self) -> None:
        """A process that lacks the package could not even read a task."""
        probe = pkgutil.resolve_name, "wheelguard.version:__version__"
        try:
            self._client.run_on_scheduler(*probe)
        except ImportError:
            raise ClusterError(
                f"The scheduler at {self._address} has no wheelguard.", _SAME_INSTALL
            ) from None
        for worker, answer in self._client.run(*probe, on_error="return").items():
            if isinstance(answer, ImportError):
                raise ClusterError(f"The worker at {worker} has no wheelguard.", _SAME_INSTALL)

    def _watch(self) -> None:
        try:
            while not self._closed.wait(_POLL_SECONDS):
                self.slots = self._await_workers()
        except ClusterError as failure:
            self._fail(failure)


@contextlib.contextmanager
def cluster_executor(address: str) -> Iterator[ClusterExecutor]:
    """Connects to a scheduler. Dask's own configuration sets TLS and how long to wait."""
    if not _ADDRESS.fullmatch(address):
        raise UsageError(f"{address} is not a scheduler's address.", _ADDRESS_FORMS)
    try:
        import dask
        import distributed
    except ImportError:
        raise UsageError(
            "--scheduler needs Dask, which is not installed.", "Install wheelguard with its `dask` extra."
        ) from None
    patience = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    # Dask logs a traceback for each lost connection. The errors here say the same in a line.
    if is_claimed():
        warnings.simplefilter("ignore")
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    # Made in two steps so that a client that fails to start is closed too. Left open, it stalls the exit.
    client: Any = object.__new__(distributed.Client)
    try:
        _connect(client, address, patience)
        with ClusterExecutor(client, address, patience) as executor:
            yield executor
    finally:
        with contextlib.suppress(Exception):
            client.close(timeout=5)


def _connect(client: Any, address: str, patience: float) -> None:
    try:
        client.__init__(address, set_as_default=False, timeout=patience)
    except (ValueError, TypeError) as error:
        cause = f"Cannot use the scheduler address {address}: {str(error).rstrip('.')}."
        raise UsageError(cause, _ADDRESS_FORMS) from None
    except OSError:
        raise ClusterError(
            f"No Dask scheduler answered at {address} within {patience:g} s.",
            "Check the address, and that it runs.",
        ) from None
