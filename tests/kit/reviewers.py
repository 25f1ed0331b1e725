"""Reviewers with real OpenSSH keys, made for one test."""

import shutil
import subprocess
from pathlib import Path

import pytest


def ssh_keygen(*arguments, given=b"", check=True):
    program = shutil.which("ssh-keygen") or pytest.skip("ssh-keygen is not installed")
    return subprocess.run([program, *map(str, arguments)], input=given, capture_output=True, check=check)


def new_key(path, *options):
    """The private key's path. The public one lies beside it."""
    ssh_keygen("-q", "-t", "ed25519", "-N", "", "-f", path, *options)
    return Path(path).absolute()


def public(key):
    return Path(f"{key}.pub").read_text().strip()


def listed(key, more=""):
    """A policy's entry for the key, under its file's name."""
    return f'\n[[reviewers]]\nname = "{Path(key).name}"\nkey = "{public(key)}"\n{more}\n'
