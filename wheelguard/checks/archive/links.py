"""Puts the file that a link leads to in the link's place, as installers do, and refuses links that escape."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.directory import Entry
from wheelguard.checks.archive.rules import RefusedError, past_limit
from wheelguard.checks.archive.spool import Link
from wheelguard.model.policy import Limits
from wheelguard.wheel.kinds import claimed_kind
from wheelguard.wheel.names import fold, tidy

# Linux gives up on a longer chain too.
_MOST_HOPS = 40
# Following links is paid for in characters of the paths on the way, of which each allowed member earns some.
_EARNED, _STEP_COST = 512, 64


def _sort_key(name: str) -> str:
    """With the separator as the lowest character, whatever is below a path sorts straight after it."""
    return fold(tidy(name)).replace("/", "\0") + "\0"


class _Tree:
    def __init__(self, entries: Sequence[Entry], links: Sequence[Link], root: str, limits: Limits) -> None:
        self._limits, self._allowance = limits, limits.members * _EARNED
        self._root = root.split("/") if root else []
        self._files = {tidy(each.name): each for each in entries if not each.name.endswith("/")}
        self._links = {tidy(each.name): each for each in links}
        self._folded = {fold(path) for path in self._links}
        self._paths = sorted(self._files.keys() | self._links.keys())
        self._folded_paths = sorted(f"{fold(path)}/" for path in self._paths)
        self._all = sorted(map(_sort_key, [each.name for each in entries] + [each.name for each in links]))

    def require_alone(self, link: Link) -> None:
        path = _sort_key(link.name)
        following = bisect_left(self._all, path) + 1
        if any(each.startswith(path) for each in self._all[following : following + 1]):
            message = "It is a link, and another member is written over it or through it."
            raise RefusedError(rules.PATH_CONFLICT.found(message, link.name))

    def _pay(self, path: str) -> None:
        self._allowance -= _STEP_COST + len(path)
        if self._allowance < 0:
            raise past_limit("The work of following links", "members", self._limits, "more than it allows")

    def _holds(self, path: str) -> bool:
        """Whether anything is at the path or below it, on a system that ignores case."""
        at = bisect_left(self._all, key := _sort_key(path))
        return any(each.startswith(key) for each in self._all[at : at + 1])

    def _resolve(self, link: Link) -> str:
        """The path that the link leads to, by way of any other links."""
        escapes = RefusedError(
            rules.UNSAFE_PATH.found(
                "It is a link that leads out of the project.", link.name, observed=link.target
            )
        )
        here: list[str] = []
        waiting, hops = tidy(link.name).split("/")[::-1], 0
        while waiting:
            part = waiting.pop()
            self._pay(path := "/".join(here))
            # The system stops at what is no folder, where tarfile goes on by the text.
            if path in self._files or (part == ".." and here and not self._holds(path)):
                raise _unsure(link)
            if part == "..":
                if len(here) <= len(self._root):
                    raise escapes
                here.pop()
            elif part not in ("", "."):
                here.append(part)
                if step := self._links.get(path := "/".join(here)):
                    hops += 1
                    if hops > _MOST_HOPS:
                        raise _loop(link)
                    if step.target.startswith("/") or any(each in step.target for each in "\\:\0"):
                        raise escapes
                    here = [] if step.is_hard else here[:-1]
                    waiting += step.target.split("/")[::-1]
                elif fold(path) in self._folded:
                    raise escapes
        if here[: len(self._root)] != self._root:
            raise escapes
        return "/".join(here)

    def files_at(self, name: str, link: Link, within: tuple[Link, ...] = ()) -> Iterator[Entry | None]:
        """What is found under `name` by way of the link. None stands for each further link on the way."""
        if link in within or len(within) > _MOST_HOPS:
            raise _loop(link)
        target = self._resolve(link)
        file = self._files.get(target)
        if link.is_hard and (not file or tidy(link.target) != target):
            message = "It is a hard link to something that is not a file of the archive."
            raise RefusedError(rules.UNSAFE_PATH.found(message, link.name, observed=link.target))
        if file:
            yield _renamed(file, name)
            return
        folder = f"{target}/".lstrip("/")
        first = bisect_left(self._paths, folder)
        if not any(each.startswith(folder) for each in self._paths[first : first + 1]):
            at = bisect_left(self._folded_paths, twin := f"{fold(target)}/")
            if any(each.startswith(twin) for each in self._folded_paths[at : at + 1]):
                raise _unsure(link)
        for at in range(first, len(self._paths)):
            if not (path := self._paths[at]).startswith(folder):
                break
            below = f"{name}/{path.removeprefix(folder)}"
            if len(below) > self._limits.name_length:
                raise past_limit("A name", "name-length", self._limits, "more, by way of links", below[:200])
            if path in self._files:
                yield _renamed(self._files[path], below)
            else:
                yield None
                yield from self.files_at(below, self._links[path], (*within, link))


def _loop(link: Link) -> RefusedError:
    return RefusedError(rules.UNSUPPORTED.found("It is a link that leads back to itself.", link.name))


def _unsure(link: Link) -> RefusedError:
    message = "It is a link that leads to a file only on some systems, or for some installers."
    return RefusedError(rules.AMBIGUOUS_NAME.found(message, link.name, observed=link.target))


def _renamed(file: Entry, name: str) -> Entry:
    is_python = file.kind in ("text", "script") and claimed_kind(name) == "python"
    return replace(file, name=name, kind="python" if is_python else file.kind)


def linked_entries(entries: Sequence[Entry], links: Sequence[Link], root: str, limits: Limits) -> list[Entry]:
    """An entry for each file that the links add. One that leads nowhere adds none. Raises RefusedError."""
    tree, added = _Tree(entries, links, root, limits), []
    count = len(entries)
    for link in links:
        tree.require_alone(link)
        for entry in tree.files_at(link.name, link):
            count += 1
            if count > limits.members:
                raise past_limit("The number of members", "members", limits, "more, by way of links")
            if entry:
                added.append(entry)
    return added
