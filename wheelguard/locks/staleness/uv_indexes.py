"""uv locks again when its settings no longer allow an index that the lock uses."""

import os
from collections.abc import Iterator, Sequence

from wheelguard.index.installer_config import is_true, uv_tables, uv_variables
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject, value_at
from wheelguard.locks.staleness.uv_requirements import address
from wheelguard.model.lock import Staleness


def retired_indexes(file: LockFile, projects: Sequence[Pyproject]) -> Iterator[Staleness]:
    """`projects` is the root and then each local project."""
    tables = [table for _, table in uv_tables(file.absolute("."), as_pip=False)]
    # Under UV_FROZEN a pipeline's own indexes are for other commands.
    if not is_true(os.environ.get("UV_FROZEN")):
        tables.insert(0, uv_variables())
    defaults = [each.url for table in tables for each in table.index if each.default]
    defaults += filter(None, (table.index_url for table in tables))
    others = [each.url for table in tables for each in table.index if not each.default]
    others += (url for table in tables for url in table.extra_index_url)
    flat = [url for table in tables for url in table.find_links]
    no_index = any(table.no_index for table in tables)
    # With no setting at all, uv keeps to the lock's indexes.
    if not (defaults or others or flat or no_index):
        return
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    allowed = flat if no_index else [*flat, *others, (*defaults, PYPI_SIMPLE_ENDPOINT)[0]]
    allowed += (url for project in projects for url in _bound_indexes(project, projects[0]))
    used = {str(value_at(each, "source", "registry")) for each in file.toml.get("package", ())}
    root = projects[0]
    has_own_default = root.get("tool", "uv", "index-url") or any(
        value_at(each, "default") for each in root.array("tool", "uv", "index")
    )
    addresses = set(map(address, allowed))
    for url in sorted(each for each in used if each.startswith("http") and address(each) not in addresses):
        message = f"uv's settings do not name the index {url}, which the lock uses, so `uv sync` locks again."
        is_mirrored = address(url) == address(PYPI_SIMPLE_ENDPOINT) and not has_own_default
        advice = "Install with `uv sync --frozen`, or run `uv lock` and verify the new lock."
        yield Staleness("index", message, root.path, "uv lock", is_harmless=is_mirrored, advice=advice)


def _bound_indexes(project: Pyproject, root: Pyproject) -> Iterator[str]:
    """A member's own indexes, and those of the root that a source names."""
    sources = project.table("tool", "uv", "sources").values()
    named = [
        value_at(one, "index") for each in sources for one in (each if isinstance(each, list) else [each])
    ]
    for owner in (project, root):
        for index in owner.array("tool", "uv", "index"):
            if owner is not root or value_at(index, "name") in filter(None, named):
                yield str(value_at(index, "url"))
