"""A month's upgrade of a real application's lock."""

import pytest

from tests.kit.real import CACHE, ROOT, index_url
from tests.kit.run import wheelguard

LOCKS = ROOT.parent / "shared" / "data" / "locks"


@pytest.mark.skipif(not LOCKS.is_dir(), reason="../shared, which holds the application's locks, is absent")
def test_the_report_has_the_known_facts(tmp_path):
    run = wheelguard(
        *("verify", "-r", LOCKS / "app-2026-07-01.txt", "--baseline", LOCKS / "app-2026-06-01.txt"),
        *("--python-version", "3.11", "--index-url", index_url(), "--format", "json"),
        f"--output=text={tmp_path / 'report.txt'}",
        env={"WHEELGUARD_CACHE_DIR": CACHE.parent / "application"},
    )
    report = run.json
    changed = {kind: [] for kind in ("added", "removed", "upgraded", "downgraded")}
    for change in report["lock_changes"]:
        changed[change["change"]].append(change["name"])
    entering = ["jupyter-builder", "narwhals", "nest-asyncio2"]
    assert (run.exit_code, len(report["results"])) == (1, 146)
    assert len(changed["upgraded"] + changed["downgraded"]) == 35
    assert (changed["added"], changed["removed"]) == (entering, ["nest-asyncio", "setuptools"])
    assert all(
        each["required_by"] for each in report["lock_changes"] if each["change"] in ("added", "removed")
    )
    assert {(each["rule"], each["subject"]) for each in run.findings(level="error")} == {
        (rule, name) for rule in ("lock-package-added", "dependency-added") for name in entering
    }
    (client,) = (result for result in report["results"] if result["name"] == "jupyter-client")
    assert ("dependency-added", "typing-extensions", "note") in [
        (each["rule"], each["subject"], each["level"]) for each in client["findings"]
    ]
    text = (tmp_path / "report.txt").read_text(encoding="utf-8")
    hosts = [
        each["value"] for result in report["results"] for each in result["exposure"] if each["kind"] == "host"
    ]
    assert len(text.splitlines()) <= 120
    assert text.count("\nerror ") == len(run.findings(level="error"))
    assert hosts
    assert [host for host in hosts if host not in text] == []
