"""Builds inert sdists in code, also ones that no honest tool would write."""

import gzip
import tarfile
from pathlib import Path

END = bytes(1024)


def member(
    name, content=b"", *, type=tarfile.REGTYPE, link="", size=None, pax=None, format=tarfile.PAX_FORMAT
):
    """One member's headers and data. `size` makes the header lie."""
    data = content.encode() if isinstance(content, str) else content
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.pax_headers = type, link, pax or {}
    info.size = len(data) if size is None else size
    return info.tobuf(format) + data + bytes(-len(data) % 512)


def project_members(name="demo", version="1.0", files=None):
    """The members of a small setuptools project. None as content leaves a standard file out."""
    standard = {
        "PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "setup.py": "from setuptools import setup\n\nsetup()\n",
        f"{name.replace('-', '_')}/__init__.py": "",
    }
    merged = standard | (files or {})
    return b"".join(
        member(f"{name}-{version}/{path}", content) for path, content in merged.items() if content is not None
    )


def save_sdist(folder, tar, filename="demo-1.0.tar.gz"):
    path = Path(folder, filename)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(tar, mtime=0))
    return path


def build_sdist(folder, name="demo", version="1.0", files=None):
    return save_sdist(folder, project_members(name, version, files) + END, f"{name}-{version}.tar.gz")
