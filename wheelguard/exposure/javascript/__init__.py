"""What a script can reach, by what survives minifying: its strings, and the names that the browser gives."""

import re
from collections.abc import Iterator

from wheelguard.exposure.addresses import HOST_ENDINGS, destinations, host_sighting, remote_script
from wheelguard.exposure.javascript.tokens import Script, split
from wheelguard.exposure.javascript.values import HOLE, Values
from wheelguard.exposure.sightings import Sighting, UnfinishedError, outline
from wheelguard.wheel.hosts import host_of

_NOT_A_METHOD = r"(?:(?<![\w$.]{0})|(?<=window\.{0})|(?<=self\.{0})|(?<=globalThis\.{0})|(?<=global\.{0}))"
# Each starts with a literal, so that the engine can skip to it. They end where the argument starts.
_RUNS_TEXT = {
    "eval" + _NOT_A_METHOD.format("eval") + r"(?:\)|\?\.|\.call)?\s*\((?![\w$, ]*\)\s*\{)": "eval",
    "Function" + _NOT_A_METHOD.format("Function") + r"\s*\((?![\w$, ]*\)\s*\{)": "Function",
    r"\.constructor\.constructor\s*\(": "Function",
    r"runIn(?:This|New)Context\s*\(": "vm",
    r"set(?:Timeout|Interval)\s*\(\s*(?=[\"'`]|atob)": "eval",
}
_USES = {
    r"\.cookie\b(?:(?<=ocument\.cookie)|(?<=[dD]oc\.cookie))(?P<target>\s*=(?!=))?": "document.cookie",
    r"cookieStore\.get": "document.cookie",
    r"cookie(?:\s*:\s*[\w$]+)?\s*\}\s*=\s*(?:window\.)?document\b": "document.cookie",
    r"stringify\(\s*(?:window\.)?(?:local|session)Storage\s*\)": "all of the browser's storage",
    r"process\.env(?:(?<=stringify\(process\.env)|(?<=log\(process\.env))\s*[,)]": "the whole environment",
    r"Object\.(?:entries|values)\(\s*process\.env\s*\)": "the whole environment",
    r"eval(?<=\(eval)\)": "eval",
    r"process\.env(?<!env:process\.env)(?<=\w:process\.env)[,}]": "the whole environment",
    r"Deno\.(?:run|Command)\b": "child_process",
    r"Bun\.spawn": "child_process",
    r"eval(?<=[=,(]eval)(?=[;,])": "eval",
    r"eval(?<== eval)(?=[;,\n])": "eval",
    # A plain letter of a name, written as an escape.
    r"\\u(?:00|\{0*)[4-7][0-9a-fA-F]": "obfuscated code",
    # The names that the usual obfuscator gives.
    r"_0x[0-9a-f]{4,6}\b(?:[^_]{1,80}+_0x[0-9a-f]{4,6}\b){5}(?s:.*)": "obfuscated code",
}
# What a string names when it is a key in brackets, or a module.
_BY_STRING = {"eval": "eval", "Function": "Function", "cookie": "document.cookie"}
_MODULES = {"child_process": "child_process", "node:child_process": "child_process"}
_TELLING = frozenset({*_MODULES, *_BY_STRING, "constructor"})
_REQUESTS = {
    r"fetch(?<![\w$]fetch)\s*\(": "fetch",
    r"sendBeacon\s*\(": "sendBeacon",
    r"WebSocket\s*\(": "WebSocket",
    r"EventSource\s*\(": "EventSource",
    r"\.open\s*\(\s*[\"'] {3,6}[\"']\s*,": "XMLHttpRequest",
    r"axios(?:\.\w+)?\s*\(": "axios",
}
_LOADS_SCRIPT = (r"import(?:Scripts)?\s*\(", r"import\s*(?=[\"'])", r"from\s*(?=[\"'])", r"Worker\s*\(")
_SENDS = tuple(rf"{name}\s*\(" for name in ("post", "send", "upload", "request", "ajax"))
_SETS_ADDRESS = r"\.(?:src|action)\s*=(?!=)"
_CONNECTS = r"\.(?:connect|createConnection|lookup|resolve(?:4|6|Txt|(?<=dns\.resolve)))\s*\((?:\s*\d+\s*,)?"
_BUILDS = (
    r"atob\s*\(",
    r"String\.fromC\w+(?:\.apply)?\s*\((?=\s*(?:null,\s*|\.\.\.)?\[?\d)",
    r"Buffer\.from\s*\((?=\s*[\"'`\[])",
    r"\[(?=\s*[\"'\d][^\[\]]{0,2000}+\]\s*\.(?:join|reverse|map)\()",
)
_GOES_ON = re.compile(r"\$\{|.\s*(?:\+|\.(?:concat|split|replace))")
_MAY_NAME_A_HOST = re.compile(
    rf"[/@\\](?:(?<=//)|(?<=\w@)|[xu/])|\.(?:{HOST_ENDINGS}|\d+\.\d+\.\d)|Oi8v|ovL|6Ly|3[aA]%?2[fF]"
)
_AFTER_HOST_KEY = r"ost(?:name)?[\"']?\s*[:=](?!=)"
_SHORT_CONSTANT = 40
_CONTEXT = 80


def read_script(text: str) -> Iterator[Sighting]:
    script = split(text)
    values = Values(script)
    yield from _in_strings(script, values)
    yield from _requests(script, values)
    yield from _calls(script, values)
    if values.is_spent:
        raise UnfinishedError("its strings are built in too many steps")


def _in_strings(script: Script, values: Values) -> Iterator[Sighting]:
    text, code = script.text, script.code
    for start, end in script.strings.items():
        if start in values.joined:
            continue
        value = text[start:end]
        if code[start - 1] == "}":
            value = HOLE + value
        elif _GOES_ON.match(code, end) or "\\" in value:
            whole, after = values.at(start - 1, follow_names="//" in value)
            value, end = (value, end) if whole == HOLE else (whole, max(end, after - 1))
        if value in _TELLING or (len(value) > 5 and _MAY_NAME_A_HOST.search(value)):
            yield from _in_value(script, value, start - 1, end + 1)
    for found in (found for pattern in _BUILDS for found in re.finditer(pattern, code)):
        value, end = values.at(found.start(), follow_names=found[0] != "[")
        yield from _in_value(script, value, found.start(), end)


def _in_value(script: Script, value: str, start: int, end: int) -> Iterator[Sighting]:
    if value in _MODULES:
        yield Sighting("call", _MODULES[value], start, end)
    elif value == "constructor" and script.code[start - 2 : start] + script.code[end : end + 2] == "][](":
        yield Sighting("call", "Function", start, end)
    elif value in _BY_STRING:
        owner = "document" if value == "cookie" else "window|self|globalThis|global|this"
        if re.search(rf"(?:{owner})\[\s*$", script.code[max(0, start - 16) : start]):
            yield Sighting("call", _BY_STRING[value], start, end)
    elif len(value) > 5 and _MAY_NAME_A_HOST.search(value):
        before = script.text[max(0, start - _CONTEXT) : start] + '"'
        # An address that is written out has a place of its own, which matters in a long string.
        for each in destinations(f'{before}{value}"', has_comments=False):
            if each.start >= len(before):
                at = script.text.find(
                    value[each.start - len(before) :][:24], start, min(end, start + 100_000)
                )
                yield each.at(start, end) if at < 0 else each.at(at, at + each.end - each.start)
        for tag in re.finditer(r"<script\b[^<>]{0,200}?\bsrc=\W?([^\s\"'>]+)", value):
            yield from remote_script(tag[1], start, end)


def _arguments(script: Script, values: Values, pattern: str) -> Iterator[tuple[str, int, int]]:
    """The value that follows each match, with the span of both."""
    for found in re.finditer(pattern, script.code):
        value, end = values.at(found.end(), follow_names=True)
        yield value, found.start(), end


def _absolute_host(address: str) -> str | None:
    return host_of(address) if re.match(r"\s*(?:\w+:)?//", address) else None


def _requests(script: Script, values: Values) -> Iterator[Sighting]:
    """Where an address is used, it is a destination whatever it is called."""
    for pattern, name in _REQUESTS.items():
        for address, start, end in _arguments(script, values, pattern):
            host = _absolute_host(address)
            yield from host_sighting(host, start, end)
            # Any other address is on the page's own origin, or as far as can be told.
            if host or address == HOLE:
                yield Sighting("call", name, start, end, host or "", quiet=True)
    for pattern in _LOADS_SCRIPT:
        for address, start, end in _arguments(script, values, pattern):
            yield from remote_script(address, start, end)
    for address, start, end in _arguments(script, values, _SETS_ADDRESS):
        is_script = re.search(r"\.m?js(?:\?|$)", address) or re.search(
            r"createElement\(.script", script.text[max(0, start - 200) : start]
        )
        yield from host_sighting(_absolute_host(address), start, end)
        yield from remote_script(address, start, end) if is_script else ()
    for pattern in _SENDS:
        for address, start, end in _arguments(script, values, pattern):
            yield from host_sighting(_absolute_host(address), start, end)
    for pattern in (_CONNECTS, _AFTER_HOST_KEY):
        for address, start, end in _arguments(script, values, pattern):
            # A look-up carries its data in the first labels.
            name = address.rpartition(HOLE)[2].lstrip(".")
            yield from host_sighting(host_of(name) if "." in name else None, start, end)


def _calls(script: Script, values: Values) -> Iterator[Sighting]:
    code = script.code
    for pattern, name in _RUNS_TEXT.items():
        for found in re.finditer(pattern, code):
            value, end = values.at(found.end(), follow_names=False)
            written = script.text[found.end() : end].strip()
            # Such as `Function("return this")`, by which bundlers find the global object.
            if not (len(value) < _SHORT_CONSTANT and written[1:-1] == value and code.startswith(")", end)):
                argument = re.split(r"[),;]", outline(code[found.end() : found.end() + 200]))[0]
                yield Sighting("call", name, found.start(), found.end(), argument[:24])
    for pattern, name in _USES.items():
        for found in re.finditer(pattern, code):
            target = "written" if found.lastgroup else ""
            yield Sighting("call", name, found.start(), min(found.end(), found.start() + 40), target)
    for found in re.finditer(r"process\.env(?:\.|\[[\"'])", code):
        if variable := re.compile(r"\w+").match(script.text, found.end()):
            yield Sighting("variable", variable[0], found.start(), variable.end())
