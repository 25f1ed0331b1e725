"""Loads a policy, following `extends`."""

import hashlib
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec

from wheelguard.errors import UsageError
from wheelguard.model.policy import POLICY_FILE, PackagePolicy, Reviewer, Unapplied, Waiver
from wheelguard.model.report import PolicyIdentity
from wheelguard.model.rule import Catalogue
from wheelguard.policy.overlooked import PYPROJECT
from wheelguard.policy.validation import POLICY_KEYS, Table, Validator
from wheelguard.support.names import NamePatterns, normalise
from wheelguard.support.user_files import decode_user_text, read_user_bytes
from wheelguard.support.wording import nearest

SHIPPED = ("default", "strict", "nightly", "gate")
_LONGEST_CHAIN = 32
# What comes along when a policy is pasted from a page.
_PASTED = {
    "[“”]": "The file has curly quotation marks, and TOML needs straight ones.",
    "\xa0": "The file has no-break spaces, and TOML needs plain ones.",
    "```": "The file has a Markdown fence.",
}

# Gives a file's bytes, or None when there is no such file.
Reader = Callable[[str], bytes | None]


def merge(under: Any, over: Any) -> Any:
    """Tables merge, lists add up and single values override."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merge(under.get(key), value) for key, value in over.items()}
    return under + over if isinstance(under, list) and isinstance(over, list) else over


def digest_of(meaning: object) -> str:
    return hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()


class Settings:
    """A policy's table, taken apart by package."""

    def __init__(self, table: Table) -> None:
        self.shared = {key: value for key, value in table.items() if key not in ("packages", "waivers")}
        self.packages: dict[str, Table] = {}
        self.waivers = list(table.get("waivers", []))
        # Wildcards first, so that a package's own section has the last word.
        for name, section in sorted(
            table.get("packages", {}).items(), key=lambda item: not set("*?") & set(item[0])
        ):
            self.packages[name] = {key: value for key, value in section.items() if key != "waivers"}
            self.waivers += [waiver | {"package": name} for waiver in section.get("waivers", [])]
        self._sections, self.names = list(self.packages.values()), NamePatterns(self.packages)
        self.sha256 = digest_of([self.shared, list(self.packages.items()), self.waivers])

    def of(self, name: str | None) -> Table:
        """The shared settings, with each section that matches the name on top."""
        table = {key: value for key, value in self.shared.items() if key in PackagePolicy.__struct_fields__}
        for position in self.names.matching(name) if name is not None else ():
            table = merge(table, self._sections[position])
        return table


class Policy:
    """A policy after `extends` is applied.

    `written` is what its files say, and `extended` what the shipped policy that they extend adds to the
    default one. `paths` are the user's files. `unapplied` is what has no effect in or beside them.
    """

    def __init__(
        self,
        written: Table,
        extended: Table,
        source: str,
        paths: Sequence[str] = (),
        unapplied: Sequence[Unapplied] = (),
    ) -> None:
        self.written, self.extended = written, extended
        self.paths = tuple(paths)
        self.unapplied = tuple(unapplied)
        self._settings = Settings(merge(shipped("default"), merge(extended, written)))
        self.base = msgspec.convert(self._settings.of(None), PackagePolicy)
        self.waivers = msgspec.convert(self._settings.waivers, tuple[Waiver, ...])
        self.reviewers = msgspec.convert(written.get("reviewers", ()), tuple[Reviewer, ...])
        self.identity = PolicyIdentity(source, self._settings.sha256, reviewers=names_of(self.reviewers))
        self._by_package: dict[str, PackagePolicy] = {}

    def sections_for_none_of(self, names: Iterable[str]) -> list[str]:
        """The names and patterns of the package sections that match none of these projects."""
        used = {position for name in set(names) for position in self._settings.names.matching(name)}
        return [name for position, name in enumerate(self._settings.packages) if position not in used]

    def has_section(self, name: str) -> bool:
        return name in self._settings.packages

    def for_package(self, name: str) -> PackagePolicy:
        """The settings for one project."""
        if name not in self._by_package:
            self._by_package[name] = msgspec.convert(self._table_for(name), PackagePolicy)
        return self._by_package[name]

    def _table_for(self, name: str) -> Table:
        return self._settings.of(name)


def names_of(reviewers: Sequence[Reviewer]) -> tuple[str, ...] | msgspec.UnsetType:
    """Those who may sign now, as a report gives them."""
    return tuple(dict.fromkeys(each.name for each in reviewers if not each.retired)) or msgspec.UNSET


def read_from_disk(path: str) -> bytes | None:
    return read_user_bytes(path, "policy") if os.path.lexists(path) else None


def _parse(text: str, path: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "".join(f" {advice}" for pattern, advice in _PASTED.items() if re.search(pattern, text))
        raise UsageError(f"{path} is not valid TOML: {error}.", f"Correct that line.{hint}") from None


def shipped(name: str) -> Table:
    """The settings of a shipped policy."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # They are inside the package when it is installed, and beside it in a checkout.
    folder = package if os.path.isdir(os.path.join(package, "policies")) else os.path.dirname(package)
    with open(os.path.join(folder, "policies", f"{name}.toml"), "rb") as file:
        return {key: value for key, value in tomllib.load(file).items() if key not in ("version", "extends")}


def _tool_tables(document: Table) -> dict[str, Table]:
    """Each `[tool.wheelguard]` by its spelling, the exact one first."""
    found = {
        f"{outer}.{name}": table
        for outer, tools in document.items()
        if outer.lower() == "tool" and isinstance(tools, dict)
        for name, table in tools.items()
        if normalise(name).replace("-", "") == "wheelguard" and isinstance(table, dict)
    }
    return dict(sorted(found.items(), key=lambda item: item[0] != "tool.wheelguard"))


def pyproject_has_policy(read: Reader) -> bool:
    data = read(PYPROJECT)
    # Another tool's broken or oddly encoded file is no concern of ours.
    if data is None or not re.search(rb"(?i)wheel[-_]?guard", data.replace(b"\0", b"")):
        return False
    return bool(_tool_tables(_parse(decode_user_text(data, PYPROJECT), PYPROJECT)))


def _read_table(
    path: str, extender: str | None, read: Reader, catalogue: Catalogue
) -> tuple[Table, list[Unapplied]]:
    data = read(path)
    if data is None:
        cause = f"{extender} extends {path}, which" if extender else f"The policy {path}"
        guess = nearest(os.path.basename(path), SHIPPED)
        advice = f"Give a file's path, or one of {', '.join(SHIPPED)}. Did you mean `{guess}`?"
        raise UsageError(f"{cause} does not exist.", advice if "." not in path else "Check the path.")
    text = decode_user_text(data, path)
    # A failed copy must not pass for the default policy.
    if not text.strip():
        raise UsageError(f"The policy {path} is empty.", "To take the defaults, write `version = 1` in it.")
    document = _parse(text, path)
    tables = _tool_tables(document)
    if not tables and os.path.basename(path) == PYPROJECT:
        raise UsageError(f"{path} has no [tool.wheelguard] table.", "Add one, or name another policy.")
    validator = Validator(path, text, catalogue)
    if tables:
        first, *others = tables
        for key in (*others, *(key for key in document if key.lower() in POLICY_KEYS)):
            validator.pass_over((key,), f"only [{first}] is read.", f"Move it into [{first}].")
    return validator.validate(next(iter(tables.values()), document)), validator.unapplied


def load_policy(
    choice: str | None, catalogue: Catalogue, read: Reader | None = None, default: str = "default"
) -> Policy:
    """The policy that `choice` names, shipped or by path, or else the working directory's.

    `default` is the shipped one that applies where there is none, and under one that names no `extends`.
    """
    read = read or read_from_disk
    found: list[str] = []
    unapplied: list[Unapplied] = []
    if choice is None:
        found = [POLICY_FILE] * (read(POLICY_FILE) is not None) + [PYPROJECT] * pyproject_has_policy(read)
        choice = (*found, default)[0]
    table: Table = {}
    paths: list[str] = []
    name = choice
    while name.lower() not in SHIPPED:
        if os.path.abspath(name) in map(os.path.abspath, paths) or len(paths) > _LONGEST_CHAIN:
            chain = " extends ".join([*paths, name])
            raise UsageError(f"The policies form a loop: {chain}.", "Remove one `extends`.")
        layer, idle = _read_table(name, paths[-1] if paths else None, read, catalogue)
        paths.append(name)
        unapplied += idle
        name = layer.pop("extends", default)
        if name.lower() not in SHIPPED:
            name = os.path.join(os.path.dirname(paths[-1]) or ".", name.replace("\\", "/"))
            name = name if os.path.normpath(name).lower() in SHIPPED else os.path.normpath(name)
        table = merge(layer, table)
    table.pop("version", None)
    extended = {} if name.lower() == "default" else shipped(name.lower())
    if len(found) > 1 and PYPROJECT not in paths:
        message = f"Its [tool.wheelguard] table is ignored, because {POLICY_FILE} exists."
        advice = f'Keep one, or write `extends = "{PYPROJECT}"` in {POLICY_FILE}.'
        unapplied.append(Unapplied(PYPROJECT, message, advice))
    return Policy(table, extended, choice if paths else choice.lower(), paths, unapplied)
