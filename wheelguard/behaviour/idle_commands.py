"""Tells the commands of a setup.py that a build runs from those that only a developer asks for."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

_OF_A_BUILD = re.compile(r"build|bdist|install|config|egg_info|dist_info|develop|editable")
_ALIASES = re.compile(r"^\[aliases\](?:\n(?!\[).*+)*+", re.MULTILINE)
_STEP_ALIAS = re.compile(rf"^[ \t]*+(?:{_OF_A_BUILD.pattern})", re.MULTILINE)
_BARE_WORD = re.compile(r"(?<![\w/])\w++(?!\.py)")
# The ways in which code runs a command, whose name it may have worked out.
_RUNS_A_COMMAND = re.compile(
    r"run_command|sub_commands|get_finalized_command|get_command_|reinitialize_command|script_args"
    r"|argv\s*(?:\.|\+?=[^=]|\[[^]\n]{0,20}\]\s*=[^=])|__subclasses__|globals\(|\.cmdclass|(?<!distutils)\.commands"
)


def _registered(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """Each value that is kept under a text, in a dictionary or as an item."""
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                yield from ((str(key.value), each) for key, each in pairs if isinstance(key, ast.Constant))
            case ast.Assign([ast.Subscript(_, ast.Constant(str(key)))], value) | ast.keyword(str(key), value):
                yield key, value


def command_classes(tree: ast.Module) -> set[str]:
    """The names by which the file hands setuptools the classes that a build calls."""
    names = set()
    for key, value in _registered(tree):
        if _OF_A_BUILD.match(key) or key == "distclass":
            while isinstance(value, ast.Attribute):
                value = value.value
            if isinstance(value, ast.Name):
                names.add(value.id)
    return names


def may_wake(text: str, commands: Iterable[str]) -> bool:
    """Whether another file of the build could have one of the commands run."""
    # An alias runs only when it is asked for, as one with the name of a build's step is.
    text = _ALIASES.sub(lambda table: table[0] if _STEP_ALIAS.search(table[0]) else "", text)
    return bool(_RUNS_A_COMMAND.search(text)) or not set(_BARE_WORD.findall(text)).isdisjoint(commands)


def idle_methods(tree: ast.Module, text: str) -> dict[str, list[ast.FunctionDef]]:
    """By command, the methods of each class that is registered for no step of a build and not used again."""
    if _RUNS_A_COMMAND.search(text):
        return {}
    classes = {each.name: each for each in tree.body if isinstance(each, ast.ClassDef)}
    uses = Counter(each.id for each in ast.walk(tree) if isinstance(each, ast.Name))
    texts = Counter(each.value for each in ast.walk(tree) if isinstance(each, ast.Constant))
    tables = (
        each.value for each in ast.walk(tree) if isinstance(each, ast.keyword) and each.arg == "cmdclass"
    )
    idle = {}
    for table in (each for each in tables if isinstance(each, ast.Dict)):
        for key, value in zip(table.keys, table.values, strict=True):
            if not (isinstance(key, ast.Constant) and isinstance(value, ast.Name) and value.id in classes):
                continue
            made, command = classes[value.id], str(key.value)
            is_alone = uses[value.id] == texts[command] == 1 and not (made.decorator_list or made.keywords)
            if is_alone and not _OF_A_BUILD.match(command):
                methods = (each for each in made.body if isinstance(each, ast.FunctionDef))
                idle[command] = [each for each in methods if not each.decorator_list]
    return idle
