"""Reads a lock that a test writes out, for a target that does not depend on this machine."""

import hashlib
from pathlib import Path
from textwrap import dedent

import pytest

from wheelguard.errors import UsageError
from wheelguard.locks import read_lock
from wheelguard.model.request import LockSelection

LINUX = {
    "implementation_name": "cpython",
    "implementation_version": "3.11.7",
    "os_name": "posix",
    "platform_machine": "x86_64",
    "platform_python_implementation": "CPython",
    "platform_release": "6.1.0",
    "platform_system": "Linux",
    "platform_version": "1",
    "python_full_version": "3.11.7",
    "python_version": "3.11",
    "sys_platform": "linux",
}
WINDOWS = LINUX | {"os_name": "nt", "platform_system": "Windows", "sys_platform": "win32"}
OLD_PYTHON = LINUX | {"python_full_version": "3.9.2", "python_version": "3.9"}


def digest(seed):
    return f"sha256:{hashlib.sha256(seed.encode()).hexdigest()}"


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
    return str(path)


def read(content, name="requirements.txt", environment=LINUX, **selection):
    return read_lock(write(name, content), LockSelection(**selection), None, environment)


def releases(lock):
    return [f"{pin.name} {pin.version}" for pin in lock.pins]


def left_out(lock):
    return {each.pin.name: each.reason for each in lock.left_out}


def refusal(content, name="requirements.txt", **options):
    with pytest.raises(UsageError) as caught:
        read(content, name, **options)
    assert caught.value.advice
    return str(caught.value)
