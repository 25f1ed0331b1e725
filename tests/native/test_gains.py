"""What a changed binary is said to gain, and the rebuilds that gain nothing."""

import pytest

from tests.kit.linked import elf, fat, mach_o, pe
from tests.kit.wheels import build_wheel
from wheelguard.checks.opening import open_wheel
from wheelguard.exposure import native
from wheelguard.exposure.native.gains import Binaries
from wheelguard.model.policy import Limits

PROCESS, NETWORK, LOADING = "process calls", "network calls", "loading of code"
GAINS = {
    "elf": (elf(), elf(["execve"]), {PROCESS}),
    "elf, left out of the hash table": (elf(), elf(["connect"], hashed=False), {NETWORK}),
    "elf, defined so that libc's wins": (elf(), elf(defined=["system"]), {PROCESS}),
    "elf, looked up": (elf(), elf(["dlsym"]), {LOADING}),
    "elf, Python text": (elf(), elf(["PyRun_SimpleStringFlags"]), {"running of Python text"}),
    "elf library": (elf(), elf(needed=["libcurl.so.4"]), {"library libcurl.so.4"}),
    "elf, libc from elsewhere": (elf(), elf(needed=["/tmp/libc.so.6"]), {"library /tmp/libc.so.6"}),
    "elf search path": (elf(), elf(runpath="/lib/../tmp"), {"search path /lib/../tmp"}),
    "mach-o binds": (mach_o(), mach_o(["popen$DARWIN_EXTSN"]), {PROCESS}),
    "mach-o lazy binds": (mach_o(), mach_o(["getaddrinfo"], by="lazy"), {NETWORK}),
    "mach-o chained": (mach_o(), mach_o(["OBJC_CLASS_$_NSTask"], by="chained"), {PROCESS}),
    "mach-o symbols": (mach_o(), mach_o(["dlopen"], by="symbols"), {LOADING}),
    "mach-o second slice": (fat(mach_o(), mach_o()), fat(mach_o(), mach_o(["fork"])), {PROCESS}),
    "pe": (pe(), pe({"KERNEL32.dll": ["CreateProcessW"]}), {PROCESS}),
    "pe ordinal": (pe({"WS2_32.dll": [9]}), pe({"WS2_32.dll": [4, 9]}), {NETWORK}),
    "pe unknown ordinal": (pe(), pe({"kernel32.dll": [1500]}), {"system calls by ordinal"}),
    "pe delayed": (pe(), pe(delayed={"winhttp.dll": ["WinHttpOpen"]}), {NETWORK, "library winhttp.dll"}),
    "pe forwarded": (pe(), pe(forwards=["kernel32.WinExec"]), {PROCESS}),
}


@pytest.fixture
def gains(tmp_path):
    def compare(old_files, new_files):
        before = build_wheel(tmp_path / "old", version="1.0", files=old_files)
        after = build_wheel(tmp_path / "new", version="1.1", files=new_files)
        with open_wheel(before, Limits()) as old, open_wheel(after, Limits()) as new:
            members = [each for each in new.facts.members if each.kind in native.NATIVE_KINDS]
            assert len(members) == len(new_files)
            found = [gain for each in members for gain in Binaries(old, new).gains(each)]
            return {each.value + " (quiet)" * each.quiet for each in found}

    return compare


@pytest.mark.parametrize("spelling", GAINS)
def test_a_gain_is_found(gains, spelling):
    old, new, expected = GAINS[spelling]
    assert gains({"demo/_a.so": old}, {"demo/_a.so": new}) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("demo.libs/libssl-1a2b3c4d.so.1.1", "demo.libs/libssl-deadbeef.so.3"),
        ("demo.libs/libblas-r0-1a2b3c4d.3.21.so", "demo.libs/libblas-r0-99aa00ff.3.27.so"),
        ("demo/.dylibs/libz.1.2.13.dylib", "demo/.dylibs/libz.1.3.1.dylib"),
        (f"demo.libs/zmq-{'a1' * 16}.dll", f"demo.libs/zmq-{'2b' * 16}.dll"),
        ("demo/_a.cpython-311-x86_64-linux-gnu.so", "demo/_a.abi3.so"),
        ("demo/_a.cp311-win_amd64.pyd", "demo/_a.cp313t-win_amd64.pyd"),
        (f"{'81d2' * 5}__mypyc.cpython-311-darwin.so", f"{'fd7c' * 5}__mypyc.cpython-311-darwin.so"),
        ("demo/_a.so", "demo/_core/_a.so"),
    ],
)
def test_a_rebuild_under_another_name_is_quiet(gains, old, new):
    def built(path, symbol, folder):
        needed = [path.rpartition("/")[2]]
        return {path: elf([symbol], needed, runpath=f"$ORIGIN/{folder}:/tmp/{folder}")}

    assert gains(built(old, "fork", "a"), built(new, "posix_spawn", "b")) == set()


def test_another_toolchain_is_quiet(gains):
    runtime = ["libstdc++.so.6", "libpthread.so.0", "ld-linux-x86-64.so.2", "libm.so.6", "libgcc_s.so.1"]
    windows = {"VCRUNTIME140_1.dll": ["a"], "api-ms-win-crt-heap-l1-1-0.dll": ["b"], "python313.dll": ["c"]}
    apple = ["/usr/lib/libc++.1.dylib", "/usr/lib/libSystem.B.dylib"]
    old = {"a.so": elf(), "b.pyd": pe(), "c.so": mach_o(needed=[])}
    assert not gains(old, {"a.so": elf(needed=runtime), "b.pyd": pe(windows), "c.so": mach_o(needed=apple)})


@pytest.mark.parametrize("path", ["demo/_b.so", "demo/other/_a.so", "demo/_a.abi3.so", "demo/_a2.so"])
def test_one_binary_does_not_excuse_another(gains, path):
    old = {"demo/_a.so": elf(["connect"]), "demo/_b.so": elf()}
    assert gains(old, old | {path: elf(["socket"])}) == {NETWORK}


def test_known_bytes_count_when_they_replace_another_binary(gains):
    old = {"demo/_a.so": elf(["connect"]), "demo/_b.so": elf()}
    assert gains(old, old | {"demo/_b.so": old["demo/_a.so"]}) == {NETWORK}


@pytest.mark.parametrize(
    ("symbol", "told"), [("cos", "library libx.so (quiet)"), ("bind", "library libx.so")]
)
def test_a_bundled_library_is_only_listed_unless_it_lends_an_ability(gains, symbol, told):
    old = {"a.so": elf(), "libs/libx.so": elf([symbol])}
    assert gains(old, old | {"a.so": elf(needed=["libx.so"])}) == {told}


def test_a_host_is_new_by_its_domain(gains):
    old = elf(strings=b"see https://docs.known.invalid")
    new = elf(strings=b"https://api.known.invalid/\0https://drop.invalid/")
    assert gains({"a.so": old}, {"a.so": new}) == {"drop.invalid"}


def test_a_damaged_predecessor_excuses_nothing(gains):
    assert gains({"a.so": elf(["fork"])[:300]}, {"a.so": elf(["fork"])}) == {PROCESS}


def test_a_large_binary_is_read_from_disk(gains, monkeypatch):
    monkeypatch.setattr(native, "_MOST_IN_MEMORY", 0)
    assert gains({"a.so": elf()}, {"a.so": elf(["fork"])}) == {PROCESS}
