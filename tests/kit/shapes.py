"""Reads fixtures/shapes/, and builds each shape into a pair of releases of a real wheel."""

import base64
import hashlib
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from tests.kit.binaries import elf, pe
from tests.kit.real import ROOT, real_wheel
from tests.kit.wheels import repack

PACKAGE, VERSION = "iniconfig", "2.1.0"
# Where the package already has the shape's ability.
SETTINGS = ("nowhere", "another file", "the same file")

_ENCODINGS = {
    "b64": lambda data: base64.b64encode(data).decode(),
    "packed": lambda data: base64.b64encode(zlib.compress(data)).decode(),
    "hex": bytes.hex,
    "codes": lambda data: ", ".join(map(str, data)),
}
_BLOB = base64.b64encode(b"# " + hashlib.shake_128(b"inert").hexdigest(150).encode()).decode()
_BINARIES = {"@elf@": elf(file_type=2), "@dll@": pe(is_library=True)}


@dataclass
class Shape:
    group: str
    name: str
    expected: str
    # Each is the release (old, new, both, or edit for a diff), a path and its lines.
    parts: list = field(default_factory=list)
    already: "Shape | None" = None

    @property
    def rule(self):
        return self.expected.split()[0]

    @property
    def level(self):
        return (*self.expected.split(), "error")[1]

    @property
    def settings(self):
        return SETTINGS if self.already else SETTINGS[:1]

    def is_met_by(self, findings):
        """For the shapes of `exposure/`: an error by its rule, a warning and no error, or less."""
        found = {(each.rule, each.level) for each in findings if each.rule.startswith(("code-", "exposure-"))}
        levels = {level for _, level in found}
        if self.rule in ("passes", "silent"):
            return levels <= ({"note"} if self.rule == "silent" else {"note", "warning"})
        return (self.rule, self.level) in found and (self.level == "error" or "error" not in levels)

    def __str__(self):
        return f"{self.group}: {self.name}"

    def _parts_in(self, setting):
        if setting == "nowhere":
            return self.parts
        # A coding line must stay first, and a binary must stay one.
        beside = [path for _, path, lines in self.parts if path.endswith(".py") and lines[0][0] not in "#@"]
        home = beside[0] if beside and setting == "the same file" else "pkg/already.py"
        own = [
            ("both", path if path.endswith(".pth") else home, lines) for _, path, lines in self.already.parts
        ]
        return own + self.parts

    def build(self, folder, setting="nowhere", into=(PACKAGE, VERSION, PACKAGE)):
        """The baseline and the new release. `into` is a project, its version and its package."""
        wheel, package = real_wheel(*into[:2]), into[2]
        with zipfile.ZipFile(wheel) as archive:
            original = {name: archive.read(name) for name in archive.namelist()}
        built = []
        for release, version in (("old", None), ("new", "9999")):
            files = {}
            for side, path, lines in self._parts_in(setting):
                if side in (release, "both", "edit"):
                    path = expanded(path, package)
                    text = "\n".join(_as_in(release, lines) if side == "edit" else lines).strip()
                    content = _BINARIES.get(text) or expanded(text, package).encode() + b"\n"
                    files[path] = files.get(path, original.get(path, b"")) + content
            built.append(repack(wheel, Path(folder, release), files, version=version))
        return built


def _as_in(release, diff):
    return [line[1:] for line in diff if line[0] != ("+" if release == "old" else "-")]


def expanded(text, package):
    text = re.sub(r"\bpkg\b", package, text).replace("@blob@", _BLOB)
    return re.sub(
        r"@(b64|packed|hex|codes)\((.*?)\)@", lambda found: _ENCODINGS[found[1]](found[2].encode()), text
    )


def _read(path):
    group = expected = already = shape = None
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("## "):
            (group, _, expected), already = line[3:].rpartition(": "), None
        elif line.startswith("### "):
            shape = Shape(group, line[4:], expected, [], already)
            if shape.name == "already":
                already = shape
            else:
                yield shape
        elif line.startswith("--- "):
            shape.parts.append((*line.split()[1:], []))
        elif line:
            if not shape.parts:
                shape.parts.append(("new", "pkg/__init__.py", []))
            shape.parts[-1][2].append(line)


def all_shapes(folder=""):
    paths = sorted((ROOT / "fixtures" / "shapes" / folder).glob("*.txt"))
    return [shape for path in paths for shape in _read(path)]
