"""Works out from a project's files what builds it, and which of its own files run then."""

import posixpath
import re
from collections.abc import Iterator

from wheelguard.checks.metadata.project_files import ProjectFiles, strings_in
from wheelguard.model.release import Build, Requirement

# What builds a project that names no backend.
_SETUPTOOLS = "setuptools.build_meta"
# Files that a backend runs because of their names alone.
RUN_BY_NAME = ("setup.py", "hatch_build.py", "hatch_plugins.py", "pdm_build.py")
# Below [tool], the settings in which backends and their plugins take a script or a callable.
_NAMING_CODE = (
    "hatch.build.hooks hatch.build.targets hatch.metadata.hooks hatch.version pdm.build.custom-hook "
    "pdm.build.setup-script pdm.version poetry.build setuptools.cmdclass scikit-build.metadata "
    "dynamic-metadata meson-python.meson setuptools_scm versioningit"
)
# In those, the keys that list files to pack or to write, not to run.
_PACKED = frozenset(
    "include exclude only-include force-include artifacts packages sources shared-data shared-scripts "
    "version-file version_file write_to write-to ensured-targets skip-if-exists".split()
)
_DOTTED = re.compile(r"(\w+(?:\.\w+)*+)(?::[\w.]+)?")
_OTHER_LANGUAGES = {
    "CMake": r"CMakeLists\.txt|\.cmake",
    "Meson": r"meson\.build",
    "Make": r"Makefile(?:\.in|\.am)?",
    "Autoconf": r"configure(?:\.ac)?",
    "Rust": r"\.rs",
    "C or C++": r"\.(?:c|cc|cpp|cxx)",
    "Cython": r"\.pyx",
    "Fortran": r"\.(?:f|f90|F90)",
    "Go": r"\.go",
}


def _settings(value: object, key: str = "") -> Iterator[tuple[str, object]]:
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


def _requirements(project: ProjectFiles) -> Iterator[Requirement]:
    yield from project.requirements("pyproject.toml", project.strings("build-system", "requires"))
    yield from project.requirements("setup.cfg", project.setting("options", "setup_requires"))
    file = "hatch.toml" if "hatch.toml" in project.files else "pyproject.toml"
    for key, value in _settings(project.value("tool", "hatch", "build")):
        if key == "dependencies":
            yield from project.requirements(file, strings_in(value))


def _named_code(project: ProjectFiles) -> Iterator[str]:
    for keys in _NAMING_CODE.split():
        table = project.value("tool", *keys.split("."))
        # A version is otherwise read from its file by a pattern.
        if (
            keys.endswith(".version")
            and isinstance(table, dict)
            and table.get("source") not in ("code", "call")
        ):
            continue
        for _, value in _settings(table):
            yield from (word for text in strings_in(value) for word in text.split())
    yield from (line.partition("=")[2].strip() for line in project.setting("options", "cmdclass"))


def _files_named(project: ProjectFiles, text: str, folders: list[str]) -> Iterator[str]:
    """The Python files that a path, a module's name or the name of something in a module may stand for."""
    paths = [text]
    if dotted := _DOTTED.fullmatch(text):
        module = dotted[1].replace(".", "/")
        stems = [module] if ":" in text else [module, posixpath.dirname(module)]
        paths += (
            f"{folder}/{stem}{end}" for folder in folders for stem in stems for end in (".py", "/__init__.py")
        )
    return (path for path in map(posixpath.normpath, paths) if path.endswith(".py") and path in project.files)


def plan_build(project: ProjectFiles) -> Build:
    named = next(project.strings("build-system", "build-backend"), _SETUPTOOLS)
    folders = [posixpath.normpath(each) for each in project.strings("build-system", "backend-path")]
    own = sorted(set(_files_named(project, named.partition(":")[0] + ":_", folders)))
    scripts = {each for each in RUN_BY_NAME if each in project.files}.union(own)
    for text in _named_code(project):
        # A bare word is far more often a setting than a module.
        if "." in text or ":" in text:
            scripts.update(_files_named(project, text, [".", "src", *folders]))
    names = "\n".join(project.files) + "\n"
    return Build(
        backend=named.removesuffix(":__legacy__"),
        backend_files=tuple(project.files[each].path for each in own),
        backend_line=project.line_of("pyproject.toml", "build-backend"),
        settings=project.files["pyproject.toml"].path if "pyproject.toml" in project.files else None,
        backend_path=tuple(folders),
        requirements=tuple(_requirements(project)),
        scripts=tuple(project.files[each].path for each in sorted(scripts)),
        other_languages=tuple(
            name for name, end in _OTHER_LANGUAGES.items() if re.search(f"(?:{end})\n", names)
        ),
    )
