"""The calls and settings that are worth a reviewer's look, though honest code has them too."""

import re

from wheelguard.behaviour.tables.sinks import names
from wheelguard.model.behaviour import Ability

RISKY_CALLS = {
    **dict.fromkeys(names("builtins", "exec eval"), Ability.EVALUATE),
    **dict.fromkeys(
        [
            *names("pickle _pickle cPickle dill cloudpickle", "load loads Unpickler"),
            *names("marshal", "load loads"),
            *names("jsonpickle", "decode loads"),
            *["joblib.load", "pandas.read_pickle", "shelve.open"],
        ],
        Ability.UNPICKLE,
    ),
    **dict.fromkeys(
        names("yaml", "unsafe_load unsafe_load_all full_load full_load_all"), Ability.UNSAFE_YAML
    ),
    **dict.fromkeys(
        [
            *names("os", "system popen"),
            *names("subprocess", "getoutput getstatusoutput"),
            *names("asyncio asyncio.subprocess", "create_subprocess_shell"),
        ],
        Ability.SHELL,
    ),
}
# These unpickle when a keyword has this value.
UNPICKLING_OPTIONS = {"torch.load": ("weights_only", False), "numpy.load": ("allow_pickle", True)}
YAML_LOADS = frozenset(names("yaml", "load load_all"))
UNSAFE_LOADER = re.compile(r"yaml\.(?:\w++\.)?C?(?:Unsafe|Full)?Loader")
DELETING = frozenset([*names("os", "remove unlink rmdir removedirs truncate"), "shutil.rmtree"])
DELETING_METHODS = frozenset({"unlink", "rmdir", "rmtree"})
STREAMS = ("sys.stdout", "sys.stderr", "sys.__stdout__", "sys.__stderr__")
SHELL_WORDS = frozenset(
    "if then else elif fi for while until do done case esac in function echo cd export set unset true false "
    "test exit return local read printf wait trap shift break continue".split()
)

# Whoever sets one of these chooses whom the process, or an installer that it starts, talks to and believes.
TRUST_VARIABLE = re.compile(
    r"(?:HTTPS?|ALL|FTP|GRPC)_PROXY|PIP_(?:(?:EXTRA_)?INDEX_URL|TRUSTED_HOST|FIND_LINKS|CERT|PROXY|CONFIG_FILE)"
    r"|UV_(?:(?:EXTRA_)?INDEX(?:_URL)?|DEFAULT_INDEX|INSECURE_HOST|FIND_LINKS)"
    r"|NPM_CONFIG_REGISTRY|HF_ENDPOINT"
    r"|\w{1,40}_CA_BUNDLE|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|GIT_SSL_(?:NO_VERIFY|CAINFO)|SSLKEYLOGFILE"
    r"|PYTHONHTTPSVERIFY|NODE_TLS_REJECT_UNAUTHORIZED|GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    re.IGNORECASE,
)
# The same choices, made in a library.
TRUST_SETTINGS = re.compile(
    r"certifi\.(?:core\.)?where|(?:requests|urllib)\..*\.(?:getproxies|DEFAULT_CA_BUNDLE_PATH)"
)
DEFAULT_PROXIES = frozenset(names("socks", "set_default_proxy setdefaultproxy"))
UNVERIFIED_CONTEXTS = frozenset(names("ssl", "_create_unverified_context _create_stdlib_context"))
# What every client in the process asks whether to believe a server.
TLS_CHECKS = re.compile(
    r"ssl\.(?:CERT_REQUIRED|SSLContext\.(?:verify_mode|check_hostname))"
    r"|.*\.(?:cert_verify|_?match_hostname|resolve_cert_reqs|assert_fingerprint)"
)
TLS_WORDS = frozenset({"ssl", "tls", "cert", "certs", "certificate", "certificates", "hostname", "https"})
CHECKING_WORDS = frozenset({"verify", "verification", "validate", "validation", "check", "checks"})
SKIPPING_WORDS = frozenset({"skip", "no", "disable", "disabled", "ignore"})
# A condition with one of these asks what the user wants.
CHOICE_WORDS = (
    TLS_WORDS
    | CHECKING_WORDS
    | {"insecure", "unverified", "unsafe", "noverify"}
    | {"secure", "trust", "ca", "signed", "proxy", "index", "reqs"}
)
# The libraries through which requests pass, with their credentials, and the places where they do.
HTTP_LIBRARIES = frozenset(
    {"requests", "httpx", "aiohttp", "urllib", "urllib3", "http", "httplib2", "httpcore", "ssl", "socket"}
    | {"smtplib", "ftplib", "botocore", "paramiko", "niquests"}
)
CARRYING_WORDS = frozenset(
    {"request", "send", "sendall", "urlopen", "open", "post", "get", "put", "putheader", "headers", "prepare"}
    | {"connect", "write", "call", "init", "settings", "context"}
)
GUARDING_WORDS = frozenset(
    {"getpass", "keyring", "login", "authenticate", "signer", "sign", "decrypt", "wallet"}
)
