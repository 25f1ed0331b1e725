"""Which Python files of a source release run when it is built, beyond those that its settings name."""

import re

from wheelguard.behaviour.budget import UnreadableError
from wheelguard.behaviour.interpreter.program import Program
from wheelguard.behaviour.parsing import mentions
from wheelguard.model.release import Member

_RUNNING_A_FILE = frozenset(
    "exec execfile runpy subprocess system spawn spec_from_file_location SourceFileLoader load_source".split()
)
_BUILD_TOOLS = frozenset(
    "setuptools distutils hatchling bdist_wheel build_wheel build_ext pdm_build_initialize".split()
)
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]++\.py\b")
# So many files have these names that a mention tells nothing.
_COMMON_NAMES = ("__init__.py", "__main__.py", "setup.py", "conftest.py")


def _text(program: Program, path: str) -> str:
    try:
        return program.source(path).text
    except UnreadableError:
        return ""


def build_scripts(program: Program) -> list[Member]:
    """The files that the backend runs, and the scripts that those may run. Extends the search path."""
    module_map = program.module_map
    if not (build := module_map.facts.build):
        return []
    by_name: dict[str, list[str]] = {}
    for path in module_map.by_hand:
        if (name := path.rpartition("/")[2]) not in _COMMON_NAMES:
            by_name.setdefault(name, []).append(path)
    folders = {(each.site_path or "").rpartition("/")[0]: None for each in module_map.sources}
    scripts, searched = list(build.scripts), [*build.backend_path, *module_map.import_roots]
    for path in scripts:
        text = _text(program, path)
        if mentions(text, _RUNNING_A_FILE):
            named = (each for name in _FILE_NAME.findall(text) for each in by_name.pop(name, ()))
            scripts += (each for each in named if each not in build.scripts)
        searched.append((program.members[path].site_path or "").rpartition("/")[0])
        if "sys.path" in text:
            words = set(re.findall(r"""['"/]([\w-]++)(?=['"/])""", text))
            searched += (each for each in folders if each.rpartition("/")[2] in words)
    program.search_path.update({f"{each.replace('/', '.')}.": None for each in searched if each.strip(".")})
    return [program.members[path] for path in scripts]


def is_build_helper(program: Program, member: Member) -> bool:
    """Whether a backend may call any function of a module that the build imports, as it does a command's."""
    module_map, site_path = program.module_map, member.site_path or ""
    is_loose = "/" not in site_path and site_path != f"{module_map.facts.name.replace('-', '_')}.py"
    return (
        is_loose or member.path in module_map.by_hand or mentions(_text(program, member.path), _BUILD_TOOLS)
    )
