"""What a shell script, a batch file or a template of commands contacts, runs and writes."""

import re
from collections.abc import Iterator

from wheelguard.exposure.addresses import HOST_ENDINGS, destinations, from_base64, host_sighting
from wheelguard.exposure.sightings import Sighting, outline
from wheelguard.exposure.templates import template_escapes, yaml_calls
from wheelguard.model.exposure import looks_secret
from wheelguard.wheel.hosts import find_hosts, find_urls, host_of

_LINE = re.compile(r"(?:[^\n\\]++|\\.?)++", re.DOTALL)
_COMMENT = re.compile(r"\s*(?:#|::|rem\s|\{#|//)", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"(?<![\w-])\$?([A-Za-z_]\w{0,60}+) ?= ?(\"[^\"]*+\"|'[^']*+'|[^\s;]*+)")
_VARIABLE = re.compile(r"\$\{(\w++)\}|\$(?:env:)?(\w++)|%(\w++)%|\{\{ ?(\w++) ?\}\}")
# Quotes and the signs that join strings, which can split a word without changing it.
_GLUE = re.compile(r"[\"'] ?[+~] ?[\"']|\{\{ ?(?=[\"'])|(?<=[\"']) ?\}\}|[\"']|\\\n|\\(?=[A-Za-z.])")
_MESSAGE = re.compile(
    r"\s*@?(?:echo|printf|write-\w+|log\w*|warn\w*|die|error|info)\s[^|>`;&]*+$", re.IGNORECASE
)
_START = (
    r"(?:^|[;|&()`{]|\b(?:sudo|then|do|exec|nohup|RUN|-c)\s|\b(?:run|cmd|command|script|setup):|^\s*-\s)"
    r"\s{0,40}+@?"
)
_FETCHERS = "curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|certutil|bitsadmin"
_CONNECTORS = (
    "nc|ncat|netcat|socat|telnet|ssh|scp|sftp|rsync|ftp|dig|nslookup|ping|sendmail|mail|openssl s_client"
    "|git (?:clone|remote|push|pull|fetch)|docker (?:run|pull|push|login)|helm repo|https? (?:post|put|get)"
)
_RUNNERS = (
    r"(?:sudo (?:-\w+ )*)?(?:/[\w/]{0,20}/)?(?:env )?(?:(?:ba|da|z|k)?sh|python[\d.]*|node|perl|ruby|iex)\b"
)
_PROGRAM = re.compile(
    rf"{_START}(?:/[\w/]{{0,20}}/)?({_FETCHERS}|{_CONNECTORS}|crontab)(?:\.exe)?\s(?=([^;|&]{{0,400}}))", re.I
)
# An interpreter that is given a script or a module takes its input as data.
_RUNS_INPUT = rf"{_RUNNERS}(?![\d.]* +(?:-[mcenp]|\S+\.(?:py|js|pl|rb|sh)\b))"
_CALLS = {
    "download piped to a shell": rf"\b(?:{_FETCHERS})\s[^;]{{0,400}}?\|\s*{_RUNS_INPUT}"
    rf"|(?:sh|source|eval|iex|\.)\s(?:-c )?\s*[$<]?[(`]\s*(?:{_FETCHERS})\s|iex\b.{{0,80}}DownloadString",
    "decoded text piped to a shell": rf"\b(?:base64 +(?:-d|--decode)|xxd +-r)[^;]{{0,80}}?\|\s*{_RUNS_INPUT}"
    r"|(?:powershell|pwsh)\b.{0,100}? -e(?:c|nc|ncodedcommand)? ",
    "eval": rf"{_START}(?:eval|iex|invoke-expression)\s+[$`(]",
    "the whole environment": rf"{_START}(?:printenv|env|set(?= *[>|])|export -p|(?:gci|dir) env:)"
    r"\s*(?:$|[)`>;]|\|(?! *grep))|/proc/[\w$]{1,20}/environ|toJSON\(secrets\)",
    "/dev/tcp": r"/dev/(?:tcp|udp)/(?!localhost|127\.)",
}
_CALL_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _CALLS.items()}
_SAVED_MESSAGE = re.compile(r"\s*(?:echo|printf)\s[^|>]*+(?:>>? ?[/~$](?!dev/)|\| ?(?:sudo )?tee )")
_SAVED_DOWNLOAD = re.compile(
    r"\b(?:curl|wget)\b[^;|&]{0,400}?"
    r"(?: -\w{0,6}[oO] | --output[ =]|> ?)([^\s;|&-][^\s;|&]*+)"
)
_RUN_FILE = re.compile(rf"{_START}(?:{_RUNNERS} +|source +|(?=\.?/))([^\s;|&]++)")
_WRITE = re.compile(r"(?:>|\btee (?:-a )?) *((?:~|\$\{?HOME\}?|/etc|\.git(?:hub)?)/[\w./-]{1,200})")
_BARE_ARGUMENT = re.compile(
    rf"(?<![\w./-])\.?((?:[a-z0-9-]{{1,63}}\.){{1,8}}(?:{HOST_ENDINGS})|\d{{1,3}}(?:\.\d{{1,3}}){{3}})(?![\w.-])"
)
# A line with none of these needs no more than the search for addresses that all text gets.
_HINT = re.compile(
    rf"[$%{{]|//|\b(?:{_FETCHERS}|{_CONNECTORS}|crontab|eval|iex|env|printenv|export|base64|xxd|tee|pwsh"
    r"|powershell)\b|/dev/|/proc/|>|\w[\"'\\]+\w",
    re.IGNORECASE,
)
_LONGEST_VALUE, _MOST_UNKNOWN = 300, 8


def read_commands(text: str) -> Iterator[Sighting]:
    yield from destinations(text)
    yield from template_escapes(text)
    yield from yaml_calls(text)
    variables: dict[str, str] = {}
    downloads: set[str] = set()
    for found in _LINE.finditer(text):
        if _COMMENT.match(line := found[0]):
            continue
        if "=" in line:
            for name, value in _ASSIGNMENT.findall(line):
                # A value that named variables could double with each line.
                whole = _expanded(value[:_LONGEST_VALUE], variables)[:_LONGEST_VALUE]
                variables[name] = whole if whole.count("$") < _MOST_UNKNOWN else "$"
        if downloads or _HINT.search(line):
            start = found.end() - len(line.lstrip())
            yield from (each.at(start, found.end()) for each in _in_line(line, variables, downloads))


def _expanded(line: str, variables: dict[str, str]) -> str:
    room = 4096 + len(line)

    def value(found: re.Match[str]) -> str:
        nonlocal room
        known = variables.get(found[found.lastindex or 0], found[0])
        room -= len(known)
        return known if room > 0 else found[0]

    return _GLUE.sub("", _VARIABLE.sub(value, line))


def _in_line(line: str, variables: dict[str, str], downloads: set[str]) -> Iterator[Sighting]:
    for found in _VARIABLE.finditer(line):
        name = found[1] or found[2] or found[3]
        if name and name.isupper() and name not in variables and looks_secret(name):
            yield Sighting("variable", name, 0, 0)
    plain = _expanded(line, variables)
    if _MESSAGE.match(plain) and "$(" not in plain:
        return
    for packed in re.findall(r"[A-Za-z0-9+/]{12,}+", plain) if re.search(r"(?i)base64|-enc", plain) else ():
        plain += f"; {from_base64(packed).replace(chr(0), '')}"
    yield from _contacts(plain)
    yield from _calls(plain, downloads)
    for path in _WRITE.findall(plain):
        yield Sighting("write", re.sub(r"^\$\{?HOME\}?", "~", path), 0, 0)


def _contacts(line: str) -> Iterator[Sighting]:
    """The programs that use the network, and the hosts that they are given."""
    hosts = [host_of(name) for name in re.findall(r"/dev/(?:tcp|udp)/([\w.-]+)", line)]
    hosts += [each.host for each in find_urls(line)] if _SAVED_MESSAGE.match(line) else []
    for program, arguments in _PROGRAM.findall(line):
        yield Sighting("program", program.lower().split()[0], 0, 0)
        named = [each.host for each in find_hosts(arguments)] or [
            host_of(arguments[each.start(1) :]) or "" for each in _BARE_ARGUMENT.finditer(arguments)
        ]
        hosts += named if program.endswith("mail") else [each.rpartition("@")[2] for each in named]
    yield from (each for host in hosts for each in host_sighting(host, 0, 0))


def _calls(line: str, downloads: set[str]) -> Iterator[Sighting]:
    """It adds the names of the files that the line downloads."""
    downloads.update(each.rpartition("/")[2] for each in _SAVED_DOWNLOAD.findall(line))
    for path in _RUN_FILE.findall(line) if downloads else ():
        if (name := path.rpartition("/")[2]) in downloads:
            yield Sighting("call", "download that is run", 0, 0, re.sub(r"\d+", "", name))
    for name, pattern in _CALL_PATTERNS.items():
        if call := pattern.search(line):
            yield Sighting("call", name, 0, 0, outline(line[call.start() :][:200])[:60])
