"""Which part of a lock a run concerns, and the sorting of its pins into checked and left out."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace
from packaging.markers import Marker
from packaging.utils import canonicalize_name

from wheelguard.errors import UsageError
from wheelguard.locks import markers, readings
from wheelguard.locks.lockfile import LockFile, quoted
from wheelguard.locks.markers import Condition
from wheelguard.model.lock import LeftOut, Lock, Pin
from wheelguard.model.request import LockSelection
from wheelguard.support.versions import admits

OTHER_PLATFORM = "not installed on this platform"
NOT_SELECTED = "not in the selected groups and extras"
OWN_PROJECT = "the project's own code"

_CHOOSE_TARGET = "Name the target with --python, or --python-version and --platform, or pass --all-platforms."
# Pipenv has three names for one group.
_GROUP_ALIASES = {"develop": "dev", "dev-packages": "dev"}


def group_name(name: str) -> str:
    normal = canonicalize_name(name)
    return _GROUP_ALIASES.get(normal, normal)


class OtherPythonError(UsageError):
    """A lock is not for the target's Python. `pythons` holds the specifiers of those that it is for."""

    def __init__(self, error: UsageError, pythons: Sequence[str]) -> None:
        super().__init__(error.cause, error.advice)
        self.pythons = pythons


class InstallScope:
    """The groups, extras and target of a run. With no `environment`, every platform is the target."""

    def __init__(
        self, selection: LockSelection, environment: Mapping[str, str] | None, is_baseline: bool = False
    ) -> None:
        self.selection = selection
        self.environment = environment
        # An old lock may be for an older Python, and is still the right thing to compare with.
        self.is_baseline = is_baseline
        self._settled = functools.cache(functools.partial(self._read, readings.settled))
        self._standard = functools.cache(functools.partial(self._read, readings.by_the_standard))

    def groups(self, offered: Iterable[str], default: Iterable[str]) -> frozenset[str]:
        """Those of the offered groups that the run takes."""
        wanted = {group_name(name) for name in (*default, *self.selection.groups)}
        unwanted = {group_name(name) for name in self.selection.no_groups}
        return frozenset(
            canonicalize_name(name)
            for name in offered
            if (self.selection.all_groups or group_name(name) in wanted) and group_name(name) not in unwanted
        )

    def extras(self, offered: Iterable[str]) -> frozenset[str]:
        names = frozenset(map(canonicalize_name, offered))
        asked = map(canonicalize_name, self.selection.extras)
        return names if self.selection.all_extras else names.intersection(asked)

    def either_way(self, extras: Iterable[str], groups: Iterable[str] = ()) -> set[str]:
        """The names that count as both on and off. Else extras that exclude each other would hide both."""
        return {
            *(extras if self.selection.all_extras else ()),
            *(groups if self.selection.all_groups else ()),
        }

    def verdict(self, condition: Condition) -> bool | None:
        """Whether the target meets what is left of a marker. None if that is in doubt."""
        if self.environment is not None and isinstance(condition, str):
            condition = markers.reduce(condition, self._settled)
        return condition if isinstance(condition, bool) else None

    def on_target(self, condition: Condition) -> bool:
        """Whether some installer may find that the target meets it, or with no one target that any does."""
        return self.verdict(condition) is not False

    def by_the_standard(self, condition: Condition) -> bool:
        """The same for an installer that keeps to the standard, which never takes two forks."""
        if isinstance(condition, bool):
            return condition
        return self.environment is None or bool(markers.reduce(condition, self._standard))

    def _read(
        self,
        reading: Callable[[Marker, Mapping[str, str]], bool | None],
        left: str,
        operator: str,
        right: str,
    ) -> bool | None:
        return reading(markers.comparison(left, operator, right), self.environment or {})

    def has_python(self, alternatives: Sequence[str]) -> bool:
        """Whether the target's Python meets one of the specifiers. An unreadable one is met."""
        if self.environment is None or not alternatives:
            return True
        return admits(alternatives, self.environment["python_full_version"].rstrip("+"))

    def require_target(self, file: LockFile, pythons: Sequence[str], platforms: Sequence[str] = ()) -> None:
        """Refuses a lock that was not resolved for the target: its markers say nothing about other ones."""
        if self.is_baseline or self.environment is None:
            return
        if not self.has_python(pythons):
            target = self.environment["python_full_version"]
            cause = f"the lock is for Python {' or '.join(pythons)}, and the target is {target}."
            raise OtherPythonError(file.error(cause, _CHOOSE_TARGET), pythons)
        if platforms and not any(self.on_target(markers.under(each)) for each in platforms):
            cause = f"the lock is only for {quoted(' or '.join(platforms))}, which the target is not."
            raise file.error(cause, _CHOOSE_TARGET)


class PinSorter:
    """Collects a lock's pins, each as checked or as left out for a reason."""

    def __init__(self, scope: InstallScope) -> None:
        self.scope = scope
        self.pins: list[Pin] = []
        self.left_out: list[LeftOut] = []

    def add(self, pin: Pin, condition: Condition) -> None:
        """`condition` is what the pin's marker comes to under the selected groups and extras."""
        if isinstance(condition, str):
            pin = replace(pin, marker=condition)
        installed = self.scope.on_target(condition)
        if installed and not self.scope.by_the_standard(condition):
            pin = replace(pin, in_doubt=True)
        self.place(pin, selected=condition is not False, installed=installed)

    def place(self, pin: Pin, *, selected: bool, installed: bool) -> None:
        if pin.source == "project":
            self.left_out.append(LeftOut(pin, OWN_PROJECT))
        elif installed:
            self.pins.append(pin)
        else:
            self.left_out.append(LeftOut(pin, OTHER_PLATFORM if selected else NOT_SELECTED))

    def lock(self, file: LockFile, kind: str, groups: Iterable[str] = (), extras: Iterable[str] = ()) -> Lock:
        """The collected pins as a lock of format `kind`, which offers those groups and extras."""
        return Lock(
            path=file.path,
            format=kind,
            pins=tuple(self.pins),
            left_out=tuple(self.left_out),
            groups=frozenset(map(group_name, groups)),
            extras=frozenset(map(canonicalize_name, extras)),
        )
