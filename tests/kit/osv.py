"""Made-up OSV records, and copies of them."""

import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path


def span(start="0", *, kind="ECOSYSTEM", **end):
    return {"type": kind, "events": [{"introduced": start}, *({key: at} for key, at in end.items())]}


def record(id, *ranges, name="demo", versions=(), ecosystem="PyPI", **fields):
    affected = {"package": {"ecosystem": ecosystem, "name": name}}
    affected |= {key: list(each) for key, each in (("ranges", ranges), ("versions", versions)) if each}
    today = f"{datetime.now(UTC):%Y-%m-%d}T00:00:00.123456789Z"
    return {"id": id, "modified": today, "summary": f"About {id}", "affected": [affected], **fields}


def write_dump(*records, path="osv.zip"):
    """A zip as OSV publishes it, or a folder for a path with no suffix."""
    path = Path(path)
    if path.suffix:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for each in records:
                archive.writestr(f"{each['id']}.json", json.dumps(each))
    else:
        path.mkdir(parents=True, exist_ok=True)
        for each in records:
            (path / f"{each['id']}.json").write_text(json.dumps(each))
    return str(path)
