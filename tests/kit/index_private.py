"""A real private index, pypiserver, on loopback."""

import contextlib
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from passlib.apache import HtpasswdFile


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _wait_until_listening(server, port):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    raise AssertionError("pypiserver did not start")


@contextlib.contextmanager
def pypiserver(folder, login=None):
    """Serves the folder, files added later too, and yields the index's URL. `login` is `user:password`."""
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch:
        access = ["-a", ".", "-P", "."]
        if login:
            passwords = HtpasswdFile(str(Path(scratch, "htpasswd")), new=True, default_scheme="apr_md5_crypt")
            passwords.set_password(*login.split(":", 1))
            passwords.save()
            access = ["-a", "list,download,update", "-P", passwords.path]
        address = ["-i", "127.0.0.1", "-p", str(port)]
        command = [
            sys.executable,
            "-m",
            "pypiserver",
            "run",
            *address,
            *access,
            "--disable-fallback",
            str(folder),
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                _wait_until_listening(server, port)
                yield f"http://127.0.0.1:{port}/simple"
            finally:
                server.kill()
