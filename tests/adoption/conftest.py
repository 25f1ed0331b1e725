import pytest

from tests.locks.conftest import shelf  # noqa: F401
from tests.locks.repository import commit, git
from tests.locks.shelf import write_lines


@pytest.fixture
def pull_request(shelf, tmp_path):  # noqa: F811
    """A server's repository, whose branch `change` adds a package and a policy that allows it.

    Returns the folder, and the commits of `main` and `change`.
    """
    server = tmp_path / "server"
    lines = [f"--index-url {shelf.index.url}", shelf.pin("demo")]
    write_lines(server / "requirements.txt", lines)
    base = commit(server)
    git("switch", "--quiet", "--create", "change", cwd=server)
    write_lines(server / "requirements.txt", [*lines, shelf.pin("newcomer")])
    write_lines(server / "wheelguard.toml", ["version = 1", "dependencies.allow = ['newcomer']"])
    # Python must not take these for the real ones.
    for module in ("pip", "venv", "wheelguard", "sysconfig"):
        write_lines(server / f"{module}.py", ["raise SystemExit('the checkout was imported')"])
    return server, base, commit(server)
