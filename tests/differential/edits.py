"""What may change between locking and installing: the lock, the project, the settings and the index.

An edit returns what it did, or None where it does not apply.
"""

from urllib.parse import unquote

from tests.differential.world import NAMES, any_marker


class Editor:
    """Edits `project` in place. Its lock is among its documents."""

    def __init__(self, rng, project, server, settings_of):
        self.rng, self.project, self.server, self.settings_of = rng, project, server, settings_of
        self.lock = project.documents[project.lock]
        if project.lock == "Pipfile.lock":
            self.entries = [each for part in ("default", "develop") for each in self.lock[part].items()]
        else:
            listed = self.lock.get("package") or self.lock.get("packages") or []
            self.entries = [(each["name"][:3], each) for each in listed if each["name"][:3] in NAMES]

    def edit(self):
        """Makes one edit, and gives its kind and what it did."""
        while self.entries:
            self.name, self.entry = self.rng.choice(self.entries)
            edit = self.rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()))[0]
            if done := edit(self):
                return edit.__name__.replace("_", "-"), done
        return "none", ""

    def _files(self):
        return self.entry.get("wheels") or self.entry.get("files") or []

    def _release(self, *places):
        version = self.entry.get("version", "").lstrip("=")
        every = self.server.world.files.values()
        return [f for f in every if (f.project, f.version) == (self.name, version) and f.place in places]

    def _served(self, row):
        name = unquote(row.get("file") or row.get("url") or row.get("path", "")).rpartition("/")[2]
        return next((f for f in self._release("main", "second", "flat", "folder") if f.name == name), None)

    def _unlocked(self):
        return self.rng.choice([n for n in NAMES if n not in dict(self.entries)] or NAMES)

    def _table(self, path, *keys):
        table = self.project.documents.setdefault(path, {})
        for key in keys:
            table = table.setdefault(key, {})
        return table

    def _set_hash(self, row, file):
        """Gives the row that file's hash, or none."""
        for key in ("hash", "hashes", "size"):
            row.pop(key, None)
        if file and self.project.lock == "pylock.toml":
            row["hashes"] = {"sha256": file.sha256}
        elif file:
            row["hash"] = f"sha256:{file.sha256}"

    def _row(self, file, like):
        row = {key: file.name for key in ("file", "name") if key in like}
        row |= {} if "file" in like else {"url": self.server.file_url(file)}
        self._set_hash(row, file)
        return row

    def drop_hash(self):
        if hashes := self.entry.get("hashes"):
            return f"{self.name} {hashes.pop(self.rng.randrange(len(hashes)))[:15]}"
        if rows := self._files():
            self._set_hash(self.rng.choice(rows), None)
            return self.name
        return None

    def remove_hashes(self):
        entries = self.rng.choice((self.entries, [(self.name, self.entry)]))
        for _, entry in entries:
            entry.get("hashes", []).clear()
            entry.get("files", []).clear()
            for row in entry.get("wheels", []):
                self._set_hash(row, None)
        return " ".join(name for name, _ in entries)

    def swap_hash(self):
        if not (files := self._release("main", "second", "flat")):
            return None
        file = self.rng.choice(files)
        if hashes := self.entry.get("hashes"):
            hashes[self.rng.randrange(len(hashes))] = f"sha256:{file.sha256}"
        elif rows := self._files():
            self._set_hash(self.rng.choice(rows), file)
        else:
            return None
        return file.origin

    def add_file(self):
        if not (files := [f for f in self._release("main", "second", "flat") if f.metadata]):
            return None
        file = self.rng.choice(files)
        if hashes := self.entry.get("hashes"):
            hashes.append(f"sha256:{file.sha256}")
        elif rows := self._files():
            rows.insert(self.rng.randint(0, len(rows)), self._row(file, rows[0]))
        else:
            return None
        return file.origin

    def drop_file(self):
        rows = self._files()
        return rows and rows.pop(self.rng.randrange(len(rows))) and self.name

    def reorder_files(self):
        rows = self._files()
        rows.reverse()
        return len(rows) > 1 and self.name

    def move_url(self):
        rows = [row for row in self._files() if "url" in row]
        if not (file := rows and self._served(row := self.rng.choice(rows))):
            return None
        twin, holding = self.server.world.moved(file), self.rng.choice(("old", "new", "no"))
        row["url"] = self.server.file_url(twin)
        self._set_hash(row, {"old": file, "new": twin, "no": None}[holding])
        return f"{twin.origin} with {holding} hash"

    def rename_file(self):
        if not (file := self._files() and self._served(row := self.rng.choice(self._files()))):
            return None
        key = {"uv.lock": "filename", "pylock.toml": "name"}.get(self.project.lock, "file")
        row[key] = (
            f"{file.project}-{file.version}-{self.rng.choice(('py3-none-win32', '7-py3-none-any'))}.whl"
        )
        return f"{file.name} as {row[key]}"

    def set_marker(self):
        key = "markers" if self.project.lock in ("poetry.lock", "Pipfile.lock") else "marker"
        holders = [self.entry]
        if self.project.lock == "uv.lock":
            lists = [each.get("dependencies", []) for each in self.lock["package"]]
            holders = [edge for edges in lists for edge in edges if edge["name"] == self.name]
        marker = any_marker(self.rng, 0.8)
        for holder in holders:
            holder[key] = marker
        return holders and f"{self.name}; {marker}"

    def drop_marker(self):
        edges = [edge for edge in self.entry.get("dependencies", []) if isinstance(edge, dict)]
        dropped = [each.pop(key, None) for each in (self.entry, *edges) for key in ("marker", "markers")]
        return any(dropped) and self.name

    def set_field(self):
        """A field that may make a reader leave the package out, while the installer does not."""
        fields = {
            "Pipfile.lock": [("sys_platform", "== 'win32'"), ("os_name", "== 'nt'"), ("index", "second")],
            "poetry.lock": [("optional", True), ("groups", ["docs"]), ("python-versions", "<3")],
            "pdm.lock": [("groups", ["docs"]), ("groups", []), ("requires_python", "<3")],
            "uv.lock": [("resolution-markers", ["sys_platform == 'win32'"])],
            "pylock.toml": [("requires-python", "<3"), ("index", self.server.index_url("second"))],
        }.get(self.project.lock)
        if not fields:
            return None
        key, self.entry[key] = self.rng.choice(fields)
        return f"{self.name} {key} = {self.entry[key]}"

    def change_version(self):
        old = self.entry.get("version", "")
        new = self.rng.choice(("1.0", "1.0.0", "1", "2.0", "1.0+cpu"))
        self.entry["version"] = f"=={new}" if old.startswith("=") else new
        return self.entry["version"] != old and f"{self.name} {new}"

    def change_source(self):
        source, url = self.entry.get("source", {}), self.server.index_url("second")
        if self.project.lock == "lock.txt" and (files := self._release("second", "flat")):
            self.entry["url"] = self.server.file_url(file := self.rng.choice(files))
            self.entry["hashes"] = [f"sha256:{file.sha256}"] if self.entry.get("hashes") else []
            return file.origin
        if key := next((key for key in ("registry", "url") if key in source), None):
            source[key] = url
        return key and self.name

    def delete_entry(self):
        if self.project.lock == "Pipfile.lock":
            self.lock["default"].pop(self.name, None)
        else:
            listed = self.lock.get("package") or self.lock.get("packages") or []
            listed[:] = [each for each in listed if each is not self.entry]
        return self.name

    def add_option(self):
        if self.project.lock != "lock.txt":
            return None
        second, flat = self.server.index_url("second"), self.server.index_url("flat")
        options = [f"--extra-index-url {second}", f"-f {flat}", "-f folder", f"--no-binary {self.name}"]
        self.lock["options"].append(self.rng.choice([*options, "--prefer-binary", "--only-binary :all:"]))
        return self.lock["options"][-1]

    def _declared(self):
        """One list of requirements of a pyproject.toml, and its label."""
        paths = [path for path in self.project.documents if path.endswith("pyproject.toml")]
        if not paths:
            return None, None
        document = self.project.documents[path := self.rng.choice(paths)]
        lists = document["dependency-groups"] | document["project"]["optional-dependencies"]
        label = self.rng.choice(["dependencies", "dependencies", *lists])
        return f"{path} {label}", lists.get(label, document["project"]["dependencies"])

    def add_dependency(self):
        name = self._unlocked()
        if self.project.lock == "Pipfile.lock":
            self._table("Pipfile", "packages")[name] = "*"
            return name
        if self.project.lock == "lock.txt":
            hashes = [f"sha256:{f.sha256}" for f in self.server.world.at("main", name)]
            hashes = hashes if self.entry.get("hashes") else []
            self.lock["package"].append({"name": name, "version": "1.0", "hashes": hashes})
            return name
        label, requirements = self._declared()
        name += self.rng.choice(("", "", f"; {any_marker(self.rng, 0.3)}"))
        return label and (requirements.append(name) or f"{name} to {label}")

    def change_requirement(self):
        suffix = self.rng.choice(("", "[more]", "==1.0", ">1.0"))
        if self.project.lock == "lock.txt":
            self.entry["name"] = f"{self.name}[more]"
            return self.entry["name"]
        label, requirements = self._declared()
        if label:
            requirements[0] = requirements[0][:3] + suffix
        return label and f"{requirements[0]} in {label}"

    def change_project_source(self):
        tools = self.project.documents.get("pyproject.toml", {}).get("tool", {})
        table = next(iter(tools.values()), None) or self.project.documents.get("Pipfile", {})
        if not (sources := table.get("index") or table.get("source")):
            return None
        sources.insert(0, {"name": "added", "url": self.server.index_url("second")})
        if "Pipfile" in self.project.documents:
            sources[0]["verify_ssl"] = False
        return "second comes first"

    def add_member(self):
        if "members/part/pyproject.toml" not in self.project.documents:
            return None
        name = self._unlocked()
        project = {"name": "new", "version": "1", "dependencies": [name], "optional-dependencies": {}}
        self.project.documents["members/new/pyproject.toml"] = {"project": project, "dependency-groups": {}}
        return name

    def upload_later(self):
        self.server.world.shows_late = True
        if self.rng.random() < 0.4:
            self.project.env |= dict.fromkeys(("PIP_UPLOADED_PRIOR_TO", "UV_EXCLUDE_NEWER"), "2021-01-01")
            return "a higher build of each release, after the installer's cutoff"
        return "a higher build of each release"

    def change_setting(self):
        where, key, value = self.rng.choice(self._settings()[self.settings_of])
        (self._table(*where) if where else self.project.env)[key] = value
        return f"{' '.join(where)} {key} = {value}".strip()

    def _settings(self):
        name, second, flat = self.name, self.server.index_url("second"), self.server.index_url("flat")
        pip = ("~/.config/pip/pip.conf", self.rng.choice(("global", "install")))
        uv = ("~/.config/uv/uv.toml",)
        if self.project.lock == "uv.lock":
            uv = self.rng.choice((uv, ("pyproject.toml", "tool", "uv"), ("pyproject.toml", "tool", "uv")))
        else:
            uv = self.rng.choice((uv, ("uv.toml",)))
        poetry = (self.rng.choice(("poetry.toml", "~/.config/pypoetry/config.toml")), "installer")
        project = ("pyproject.toml", "tool", "uv")
        for_uv = [
            (project, "default-groups", "all"),
            (project, "override-dependencies", [f"{name}>1.0"]),
            (project, "constraint-dependencies", [f"{name}<2"]),
            (project, "resolution", "lowest"),
            (project, "exclude-newer-package", {name: "2030-01-01"}),
        ]
        for_uv_pip = [((*uv, "pip"), "no-binary", [name]), ((*uv, "pip"), "extra-index-url", [second])]
        return {
            "pip": [
                ((), "PIP_NO_BINARY", self.rng.choice((name, ":all:"))),
                ((), "PIP_EXTRA_INDEX_URL", second),
                ((), "PIP_FIND_LINKS", self.rng.choice((flat, "folder"))),
                ((), "PIP_IGNORE_REQUIRES_PYTHON", "1"),
                ((), "PIP_PREFER_BINARY", "1"),
                (pip, "no-binary", name),
                (pip, "extra-index-url", second),
                (pip, "find-links", flat),
            ],
            "uv": [
                ((), "UV_NO_BINARY_PACKAGE", name),
                ((), "UV_NO_BINARY", "1"),
                ((), "UV_INDEX", second),
                ((), "UV_DEFAULT_INDEX", second),
                ((), "UV_EXTRA_INDEX_URL", second),
                ((), "UV_FIND_LINKS", flat),
                ((), "UV_INDEX_STRATEGY", "unsafe-best-match"),
                (uv, "no-binary-package", [name]),
                (uv, "find-links", [flat]),
                (uv, "upgrade", True),
                *(for_uv if self.project.lock == "uv.lock" else for_uv_pip),
            ],
            "poetry": [
                ((), "POETRY_INSTALLER_NO_BINARY", self.rng.choice((name, ":all:"))),
                ((), "POETRY_INSTALLER_RE_RESOLVE", self.rng.choice(("true", "false"))),
                (poetry, "no-binary", [name]),
                (poetry, "only-binary", [":all:"]),
                (poetry, "re-resolve", True),
            ],
            "pdm": [
                ((), "PDM_NO_BINARY", name),
                ((), "PDM_PREFER_BINARY", ":all:"),
                (("pyproject.toml", "tool", "pdm", "resolution"), "no-binary", name),
                (("pdm.toml", "pypi", "added"), "url", second),
            ],
        }


_WEIGHTS = {
    Editor.drop_hash: 2,
    Editor.remove_hashes: 2,
    Editor.swap_hash: 1,
    Editor.add_file: 3,
    Editor.drop_file: 2,
    Editor.reorder_files: 2,
    Editor.move_url: 2,
    Editor.rename_file: 2,
    Editor.set_marker: 6,
    Editor.drop_marker: 2,
    Editor.set_field: 2,
    Editor.change_version: 1,
    Editor.change_source: 1,
    Editor.delete_entry: 1,
    Editor.add_option: 2,
    Editor.add_dependency: 1,
    Editor.change_requirement: 1,
    Editor.change_project_source: 1,
    Editor.add_member: 1,
    Editor.upload_later: 3,
    Editor.change_setting: 6,
}
