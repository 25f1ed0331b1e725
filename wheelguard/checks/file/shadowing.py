"""Rules on modules and commands that take the place of something else."""

import itertools
import re
from collections.abc import Iterator, Sequence

from wheelguard.checks.family import Amendment, WholeSet
from wheelguard.model.examination import Examination, Footprint
from wheelguard.model.findings import Finding, Level
from wheelguard.model.release import ReleaseFacts
from wheelguard.model.rule import Rule
from wheelguard.support.wording import listed
from wheelguard.wheel.footprint import module_among_commands
from wheelguard.wheel.names import fold
from wheelguard.wheel.stdlib import Python, lasting_modules, standard_modules, supported_modules

STDLIB = Rule(
    name="file-shadows-stdlib",
    summary="A top-level module has a standard library module's name, or a file overwrites Python's own.",
    explanation="Tools that put site-packages first import it in place of the real one. This holds with or "
    "without a baseline, and by the target's standard library. It is a warning for a module that only some "
    "supported Pythons have, such as `cgi`.",
    advice="If it is an honest backport, leave it out on current Pythons or waive the rule for it.",
)
PYTHON = Rule(
    name="file-shadows-python",
    summary="A new command or module takes the place of `python`, `pip` or `activate`.",
    explanation="It would run whenever anyone uses the environment. Only pip may supply `pip`.",
    advice="Do not install it until the publisher explains the name.",
)
PACKAGE = Rule(
    name="file-shadows-package",
    summary="A new module or command has the name of one in another package of the set.",
    explanation="Whichever is installed last wins. With no baseline to say that it is new, it is a warning, "
    "or a note for a file that is only put inside another package's folder. Namespaces may be shared.",
    advice="Check whether the two projects are meant to be installed together.",
)
NEW_NAME = Rule(
    name="file-new-name",
    level="warning",
    summary="The wheel has a top-level module or a command that its baseline lacked.",
    explanation="An optional import or a script elsewhere may pick it up. A new command is a note.",
    advice="Check that the name belongs to this project.",
)

# Deeper than any real one, and keeps the work linear in the length of a name.
_DEEPEST_NAMESPACE = 6
_PYTHON_COMMAND = re.compile(
    r"(pythonw?|pypy|pydoc|pip|activate|activate_this|deactivate)[\d.]*t?(\.[a-z]\w{1,3})?"
)
_INTERPRETER_FILE = re.compile(
    r"[^/]+\.data/(scripts/|data/(bin/|scripts/)?)(pyvenv\.cfg|[^/]*\._pth|python\d*t?\.(dll|zip))"
    r"|[^/]+\.data/data/(pip\.(conf|ini)|pythonw?\.exe|dlls/.*"
    r"|lib(64)?/((python|pypy)[\d.]*t?(/.*|zip)|libpython[^/]*|[^/]*\.py))"
)


def standard_library(wheel: ReleaseFacts, new: Footprint, python: Python) -> Iterator[Finding]:
    standard = standard_modules(python) if python else supported_modules()
    # A folder with no __init__ loses to a regular module anywhere on the path.
    modules = [(name, path) for name, path in new.modules.items() if name not in new.namespaces]
    modules += [(module_among_commands(name) or "", path) for name, path in new.commands.items()]
    for name, path in modules:
        if name in standard:
            level: Level = "error" if name in lasting_modules() else "warning"
            message = f"`{name}` is also a module of the standard library."
            yield STDLIB.found(message, path, observed=name, level=level)
    for member in wheel.members:
        if member.site_path is None and _INTERPRETER_FILE.fullmatch(fold(member.install_path)):
            message = "It installs among the interpreter's own files."
            yield STDLIB.found(message, member.path, observed=member.install_path)


def _unhashed(name: str) -> str:
    """Compilers such as mypyc put a hash in a module's name, which changes with each build."""
    return re.sub(r"[0-9a-f]{12,}", "#", name)


def new_names(project: str, new: Footprint, old: Footprint | None) -> Iterator[Finding]:
    for what, names, known in (
        ("module", new.modules, old.modules if old else {}),
        ("command", new.commands, old.commands if old else {}),
    ):
        gone = {_unhashed(name) for name in known.keys() - names.keys()}
        for name in sorted(names.keys() - known.keys()):
            path = names[name]
            found = (
                _PYTHON_COMMAND.fullmatch(fold(name)) if what == "command" else re.fullmatch("(pip)", name)
            )
            if found and (found[1], project) != ("pip", "pip"):
                message = f"The {what} `{name}` takes the place of Python's own."
                yield PYTHON.found(message, path, observed=name)
            elif old and _unhashed(name) not in gone:
                level: Level = "note" if what == "command" else "warning"
                message = f"The {what} `{name}` is new."
                yield NEW_NAME.found(message, path, observed=name, level=level)


def _enclosing(root: str) -> list[str]:
    parts = root.split(".", _DEEPEST_NAMESPACE)
    return [".".join(parts[:count]) for count in range(1, len(parts))]


class _Owners:
    """Which projects of a set bring each module, namespace and command."""

    def __init__(self, examinations: Sequence[Examination]) -> None:
        self._projects: dict[tuple[str, str], dict[str, None]] = {}
        for examination in examinations:
            if new := examination.footprint:
                namespaces = {outer for root in new.roots for outer in _enclosing(root)}
                brought = {"module": new.roots, "namespace": namespaces, "command": new.commands}
                for what, names in brought.items():
                    for name in names:
                        self._projects.setdefault((what, name), {})[examination.name] = None

    def besides(self, project: str, what: str, name: str) -> list[str]:
        """A few are enough to name, however many there are."""
        return [each for each in itertools.islice(self._projects.get((what, name), ()), 4) if each != project]


# What to look up, how the name then clashes, and the level when no baseline says that it is new.
_Clash = tuple[str, str, str, Level]


def _module_clashes(name: str, inhabited: set[str]) -> Iterator[_Clash]:
    yield "module", name, "also comes from", "warning"
    yield "namespace", name, "takes over a namespace of", "note"
    for outer in _enclosing(name):
        # A plugin that already lived inside another package may go on growing there.
        if outer not in inhabited:
            yield "module", outer, f"is put inside `{outer}`, which comes from", "note"


def _command_clashes(name: str) -> Iterator[_Clash]:
    yield "command", name, "also comes from", "warning"
    if module := module_among_commands(name):
        yield "module", module, f"is imported by other commands in place of `{module}` from", "warning"


def _clashes(examination: Examination, new: Footprint, owners: _Owners) -> Iterator[Finding]:
    old = examination.baseline_footprint
    roots, commands = (old.roots, old.commands) if old else ({}, {})
    inhabited = {outer for root in roots for outer in _enclosing(root)}
    candidates = [("module", name, new.roots[name]) for name in new.roots if name not in roots]
    candidates += [("command", name, new.commands[name]) for name in new.commands if name not in commands]
    for what, name, path in candidates:
        clashes = _module_clashes(name, inhabited) if what == "module" else _command_clashes(name)
        for kind, taken, how, level in clashes:
            if others := owners.besides(examination.name, kind, taken):
                message = f"The {what} `{name}` {how} {listed(others, 3)}."
                is_new = old is not None or examination.enters_lock
                yield PACKAGE.found(message, path, observed=name, level="error" if is_new else level)
                break


def across(whole: WholeSet, _: object) -> Iterator[Amendment]:
    """The names that each package shares with another of the set."""
    if len(whole.examinations) > 1:
        owners = _Owners(whole.examinations)
        for each in whole.examinations:
            if each.footprint:
                yield Amendment(each, list(_clashes(each, each.footprint, owners)))
