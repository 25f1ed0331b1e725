"""The folders and processes in which one case after another is run."""

import os
import resource
import shutil
import subprocess
import sys
import venv
from collections import Counter
from pathlib import Path

from tests.differential.documents import render
from tests.differential.resident import TIMEOUT, Resident
from tests.differential.world import PYTHON
from tests.locks.tools import tool

_ENTRIES = {
    "wheelguard": "wheelguard.cli:main",
    "pip": "pip._internal.cli.main:main",
    "poetry": "poetry.console.application:main",
    "pdm": "pdm.core:main",
    "pipenv": "pipenv:cli",
}


class Bench:
    """`checkout` holds the wheelguard under test. `seconds` adds up the CPU time of each program."""

    def __init__(self, folder, server, checkout):
        self.folder, self.server, self.checkout = Path(folder), server, checkout
        self.project, self.home, self.temporary = (self.folder / each for each in ("app", "home", "tmp"))
        target = self.folder / "venv"
        venv.create(target, symlinks=True)
        self.site = target / "lib" / f"python{PYTHON}" / "site-packages"
        self.seconds, self._residents = Counter(), {}
        self._env = {
            "PATH": f"{target / 'bin'}{os.pathsep}{os.defpath}",
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "LANG": "C.UTF-8",
            "VIRTUAL_ENV": str(target),
            # The server refuses to be a proxy, so no tool's default can lead off this machine.
            "HTTPS_PROXY": server.root,
            "HTTP_PROXY": server.root,
            "NO_PROXY": "127.0.0.1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_RETRIES": "0",
            "PIP_NO_CACHE_DIR": "1",
            "UV_CACHE_DIR": str(self.folder / "uv-cache"),
            "UV_HTTP_RETRIES": "0",
            "UV_PROJECT_ENVIRONMENT": str(target),
            "UV_PYTHON_DOWNLOADS": "never",
            "POETRY_KEYRING_ENABLED": "false",
            "PDM_CHECK_UPDATE": "false",
            "PDM_PYTHON": str(target / "bin" / "python"),
        }

    def close(self):
        for resident in self._residents.values():
            resident.close()

    def lay_out(self, project):
        """Writes the project afresh, with nothing installed and no download cached."""
        # What uv knows of the interpreter is slow to learn, and says nothing of any package.
        cached = [each for each in self.folder.glob("uv-cache/*/") if "interpreter" not in each.name]
        for folder in (self.project, self.home, self.temporary, self.site, *cached):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in (self.project / "folder", self.home, self.temporary, self.site):
            folder.mkdir(parents=True)
        for file in self.server.world.at("folder"):
            (self.project / "folder" / file.name).write_bytes(file.data)
        texts = {name: render(name, document) for name, document in project.documents.items()}
        for name, text in (project.inputs | texts).items():
            path = self.home / name[2:] if name.startswith("~/") else self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

    def installed(self):
        """The files that are installed now."""
        return [self.server.world.files[each.read_text()] for each in self.site.glob("*/origin.txt")]

    def run(self, command, env):
        """The exit code and the output of a command in the project's folder."""
        name, log = command[0], self.folder / "log"
        self.server.requests.clear()
        if name == "uv":
            code, seconds = self._run_uv(command[1:], self._env | env, log)
        else:
            code, seconds = self._resident(name).run(command, self._env | env, self.project, log)
        self.seconds[name] += seconds
        return code, log.read_text(encoding="utf-8", errors="replace")

    def _run_uv(self, arguments, env, log):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with log.open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            done = subprocess.run(
                [tool("uv"), *arguments], env=env, cwd=self.project, timeout=TIMEOUT, **streams
            )
        return done.returncode, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def _resident(self, name):
        if name not in self._residents:
            ours = name == "wheelguard"
            env = self._env | ({"PYTHONPATH": str(self.checkout)} if ours else {})
            python = sys.executable if ours else tool("python")
            self._residents[name] = Resident(python, _ENTRIES[name], env, self.folder)
        return self._residents[name]
