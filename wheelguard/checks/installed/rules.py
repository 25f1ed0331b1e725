"""What is installed, held against each RECORD and against the lock."""

import functools

from wheelguard.model.rule import Rule

_REINSTALL = "Find out what changed it. Then reinstall the package, or build the environment anew."
_REMOVE = "Find out who put it there. Then delete it, or build the environment anew."

_rule = functools.partial(
    Rule, beyond_review="an approval covers a wheel, not what became of its installed files"
)

MODIFIED = _rule(
    name="installed-modified",
    summary="An installed file differs from its RECORD, or from the locked wheel.",
    explanation="Whoever can edit a file can edit RECORD too, so only a lock makes this check hold against "
    "intent. With one, a rewritten `#!` line must name a Python interpreter, and a generated command must "
    "call its entry point and do nothing else.",
    advice=_REINSTALL,
    mended_by_install=True,
)
MISSING = _rule(
    name="installed-missing",
    summary="A file that RECORD or the locked wheel lists is gone.",
    explanation="Taking a module away can switch off a safeguard, or let another of that name be imported. "
    "Cached bytecode may be absent.",
    advice=_REINSTALL,
    mended_by_install=True,
)
RECORD = _rule(
    name="installed-record",
    summary="An installed RECORD is absent or unreadable, or vouches for nothing.",
    explanation="A row with no hash or a weak one lets any content pass, and uninstalling deletes whatever a "
    "row outside the environment names.",
    advice=_REINSTALL,
)
RECORD_STALE = _rule(
    name="installed-record-stale",
    level="warning",
    summary="A file equals the locked wheel's, but RECORD gives another hash for it.",
    explanation="The file is right. Either RECORD was edited, or the wheel's own RECORD was wrong.",
    advice="Reinstall the package, unless the wheel's own RECORD is at fault.",
)
PATCHED = _rule(
    name="installed-patched",
    level="note",
    summary="A file differs from RECORD, but equals the wheel that came with the base interpreter.",
    explanation="Whoever built that Python patched its bundled pip or setuptools, and left RECORD as it was. "
    "This never excuses a difference from a locked wheel.",
    advice="Nothing, if you trust that Python. To get the published files, lock the package and install it.",
)
BYTECODE = _rule(
    name="installed-bytecode",
    summary="Bytecode in `__pycache__` is not what its source compiles to.",
    explanation="The interpreter runs the cache in place of the source, and no RECORD has its hash. It is "
    "compared with a fresh compilation when wheelguard runs on the environment's Python version. Otherwise "
    "only the names that it uses are held against the source. Setting this rule to `off` saves the work.",
    advice="Find out what wrote it. Then delete it: the interpreter compiles the source again.",
)
BYTECODE_DOUBTFUL = _rule(
    name="installed-bytecode-doubtful",
    level="warning",
    summary="Bytecode differs from a fresh compilation by another patch release of Python.",
    explanation="Patch releases share a bytecode format, but may compile one source differently.",
    advice="Run wheelguard on the environment's exact Python version, or delete the file.",
)
UNOWNED_HOOK = _rule(
    name="installed-unowned-hook",
    summary="Something that acts at every interpreter start belongs to no package.",
    explanation="That is a .pth or .start file, sitecustomize, usercustomize, a list of entry points, or a "
    "file that redirects the interpreter. The hook of virtualenv and uv is known by its content.",
    advice=_REMOVE,
)
UNOWNED_MODULE = _rule(
    name="installed-unowned-module",
    summary="Code that can be imported or loaded belongs to no package.",
    explanation="That is source, bytecode with no source, a native library or a link to a folder. With a "
    "lock, a package owns what its wheel holds, whatever its RECORD says.",
    advice=_REMOVE,
)
UNOWNED_FILE = _rule(
    name="installed-unowned-file",
    level="warning",
    summary="Another kind of file belongs to no package.",
    explanation="Some packages write data or caches beside their code.",
    advice="Delete it if nothing needs it.",
)
OVERWRITTEN = _rule(
    name="installed-overwritten",
    level="warning",
    summary="Two packages install one path, and the file is the other package's.",
    explanation="Installers let the last package win, without a word.",
    advice="Install only one of the two, if this package needs its own copy.",
)
INTERPRETER = _rule(
    name="installed-interpreter",
    level="warning",
    summary="A command starts a Python interpreter outside the environment.",
    explanation="It is to be expected of an environment that was copied or is mounted at another path.",
    advice="Check that interpreter, or reinstall the package.",
)
SHADOWING = _rule(
    name="installed-shadowing",
    summary="A package with no locked wheel holds a module of the same name as a locked wheel's.",
    explanation="A package or a native module is imported in preference to a source file of the same name.",
    advice=_REMOVE,
)
VERSION = _rule(
    name="installed-version",
    summary="The installed version is not the lock's.",
    explanation="Its files are then held against its own RECORD alone.",
    advice="Install the lock again.",
    mended_by_install=True,
)
DUPLICATE = _rule(
    name="installed-duplicate",
    summary="A package of the lock is installed twice.",
    explanation="Only one of the two is held against the locked wheel. The other's RECORD could own any file "
    "under a trusted name.",
    advice="Find out where the second came from. Then build the environment anew.",
)
ABSENT = _rule(
    name="installed-absent",
    summary="A package of the lock is not installed.",
    explanation="Only packages for the environment's platform and the chosen groups and extras count.",
    advice="Install the lock again, or choose the groups and extras that were installed.",
    mended_by_install=True,
)
UNLOCKED = _rule(
    name="installed-unlocked",
    level="warning",
    summary="An installed package is not in the lock.",
    explanation="Only its own RECORD vouches for it. For the packages that come with a new virtual "
    "environment this is a note.",
    advice="Lock it or uninstall it.",
)
UNLOCKED_HOOK = _rule(
    name="installed-unlocked-hook",
    summary="A package that is not in the lock acts at every interpreter start.",
    explanation="Anyone who can plant a hook can plant a RECORD that owns it. The hooks of an editable "
    "install, and that of the setuptools in a new virtual environment, are known by their form.",
    advice="Lock the package or uninstall it.",
)
