"""Builds inert wheels in code, and alters real ones as a repacker would."""

import base64
import csv
import hashlib
import io
import re
import zipfile
from pathlib import Path

from tests.kit.zips import Entry, pack


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def record_hash(data, algorithm="sha256"):
    return (
        f"{algorithm}={base64.urlsafe_b64encode(hashlib.new(algorithm, data).digest()).decode().rstrip('=')}"
    )


def sha256_of(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def record_text(files, dist_info):
    """A correct RECORD for (path, bytes) pairs."""
    text = io.StringIO()
    rows = [(path, record_hash(data), len(data)) for path, data in files if not path.endswith("/")]
    csv.writer(text, lineterminator="\n").writerows([*rows, (f"{dist_info}/RECORD", "", "")])
    return text.getvalue()


def wheel_entries(
    name="demo",
    version="1.0",
    files=None,
    *,
    requires=(),
    tag="py3-none-any",
    metadata="",
    entry_points=None,
    modes=None,
    record=None,
):
    """The entries of a wheel, RECORD last.

    `files` maps paths to text or bytes, and defaults to one empty package. In a path, `{dist_info}` and
    `{data}` stand for those folders. None as content leaves a standard file out. `metadata` is more header
    lines. `record` is a function that edits RECORD's text.
    """
    module = re.sub(r"[-_.]+", "_", name)
    dist_info = f"{module}-{version}.dist-info"
    headers = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"]
    headers += [f"{line}\n" for line in metadata.splitlines()]
    headers += [f"Requires-Dist: {line}\n" for line in requires]
    pythons, abi, platforms = tag.split("-")
    tags = "".join(f"Tag: {py}-{abi}-{each}\n" for py in pythons.split(".") for each in platforms.split("."))
    standard = {
        "{dist_info}/METADATA": "".join(headers),
        "{dist_info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\n{tags}",
        "{dist_info}/entry_points.txt": entry_points,
    }

    def expand(path):
        return path.replace("{dist_info}", dist_info).replace("{data}", f"{module}-{version}.data")

    given = {f"{module.lower()}/__init__.py": ""} if files is None else files
    merged = {expand(path): content for part in (given, standard, given) for path, content in part.items()}
    contents = [(path, _as_bytes(content)) for path, content in merged.items() if content is not None]
    listing = record_text(contents, dist_info)
    contents.append((f"{dist_info}/RECORD", _as_bytes(record(listing) if record else listing)))
    modes = {expand(path): 0o100000 | mode for path, mode in (modes or {}).items()}
    return [
        Entry(path, data, modes.get(path, 0o040755 if path.endswith("/") else 0o100644))
        for path, data in contents
    ]


def save_wheel(folder, data, filename="demo-1.0-py3-none-any.whl"):
    path = Path(folder) / filename
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def build_wheel(folder, name="demo", version="1.0", files=None, *, tag="py3-none-any", **options):
    """Writes an installable wheel into the folder. See `wheel_entries` for the options."""
    data = pack(wheel_entries(name, version, files, tag=tag, **options))
    return save_wheel(folder, data, f"{re.sub(r'[-_.]+', '_', name)}-{version}-{tag}.whl")


def repack(wheel, folder, changes=None, *, version=None, regenerate_record=True):
    """A copy of a wheel in the folder, with members changed.

    `changes` maps a path to new content, to None to remove it, or to a function of its old bytes.
    `{dist_info}` stands for that folder. `version` makes the copy another release.
    """
    with zipfile.ZipFile(wheel) as archive:
        files = {info.filename: archive.read(info) for info in archive.infolist()}
        modes = {info.filename: info.external_attr >> 16 for info in archive.infolist()}
    dist_info = next(top for top in (path.split("/")[0] for path in files) if top.endswith(".dist-info"))
    for pattern, change in (changes or {}).items():
        path = pattern.replace("{dist_info}", dist_info)
        files[path] = _as_bytes(change(files[path]) if callable(change) else change)
    filename = Path(wheel).name
    if version:
        old = dist_info.removesuffix(".dist-info")
        new = f"{old.rpartition('-')[0]}-{version}"
        header = f"{dist_info}/METADATA"
        files[header] = re.sub(
            rb"(?m)^Version: [^\r\n]*", f"Version: {version}".encode(), files[header], count=1
        )
        moved = {path: re.sub(rf"^{re.escape(old)}(?=\.(dist-info|data)/)", new, path) for path in files}
        files = {moved[path]: data for path, data in files.items()}
        modes = {moved[path]: mode for path, mode in modes.items()}
        dist_info = f"{new}.dist-info"
        project, _, rest = filename.split("-", 2)
        filename = f"{project}-{version}-{rest}"
    files = {path: data for path, data in files.items() if data is not None}
    if regenerate_record:
        files.pop(f"{dist_info}/RECORD", None)
        files[f"{dist_info}/RECORD"] = record_text(files.items(), dist_info).encode()
    entries = [Entry(path, data, modes.get(path, 0o100644)) for path, data in files.items()]
    return save_wheel(folder, pack(entries), filename)
