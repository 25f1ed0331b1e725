"""Loads what a run is judged by: the policy, following `extends`, and the approvals beside it."""

import hashlib
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec

from wheelguard.errors import UsageError
from wheelguard.model.policy import APPROVALS_FILE, POLICY_FILE, Approval, PackagePolicy, Unapplied, Waiver
from wheelguard.model.report import PolicyIdentity
from wheelguard.model.request import Request
from wheelguard.model.rule import Catalogue
from wheelguard.policy.approvals import parse_approvals
from wheelguard.policy.overlooked import PYPROJECT, overlooked_approvals, overlooked_policies
from wheelguard.policy.validation import POLICY_KEYS, Table, Validator
from wheelguard.support.names import NamePatterns, normalise
from wheelguard.support.user_files import decode_user_text, read_user_bytes
from wheelguard.support.wording import nearest

SHIPPED = ("default", "strict", "nightly")
_LONGEST_CHAIN = 32
# What comes along when a policy is pasted from a page.
_PASTED = {
    "[“”]": "The file has curly quotation marks, and TOML needs straight ones.",
    "\xa0": "The file has no-break spaces, and TOML needs plain ones.",
    "```": "The file has a Markdown fence.",
}

# Gives a file's bytes, or None when there is no such file.
Reader = Callable[[str], bytes | None]


def _merge(under: Any, over: Any) -> Any:
    """Tables merge, lists add up and single values override."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merge(under.get(key), value) for key, value in over.items()}
    return under + over if isinstance(under, list) and isinstance(over, list) else over


class Policy:
    """A policy after `extends` is applied.

    `paths` are the user's files that it came from. `unapplied` is what has no effect in or beside them.
    """

    def __init__(
        self,
        table: dict[str, Any],
        source: str,
        paths: Sequence[str] = (),
        unapplied: Sequence[Unapplied] = (),
    ) -> None:
        self.paths = tuple(paths)
        self.unapplied = tuple(unapplied)
        self._shared = {key: value for key, value in table.items() if key not in ("packages", "waivers")}
        self._packages: dict[str, dict[str, Any]] = {}
        waivers = list(table.get("waivers", []))
        # Wildcards first, so that a package's own section has the last word.
        for name, section in sorted(
            table.get("packages", {}).items(), key=lambda item: not set("*?") & set(item[0])
        ):
            self._packages[name] = {key: value for key, value in section.items() if key != "waivers"}
            waivers += [waiver | {"package": name} for waiver in section.get("waivers", [])]
        self._sections, self._names = list(self._packages.values()), NamePatterns(self._packages)
        self.base = msgspec.convert(self._shared, PackagePolicy)
        self.waivers = msgspec.convert(waivers, tuple[Waiver, ...])
        self._by_package: dict[str, PackagePolicy] = {}
        meaning = [self._shared, list(self._packages.items()), waivers]
        self.identity = PolicyIdentity(
            source, hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()
        )

    def sections_for_none_of(self, names: Iterable[str]) -> list[str]:
        """The names and patterns of the package sections that match none of these projects."""
        used = {position for name in set(names) for position in self._names.matching(name)}
        return [name for position, name in enumerate(self._packages) if position not in used]

    def has_section(self, name: str) -> bool:
        return name in self._packages

    def for_package(self, name: str) -> PackagePolicy:
        """The settings for one project: the shared ones, with each section that matches its name on top."""
        if name not in self._by_package:
            table = self._shared
            for position in self._names.matching(name):
                table = _merge(table, self._sections[position])
            self._by_package[name] = (
                self.base if table is self._shared else msgspec.convert(table, PackagePolicy)
            )
        return self._by_package[name]


def _read_from_disk(path: str) -> bytes | None:
    return read_user_bytes(path, "policy") if os.path.lexists(path) else None


def _parse(text: str, path: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "".join(f" {advice}" for pattern, advice in _PASTED.items() if re.search(pattern, text))
        raise UsageError(f"{path} is not valid TOML: {error}.", f"Correct that line.{hint}") from None


def _shipped(name: str) -> Table:
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # They are inside the package when it is installed, and beside it in a checkout.
    folder = package if os.path.isdir(os.path.join(package, "policies")) else os.path.dirname(package)
    with open(os.path.join(folder, "policies", f"{name}.toml"), "rb") as file:
        return tomllib.load(file)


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


def _pyproject_has_policy(read: Reader) -> bool:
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


def load_policy(choice: str | None, catalogue: Catalogue, read: Reader | None = None) -> Policy:
    """The policy that `choice` names, shipped or by path, or else the working directory's."""
    read = read or _read_from_disk
    found: list[str] = []
    unapplied: list[Unapplied] = []
    if choice is None:
        found = [POLICY_FILE] * (read(POLICY_FILE) is not None) + [PYPROJECT] * _pyproject_has_policy(read)
        choice = (*found, "default")[0]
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
        name = layer.pop("extends", "default")
        if name.lower() not in SHIPPED:
            name = os.path.join(os.path.dirname(paths[-1]) or ".", name.replace("\\", "/"))
            name = name if os.path.normpath(name).lower() in SHIPPED else os.path.normpath(name)
        table = _merge(layer, table)
    for shipped in dict.fromkeys([name.lower(), "default"]):
        table = _merge(_shipped(shipped), table)
    settings = {key: value for key, value in table.items() if key not in ("version", "extends")}
    if len(found) > 1 and PYPROJECT not in paths:
        message = f"Its [tool.wheelguard] table is ignored, because {POLICY_FILE} exists."
        advice = f'Keep one, or write `extends = "{PYPROJECT}"` in {POLICY_FILE}.'
        unapplied.append(Unapplied(PYPROJECT, message, advice))
    return Policy(settings, choice if paths else choice.lower(), paths, unapplied)


class Criteria:
    """A policy and the approvals beside it. `overlooked` are files like them that were not read."""

    def __init__(
        self, policy: Policy, approvals: tuple[Approval, ...] = (), overlooked: Sequence[Unapplied] = ()
    ) -> None:
        self.overlooked = tuple(overlooked)
        self.policy = policy
        self.approvals = approvals
        self._by_package: dict[str, list[Approval]] = {}
        for approval in approvals:
            self._by_package.setdefault(approval.package, []).append(approval)

    def approvals_of(self, name: str) -> tuple[Approval, ...]:
        return tuple(self._by_package.get(name, ()))


def load_criteria(request: Request, catalogue: Catalogue) -> Criteria:
    """Those that the request's `policy`, `approvals` and `policy_ref` name. Raises UsageError."""
    read = None if request.policy_ref is None else commit_reader(request.policy_ref)
    try:
        policy, approvals = (
            load_policy(request.policy, catalogue, read),
            load_approvals(request.approvals, read),
        )
    except UsageError as error:
        if read is None:
            raise
        raise UsageError(f"With --policy-ref {request.policy_ref}: {error.cause}", error.advice) from None
    overlooked: list[Unapplied] = []
    # A policy that is here, but not yet in the trusted commit, is passed over on purpose.
    if request.policy is None and not policy.paths and not (read and _has_policy_on_disk()):
        overlooked += overlooked_policies()
    if request.approvals is None and not os.path.lexists(APPROVALS_FILE):
        overlooked += overlooked_approvals()
    return Criteria(policy, approvals, overlooked)


def _has_policy_on_disk() -> bool:
    try:
        return os.path.lexists(POLICY_FILE) or _pyproject_has_policy(_read_from_disk)
    except UsageError:
        return True


def commit_reader(ref: str) -> Reader:
    """Reads files as that commit holds them."""
    from wheelguard.support.git import Commit

    return Commit(ref).read


def load_approvals(choice: str | None, read: Reader | None) -> tuple[Approval, ...]:
    """The entries of the file that `choice` names, or else of the usual one, which may be absent."""
    path = choice or APPROVALS_FILE
    if read:
        # The trusted commit may well be older than the first approval.
        data = read(path)
    else:
        data = read_user_bytes(path, "approvals file") if choice or os.path.lexists(path) else None
    return () if data is None else parse_approvals(data, path)
