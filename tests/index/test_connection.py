import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.kit.index import Index, status
from tests.kit.index_runs import ask, why_incomplete
from tests.kit.wheels import build_wheel
from wheelguard.errors import UsageError


def self_signed(path, address="127.0.0.1"):
    """A PEM file with a key and its certificate."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, Path(path).stem)])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    Path(path).write_bytes(private + certificate.public_bytes(pem))
    return path


def secure_index(address="127.0.0.1", client=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(self_signed("server.pem", address))
    if client:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(client)
    index = Index(tls=context)
    index.add(build_wheel("w"))
    return index


def test_an_unknown_authority_is_refused_until_it_is_named():
    with secure_index() as index:
        assert "--cert" in why_incomplete(ask(index, "demo==1.0"))
        assert ask(index, "demo==1.0", options={"cert": "server.pem"}).exit_code == 0


@pytest.mark.parametrize("variable", ["PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_bundle_from_the_environment(monkeypatch, variable):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "server.pem")
    with secure_index() as index:
        assert ask(index, "demo==1.0").exit_code == 0


def test_a_certificate_for_another_host_is_refused():
    with secure_index("127.0.0.2") as index:
        assert "not trusted" in why_incomplete(ask(index, "demo==1.0", options={"cert": "server.pem"}))


def test_a_client_certificate():
    with secure_index(client=self_signed("client.pem")) as index:
        assert ask(index, "demo==1.0", options={"cert": "server.pem"}).exit_code == 3
        options = {"cert": "server.pem", "client_cert": "client.pem"}
        assert ask(index, "demo==1.0", options=options).exit_code == 0


def test_a_missing_bundle_is_a_usage_error():
    with secure_index() as index, pytest.raises(UsageError, match=r"absent\.pem"):
        ask(index, "demo==1.0", options={"cert": "absent.pem"})


def test_a_redirect_from_https_to_http_is_refused(other_index):
    with secure_index() as index:
        index.faults["/"] = status(302, {"Location": f"{other_index.url}/demo/"})
        assert "insecure" in why_incomplete(ask(index, "demo==1.0", options={"cert": "server.pem"}))
    assert other_index.requests == []


@pytest.mark.parametrize("named_by", ["option", "http_proxy", "PIP_PROXY"])
@pytest.mark.parametrize("scheme", ["http://", ""])
def test_requests_go_through_the_proxy(index, other_index, monkeypatch, named_by, scheme):
    proxy = other_index
    proxy.add(build_wheel("w"))
    url = proxy.root.replace("http://", f"{scheme}user:secret@")
    if named_by != "option":
        monkeypatch.setenv(named_by, url)
    assert ask(index, "demo==1.0", options={"proxy": url} if named_by == "option" else {}).exit_code == 0
    assert index.requests == []
    assert proxy.requests[0].path == f"{index.url}/demo/"
    assert proxy.requests[0].headers["Proxy-Authorization"].startswith("Basic ")


def test_no_proxy_is_honoured(index, other_index, monkeypatch):
    index.add(build_wheel("w"))
    monkeypatch.setenv("http_proxy", other_index.root)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert ask(index, "demo==1.0").exit_code == 0
    assert other_index.requests == []
