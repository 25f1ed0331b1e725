"""`watch`: a digest of what is new, and then the state that says so."""

import os
from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from wheelguard.checks.release import FILE_ADDED, HASH_MISMATCH
from wheelguard.engine.engine import Engine
from wheelguard.engine.next_command import approval_command, command_line, with_next_command
from wheelguard.engine.watch.news import Item
from wheelguard.engine.watch.state import load_state, save_state
from wheelguard.model.digest import Digest, DigestEntry
from wheelguard.model.request import Progress, Request, StrPath


def watch(
    request: Request,
    state: StrPath,
    *,
    publish: Callable[[Digest], object] | None = None,
    last: int | None = None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> Digest:
    """Judges what is new since the run that wrote `state`, for the names in `request.targets` and its locks.

    The state is saved only after `publish` has returned, so a digest that was not delivered is made again.
    `last` is how many of one project's new releases are judged: by default 3 at first, and then 10.
    """
    path = os.fspath(state)
    memories = load_state(path)
    with Engine.for_request(request) as engine:
        found = engine._look_for_news(request, memories, last, progress, now)
    news, waiting = tuple(map(_with_remedy, found.fresh)), tuple(map(_with_review, found.waiting))
    digest = replace(found.digest, news=news, waiting=waiting)
    if digest.verdict != "pass":
        online = replace(request, index=replace(request.index, offline=False))
        again = command_line("watch", online, "--state", path, *(["--last", str(last)] if last else []))
        digest = replace(digest, next_command=again)
        for item, entry in zip(found.fresh, news, strict=True):
            if entry.verdict == "fail" and entry.command and item.report:
                why = with_next_command(item.report, item.request).no_remedy
                digest = replace(digest, next_command=entry.command, no_remedy=why)
                break
    if publish:
        publish(digest)
    save_state(path, memories)
    return digest


def _with_remedy(item: Item) -> DigestEntry:
    entry, report = item.entry, item.report
    assert report
    if entry.verdict != "pass":
        command = with_next_command(report, item.request).next_command or ""
        # The next run tries again by itself, and `verify` would lack a baseline that could not be had.
        return entry if command.startswith("wheelguard verify") else replace(entry, command=command)
    # Approving a release that passes makes it the baseline.
    return (
        replace(entry, command=approval_command(report, item.request)) if entry.kind == "release" else entry
    )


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
