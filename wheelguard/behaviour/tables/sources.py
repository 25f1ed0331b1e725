"""The library calls that produce, transform or hand on data and functions."""

import base64
import binascii
import zlib
from collections.abc import Callable

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.tables.sinks import Argument, names


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, Budget.INFLATED_BYTES)


# Each decoder, with the function that decodes a constant where that is cheap and safe.
DECODERS: dict[str, Callable[[bytes], bytes] | None] = {
    **dict.fromkeys(names("base64", "b64decode standard_b64decode decodebytes"), base64.b64decode),
    **dict.fromkeys(["binascii.unhexlify", "binascii.a2b_hex", "base64.b16decode"], binascii.unhexlify),
    **dict.fromkeys(names("builtins.bytes builtins.bytearray", "fromhex"), binascii.unhexlify),
    **dict.fromkeys(["zlib.decompress", "gzip.decompress"], _inflate),
    **dict.fromkeys(names("lzma bz2 brotli zstandard compression.zstd lz4.frame", "decompress")),
    **dict.fromkeys(["marshal.loads", "marshal.load", "quopri.decodestring", "base64.z85decode"]),
    **dict.fromkeys(["gzip.open", "gzip.GzipFile", "lzma.open", "bz2.open", "binascii.a2b_uu"]),
    **dict.fromkeys(["lzma.LZMAFile", "bz2.BZ2File", *names("compression.zstd", "open ZstdFile")]),
    **dict.fromkeys(["base64.b32decode", "binascii.a2b_base32"], base64.b32decode),
    **dict.fromkeys(["base64.b85decode", "binascii.a2b_base85"], base64.b85decode),
    **dict.fromkeys(["base64.a85decode", "binascii.a2b_ascii85"], base64.a85decode),
    "base64.urlsafe_b64decode": base64.urlsafe_b64decode,
    "base64.b32hexdecode": base64.b32hexdecode,
    "binascii.a2b_qp": binascii.a2b_qp,
    "binascii.a2b_base64": binascii.a2b_base64,
}
# Methods that decode, on whatever object.
DECODING_METHODS = frozenset({"decompress", "decrypt", "fromhex"})
# The codecs that hide text, by the start of their names, and the decoder that each stands for.
HIDING_CODECS = {
    "base64": "base64.b64decode",
    "hex": "binascii.unhexlify",
    "zlib": "zlib.decompress",
    "zip": "zlib.decompress",
    "bz2": "bz2.decompress",
    "uu": "binascii.a2b_uu",
}

# Stand-ins for places that only the target machine knows.
SITE_PACKAGES = "/site-packages"
CONSTANTS = {
    "sys.executable": "python",
    "sys._base_executable": "python",
    "typing.TYPE_CHECKING": "False",
    "os.sep": "/",
    "os.path.sep": "/",
    "site.USER_SITE": SITE_PACKAGES,
}
CONSTANT_CALLS = {
    "pathlib.Path.home": "~",
    **dict.fromkeys(["os.getcwd", "pathlib.Path.cwd"], "."),
    "certifi.where": f"{SITE_PACKAGES}/certifi/cacert.pem",
    "tempfile.gettempdir": "/tmp",
    "socket.gethostname": "localhost",
    "socket.getfqdn": "localhost",
    "site.getusersitepackages": SITE_PACKAGES,
    **dict.fromkeys(["sysconfig.get_path", "distutils.sysconfig.get_python_lib"], SITE_PACKAGES),
}

SITE_LISTS = frozenset({"site.getsitepackages", "sysconfig.get_paths"})

# Calls whose result says nothing of their arguments' content.
SUMMARIES = frozenset(
    names("builtins", "len bool int float isinstance issubclass hasattr callable id hash type any all range")
    + names("os.path", "exists isfile isdir getsize getmtime")
    + names("hashlib", "md5 sha1 sha256 sha512 blake2b new")
    + names("logging", "getLogger")
)
# Calls whose result stands for their first argument: the same text, path, address or collection.
SAME_AS_ARGUMENT = frozenset(
    names("builtins", "str list tuple set frozenset iter compile memoryview staticmethod classmethod")
    + names("os.path", "abspath realpath normpath expanduser expandvars")
    + names("os", "fspath fsdecode fsencode")
    + names("copy", "copy deepcopy")
    + names("shlex", "split join quote")
    + names("io", "BytesIO StringIO TextIOWrapper")
    + names("contextlib", "closing nullcontext ExitStack().enter_context")
    + names("textwrap", "dedent")
    + ["shutil.which", "ast.parse", "subprocess.list2cmdline", "importlib.resources.as_file"]
    + [
        "urllib.request.Request",
        "functools.wraps()",
        "importlib.reload",
        "importlib.util.module_from_spec",
        "pathlib.Path.expanduser",
    ]
)
SAME_AS_RECEIVER = frozenset(
    {"encode", "decode", "copy", "resolve", "absolute", "expanduser", "as_posix", "fileno", "getvalue"}
    | {"__enter__", "__aenter__"}
)
# Calls that give the paths below the folder in their first argument, or those that match it.
LISTINGS = frozenset(names("os", "scandir walk") + names("glob", "glob iglob"))
JOINS = frozenset(
    {"os.path.join", "pathlib.Path", "urllib.parse.urljoin", "winreg.OpenKey", "winreg.CreateKey"}
)
TEMPORARY_FILES = frozenset(
    [*names("tempfile", "NamedTemporaryFile TemporaryFile mkstemp"), "os.memfd_create"]
)
IMPORTERS = frozenset(
    {"builtins.__import__", "importlib.import_module", "pkgutil.resolve_name", "runpy.run_module"}
)
ARCHIVES = frozenset({"zipfile.ZipFile", "tarfile.open", "tarfile.TarFile"})

_POOLS = (
    "concurrent.futures.ThreadPoolExecutor() concurrent.futures.ProcessPoolExecutor() multiprocessing.Pool()"
)
# Calls that run the function at this argument, with the arguments after it. Any other call that is
# handed a function is taken not to run it.
RUNNERS: dict[str, Argument] = {
    **dict.fromkeys(names(_POOLS, "submit"), (0, "fn")),
    **dict.fromkeys(names("asyncio.get_event_loop()", "call_soon call_soon_threadsafe"), (0,)),
    **dict.fromkeys(names("asyncio.get_event_loop()", "run_in_executor call_later"), (1,)),
    **dict.fromkeys(["asyncio.to_thread", "atexit.register", "operator.call", "anyio.run", "trio.run"], (0,)),
    **dict.fromkeys(["gevent.spawn", "eventlet.spawn", "contextlib.ExitStack().callback"], (0,)),
    **dict.fromkeys(names("concurrent.interpreters.create()", "call call_in_thread"), (0,)),
    **dict.fromkeys(names("_interpreters", "call run_func"), (1,)),
    "contextvars.copy_context().run": (0,),
    "weakref.finalize": (1,),
}
# The same, where the arguments that follow are collections.
MAPPERS: dict[str, Argument] = {
    **dict.fromkeys(
        names(_POOLS, "map imap imap_unordered starmap apply apply_async map_async"), (0, "func")
    ),
    **dict.fromkeys(names("_thread", "start_new_thread start_new"), (0,)),
    **dict.fromkeys(["builtins.map", "builtins.filter", "itertools.starmap"], (0,)),
    "sched.scheduler().enter": (2, "action"),
}
# Classes whose `start` runs a function: where the function is given, and where its arguments are.
WORKERS: dict[str, tuple[Argument, Argument]] = {
    "threading.Thread": ((1, "target"), (3, "args")),
    "threading.Timer": ((1, "function"), (2, "args")),
    "multiprocessing.Process": ((1, "target"), (3, "args")),
}
