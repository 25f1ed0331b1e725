"""The shape of a policy file."""

from typing import Literal

from wheelguard.model.policy import PackagePolicy, Waiver

FORMAT_VERSION = 1


class PackageSection(PackagePolicy, frozen=True):
    """Any of the policy's sections, for one package."""

    waivers: tuple[Waiver, ...] = ()


class PolicyFile(PackageSection, frozen=True):
    """A wheelguard policy. `extends` names a shipped policy, or a path relative to this file."""

    version: Literal[1] = 1
    extends: str = "default"
    packages: dict[str, PackageSection] = {}
