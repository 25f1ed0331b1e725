"""Gates in front of a loopback index, and the real installers that use them."""

import http.client
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from tests.kit.run import COMMAND
from tests.kit.wheels import build_wheel

JSON = "application/vnd.pypi.simple.v1+json"
GOOD, NEW = "demo-1.0-py3-none-any.whl", "demo-1.1-py3-none-any.whl"
LATER = "2020-02-01T00:00:00Z"


class Got(NamedTuple):
    status: int
    reason: str
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def get(gate, path, method="GET", **headers):
    """One request, with no redirect followed. An underscore in a header's name stands for a hyphen."""
    connection = http.client.HTTPConnection("127.0.0.1", gate.port, timeout=120)
    try:
        connection.request(method, path, headers={key.replace("_", "-"): to for key, to in headers.items()})
        answer = connection.getresponse()
        return Got(answer.status, answer.reason, answer.headers, answer.read())
    finally:
        connection.close()


def fetch(gate, filename, suffix="", **options):
    """A file of the kit's index. It asks again for as long as the gate says to."""
    while (got := get(gate, f"/files/files/{quote(filename)}{suffix}", **options)).status == 307:
        pass
    return got


def entries(gate, name="demo"):
    return {each["filename"]: each for each in get(gate, f"/simple/{name}/", Accept=JSON).json["files"]}


def yanked(gate, name="demo"):
    return {filename for filename, each in entries(gate, name).items() if each.get("yanked")}


def eventually(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it never came true"
        time.sleep(0.05)
    return value


def hooked_wheel(folder, version="1.1", hook="demo.pth", name="demo", **options):
    """A release that gains a start-up hook, which does nothing."""
    return build_wheel(folder, name, version, {f"{name}/__init__.py": "", hook: "import os\n"}, **options)


class Served:
    """`wheelguard serve` in a process of its own, for a `with` block."""

    def __init__(self, folder, *arguments, port=0, **options):
        self._log = Path(folder, f"gate-{os.urandom(4).hex()}.jsonl")
        self._said = self._log.with_suffix(".txt")
        with self._log.open("wb") as log, self._said.open("wb") as said:
            command = [*COMMAND, "serve", "--port", str(port), *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=log, stderr=said, **options)
        eventually(lambda: (self.log and "Poetry" in self.said) or self.process.poll() is not None)
        assert self.process.poll() is None, self.said
        self.url = self.log[0]["url"]
        self.port = urlsplit(self.url).port

    @property
    def log(self):
        return [json.loads(line) for line in self._log.read_text("ascii").split("\n")[:-1]]

    @property
    def said(self):
        return self._said.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def install_with(tool, url, requirement, folder):
    """The installer's run, and the releases that it installed, such as `demo-1.0`."""
    target = Path(folder, f"site-{os.urandom(4).hex()}")
    command = {
        "pip": ["pip", "install", "--no-cache-dir", "--disable-pip-version-check"],
        "uv": ["uv", "pip", "install", "--no-cache", "--python", sys.executable],
    }[tool]
    done = subprocess.run(
        [sys.executable, "-m", *command, "--index-url", url, "--target", target, requirement],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    return done, sorted(each.stem for each in target.glob("*.dist-info"))
