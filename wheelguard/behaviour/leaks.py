"""Finds where code that the baseline had now sends a secret to a new host."""

import functools
import re
from collections import deque
from collections.abc import Iterator

from wheelguard.behaviour import gains
from wheelguard.behaviour.addresses import Address
from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.interpreter.objects import Function, with_nested
from wheelguard.behaviour.interpreter.secrets import Leak, SecretProgram, SecretWalker
from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.parsing import mentions
from wheelguard.behaviour.past import Past
from wheelguard.behaviour.tables.vocabulary import ENDPOINTS, FOREIGN_VARIABLE, is_secret, words_of
from wheelguard.behaviour.usage import usages
from wheelguard.support.grouping import grouped
from wheelguard.wheel.hosts import registrable_domain

_QUOTED_VARIABLE = re.compile(r"['\"]([A-Z][A-Z0-9_]{2,100})['\"]")
# A part of an object, which old code may have handed over whole.
_OF_ANOTHER = re.compile(r"(?!self\.|os\.)\w{1,100}[.\[]|getattr|vars")
_OF_ANY_KEY = frozenset({"api", "access", "client", "private", "refresh", "session"})
_SHORTEST_KIN = 3


def _marks(name: str) -> set[str]:
    return {word for word in words_of(name) if not is_secret(word.upper())}


def _is_its_own(past: Past, owners: str, general: set[str], name: str) -> bool:
    """Whether a secret is new, and named after a new host, as `ACME_API_KEY` is after `api.acme.invalid`."""
    marks = _marks(name) - general
    is_kin = any(len(word) >= _SHORTEST_KIN and word in owners for word in marks)
    return is_kin and not FOREIGN_VARIABLE.match(name) and not past.has_word(name)


def _involved(past: Past, addresses: list[Address]) -> dict[str, set[str]]:
    """By file, the functions that hold one of the addresses, and those whose new lines lead to them."""
    finder = past.new.finder
    found = {each.site.path: set[str]() for each in addresses}
    names = {label for each in addresses for label in each.usage.labels[-1:] if each.usage.role == "held"}
    for path, sites in grouped((each.site.path, each.site) for each in addresses).items():
        for function in past.new.functions_at(path, sites):
            found[path].add(function.name)
            names.add(gains.called_as(function))
    waiting: dict[Function, str] = {}
    for path, functions in finder.chosen.items():
        if functions and path not in past.new.unchanged:
            waiting.update((each, past.edit(path).new_text(each)) for each in functions)
    for _ in range(Budget.LEAK_CALLERS):
        callers = [function for function, text in waiting.items() if text and mentions(text, names)]
        names = set(map(gains.called_as, callers))
        for function in callers:
            found.setdefault(function.module.path, set()).add(function.name)
            del waiting[function]
    return found


def _walked(past: Past, addresses: list[Address]) -> SecretProgram:
    program = past.new.another(SecretProgram)
    program.walker, program.leaks, program.references = SecretWalker, {}, {}
    program.hosts = frozenset(each.host for each in addresses)
    own_words = {word for each in past.new.module_map.top_level for word in words_of(each)}
    owners = " ".join(host if "/" in host else host.rpartition(".")[0] for host in program.hosts)
    program.is_its_own = functools.cache(functools.partial(_is_its_own, past, owners, own_words | ENDPOINTS))
    for path, names in _involved(past, addresses).items():
        if path in past.new.finder.roots:
            functions = [
                each for each in program.module(program.members[path]).functions if each.name in names
            ]
            program.attempt(path, lambda: list(map(program.summary_as_root, with_nested(functions))))  # noqa: B023
    program.settle()
    # A file that is too costly for this walk alone must not pass unread.
    for path in program.abandoned:
        past.new.program.unread.setdefault(path, program.unread[path])
        past.new.program.abandoned.add(path)
    return program


class _Ways:
    """The ways by which code that the baseline had leads to new code."""

    def __init__(self, past: Past, program: SecretProgram) -> None:
        self._past = past
        functions = [each for module in program.modules.values() for each in with_nested(module.functions)]
        uses = list(program.calls())
        self._references = program.references
        uses += [
            (each, site)
            for each in functions
            for site, runs in program.references.get(each, {}).items()
            if runs
        ]
        self._owners = {(each.module.path, each.name): each.owner for each in functions}
        self._users = grouped(((function.module.path, function.name), site) for function, site in uses)
        self._outer: dict[tuple[str, str], Function] = {
            (each.module.path, inner.name): each for each in functions for inner in each.nested
        }
        sites = {site for _, site in uses}.union(*program.references.values())
        sites.update(site for leak in program.leaks.values() for site in leak.chain)
        by_path = grouped((site.path, site) for site in sites)
        self._usages = functools.cache(lambda path: usages(past.new.source(path), by_path[path]))

    def _is_chosen_anew(self, site: CodeSite) -> bool:
        return self._past.lacks_choice(site.path, self._usages(site.path)[site].guards)

    def _is_open(self, way: tuple[CodeSite, ...], *, through_old_lines: bool) -> bool:
        """Whether the baseline's part of the way was edited to go there, and for more than a new option."""
        old = [site for site in way if self._past.has_scope(site.path, site.scope)]
        is_edited = through_old_lines or any(map(self._past.lacks_lines, old))
        return is_edited and not any(map(self._is_chosen_anew, old)) and not any(map(self._is_optional, way))

    def _is_optional(self, site: CodeSite) -> bool:
        """Whether it is in a new class that the baseline's code names only for a new option."""
        owner = self._owners.get((site.path, site.scope))
        if owner is None or self._past.has_scope(site.path, owner.name):
            return False
        held = list(self._references.get(owner, ()))[: Budget.PARTNERS]
        # A variable that holds the class was given it where it is spelled out.
        named = [each for each in held if owner.name in self._past.new.excerpt(each)] or held
        old = [each for each in named if self._past.has_scope(each.path, each.scope)]
        # The choice may have moved into a new function of an old file.
        old = old or [each for each in named if self._past.has_scope(each.path, "")]
        return bool(old) and all(map(self._is_chosen_anew, old))

    def to(self, chain: tuple[CodeSite, ...], *, through_old_lines: bool) -> tuple[CodeSite, ...] | None:
        """The chain, lengthened until it starts in such code."""
        pending, seen = deque([chain]), {chain[0]}
        while pending and len(seen) < Budget.TRACES:
            first = (way := pending.popleft())[0]
            if self._past.has_scope(first.path, first.scope):
                if self._is_open(way, through_old_lines=through_old_lines):
                    return way
                continue
            key = (first.path, first.scope)
            # A function inside another, such as a decorator's, runs for whoever uses the outer one.
            around = self._users.get((first.path, self._outer[key].name), []) if key in self._outer else []
            for user in (*self._users.get(key, []), *around):
                if user not in seen:
                    seen.add(user)
                    pending.append((user, *way))
        return None


def _feeds_old_lines(past: Past, address: Address) -> bool:
    """Whether a new line puts it into a function or a variable that the baseline had."""
    site, usage = address.site, address.usage
    if not (past.has_scope(site.path, usage.scope) and past.lacks_lines(site)):
        return False
    is_old_holder = bool(site.scope) or mentions(past.text(site.path), set(usage.labels[-1:]))
    return is_old_holder and not past.lacks_choice(site.path, usage.guards)


def _takes_an_old_secret(past: Past, leak: Leak) -> bool:
    """Whether a new function in an old file sends what an old class holds, or a variable that is not new."""
    site = leak.chain[0]
    if leak.secret is None or not past.has_scope(site.path, "") or past.has_scope(site.path, site.scope):
        return False
    line = past.new.excerpt(leak.secret)
    if variables := set(_QUOTED_VARIABLE.findall(line)):
        return any(map(FOREIGN_VARIABLE.match, variables)) or any(map(past.has_word, variables))
    owner, _, method = site.scope.rpartition(".")
    is_in_old_class = bool(owner) and past.has_scope(site.path, owner)
    # Old code calls a new method that overrides an old one.
    return is_in_old_class and ("self." in line or method in past.function_names)


def _is_a_providers_own(past: Past, leak: Leak) -> bool:
    """Whether a new module that is named after the host has the secret, and old code did not hand it over."""
    secret, sender = leak.secret or leak.chain[-1], leak.chain[-1]
    if past.has_scope(sender.path, "") or past.has_scope(secret.path, secret.scope):
        return False
    line = "".join(past.new.source(secret.path).lines[secret.line - 1 : secret.line])
    if _OF_ANOTHER.match(line, secret.column):
        return False
    variables = _QUOTED_VARIABLE.findall(past.new.excerpt(secret))
    if any(FOREIGN_VARIABLE.match(each) or past.has_word(each) for each in variables):
        return False
    owner = registrable_domain(leak.host).partition(".")[0].replace("-", "")
    is_named_after = len(owner) >= _SHORTEST_KIN and owner in sender.path.partition("/")[2].replace("_", "")
    return is_named_after and not any(
        marks and not any(word in owner or owner in word for word in marks)
        for marks in _keys_named(past.new.source(secret.path).text)
    )


@functools.lru_cache(maxsize=4)
def _keys_named(source: str) -> set[frozenset[str]]:
    """Whose keys a file reads: the telling words of each variable that is named as a secret."""
    names = filter(is_secret, set(_QUOTED_VARIABLE.findall(source)))
    return {frozenset(_marks(name) - _OF_ANY_KEY) for name in names}


def leaks(past: Past, addresses: list[Address]) -> Iterator[Leak]:
    """The secrets that go to these hosts, each with the way to it from the baseline's code."""
    program = _walked(past, addresses)
    ways, told = _Ways(past, program), set[tuple[str, CodeSite]]()
    fed = {each.host for each in addresses if _feeds_old_lines(past, each)}
    for leak in sorted(program.leaks.values(), key=lambda each: len(each.chain))[: Budget.TRACES]:
        if not (any((leak.host, site) in told for site in leak.chain) or _is_a_providers_own(past, leak)):
            way = ways.to(leak.chain, through_old_lines=leak.host in fed)
            if way or _takes_an_old_secret(past, leak):
                told.add((leak.host, leak.chain[0]))
                yield leak._replace(chain=way or leak.chain)
