import gzip
import pickle
import sys
from pathlib import Path

import pytest

from tests.kit import binaries
from tests.kit.binaries import PIE_FLAG, SONAME, elf, mach_o, pe, universal
from wheelguard.wheel.kinds import Sampler, kind_of_content

CASES = [
    ("libfoo.so.1.19", elf(), "native-library"),
    ("libcap.so.2", elf(interpreter=True, tags=[SONAME]), "native-library"),
    ("start.o", elf(file_type=1), "native-library"),
    ("tool", elf(file_type=2), "native-executable"),
    ("tool", elf(interpreter=True), "native-executable"),
    ("static.so", elf(tags=[PIE_FLAG], dynamic_at=300_001), "native-executable"),
    ("a.py", pe(is_library=True), "native-library"),
    ("a.dll", pe(is_library=False), "native-executable"),
    ("a", mach_o(2), "native-executable"),
    ("a", mach_o(8), "native-library"),
    ("a.dylib", universal(mach_o(2)), "native-executable"),
    ("a", universal(mach_o(6)), "native-library"),
    (
        "libm.a",
        b"!<arch>\n/               0           0     0     0       4         `\n\0\0\0\0",
        "native-library",
    ),
    ("A.class", b"\xca\xfe\xba\xbe\0\0\0\x34\0", "opaque"),
    ("a.txt", binaries.BYTECODE, "bytecode"),
    ("a.pyc", b"\x99\x99\r\n\0\0\0\0", "bytecode"),
    ("a.py", b"#!/usr/bin/env python\n", "python"),
    ("a.py", b"MZ = GIF89a = 1\n", "python"),
    ("A.PY", b"", "python"),
    ("tool", b"#!python\nimport demo\n", "script"),
    ("a.txt", b"#!/bin/sh\n\0\1\2", "script"),
    ("a.ps1", "dir".encode("utf-16"), "script"),
    ("lib.rs", b"#![no_std]\n", "text"),
    ("a.txt", b"MZ is a country code\n", "text"),
    ("a.txt", "é".encode("utf-16"), "text"),
    ("a.txt", "é".encode("latin-1"), "text"),
    ("libfoo.so", b"INPUT(libfoo.so.1)\n", "text"),
    ("py.typed", b"", "text"),
    ("a", b"\0asm\1\0\0\0", "wasm"),
    ("a.png", gzip.compress(b"a"), "archive"),
    ("a.py", b"PK\3\4\0\0", "archive"),
    ("a", b"a.txt".ljust(257, b"\0") + b"ustar\0", "archive"),
    *(("a.dat", pickle.dumps({"a": 1}, protocol), "pickle") for protocol in (2, 3, 4, 5)),
    ("a.pkl", pickle.dumps({"a": 1}, 0), "pickle"),
    ("a", binaries.PNG, "image"),
    ("a.svg", b"<svg/>", "image"),
    ("a", b"\0\1\0\0\0\x0e\0\x80", "font"),
    ("a", b"wOF2\0\1\0\0", "font"),
    ("a.png", b"\1\2\3\4", "opaque"),
]


@pytest.mark.parametrize(
    ("name", "content", "kind"), CASES, ids=[f"{name}-{kind}" for name, _, kind in CASES]
)
def test_kind_is_the_same_whole_or_streamed(name, content, kind):
    assert kind_of_content(name, content) == kind
    for step in (7, 5000):
        sampler = Sampler()
        for start in range(0, len(content), step):
            sampler.feed(content[start : start + step])
        assert sampler.kind(name) == kind


def test_a_real_interpreter_is_an_executable_under_any_name():
    assert kind_of_content("lib.so", Path(sys.executable).resolve().read_bytes()) == "native-executable"
