"""Works out from a project's files what builds it, and which of its own files run then."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from wheelguard.checks.build.settings import acting_settings, leaves
from wheelguard.checks.metadata.project_files import ProjectFiles, strings_in
from wheelguard.model.release import Build, Requirement
from wheelguard.support.names import normalise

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
_DOTTED = re.compile(r"(\w+(?:\.\w+)*+)(?::[\w.]+\s*+(?:\(.*)?)?", re.DOTALL)
# setuptools loads these from the project's own record, once that is on sys.path.
_PLUGINS = re.compile(
    r"^\[(?:setuptools\.finalize_distribution_options|egg_info\.writers|pdm\.build\.hook)\]((?:\n(?!\[).*+)*+)",
    re.MULTILINE,
)
_MOST_FOLDERS = 32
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


def _requirements(project: ProjectFiles) -> Iterator[Requirement]:
    yield from project.requirements("pyproject.toml", project.strings("build-system", "requires"))
    yield from project.requirements("setup.cfg", project.setting("options", "setup_requires"))
    file = "hatch.toml" if "hatch.toml" in project.files else "pyproject.toml"
    for key, value in leaves(project.value("tool", "hatch", "build")):
        if key == "dependencies":
            yield from project.requirements(file, strings_in(value))
    yield from project.requirements("pyproject.toml", _borrowed(project))


def _borrowed(project: ProjectFiles) -> Iterator[str]:
    """The project's own requirements that Hatch is told to install for the build."""
    settings = list(leaves(project.value("tool", "hatch", "build")))
    if ("require-runtime-dependencies", True) in settings:
        yield from project.strings("project", "dependencies")
    extras = [value for key, value in settings if key == "require-runtime-features"]
    wanted = set(map(normalise, strings_in(extras)))
    for extra, texts in project.table("project", "optional-dependencies").items():
        yield from strings_in(texts) if normalise(extra) in wanted else ()


def _named_code(project: ProjectFiles) -> Iterator[str]:
    for keys in _NAMING_CODE.split():
        table = project.value("tool", *keys.split("."))
        # A version is otherwise read from its file by a pattern.
        if (
            keys.endswith(".version")
            and isinstance(table, dict)
            and table.get("source") not in ("code", "call", "scm")
        ):
            continue
        for _, value in leaves(table):
            yield from (word for text in strings_in(value) for word in (text, *text.split()))
    yield from (line.partition("=")[2].strip() for line in project.setting("options", "cmdclass"))
    for path in project.files:
        if path.endswith("-info/entry_points.txt") and path.count("/") <= 2:
            for lines in _PLUGINS.findall(project.text(path).replace("\r", "\n")):
                yield from (line.partition("=")[2].partition("[")[0].strip() for line in lines.split("\n"))


def _imported(project: ProjectFiles) -> Iterator[str]:
    """What a backend imports when it cannot find a value in the text."""
    dynamic = leaves(project.value("tool", "setuptools", "dynamic"))
    yield from (text for key, value in dynamic if key == "attr" for text in strings_in(value))
    yield from re.findall(r"attr:\s*+([\w.]+)", project.text("setup.cfg"))
    for keys in (("module", "name"), ("metadata", "module")):
        yield from (f"{name}:_" for name in project.strings("tool", "flit", *keys))


def _package_folders(project: ProjectFiles) -> dict[str, str]:
    """By package, where setuptools is told to find it. The empty name stands for all."""
    lines = (line.partition("=") for line in project.setting("options", "package_dir"))
    stated = project.table("tool", "setuptools", "package-dir")
    return {name.strip(): folder.strip() for name, _, folder in lines} | {
        name: folder for name, folder in stated.items() if isinstance(folder, str)
    }


def _files_named(
    project: ProjectFiles, text: str, folders: list[str], packages: dict[str, str]
) -> Iterator[str]:
    """The Python files that a path, a module's name or the name of something in a module may stand for."""
    paths = [text]
    if dotted := _DOTTED.fullmatch(text):
        parts = dotted[1].split(".", _MOST_FOLDERS)
        # Most dotted words name nothing, and trying each in every folder is dear.
        if (
            not any(".".join(parts[:count]) in packages for count in (1, 2, 3))
            and parts[0] not in project.python_names
        ):
            parts = []
        stems = ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
        stems += (
            posixpath.join(packages[package], *parts[count:end])
            for count in range(len(parts) + 1)
            if (package := ".".join(parts[:count])) in packages
            for end in range(count, len(parts) + 1)
        )
        paths += (
            f"{folder}/{stem}{end}" for folder in folders for stem in stems for end in (".py", "/__init__.py")
        )
    return (path for path in map(posixpath.normpath, paths) if path.endswith(".py") and path in project.files)


def _depth(path: str) -> int:
    return path.removesuffix("/__init__.py").count("/")


def plan_build(project: ProjectFiles) -> Build:
    named = next(project.strings("build-system", "build-backend"), _SETUPTOOLS)
    folders = [posixpath.normpath(each) for each in project.strings("build-system", "backend-path")]
    own = sorted(set(_files_named(project, named.partition(":")[0] + ":_", folders, {})))
    folders += map(posixpath.normpath, project.strings("tool", "hatch", "version", "search-paths"))
    roots = [".", "src", *project.strings("tool", "pdm", "build", "package-dir"), *folders][:_MOST_FOLDERS]
    files_named = partial(_files_named, project, folders=roots, packages=_package_folders(project))
    scripts = {each for each in RUN_BY_NAME if each in project.files}.union(own)
    imports = {path for text in _imported(project) for path in files_named(text)}
    for text in dict.fromkeys(_named_code(project)):
        # A bare word is far more often a setting than a module.
        if "." in text or ":" in text:
            # The packages around a module are only imported.
            for path in (found := list(files_named(text))):
                is_around = path.endswith("__init__.py") and path != max(found, key=_depth)
                (imports if is_around else scripts).add(path)
    # Poetry runs its script whatever the name.
    scripts |= project.files.keys() & map(posixpath.normpath, project.strings("tool", "poetry", "build"))
    requirements = tuple(_requirements(project))
    needs = {"setuptools", "wheel", *(each.name for each in requirements)}
    names = "\n".join(project.files) + "\n"
    return Build(
        backend=named.removesuffix(":__legacy__"),
        backend_files=tuple(project.files[each].path for each in own),
        backend_line=project.line_of("pyproject.toml", "build-backend"),
        settings=project.files["pyproject.toml"].path if "pyproject.toml" in project.files else None,
        backend_path=tuple(folders),
        requirements=requirements,
        imports=tuple(project.files[each].path for each in sorted(imports)),
        acting_settings=tuple(acting_settings(project, needs, lambda text: any(files_named(text)))),
        scripts=tuple(project.files[each].path for each in sorted(scripts)),
        other_languages=tuple(
            name for name, end in _OTHER_LANGUAGES.items() if re.search(f"(?:{end})\n", names)
        ),
    )
