"""The library calls that act on the world.

A name that ends in `()` is the object that the call returns: `socket.socket().connect` is a method.
"""

from enum import Enum, auto

from msgspec import Struct


class SinkKind(Enum):
    """What a sink does. `acts.py` turns each kind into abilities."""

    PROCESS = auto()
    # Writes to the standard input of a process that has already started.
    FEED = auto()
    REQUEST = auto()
    # Counts only for the data that it moves: a write to an open connection, or what looks like a
    # request on an object of unknown type.
    TRANSFER = auto()
    EXEC = auto()
    # Runs the Python file at a path.
    EXEC_FILE = auto()
    IMPORT = auto()
    NATIVE = auto()
    WRITE = auto()


# An argument's position, then the keywords that it may have.
Argument = tuple[int, *tuple[str, ...]]
RECEIVER: Argument = (-1,)
# Every positional argument from this position on, as the words of a command.
WORDS: Argument = (0, "*")


class Sink(Struct, frozen=True):
    kind: SinkKind
    # The command, address, code or path that it acts on.
    target: Argument
    # For a write, the data. For a request, the path to which it saves the reply.
    other: Argument | None = None
    # A browser shows an address from a reply, as in a device login. It runs no text.
    only_shows: bool = False


def names(owners: str, members: str) -> list[str]:
    """Each member of each owner, as dotted names. Both are lists of words."""
    return [f"{owner}.{member}" for owner in owners.split() for member in members.split()]


_VERBS = "get post put patch delete head options"
_HTTP_CLIENTS = (
    "requests requests.api requests.Session() httpx httpx.Client() httpx.AsyncClient() niquests "
    "aiohttp aiohttp.ClientSession() curl_cffi.requests"
)
_POOLS = "urllib3 urllib3.PoolManager() urllib3.ProxyManager()"
_CONNECTIONS = "http.client.HTTPConnection() urllib3.HTTPConnectionPool()"
_SOCKETS = "socket.socket()"
_URL: Argument = (0, "url", "fullurl", "uri", "request")

_GROUPS: list[tuple[Sink, list[str]]] = [
    (
        Sink(SinkKind.PROCESS, (0, "args", "cmd", "command", "argv", "path")),
        names("subprocess", "run call check_call check_output Popen getoutput getstatusoutput *")
        + names("os", "system popen startfile fork forkpty")
        + names("asyncio asyncio.subprocess", "create_subprocess_shell")
        + names("pty", "spawn fork")
        + names("pexpect", "run spawn")
        + ["psutil.Popen", "_posixsubprocess.fork_exec", "distutils.spawn.spawn", "pip.main"],
    ),
    (Sink(SinkKind.PROCESS, _URL, only_shows=True), names("webbrowser", "open open_new open_new_tab")),
    (
        Sink(SinkKind.PROCESS, WORDS),
        names("os", "execl execle execlp execlpe")
        + names("asyncio asyncio.subprocess", "create_subprocess_exec"),
    ),
    (
        Sink(SinkKind.PROCESS, (0, "+")),
        [
            *names("os", "execv execve execvp execvpe posix_spawn posix_spawnp"),
            "_winapi.CreateProcess",
            "multiprocessing.util.spawnv_passfds",
        ],
    ),
    (Sink(SinkKind.PROCESS, (1, "+")), names("os", "spawnv spawnve spawnvp spawnvpe")),
    (Sink(SinkKind.PROCESS, (1, "*")), names("os", "spawnl spawnle spawnlp spawnlpe")),
    (Sink(SinkKind.PROCESS, (1,)), names("asyncio.get_event_loop()", "subprocess_exec subprocess_shell")),
    (Sink(SinkKind.PROCESS, (0,)), names("ctypes.CDLL()", "system popen execv execl execvp fork WinExec")),
    (Sink(SinkKind.PROCESS, (2,)), names("ctypes.CDLL()", "ShellExecuteA ShellExecuteW")),
    (Sink(SinkKind.FEED, RECEIVER), names("subprocess.Popen()", "communicate stdin.write write")),
    (
        Sink(SinkKind.REQUEST, _URL),
        names(_HTTP_CLIENTS, f"{_VERBS} send ws_connect")
        + names("urllib.request", "urlopen build_opener().open")
        + names("tornado.httpclient", "HTTPClient().fetch AsyncHTTPClient().fetch")
        + ["httplib2.Http().request", "websocket.create_connection", "websockets.connect"],
    ),
    (
        Sink(SinkKind.REQUEST, (1, "url")),
        names(_HTTP_CLIENTS, "request stream") + names(_POOLS, "request urlopen"),
    ),
    (
        Sink(SinkKind.REQUEST, _URL, (1, "filename", "out", "output", "dst")),
        [
            *names("urllib.request", "urlretrieve build_opener().retrieve"),
            "wget.download",
            "gdown.download",
            "torch.hub.download_url_to_file",
        ],
    ),
    (
        Sink(SinkKind.REQUEST, (0, "host", "address")),
        names("socket", "create_connection gethostbyname gethostbyname_ex getaddrinfo")
        + names(_SOCKETS, "connect connect_ex")
        + names("smtplib.SMTP() ftplib.FTP() paramiko.SSHClient()", "connect")
        + names("dns.resolver", "resolve query")
        + ["asyncio.open_connection", "ssl.get_server_certificate"],
    ),
    (Sink(SinkKind.REQUEST, (1,)), names(_SOCKETS, "sendto")),
    (
        Sink(SinkKind.REQUEST, RECEIVER),
        [
            *names(_CONNECTIONS, "request connect endheaders urlopen"),
            "xmlrpc.client.ServerProxy().*",
            "pycurl.Curl().perform",
        ],
    ),
    (
        Sink(SinkKind.TRANSFER, RECEIVER),
        names(_CONNECTIONS, "send")
        + names(_SOCKETS, "send sendall write sendfile sendmsg makefile().write")
        + names("smtplib.SMTP()", "sendmail send_message")
        + names("ftplib.FTP()", "storbinary storlines retrbinary")
        + names("asyncio.open_connection()", "write"),
    ),
    (
        Sink(SinkKind.EXEC, (0, "source", "code")),
        names("builtins", "exec eval")
        + names("code.InteractiveInterpreter()", "runsource runcode push")
        + names("cProfile profile profiling.tracing pdb", "run runctx")
        + ["types.FunctionType", "timeit.timeit", "ctypes.CDLL().PyRun_SimpleString"]
        + ["concurrent.interpreters.create().exec"],
    ),
    (Sink(SinkKind.EXEC, (1, "code", "script")), names("_interpreters", "exec run_string")),
    (Sink(SinkKind.EXEC, RECEIVER), ["annotationlib.ForwardRef().evaluate"]),
    (
        Sink(SinkKind.EXEC_FILE, (0, "path_name", "path")),
        ["runpy.run_path", "zipimport.zipimporter", "site.addsitedir", "site.StartupState().addsitedir"],
    ),
    (
        Sink(SinkKind.EXEC_FILE, (1, "location", "path", "script")),
        [
            *names("importlib.machinery", "SourceFileLoader SourcelessFileLoader"),
            "importlib.util.spec_from_file_location",
            "imp.load_source",
            "sys.remote_exec",
        ],
    ),
    (Sink(SinkKind.NATIVE, (0, "name")), [*names("ctypes", "CDLL *"), "cffi.FFI().dlopen", "_ctypes.dlopen"]),
    (Sink(SinkKind.NATIVE, (1, "path")), ["importlib.machinery.ExtensionFileLoader", "imp.load_dynamic"]),
    (
        Sink(SinkKind.WRITE, (1, "dst"), (0, "src")),
        names("shutil", "copy copy2 copyfile copyfileobj copytree move unpack_archive")
        + names("os", "rename replace symlink link"),
    ),
    (Sink(SinkKind.WRITE, (0,), (1,)), names("os", "write writev pwrite pwritev")),
    (Sink(SinkKind.WRITE, (1, "fp", "stream"), (0,)), ["json.dump", "pickle.dump", "yaml.dump"]),
    (Sink(SinkKind.WRITE, RECEIVER, (0,)), names("builtins.open()", "write writelines")),
    (Sink(SinkKind.WRITE, (0,), (4,)), ["winreg.SetValueEx"]),
    (Sink(SinkKind.WRITE, (0, "*")), ["winreg.SetValue"]),
]
SINKS = {name: sink for sink, group in _GROUPS for name in group}

LOOKUPS = frozenset(names("socket", "gethostbyname gethostbyname_ex getaddrinfo"))
# Classes that connect as they are built, when they are given a host.
CONNECTING_CLASSES = frozenset({"smtplib.SMTP", "ftplib.FTP", "telnetlib.Telnet"})
# Methods of an unknown object that are taken for requests.
REQUEST_METHODS = frozenset({"get", "post", "put", "patch", "request", "urlopen", "sendall", "fetch"})
# Arguments that authenticate or route a request, and are not what it sends.
NOT_SENT = frozenset({"auth", "cert", "verify", "proxies", "timeout", "context"})
READING_FLAGS = frozenset(
    names("os", "O_RDONLY O_NONBLOCK O_CLOEXEC O_NOFOLLOW O_NOCTTY O_DIRECTORY O_PATH O_BINARY O_NOINHERIT")
)

# Other spellings of the names above.
ALIASES = {
    **dict.fromkeys(["posix", "nt"], "os"),
    **dict.fromkeys(["posixpath", "ntpath"], "os.path"),
    **dict.fromkeys(["urllib2", "six.moves.urllib.request", "six.moves.urllib_request"], "urllib.request"),
    **dict.fromkeys(["httplib", "six.moves.http_client"], "http.client"),
    **dict.fromkeys(["__builtin__", "six.moves.builtins", "builtins.__builtins__"], "builtins"),
    **dict.fromkeys(["io.open", "io.FileIO", "codecs.open", "os.fdopen", "aiofiles.open"], "builtins.open"),
    **dict.fromkeys(names("requests requests.sessions", "session Session"), "requests.Session"),
    **dict.fromkeys(names("urllib.request", "URLopener FancyURLopener"), "urllib.request.build_opener"),
    **dict.fromkeys(names("ctypes", "WinDLL PyDLL OleDLL"), "ctypes.CDLL"),
    **dict.fromkeys(names("ctypes", "windll pydll oledll LibraryLoader()"), "ctypes.cdll"),
    **dict.fromkeys(names("asyncio", "new_event_loop get_running_loop"), "asyncio.get_event_loop"),
    **dict.fromkeys(names("pathlib", "PurePath PosixPath WindowsPath PurePosixPath"), "pathlib.Path"),
    **dict.fromkeys(["socket.create_connection()", "ssl.SSLContext().wrap_socket()"], "socket.socket()"),
    **dict.fromkeys(["os.popen()", "asyncio.create_subprocess_exec()"], "subprocess.Popen()"),
    **dict.fromkeys(
        [
            *names(
                "concurrent.futures",
                "thread.ThreadPoolExecutor InterpreterPoolExecutor interpreter.InterpreterPoolExecutor",
            ),
            "multiprocessing.pool.ThreadPool",
        ],
        "concurrent.futures.ThreadPoolExecutor",
    ),
    **dict.fromkeys(
        names("concurrent.interpreters", "Interpreter get_current get_main"), "concurrent.interpreters.create"
    ),
    **{f"compression.{name}": name for name in ("bz2", "gzip", "lzma", "zlib")},
    "backports.zstd": "compression.zstd",
    "_xxsubinterpreters": "_interpreters",
    "builtins.__lazy_import__": "builtins.__import__",
    "builtins.frozendict": "builtins.dict",
    "importlib.machinery.AppleFrameworkLoader": "importlib.machinery.ExtensionFileLoader",
    "_io": "io",
    "_socket": "socket",
    "_winreg": "winreg",
    "os.environb": "os.environ",
    "six.exec_": "builtins.exec",
    "importlib.__import__": "builtins.__import__",
    "ctypes.cdll.LoadLibrary": "ctypes.CDLL",
    "ctypes.pythonapi": "ctypes.CDLL()",
    "http.client.HTTPSConnection": "http.client.HTTPConnection",
    "urllib3.HTTPSConnectionPool": "urllib3.HTTPConnectionPool",
    "urllib.request.OpenerDirector": "urllib.request.build_opener",
    "ssl.create_default_context": "ssl.SSLContext",
    "smtplib.SMTP_SSL": "smtplib.SMTP",
    "ftplib.FTP_TLS": "ftplib.FTP",
    "code.InteractiveConsole": "code.InteractiveInterpreter",
    "types.LambdaType": "types.FunctionType",
    "multiprocessing.get_context()": "multiprocessing",
    "multiprocessing.context.Process": "multiprocessing.Process",
    "typing_extensions": "typing",
}
# Modules that other modules expose by importing them, as in `logging.os.system`.
REEXPORTED = {name: name.lstrip("_") for name in ("os", "_os", "subprocess", "ctypes", "_sys", "sys")} | {
    "__builtins__": "builtins"
}
# Code that was written with nothing to hide, and has a source or a sink, holds one of these words.
PLAIN_WORDS = frozenset(
    {"exec", "eval", "subprocess", "system", "popen", "Popen", "ctypes", "runpy", "environ", "base64", "zlib"}
    | {"requests", "httpx", "aiohttp", "urllib", "urllib3", "urlopen", "socket", "session", "post"}
)
