"""The settings of a source release that have its build run a command, or fetch from another place."""

import re
from collections.abc import Callable, Iterator

from wheelguard.checks.metadata.project_files import ProjectFiles, strings_in
from wheelguard.model.release import BuildSetting
from wheelguard.support.names import normalise

# Below [tool], the tables of backends and of their plugins.
_TABLES = (
    "hatch.build hatch.metadata hatch.version pdm.build pdm.version setuptools_scm vcs-versioning "
    "versioningit"
)
_COMMAND = re.compile(r"(?:.*[_-])?(?:commands?|cmd|npm)")
_CALLABLE = re.compile(r"getter|version[_-]format|(?:build|editable)[_-]function")
# In those, the keys that list files to pack or to write, not to run.
_PACKED = frozenset(
    "include exclude only-include force-include artifacts packages sources shared-data shared-scripts "
    "version-file version_file write_to write-to ensured-targets skip-if-exists".split()
)
_IN_SETUP_CFG = {
    "easy_install": r"index.url|find.links",
    "global": r"command.packages",
    "aliases": r"bdist_wheel|egg_info|dist_info",
}
# A command class inherits `spawn`, which the code analysis does not know for a launch.
_IN_SETUP_PY = re.compile(r"""(describe_command|dependency_links|self\.spawn)['"]?\s*+[:=(]\s*+(.{1,500})""")
# Version plugins run git or hg in the project's folder, and these can name programs for them to start.
_REPOSITORY_SETTINGS = (".git", ".git/config", ".git/commondir", ".git/config.worktree", ".hg/hgrc")


def leaves(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Each value that is no table, with its own key."""
    waiting = [(key, value)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += ((inner, each) for inner, each in value.items() if inner not in _PACKED)
        elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
            waiting += ((key, each) for each in value)
        else:
            yield key, value


def _in_toml(
    project: ProjectFiles, needs: set[str], is_own: Callable[[str], bool]
) -> Iterator[tuple[str, str, str]]:
    for table in _TABLES.split():
        file = "hatch.toml" if table[:5] == "hatch" and "hatch.toml" in project.files else "pyproject.toml"
        for key, value in leaves(project.value("tool", *table.split("."))):
            text = " ".join(strings_in(value))
            is_code = key == "expression" and not re.fullmatch(r"[\w.]*(?:\(\))?", text)
            is_foreign = (
                _CALLABLE.fullmatch(key) or (key.endswith("scheme") and ":" in text)
            ) and not is_own(text)
            if text and (_COMMAND.fullmatch(key) or is_code or is_foreign):
                yield file, key, text
    # uv follows these for a build's requirements, also in an sdist from an index.
    named: set[str] = set()
    for name, source in project.table("tool", "uv", "sources").items():
        if normalise(name) in needs:
            named.update(strings_in(source))
            yield "pyproject.toml", name, " ".join(strings_in(source)) or "the workspace"
    for index in indexes if isinstance(indexes := project.value("tool", "uv", "index"), list) else ():
        if isinstance(index, dict) and str(index.get("name")) in named:
            yield "pyproject.toml", "url", str(index.get("url"))


def acting_settings(
    project: ProjectFiles, needs: set[str], is_own: Callable[[str], bool]
) -> Iterator[BuildSetting]:
    """`needs` are the build's requirements. `is_own` says whether the release holds a named callable."""
    found = list(_in_toml(project, needs, is_own))
    for section, wanted in _IN_SETUP_CFG.items():
        keys = (each.replace("-", "_") for each in project.keys(section) if re.fullmatch(wanted, each))
        found += (("setup.cfg", key, " ".join(project.setting(section, key))) for key in keys)
    found += (("setup.py", key, text) for key, text in _IN_SETUP_PY.findall(project.text("setup.py")))
    for file in (*_REPOSITORY_SETTINGS, *["config"] * ("HEAD" in project.files)):
        if member := project.files.get(file):
            yield BuildSetting(file, f"sha256 {member.sha256}", member.path, 1)
    for file, key, text in found:
        yield BuildSetting(key, text, project.files[file].path, project.line_of(file, key))
