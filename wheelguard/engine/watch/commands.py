"""The command to run next, for a digest and for each of its entries."""

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from wheelguard.checks.release import FILE_ADDED, HASH_MISMATCH
from wheelguard.engine.next_command import approval_command, command_line, with_next_command
from wheelguard.engine.watch.news import Item, News
from wheelguard.model.digest import Digest, DigestEntry
from wheelguard.model.request import Request


def with_commands(found: News, request: Request, state: str, last: int | None) -> Digest:
    """The digest's own command is that of its first failure, or else the watch again."""
    remedies = list(map(_remedy, found.fresh))
    news, waiting = tuple(entry for entry, _ in remedies), tuple(map(_with_review, found.waiting))
    digest = replace(found.digest, news=news, waiting=waiting)
    if digest.verdict == "pass":
        return digest
    for entry, no_remedy in remedies:
        if entry.verdict == "fail" and entry.command:
            return replace(digest, next_command=entry.command, no_remedy=no_remedy)
    online = replace(request, index=replace(request.index, offline=False))
    limit = ["--last", str(last)] if last else []
    return replace(digest, next_command=command_line("watch", online, "--state", state, *limit))


def _remedy(item: Item) -> tuple[DigestEntry, str | UnsetType]:
    """The entry with its command, and why that is no remedy if it is none."""
    entry, report = item.entry, item.report
    assert report
    if entry.verdict == "pass":
        # Approving a release that passes makes it the baseline.
        is_release = entry.kind == "release"
        return replace(entry, command=approval_command(report, item.request)) if is_release else entry, UNSET
    report = with_next_command(report, item.request)
    command = report.next_command or ""
    # The next run tries again by itself, and `verify` would lack a baseline that could not be had.
    is_retry = command.startswith("wheelguard verify")
    return entry if is_retry else replace(entry, command=command), report.no_remedy


def _with_review(item: Item) -> DigestEntry:
    entry, request = item.entry, item.request
    for rule in item.rules:
        # Asked for by itself, such a release would be missing, or pass for want of what the watch knows.
        if rule.means_malware or (entry.kind == "in-use" and (rule.beyond_review or rule is HASH_MISMATCH)):
            return replace(entry, command=f"wheelguard explain {rule.name}")
    if entry.version is None:
        return entry
    if entry.baseline == entry.version and not request.baseline:
        return replace(entry, command=f"wheelguard explain {FILE_ADDED.name}")
    return replace(entry, command=command_line("diff" if request.baseline else "verify", request))
