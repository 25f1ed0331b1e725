"""What a release can reach or do that its baseline could not."""

from typing import Literal, get_args

from msgspec import Struct

from wheelguard.model.findings import Place

ExposureKind = Literal[
    "host", "program", "variable", "call", "write", "certificate", "native-import", "pickle-global"
]
EXPOSURE_KINDS: tuple[ExposureKind, ...] = get_args(ExposureKind)


class Exposure(Struct, frozen=True, kw_only=True):
    """One thing that is newly within a release's reach, and each place that names it."""

    kind: ExposureKind
    value: str
    # What stood in its place in the baseline, such as the host that requests used to go to.
    replaces: str | None = None
    places: tuple[Place, ...] = ()
