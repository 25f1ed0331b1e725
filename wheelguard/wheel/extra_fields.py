"""The extra fields of a ZIP header that can change what a reader sees: zip64 sizes and a second name."""

import struct

from wheelguard.model.release import Fault
from wheelguard.wheel.faults import fault

IN_ZIP64 = 0xFFFFFFFF
_ZIP64 = 0x0001
_UNICODE_PATH = 0x7075
_FIELD = struct.Struct("<HH")


def _resolve(field: bytes, numbers: list[int]) -> bool:
    """Puts the zip64 values in the place of their placeholders. False if readers could differ on them."""
    values = [int.from_bytes(field[at : at + 8], "little") for at in range(0, len(field) - 7, 8)]
    wanted = [index for index, number in enumerate(numbers) if number == IN_ZIP64]
    for index, value in zip(wanted, values, strict=False):
        numbers[index] = value
    # Some writers give every value, needed or not, and some readers then take them by position.
    shared = min(len(values), len(numbers))
    return len(values) == len(wanted) or (len(values) > len(wanted) and values[:shared] == numbers[:shared])


def apply_extra(extra: bytes, raw_name: bytes, name: str, numbers: list[int], faults: list[Fault]) -> None:
    """Checks one header's fields. `numbers` are its size, packed size and, if it has one, offset."""
    position = 0
    seen_zip64 = False
    while position + _FIELD.size <= len(extra):
        identifier, size = _FIELD.unpack_from(extra, position)
        position += _FIELD.size + size
        if position > len(extra):
            faults.append(fault("corrupt", "An extra field runs past the end of its header.", name))
        elif identifier == _ZIP64:
            if seen_zip64 or not _resolve(extra[position - size : position], numbers):
                faults.append(fault("header-mismatch", "Its zip64 field can be read in two ways.", name))
            seen_zip64 = True
        elif identifier == _UNICODE_PATH and (other := extra[position - size + 5 : position]) != raw_name:
            message = "A Unicode path field gives it a second name, which only some installers use."
            observed = other.decode("utf-8", "backslashreplace")
            faults.append(fault("ambiguous-name", message, name, expected=name, observed=observed))
