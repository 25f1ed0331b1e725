"""Wheels on a loopback index, and the lines that pin them."""

from pathlib import Path

from tests.kit.run import check
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.model.request import IndexOptions


class Shelf:
    def __init__(self, index, folder):
        self.index, self.folder = index, folder

    def wheel(self, name, version="1.0", **options):
        path = build_wheel(self.folder, name, version, **options)
        self.index.add(path)
        return path

    def pin(self, name, version="1.0", marker=None, **options):
        """Publishes a wheel and gives its line."""
        digest = sha256_of(self.wheel(name, version, **options))
        return f"{name}=={version}{f' ; {marker}' if marker else ''} --hash=sha256:{digest}"

    def verify(self, lines=None, old=None, **request):
        """Verifies requirements.txt, after writing those lines to it and `old` to its baseline."""
        if lines is not None:
            write_lines("requirements.txt", lines)
        baseline = None if old is None else write_lines("old.txt", old)
        defaults = {"locks": ("requirements.txt",), "index": IndexOptions(index_url=self.index.url)}
        return check(**{"baseline": baseline} | defaults | request)


def write_lines(path, lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)
