import csv
import shutil
import socket
import tarfile
from pathlib import Path

import pytest

from tests.kit.real import ROOT, real_file, real_wheel
from tests.kit.sigstore import Instance

SIGNED = ROOT.parent / "shared" / "data" / "signed"


@pytest.fixture(scope="session")
def instance(tmp_path_factory):
    return Instance(tmp_path_factory.mktemp("sigstore"))


@pytest.fixture(scope="session")
def signed_data():
    """Rows that describe real evidence, each with the `path` of its file."""
    if not SIGNED.is_dir():
        pytest.skip("../shared/data/signed is absent")
    with open(SIGNED / "signed.tsv", encoding="utf-8") as file:
        return [row | {"path": SIGNED / row["evidence_file"]} for row in csv.DictReader(file, delimiter="\t")]


@pytest.fixture
def signed_wheel(signed_data, tmp_path):
    """Copies a published wheel into a folder of its own, with its real evidence beside it."""

    def copy(project, version):
        row = next(row for row in signed_data if (row["project"], row["version"]) == (project, version))
        folder = tmp_path / f"{project}-{version}"
        folder.mkdir(exist_ok=True)
        shutil.copyfile(row["path"], folder / row["evidence_file"])
        return Path(shutil.copy(real_wheel(project, version), folder))

    return copy


@pytest.fixture(scope="session")
def assets(tmp_path_factory):
    """The real evidence in the pypi-attestations sdist."""
    folder = tmp_path_factory.mktemp("assets")
    with tarfile.open(real_file("pypi_attestations-0.0.31.tar.gz")) as archive:
        for member in archive:
            if member.isfile() and "/test/assets/" in member.name:
                (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture
def cut_network(monkeypatch):
    """Call it once the fixtures are downloaded: from then on, any connection fails the test."""

    def refuse(*arguments, **_):
        pytest.fail(f"a connection was attempted: {arguments}")

    def cut():
        monkeypatch.setattr(socket.socket, "connect", refuse)
        monkeypatch.setattr(socket, "getaddrinfo", refuse)

    return cut
