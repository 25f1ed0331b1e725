"""Sorts imported symbols into the few classes that a reviewer cares about."""

import re
from collections.abc import Iterable

from wheelguard.support.grouping import grouped

PROCESS, NETWORK, LOADING = "process calls", "network calls", "loading of code"
PYTHON_TEXT, UNNAMED = "running of Python text", "system calls by ordinal"

# Winsock's first ordinals are fixed, and linkers use them. These only convert values, start up or close.
_HARMLESS_WINSOCK = r"(?:[35-9]|1[012458]|2[12]|5[3-7]|11[1256]|151)$"
_CLASSES = {
    PROCESS: r"""
        _{0,2}(?:libc_|IO_)?w?(?:system|popen|v?fork|forkpty|daemon|wordexp)
        | _?w?(?:exec|spawn)[lv]p?e? | execvP | fexecve | execveat | (?:posix|pidfd)_spawnp? | _Fork | clone3?
        | _o__?w?(?:system|popen|(?:exec|spawn)[lv]p?e?) | ptrace | process_vm_writev | task_for_pid
        | CreateProcess\w* | ShellExecute\w* | WinExec | (?:Nt|Zw|Rtl)Create(?:User)?Process\w*
        | CreateRemoteThread(?:Ex)? | WriteProcessMemory | CreateService[AW]
        | OBJC_CLASS_\$_NS(?:Task|AppleScript|UserUnixTask) | LSOpen\w+ | AuthorizationExecuteWithPrivileges
        | uv_spawn | g_spawn_\w*sync\w*
    """,
    NETWORK: rf"""
        _{{0,2}}(?:socket|connectx?|bind|listen|accept4?|sendto|sendm?msg|getaddrinfo(?:_a)?|getnameinfo)
        | gethostby(?:name2?|addr)(?:_r)? | _{{0,2}}res_(?:9_)?n?(?:query|search|send)\w*
        | curl_(?:easy|multi)_(?:init|perform) | SSL_connect | BIO_new_(?:ssl_)?connect
        | uv_(?:tcp_connect|udp_send|getaddrinfo) | ares_(?:query|search|getaddrinfo|gethostbyname)
        | WSA(?:Socket[AW]|Connect\w*|SendTo|Accept|AsyncGetHostByName) | GetAddrInfo\w* | DnsQuery\w*
        | WinHttp(?:Open|Connect|SendRequest)\w* | Internet(?:Open|Connect)\w* | Http(?:Open|Send)Request\w*
        | URL(?:Download|Open)\w+ | Ftp(?:Put|Get|Open)File\w* | IcmpSendEcho\w*
        | (?:ws2_32|wsock32)\#(?!{_HARMLESS_WINSOCK})\d+ | (?:wininet|winhttp|urlmon|dnsapi)\#\d+
        | OBJC_CLASS_\$_NSURL(?:Session|Connection|Download) | nw_connection_create
        | CFStreamCreatePairWithSocket\w* | CFSocketCreate\w* | CFHostCreate\w+ | CFReadStreamCreateFor\w+
    """,
    LOADING: r"""
        dlm?open | dlv?sym | __libc_dl(?:open_mode|sym) | memfd_create
        | LoadLibrary\w* | LoadPackagedLibrary | GetProcAddress | Ldr(?:LoadDll|GetProcedureAddress\w*)
        | NSCreateObjectFileImageFrom\w+ | NSLinkModule | NSAddImage
        | CFBundle(?:LoadExecutable|GetFunction)\w*
    """,
    PYTHON_TEXT: r"""
        _?PyRun_\w+ | Py_CompileString\w* | PyImport_ExecCodeModule\w* | PyMarshal_Read\w*Object\w+
        | Py_(?:Bytes|Run)?Main
    """,
    # These libraries' ordinals differ between versions of Windows, so honest linkers use names.
    UNNAMED: r"(?:kernel32|kernelbase|ntdll|advapi32|msvcrt|ucrtbase|python\d+t?|api-ms-win-[\w-]+)\#\d+",
}
_NAMES = dict(enumerate(_CLASSES, start=1))
# macOS marks a variant of a function after a dollar sign, as in `popen$DARWIN_EXTSN`.
_CLASSIFIED = re.compile(
    "(?:" + "|".join(f"({each})" for each in _CLASSES.values()) + r")(?:\$[A-Z0-9_$]+)?", re.VERBOSE
)


def abilities_of(symbols: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Each class that any of the symbols is in, with those symbols."""
    matches = sorted(
        (found.lastindex or 0, found[0]) for found in map(_CLASSIFIED.fullmatch, symbols) if found
    )
    return {_NAMES[index]: tuple(names) for index, names in grouped(matches).items()}
