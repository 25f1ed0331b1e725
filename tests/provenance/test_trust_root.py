"""Named roots, and refreshing one from a TUF repository on loopback."""

import functools
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import Metadata, Root, Snapshot, TargetFile, Targets, Timestamp

from tests.kit.run import wheelguard
from tests.kit.wheels import build_wheel
from wheelguard.provenance.trust_root import load_trust_root


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def publish(folder, content, days=1):
    """Writes a signed TUF repository whose one target is the trust root."""
    signer, expires = CryptoSigner.generate_ecdsa(), datetime.now(UTC) + timedelta(days=1)
    root = Root(expires=expires, consistent_snapshot=False)
    targets = Targets(expires=expires)
    targets.targets["trusted_root.json"] = TargetFile.from_data("trusted_root.json", content)
    timestamp = Timestamp(expires=datetime.now(UTC) + timedelta(days=days))
    roles = {"root": root, "targets": targets, "snapshot": Snapshot(expires=expires), "timestamp": timestamp}
    for role in roles:
        root.add_key(signer.public_key, role)
    for role, signed in roles.items():
        metadata = Metadata(signed)
        metadata.sign(signer)
        metadata.to_file(str(folder / f"{role}.json"))
    (folder / "targets").mkdir(exist_ok=True)
    (folder / "targets" / "trusted_root.json").write_bytes(content)


@pytest.fixture
def repository(tmp_path, instance):
    folder = tmp_path / "tuf"
    folder.mkdir()
    publish(folder, Path(instance.root).read_bytes())
    return folder


@pytest.fixture
def refresh(repository):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=repository)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def run(bootstrap=repository / "root.json", path=""):
            url = f"http://127.0.0.1:{server.server_port}{path}"
            options = ["--bootstrap", bootstrap] if bootstrap else []
            arguments = ["trust-root", "refresh", "--out", "root.json", "--url", url, *options]
            return wheelguard(*arguments, env={"no_proxy": "*"})

        yield run
        server.shutdown()


def test_a_refreshed_root_counts_only_where_it_is_named(refresh, instance, tmp_path):
    wheel = instance.sign(build_wheel(tmp_path))
    run = refresh()
    assert run.exit_code == 0
    assert "--trust-root root.json" in run.stdout
    assert wheelguard("verify", wheel, "--trust-root", "root.json").exit_code == 0
    assert wheelguard("verify", wheel).exit_code == 1


@pytest.mark.parametrize("fault", ["changed", "expired", "not the public instance", "absent"])
def test_a_failed_refresh_leaves_the_old_file(refresh, repository, instance, fault):
    Path("root.json").write_text("old")
    content = Path(instance.root).read_bytes()
    if fault == "changed":
        (repository / "targets" / "trusted_root.json").write_bytes(
            content.replace(b"ca.invalid", b"xx.invalid")
        )
    if fault == "expired":
        publish(repository, content, days=-1)
    options = {"not the public instance": {"bootstrap": None}, "absent": {"path": "/nothing"}}
    run = refresh(**options.get(fault, {}))
    assert (run.exit_code, Path("root.json").read_text()) == (3, "old")
    assert "Internal error" not in run.stderr


def test_a_bootstrap_that_is_no_tuf_root(refresh, instance):
    run = refresh(bootstrap=instance.root)
    assert (run.exit_code, "is not a signed TUF root" in run.stderr) == (2, True)


@pytest.mark.parametrize("text", [None, "", "{}", "<html>", '{"mediaType": "other", "tlogs": []}'])
def test_a_bad_root_is_a_usage_error_even_with_no_evidence(tmp_path, text):
    if text is not None:
        Path("bad.json").write_text(text)
    run = wheelguard("verify", build_wheel(tmp_path), "--trust-root", "bad.json")
    assert (run.exit_code, "trust root bad.json" in run.stderr) == (2, True)
    assert len(run.stderr.splitlines()) <= 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_root_is_the_same_however_it_was_saved(instance, encoding):
    Path("saved.json").write_text(Path(instance.root).read_text(), encoding=encoding, newline="\r\n")
    assert load_trust_root("saved.json").sha256 == load_trust_root(instance.root).sha256


def test_show_names_the_default_root():
    assert load_trust_root(None).sha256 in wheelguard("trust-root", "show").stdout


def test_loading_the_verifier_leaves_logging_as_it_was():
    script = "import logging, wheelguard.provenance.verifier; print(logging.getLogger('sigstore').handlers)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
