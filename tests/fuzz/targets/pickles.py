"""Each global that Python's unpickler would ask for is named, unless it is computed or the file unread."""

import contextlib
import io
import pickle
import re
import warnings

from tests.kit.exposures import PICKLES, calling
from wheelguard.exposure.pickles import is_dangerous, read_pickles
from wheelguard.exposure.sightings import UnfinishedError

SEEDS = [
    *(each.new for each in PICKLES.values() if each.file.endswith(".pkl")),
    *(pickle.dumps([range(3), {"a": 1.5}, 1 << 70, b"x", len], protocol) for protocol in range(6)),
    b"S'os'\np0\nS'sy\\x73tem'\n\x93.",
    b"I1\n0" + calling("os", "system", 0),
]
WORDS = [*(bytes([each]) for each in b"\x93\x94\x8c\x95012(.\n\\'chqV"), b"h\0", b"q\0", b"\x8c\2os", b"g0\n"]


class _Nothing:
    """Stands for every global, so that nothing is imported or called."""

    def __init__(self, *_):
        pass


class _Listener(pickle._Unpickler):
    # It would allocate whatever length it is given.
    dispatch = {key: each for key, each in pickle._Unpickler.dispatch.items() if key != pickle.BYTEARRAY8[0]}

    def find_class(self, module, name):
        self.asked.add((module, name))
        return _Nothing


def check(data):
    listener = _Listener(io.BytesIO(data))
    listener.asked = set()
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        listener.load()
    try:
        named = {each.value for each in read_pickles(data)}
    except UnfinishedError:
        return False
    asked = {".".join(each) for each in listener.asked if all(re.fullmatch(r"[\w.]+", x) for x in each)}
    assert asked <= named or any("?" in each and is_dangerous(each) for each in named)
    return bool(asked)
