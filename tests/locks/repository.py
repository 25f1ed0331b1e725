"""A real git repository for a test."""

import os
import subprocess
from pathlib import Path

UNCONFIGURED_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


def git(*arguments, cwd="."):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    done = subprocess.run(
        ["git", *map(str, arguments)],
        cwd=cwd,
        env=environment | UNCONFIGURED_GIT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(cwd="."):
    """Commits everything in the folder, which becomes a repository if it is none. Returns the commit's id."""
    git("init", "--quiet", "--initial-branch=main", cwd=cwd)
    git("add", "--all", cwd=cwd)
    git("commit", "--quiet", "--allow-empty", "--message=change", cwd=cwd)
    return git("rev-parse", "HEAD", cwd=cwd)


def commit_files(folder, files):
    """Writes the files and commits them. Returns the repository's URL and the commit's id."""
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder).absolute().as_uri(), commit(folder)
