"""Adds entries to the approvals file. What is there already keeps its spelling and its comments."""

import contextlib
import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec
from packaging.version import Version

from wheelguard.errors import UsageError
from wheelguard.model.policy import Approval
from wheelguard.policy.approvals import FORMAT_VERSION, parse_approvals
from wheelguard.policy.toml_text import inline_table, toml_string
from wheelguard.support.atomic import write_atomically
from wheelguard.support.folders import one_writer_at_a_time
from wheelguard.support.user_files import decode_user_text, read_user_bytes
from wheelguard.support.versions import parse_version

_INTRODUCTION = (
    "# Reviews recorded by `wheelguard approve`. Each covers one file's bytes and the findings it lists."
)
_ENTRY_HEADER = re.compile(r"""[ \t]*\[\[[ \t]*(["']?)approvals\1[ \t]*\]\]""")


def read_approvals(path: str) -> tuple[Approval, ...]:
    """The file's entries, or none if it does not exist."""
    return parse_approvals(_read(path), path)


def add_approvals(
    path: str,
    approvals: Sequence[Approval],
    *,
    stands: Callable[[Approval], bool] = lambda _: True,
    seal: Callable[[Sequence[Approval]], Sequence[Approval]] = tuple,
) -> tuple[Approval, ...]:
    """Writes those that say something new, in sorted order, and returns them. Saves the file as UTF-8.

    Only an entry that `stands` has said anything. `seal` signs the new ones, as they will be written.
    """
    # The file itself is replaced by each write, so its folder carries the lock.
    with one_writer_at_a_time(os.path.dirname(os.path.realpath(path))):
        data = _read(path)
        known = parse_approvals(data, path)
        digests = {each.sha256 for each in approvals}
        added = tuple(_news(approvals, (each for each in known if each.sha256 in digests and stands(each))))
        if added:
            added = tuple(seal(added))
            text = _with_entries(decode_user_text(data, path), known, added, path)
            # UTF-16 puts a zero between the two.
            line_end = "\r\n" if b"\r\n" in data.replace(b"\0", b"") else "\n"
            write_atomically(path, text.replace("\n", line_end).encode())
        return added


def _read(path: str) -> bytes:
    return read_user_bytes(path, "approvals file") if os.path.exists(path) else b""


def _news(approvals: Iterable[Approval], known: Iterable[Approval]) -> Iterator[Approval]:
    """A second review of the same bytes is an entry of its own, so that each finding keeps its reason."""
    recorded: dict[str, set[object]] = {}
    for approval in known:
        recorded.setdefault(approval.sha256, set()).update(approval.findings, approval.publishers)
    for approval in approvals:
        said = recorded.get(approval.sha256)
        if said is None or not said.issuperset((*approval.findings, *approval.publishers)):
            yield msgspec.structs.replace(approval, findings=approval.findings.difference(said or ()))
            recorded.setdefault(approval.sha256, set()).update(approval.findings, approval.publishers)


def _with_entries(text: str, known: Sequence[Approval], added: Sequence[Approval], path: str) -> str:
    head, *blocks = _split_entries(text)
    if not tomllib.loads(head):
        head = f"{head.strip() or _INTRODUCTION}\nversion = {FORMAT_VERSION}"
    entries = [*zip(known, blocks, strict=False), *((each, _entry_text(each)) for each in added)]
    entries.sort(key=lambda entry: _order(entry[0]))
    text = "\n\n".join(part.strip("\n") for part in (head, *(block for _, block in entries))) + "\n"
    with contextlib.suppress(UsageError):
        if Counter(parse_approvals(text.encode(), path)) == Counter((*known, *added)):
            return text
    raise UsageError(
        f"Cannot add to {path} without rewriting it.",
        "Write each entry as a table that starts with [[approvals]].",
    )


def _split_entries(text: str) -> list[str]:
    """The file's head, then each entry with the comments directly above it."""
    lines = text.split("\n")
    starts = [0]
    for number, line in enumerate(lines):
        # A line inside a multi-line string can look like a header. What precedes it then does not parse.
        if _ENTRY_HEADER.match(line) and _is_toml("\n".join(lines[starts[-1] : number])):
            start = number
            while lines[start - 1].lstrip().startswith("#") and _is_toml(
                "\n".join(lines[starts[-1] : start - 1])
            ):
                start -= 1
            starts.append(start)
    return ["\n".join(lines[start:end]) for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)]


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _order(approval: Approval) -> tuple[str, Version, str, str]:
    version = parse_version(approval.version) or Version("0")
    return approval.package, version, approval.filename, approval.sha256


def _entry_text(approval: Approval) -> str:
    lines = ["[[approvals]]"]
    keys = ("package", "version", "filename", "sha256", "pin", "baseline", "reason", "reviewer")
    lines += [
        f"{key} = {toml_string(value)}" for key in keys if (value := getattr(approval, key)) is not None
    ]
    lines.append(f"date = {approval.date.isoformat()}")
    findings = sorted(approval.findings, key=lambda each: (each.rule, each.subject, each.line or 0))
    lines += _list_lines("findings", msgspec.to_builtins(findings)) or ["findings = []"]
    lines += _list_lines("publishers", msgspec.to_builtins(approval.publishers))
    if approval.signature:
        lines.append(f'signature = """\n{approval.signature}"""')
    return "\n".join(lines)


def _list_lines(key: str, tables: Sequence[Mapping[str, str | int]]) -> list[str]:
    return [f"{key} = [", *(f"    {inline_table(table)}," for table in tables), "]"] if tables else []
