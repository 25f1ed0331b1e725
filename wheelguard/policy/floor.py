"""An organisation's base policy, and a repository's policy as it stands on that floor."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from wheelguard.model.findings import Level
from wheelguard.model.policy import PackagePolicy, RuleSetting
from wheelguard.model.report import BasePolicyIdentity, PolicyIdentity
from wheelguard.model.rule import Catalogue
from wheelguard.policy.bounds import BOUNDS
from wheelguard.policy.loading import Policy, Settings, digest_of, merge, names_of
from wheelguard.policy.validation import Table
from wheelguard.support.names import matches

_ORDER = ("off", "note", "warning", "error")
_APPROVERS = ("repository", "base", "nobody")
# The families that judge what a file holds. They find nothing in one that is not read.
_ON_CONTENT = ("build-", "code-", "exposure-", "file-", "startup-")


def _flat(table: Table) -> Table:
    """A package's settings by their dotted keys, the levels aside."""
    flat: Table = {}
    for name, value in table.items():
        if name != "rules":
            is_section = isinstance(value, dict)
            flat |= {f"{name}.{key}": each for key, each in value.items()} if is_section else {name: value}
    return flat


def _nested(flat: Table) -> Table:
    table: Table = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (table.setdefault(section, {}) if section else table)[name] = value
    return table


_DEFAULTS = _flat(msgspec.json.decode(msgspec.json.encode(PackagePolicy())))


class _Demands(Struct, frozen=True):
    """What the floor asks of one package."""

    settings: Table
    levels: dict[str, RuleSetting]
    # Each rule that it holds, and who may approve an error of it.
    held: dict[str, str]
    # Whether it makes an error of something in a file.
    judges_content: bool


class Floor:
    """What a base policy binds: the keys that it sets, and the rules that it names or that enforce them."""

    def __init__(self, policy: Policy, catalogue: Catalogue) -> None:
        self.policy, self._catalogue = policy, catalogue
        self._written = Settings(policy.written)
        self._stated = Settings(merge(policy.extended, policy.written))
        self._demands: dict[str | None, _Demands] = {}
        self.waivers = frozenset(policy.waivers)
        # To repeat a default binds it, so the digest is of what is stated and not of the outcome.
        digest = digest_of([self._stated.sha256, self._written.sha256])
        self.identity = BasePolicyIdentity(policy.identity.source, digest, policy.identity.reviewers)

    def _demands_on(self, name: str | None) -> _Demands:
        if name not in self._demands:
            stated, written = self._stated.of(name), self._written.of(name).get("rules", {})
            settings, levels = _flat(stated), stated.get("rules", {})
            # A shipped policy makes errors of things so that someone reviews them.
            holds = [(rule, "base" if rule in written else "repository") for rule in levels]
            binding = {key for key, value in settings.items() if value or BOUNDS[key].binds_when_empty}
            for rule in self._catalogue.rules.values():
                holds += [(rule.name, BOUNDS[key].approver) for key in rule.enforces if key in binding]
            errors = [
                rule for rule, _ in holds if levels.get(rule, self._catalogue.rules[rule].level) == "error"
            ]
            if any(rule.startswith(("code-", "exposure-")) for rule in errors):
                holds += self._held_for("unread-code", "repository")
            if judges_content := any(rule.startswith(_ON_CONTENT) for rule in errors):
                holds += self._held_for("other-content", "base")
            holds += self._held_for("attempt", "base")
            held = dict(sorted(holds, key=lambda each: _APPROVERS.index(each[1])))
            approvable = self.policy.written.get("approvable", ())
            held |= {rule: "repository" for rule in approvable if rule in held}
            self._demands[name] = _Demands(settings, levels, held, judges_content)
        return self._demands[name]

    def _held_for(self, purpose: str, approver: str) -> Iterator[tuple[str, str]]:
        for name, rule in self._catalogue.rules.items():
            # A file past a limit never passes, and a repository may need to raise one.
            is_framing = rule.family == "archive" and rule.level == "error" and not rule.enforces
            if purpose == ("other-content" if is_framing else rule.under_floor):
                yield name, approver

    def needs_read(self, package: str, rule: str) -> bool:
        """Whether the finding on a source that was not read is an error, whatever the repository allows."""
        demands = self._demands_on(package)
        is_let_in = matches(package, demands.settings.get("dependencies.urls", ()))
        is_unread = (rule, "base") in self._held_for("unread-source", "base")
        return demands.judges_content and is_unread and not (is_let_in or rule in demands.levels)

    def least_level(self, package: str, rule: str, found: Level) -> RuleSetting:
        """The lowest level that a finding may be given, where its check gave it `found`."""
        demands = self._demands_on(package)
        return demands.levels.get(rule, found) if rule in demands.held else "off"

    def approver(self, package: str, rule: str, subject: str, found: Level) -> str | None:
        """Who may approve the finding, if the floor makes it an error. Only the floor can then waive it."""
        if self.least_level(package, rule, found) != "error":
            return None
        demands = self._demands_on(package)
        key = "dependencies.deny"
        if key in self._catalogue.rules[rule].enforces and not matches(
            subject, demands.settings.get(key, ())
        ):
            # It is on the repository's own list.
            return "base" if rule in demands.levels else None
        return demands.held[rule]

    def closed_rules(self, package: str) -> list[str]:
        """The rules that it names, and whose errors the repository may not approve."""
        demands = self._demands_on(package)
        return [
            rule
            for rule, level in demands.levels.items()
            if level == "error" and demands.held[rule] == "base"
        ]

    @property
    def relies_on_provenance(self) -> bool:
        everywhere = map(self._demands_on, (None, *self._stated.packages))
        return any(
            "provenance" in each.settings.get("require", ())
            or any(rule.startswith("provenance-") and each.levels.get(rule) != "off" for rule in each.held)
            for each in everywhere
        )

    def under(self, own: Table, package: str | None) -> tuple[Table, list[tuple[str, Any]]]:
        """The settings in force, given the repository's, and each of these that would lower the floor."""
        demands, vain = self._demands_on(package), []
        settings, levels = dict(demands.settings), dict(demands.levels)
        active = [self._catalogue.rules[rule] for rule in demands.held if levels.get(rule) != "off"]
        for key, value in _flat(own).items():
            bound, refused = BOUNDS[key], None
            if key in demands.settings:
                value, refused = bound.combine(demands.settings[key], value)
            elif any(key in rule.silenced_by or rule.family in bound.silences for rule in active):
                value, refused = (bound.when_implied or bound.combine)(_DEFAULTS[key], value)
            settings[key] = value
            if refused is not None:
                vain.append((key, refused))
        for rule, level in own.get("rules", {}).items():
            least = demands.levels.get(rule, self._catalogue.rules[rule].level)
            if rule in demands.held and is_lower(level, least):
                vain.append((f"rules.{rule}", level))
            else:
                levels[rule] = level
        return _nested(settings) | {"rules": levels}, vain


def is_lower(level: RuleSetting, than: RuleSetting) -> bool:
    return _ORDER.index(level) < _ORDER.index(than)


class FlooredPolicy(Policy):
    """The floor's settings, with those of the repository's that are no lower on top."""

    def __init__(self, own: Policy, floor: Floor) -> None:
        unapplied = dict.fromkeys((*own.unapplied, *floor.policy.unapplied))
        super().__init__(own.written, own.extended, own.identity.source, own.paths, tuple(unapplied))
        self._floor, self._own = floor, Settings(merge(own.extended, own.written))
        self.base = msgspec.convert(floor.under(self._own.of(None), None)[0], PackagePolicy)
        self.waivers = tuple(dict.fromkeys((*floor.policy.waivers, *own.waivers)))
        self.reviewers = (*floor.policy.reviewers, *own.reviewers)
        digest = digest_of([self._own.sha256, floor.identity.sha256])
        self.identity = PolicyIdentity(own.identity.source, digest, floor.identity, names_of(self.reviewers))

    def _table_for(self, name: str) -> Table:
        return self._floor.under(self._own.of(name), name)[0]

    def attempts(self, packages: Iterable[str] = ()) -> Iterator[str]:
        """A sentence on each setting that would lower the floor, in general or for one of these packages."""
        seen = set()
        for package in (None, *self._own.packages, *packages):
            for key, value in self._floor.under(self._own.of(package), package)[1]:
                setting = f"{key} = {msgspec.json.encode(value).decode()}"
                if setting not in seen:
                    seen.add(setting)
                    whose, floor = f" for {package}" if package else "", self._floor.identity.source
                    yield f"{setting}{whose} cannot lower the base policy {floor}, which stays in force."
