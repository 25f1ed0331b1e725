"""A policy file's shape, and its check, which names the key and the nearest valid spelling of a mistake."""

import functools
import re
from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any, Literal, NoReturn, get_args, get_origin

import msgspec

from wheelguard.errors import UsageError
from wheelguard.model.policy import PackagePolicy, Reviewer, Unapplied, Waiver
from wheelguard.model.release import KINDS
from wheelguard.model.rule import Catalogue
from wheelguard.support.git_places import remote_url
from wheelguard.support.names import normalise
from wheelguard.support.wording import nearest

Table = dict[str, Any]
Key = tuple[str, ...]

_NAME_PATTERN = re.compile(r"[A-Za-z0-9*?._-]+")
FORMAT_VERSION = 1


class PackageSection(PackagePolicy, frozen=True):
    """Any of the policy's sections, for one package."""

    waivers: tuple[Waiver, ...] = ()


class PolicyFile(PackageSection, frozen=True):
    """A wheelguard policy. `extends` names a shipped policy, or a path relative to this file."""

    version: Literal[1] = 1
    extends: str = "default"
    packages: dict[str, PackageSection] = {}
    reviewers: tuple[Reviewer, ...] = ()
    # In a base policy: the rules whose errors a repository may still approve by itself.
    approvable: tuple[str, ...] = ()


POLICY_KEYS = PolicyFile.__struct_fields__
# What other kinds of pattern use. Here each stands for itself, which no member's name is likely to hold.
_FOREIGN_GLOB = re.compile(r"^[\s!^]|[\s$]$|\{.*,.*\}|[,;|]\s*+[*.]|\\\.|(?:^|/)\.\.(?:/|$)")


def is_glob(entry: str) -> bool:
    return any(character in entry for character in "/*.")


def as_glob(entry: str) -> str:
    """An entry of `files` as a glob. A bare suffix such as `.so` means every file that ends in it."""
    return f"**/*{entry}" if re.fullmatch(r"(?:\.[\w-]++)++", entry) else entry


@functools.cache
def _field_types(shape: type[msgspec.Struct]) -> Table:
    return {field.encode_name: field.type for field in msgspec.structs.fields(shape)}


class Validator:
    """Checks the table of the file `source`. Its `text` gives the line of a mistake."""

    def __init__(self, source: str, text: str, catalogue: Catalogue) -> None:
        self._source = source
        self._text = text
        self._catalogue = catalogue
        self.unapplied: list[Unapplied] = []

    def validate(self, table: Table) -> Table:
        """The table with its keys, names and fixed words in lower case."""
        version = table.get("version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            self._refuse(("version",), f"format version {version} is too new.", "Upgrade wheelguard.")
        tidied: Table = self._tidy(table, PolicyFile, ())
        self._check_section((), tidied)
        for name, section in tidied.get("packages", {}).items():
            self._check_name(("packages", name), name)
            self._check_section(("packages", name), section)
        for reviewer in tidied.get("reviewers", []):
            self._check_reviewer(reviewer)
        if approvable := tidied.get("approvable"):
            rules = self._catalogue.rules
            approvable[:] = [self._choose(("approvable",), each, rules, "rule") for each in approvable]
        return tidied

    def pass_over(self, key: Key, cause: str, advice: str) -> None:
        """Notes a setting that has no effect. An earlier release took such files, so it is no error."""
        self.unapplied.append(Unapplied(self._source, f"{'.'.join(key)} has no effect: {cause}", advice))

    def _refuse(self, key: Key, cause: str, advice: str, word: str | None = None) -> NoReturn:
        sought = re.compile(rf"[^#]*?(?<![\w-]){re.escape(word or key[-1])}(?![\w-])", re.IGNORECASE)
        lines = [number for number, line in enumerate(self._text.split("\n"), start=1) if sought.match(line)]
        where = f"{self._source}, line {lines[0]}" if len(lines) == 1 else self._source
        raise UsageError(f"{where}: {'.'.join(key)}: {cause}", advice)

    def _choose(self, key: Key, word: str, valid: Collection[str], what: str) -> str:
        if word.strip().lower() not in valid:
            self._refuse(key, f"unknown {what} `{word}`.", f"Did you mean `{nearest(word, valid)}`?", word)
        return word.strip().lower()

    def _tidy(self, value: Any, expected: Any, key: Key) -> Any:
        origin, arguments = get_origin(expected), get_args(expected)
        if isinstance(value, dict) and isinstance(expected, type) and issubclass(expected, msgspec.Struct):
            types = _field_types(expected)
            value = self._tidy_table(
                value, key, lambda name: self._choose((*key, name), name, types, "key"), types
            )
        elif isinstance(value, dict) and origin is dict:
            spell = normalise if key[-1] == "packages" else str.lower
            value = self._tidy_table(value, key, spell, {spell(name): arguments[1] for name in value})
        elif isinstance(value, list) and origin is tuple:
            return [self._tidy(each, arguments[0], key) for each in value]
        elif isinstance(value, str) and origin is Literal and isinstance(arguments[0], str):
            value = self._choose(key, value, arguments, "value")
        elif isinstance(value, datetime):
            value = value.date()
        try:
            msgspec.convert(value, expected)
        except msgspec.ValidationError as error:
            cause = str(error).replace("Object missing required field", "missing key")
            cause = cause[0].lower() + cause[1:].replace("`object`", "`table`").rstrip(".")
            self._refuse(key, f"{cause}.", "`wheelguard schema policy` has each key.")
        return value

    def _tidy_table(self, table: Table, key: Key, spell: Callable[[str], str], types: Table) -> Table:
        tidied: Table = {}
        for written, value in table.items():
            name = spell(written)
            if name in tidied:
                self._refuse(
                    (*key, written), f"another spelling of `{name}` is there too.", "Keep one of them."
                )
            tidied[name] = self._tidy(value, types[name], (*key, name))
        return tidied

    def _check_name(self, key: Key, name: str) -> None:
        if not _NAME_PATTERN.fullmatch(name.strip()):
            advice = "Give the name alone, with no version or extra. `*` and `?` are wildcards."
            self._refuse(key, f"`{name}` is not a name.", advice, name)

    def _check_section(self, key: Key, section: Table) -> None:
        if "require" in section:
            where, checks = (*key, "require"), self._catalogue.checks
            section["require"] = [self._choose(where, each, checks, "value") for each in section["require"]]
        for rule in section.get("rules", {}):
            self._choose((*key, "rules", rule), rule, self._catalogue.rules, "rule")
        for name, entries in section.get("dependencies", {}).items():
            for entry in entries:
                self._check_name((*key, "dependencies", name), entry)
        for name, entries in section.get("files", {}).items():
            where = (*key, "files", name)
            entries[:] = [
                each if is_glob(each) else self._choose(where, each, KINDS, "kind") for each in entries
            ]
            for entry in filter(_FOREIGN_GLOB.search, entries):
                advice = "Write one glob in each entry, with only `*`, `?`, `[…]` and `**/`."
                self.pass_over((*where, f"`{entry}`"), "it is not a glob that a file would match.", advice)
        if (url := section.get("repository", {}).get("url")) is not None:
            try:
                remote_url(url)
            except ValueError as error:
                self._refuse((*key, "repository", "url"), f"{error}.", "Give a git URL or a clone's path.")
        for waiver in section.get("waivers", []):
            self._check_waiver((*key, "waivers"), waiver)
            if key and normalise(waiver.get("package", key[-1])) != key[-1]:
                cause = f"a waiver in this section is for {key[-1]}, not for {waiver['package']}."
                self.pass_over((*key, "waivers", "package"), cause, "Move it to the top-level [[waivers]].")

    def _check_reviewer(self, reviewer: Table) -> None:
        from wheelguard.policy.sshsig import tidy_public_key

        try:
            reviewer["key"] = tidy_public_key(reviewer["key"])
        except ValueError as error:
            cause, advice = (
                f"the key of {reviewer['name']} {error}.",
                "Paste the one line of their .pub file.",
            )
            self._refuse(("reviewers", "key"), cause, advice, reviewer["name"])

    def _check_waiver(self, key: Key, waiver: Table) -> None:
        rule = waiver["rule"] = self._choose((*key, "rule"), waiver["rule"], self._catalogue.rules, "rule")
        if not waiver["reason"].strip():
            self._refuse(
                (*key, "reason"), f"the waiver of {rule} has an empty reason.", "Say why it is safe."
            )
        if "package" in waiver:
            self._check_name((*key, "package"), waiver["package"])
        if "sha256" in waiver:
            waiver["sha256"] = waiver["sha256"].strip().lower().removeprefix("sha256:")
            if not re.fullmatch(r"[0-9a-f]{64}", waiver["sha256"]):
                self._refuse((*key, "sha256"), "it is not 64 hex digits.", "Copy it from the JSON report.")
        elif self._catalogue.rules[rule].is_damage:
            cause = f"a waiver of {rule} needs `sha256`, or it would cover any damage to any file."
            self._refuse(key, cause, "Add the wheel's sha256 from the report.", rule)
