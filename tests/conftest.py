import pytest
from hypothesis import HealthCheck, settings

from wheelguard.support.process import claim_process

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Small jobs then run here, as they do in the command, where a test's patches and guards reach them.
# tests/engine/test_sharing.py calls the library from processes that are not wheelguard's.
claim_process()


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch):
    """Keeps the developer's own policy, approvals and cache out of every test."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    monkeypatch.setenv("WHEELGUARD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("WHEELGUARD_ADVISORIES_URL", "http://127.0.0.1:0/all.zip")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.delenv("WHEELGUARD_BASE_POLICY", raising=False)
