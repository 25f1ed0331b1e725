"""The last verdict on each file, in memory and in the gate's private state."""

import contextlib
import threading
import zlib
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from wheelguard.gate.recent import Recent
from wheelguard.gate.state import State
from wheelguard.model.findings import Verdict
from wheelguard.model.report import Report, ReportDocument

_MOST_BYTES = 64 << 20
_OVERHEAD = 1024


class Judgement(Struct, frozen=True, kw_only=True):
    """What was decided about one file."""

    # A digest of all that it depends on.
    key: str
    name: str
    version: str
    filename: str
    sha256: str | None
    baseline: str | None
    verdict: Verdict
    # Whether its content is at fault, and not just its age, its kind or its index.
    is_flawed: bool = False
    rules: tuple[str, ...] = ()
    reason: str = ""
    next_step: str = ""
    command: str | None = None
    # The JSON report, compressed. Most are never read again.
    document: bytes = b""

    @property
    def report(self) -> ReportDocument:
        return msgspec.json.decode(zlib.decompress(self.document), type=ReportDocument)


def packed(report: Report) -> bytes:
    from wheelguard.report.json_report import render

    return zlib.compress(render(report).encode(), 1)


class Verdicts:
    """Thread-safe. A project's mapping is replaced and never changed, so readers need no lock."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._projects: Recent[dict[str, Judgement]] = Recent(_MOST_BYTES)
        self._lock = threading.RLock()

    def of(self, name: str) -> Mapping[str, Judgement]:
        """By file name. Whether one still holds is for its key to say."""
        if (known := self._projects.get(name)) is not None:
            return known
        with self._lock:
            if (known := self._projects.get(name)) is not None:
                return known
            found = {}
            for data in self._state.load_all("verdicts", name):
                with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                    judgement = msgspec.msgpack.decode(data, type=Judgement)
                    found[judgement.filename] = judgement
            return self._keep(name, found)

    def add(self, judgement: Judgement) -> None:
        name, filename = judgement.name, judgement.filename
        with self._lock:
            self._keep(name, {**self.of(name), filename: judgement})
            self._state.save("verdicts", name, filename, msgspec.msgpack.encode(judgement))

    def _keep(self, name: str, judgements: dict[str, Judgement]) -> dict[str, Judgement]:
        weight = _OVERHEAD + sum(_OVERHEAD + len(each.document) for each in judgements.values())
        return self._projects.put(name, judgements, weight)
