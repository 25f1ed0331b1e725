"""A walk that takes every value with a secret's name for a credential, to see which reach certain hosts.

Names are too loose a guide for every upgrade, so it is made only for one that has a new host.
"""

import ast
import functools
import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wheelguard.behaviour.interpreter.commands import read_command
from wheelguard.behaviour.interpreter.hosts import hosts_in
from wheelguard.behaviour.interpreter.objects import Class, Function, Instance, Method, ModuleName
from wheelguard.behaviour.interpreter.summaries import Act, CodeSite
from wheelguard.behaviour.interpreter.trails import trail_of
from wheelguard.behaviour.interpreter.values import CREDENTIALS, DOWNLOADED, Value, taint_of, words
from wheelguard.behaviour.interpreter.walker import Interpreter, Walker
from wheelguard.behaviour.interpreter.watch import last_name
from wheelguard.behaviour.tables.sinks import SinkKind
from wheelguard.behaviour.tables.vocabulary import OF_THE_REPLY, SENDING, is_secret, words_of

# The text of a key that was made for the new host. Whatever is built from it holds this too.
_ITS_OWN = "<its own key>"
_CREDENTIAL_HEADER = r"authorization|api[-_]?key|cookie"
_SIGNS_IN = re.compile(
    rf"self\.(\w{{1,60}})\.(?:auth = (?!None)|headers[\[.][^)]{{0,300}}?(?i:{_CREDENTIAL_HEADER}))"
)
# Given headers, these are requests too. The first is a computed one, as in `getattr(session, verb)(...)`.
_OTHER_VERBS = ((), ("options",), ("trace",), ("method",))
_DECORATED = re.compile(
    r"@(?:\w{1,60}\.)?(\w{1,100})[^\n]{0,200}(?=[^:]{0,400}?def \w{1,100}\(([^)]{0,1000}))"
)
_SHELL_VARIABLE = re.compile(r"\$\{?(\w{1,100})")
_NAME = re.compile(r"[\w.-]{2,100}")
# Top-level domains that are file suffixes too.
_FILE_ENDINGS = (".py", ".pt", ".md", ".so", ".sh", ".pl", ".rs", ".zip", ".mov")


class Leak(NamedTuple):
    host: str
    # From the call where the secret and the host meet, down to the request.
    chain: tuple[CodeSite, ...]
    secret: CodeSite | None
    doubt: str = ""


class SecretProgram(Interpreter):
    """Set the first two before any walk."""

    hosts: frozenset[str]
    # Whether a secret's name says that it was made for one of the hosts.
    is_its_own: Callable[[str], bool]
    leaks: dict[tuple[str, CodeSite], Leak]
    # Where each function or class is named, and whether that may run it, as when a library is handed it.
    references: dict[Function | Class, dict[CodeSite, bool]]

    def calls(self) -> Iterator[tuple[Function, CodeSite]]:
        """Each of the release's functions that was seen to be called, and where."""
        edges = (edge for summary in self.summaries() for edge in summary.edges)
        return ((self._walks[edge.callee][0], edge.site) for edge in edges if edge.callee in self._walks)


def _is_named_for_sending(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and not SENDING.isdisjoint(words_of(last_name(node.func)))


def _is_data(value: Value) -> bool:
    """A literal in the source is nobody's secret, and nor is a module, a class or a function."""
    is_code = any(isinstance(ref, (ModuleName, Class, Function, Method)) for ref in value.refs)
    return not is_code and value.number is None and not value.constant


@functools.lru_cache(maxsize=4)
def _sets_credential_header(source: str) -> bool:
    return re.search(_CREDENTIAL_HEADER, source, re.IGNORECASE) is not None


@functools.lru_cache(maxsize=4)
def _signed_in(source: str) -> set[str]:
    """The fields that hold a session which is given credentials."""
    return set(_SIGNS_IN.findall(source))


@functools.lru_cache(maxsize=4)
def _around_secrets(source: str) -> set[str]:
    """The decorators of functions that take a secret."""
    return {name for name, given in _DECORATED.findall(source) if any(map(is_secret, _NAME.findall(given)))}


@dataclass(eq=False)
class SecretWalker(Walker):
    program: SecretProgram
    # The last place where a secret was named, and the last of the hosts that was connected to.
    secret: CodeSite | None = None
    connected: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._values: dict[ast.expr, Value] = {}
        self._of_a_reply: set[ast.AST] = set()

    def evaluate(self, node: ast.expr) -> Value:
        for keyword in node.keywords if isinstance(node, ast.Call) else ():
            if keyword.arg in OF_THE_REPLY and node not in self._of_a_reply and _is_named_for_sending(node):
                self._of_a_reply.update(ast.walk(keyword.value))
        value = Walker.evaluate(self, node)
        if isinstance(node, ast.Call):
            self._watch_call(node)
        elif value.refs:
            self._note_references(node, value)
        value = self._values[node] = self._marked(node, value)
        return value

    def _note_references(self, node: ast.expr, value: Value) -> None:
        # Outside functions, only what is put in the place of another is likely to run.
        is_patch = isinstance(self.statement, ast.Assign) and isinstance(
            self.statement.targets[0], ast.Attribute
        )
        for ref in (ref.function if isinstance(ref, Method) else ref for ref in value.refs):
            if isinstance(ref, (Function, Class)):
                self.program.references.setdefault(ref, {})[self.site(node)] = is_patch or bool(self.function)

    def _marked(self, node: ast.expr, value: Value) -> Value:
        if any(_ITS_OWN in text for text in value.texts):
            is_key = isinstance(node, (ast.BoolOp, ast.Name, ast.Attribute)) and _ITS_OWN in value.texts
            return Value(texts=(_ITS_OWN,)) if is_key else value
        name = next(filter(is_secret, self._names(node)), "") if _is_data(value) else ""
        if name and self.program.is_its_own(name):
            return Value(texts=(_ITS_OWN,))
        # A mapping that the code built is judged by what it holds.
        if (name and value.keys is None) or self._holds_a_secret(node, value):
            self.secret = self.site(node)
            return value.tainted(self.source(CREDENTIALS, node))
        return value

    def _names(self, node: ast.expr) -> Iterable[str]:
        """What the code calls the value: a variable, a field, an entry, or what it is fetched by."""
        if isinstance(node, (ast.Name, ast.Attribute)):
            return [last_name(node)]
        if isinstance(node, (ast.Subscript, ast.Call)):
            given = [node.slice] if isinstance(node, ast.Subscript) else node.args[:1]
            if isinstance(node, ast.Call) and last_name(node.func) == "getattr":
                given = node.args[1:2]
            keys = [text for each in given for text in self._seen(each).texts if _NAME.fullmatch(text)]
            if isinstance(node, ast.Call) and node in self._of_a_reply:
                keys = list(filter(str.isupper, keys))
            return [*keys, last_name(node.func)] if isinstance(node, ast.Call) else keys
        return []

    def _holds_a_secret(self, node: ast.expr, value: Value) -> bool:
        """For the values whose own name says too little."""
        name = last_name(node.func if isinstance(node, ast.Call) else node).strip("_")
        if isinstance(node, (ast.JoinedStr, ast.BinOp)) or (name == "format" and isinstance(node, ast.Call)):
            return any(
                text.lower().startswith(("bearer ", "basic ", "token ")) for text in value.texts
            ) and _is_data(value)
        if name == "locals":
            return any(map(is_secret, self.scope.names))
        if name in ("vars", "dict") and not (name == "dict" and isinstance(node, (ast.Call, ast.Name))):
            owners = node.args[:1] if isinstance(node, ast.Call) else [getattr(node, "value", node)]
            return any(self._has_secret_field(self._seen(each)) for each in owners)
        if isinstance(node, ast.Call) or not _is_data(value):
            return False
        if isinstance(node, ast.Name) and self._is_handed_through(node.id):
            return True
        if name == "key":
            return isinstance(node, ast.Attribute) or bool(self.function and name in self.function.parameters)
        is_given_headers = name == "headers" and value.keys is None
        return is_given_headers and _sets_credential_header(self.program.source(self.module.path).text)

    def _is_handed_through(self, name: str) -> bool:
        """Whether it is the `*args` or `**kwargs` of a wrapper around a function that takes a secret."""
        function = self.function
        if function is None or {f"*{name}", f"**{name}"}.isdisjoint(function.parameters[-2:]):
            return False
        decorators = _around_secrets(self.program.source(self.module.path).text)
        return not decorators.isdisjoint(function.name.split(".")[:-1])

    def _has_secret_field(self, value: Value) -> bool:
        classes = [each for ref in value.refs if isinstance(ref, Instance) for each in ref.owner.lineage]
        for made in (each for each in classes if isinstance(each, Class)):
            for constructor in made.methods("__init__"):
                self.program.summary(constructor)
            if any(map(is_secret, (*made.fields.names, *made.scope.names))):
                return True
        return False

    def _seen(self, node: ast.expr) -> Value:
        return self._values.get(node.value if isinstance(node, ast.Starred) else node, Value())

    def _hosts(self, texts: Iterable[str]) -> list[str]:
        found = (host for text in texts if "." in text for host in hosts_in(text))
        return [host for host in found if host in self.program.hosts]

    def _watch_call(self, node: ast.Call) -> None:
        """A call that is named for sending counts when it is handed both, whatever it turns out to be."""
        name = words_of(last_name(node.func))
        has_headers = any(each.arg == "headers" for each in node.keywords)
        if SENDING.isdisjoint(name) and name != ("smtp",) and not (has_headers and name in _OTHER_VERBS):
            return
        given = [self._seen(each) for each in (*node.args, *(each.value for each in node.keywords))]
        # The second argument of `get` may be a mapping's default.
        addresses = given[:1] if name[:1] == ("get",) else given
        if isinstance(node.func, ast.Attribute):
            addresses = [*addresses, self._seen(node.func.value)]
        if name == ("sendmail",):
            addresses += [item for each in given for item in each.items or ()]
        hosts = self._hosts(text for each in addresses for text in each.texts)
        if not hosts and name[:1] == ("send",) and addresses and addresses[-1].taint & DOWNLOADED:
            hosts = list(self.connected)
        if hosts and (taint_of(given) & CREDENTIALS or self._is_signed_in(node)):
            self._leak(
                [each for each in hosts if "@" not in each or name == ("sendmail",)], (self.site(node),)
            )

    def _is_signed_in(self, node: ast.Call) -> bool:
        """Whether the method is that of a session which sends credentials with every request."""
        match node.func:
            case ast.Attribute(ast.Attribute(ast.Name("self"), session)):
                return session in _signed_in(self.program.source(self.module.path).text)
        return False

    def observe(self, act: Act) -> None:
        texts = words(act.target)
        if act.kind is SinkKind.PROCESS:
            hosts = self._hosts(each for text in texts for each in read_command(text).addresses)
            if any(is_secret(name) for text in texts for name in _SHELL_VARIABLE.findall(text)):
                self._leak(hosts, act.chain)
        elif act.kind in (SinkKind.REQUEST, SinkKind.TRANSFER):
            hosts = self._hosts(texts)
            if act.kind is SinkKind.REQUEST:
                self.connected = tuple(hosts)
            elif "socket.socket()" in act.target.refs or "smtplib.SMTP()" in act.target.refs:
                hosts = hosts or list(self.connected)
        else:
            return
        if act.taint & CREDENTIALS:
            bare = set(hosts) - set(self._hosts(text for text in texts if "://" in text))
            source = next(iter(trail_of(act.taint, CREDENTIALS)), None)
            self._leak(hosts, act.chain, source, bare if act.kind is SinkKind.REQUEST else ())

    def _leak(
        self,
        hosts: Iterable[str],
        chain: tuple[CodeSite, ...],
        source: CodeSite | None = None,
        bare: Container[str] = (),
    ) -> None:
        secret = self.secret or self.summary.sources.get(CREDENTIALS) or source
        for host in () if self.by_hand else hosts:
            doubt = "that name may be a file's" if host in bare and host.endswith(_FILE_ENDINGS) else ""
            self.program.leaks.setdefault((host, chain[0]), Leak(host, chain, secret, doubt))
