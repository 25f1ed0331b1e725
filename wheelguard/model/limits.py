"""The bounds on input. A policy's `[limits]` changes them."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(gt=0)]


class Limits(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """Input past one of these is refused. Sizes are in bytes."""

    inflate_ratio: Annotated[float, Meta(gt=0)] = 50
    inflate_ratio_floor: Positive = 64 << 20
    inflated_size: Positive = 32 << 30
    members: Positive = 250_000
    name_length: Positive = 1024
    metadata_size: Positive = 16 << 20
    metadata_lines: Positive = 100_000
    requirement_length: Positive = 8192
    marker_nesting: Annotated[int, Meta(gt=0, le=100)] = 32
    source_size: Positive = 8 << 20
    index_reply_size: Positive = 64 << 20
    download_size: Positive = 16 << 30
