import contextlib

import pytest

from tests.kit.gates import LATER, hooked_wheel
from tests.kit.index_fixtures import index, no_configured_index, other_index  # noqa: F401
from tests.kit.wheels import build_wheel
from wheelguard import Gate, IndexOptions, Request
from wheelguard.engine.workers import Workers


@pytest.fixture(autouse=True)
def _own_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("WHEELGUARD_STATE_DIR", str(tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("WHEELGUARD_GATE_PASSWORD", raising=False)


@pytest.fixture
def start(index, monkeypatch):  # noqa: F811
    """Starts a gate in front of `index`. `gate.log` is what it has logged."""
    # Examining in this process saves each test a worker's start. `Served` has real ones.
    monkeypatch.setattr(Workers, "always_apart", property(lambda _: False, lambda *_: None), raising=False)
    with contextlib.ExitStack() as stack:

        def started(options=None, gate=None, **request):
            log = []
            options = IndexOptions(**{"index_url": index.url, "retries": 0} | (options or {}))
            made = Gate(Request(index=options, jobs=1, **request), log=log.append, **gate or {})
            made.log = log
            return stack.enter_context(made)

        yield started


@pytest.fixture
def bad_upgrade(index, tmp_path):  # noqa: F811
    """demo 1.0, and a month later a 1.1 with a start-up hook."""
    index.add(build_wheel(tmp_path))
    index.add(hooked_wheel(tmp_path), uploaded=LATER)
