"""The complete, unfolded diff. `git apply` turns the unpacked old wheels into the new ones."""

import re
from collections import Counter
from collections.abc import Iterator

from wheelguard.compare.renames import is_executable
from wheelguard.errors import UsageError
from wheelguard.model.changes import FilePatch
from wheelguard.model.release import Member
from wheelguard.model.report import Report
from wheelguard.report import repository_words
from wheelguard.support.inert import inert

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.,/@+=~()\[\]-]+")
_ESCAPED_BYTE = re.compile(rb'[^ -~]|["\\#]')


def _quoted(path: str) -> str:
    if _PLAIN_NAME.fullmatch(path):
        return path
    data = path.encode("utf-8", "surrogateescape")
    return '"' + _ESCAPED_BYTE.sub(lambda found: b"\\%03o" % found[0][0], data).decode() + '"'


def _mode(member: Member) -> str:
    return "100755" if is_executable(member) else "100644"


def _header(patch: FilePatch, folder: str) -> Iterator[str]:
    old, new = patch.old, patch.new
    paths = [folder + member.path for member in (old, new) if member]
    before, after = _quoted(f"a/{paths[0]}"), _quoted(f"b/{paths[-1]}")
    yield f"diff --git {before} {after}"
    if old and new:
        if _mode(old) != _mode(new):
            yield f"old mode {_mode(old)}\nnew mode {_mode(new)}"
        if old.path != new.path:
            yield f"rename from {_quoted(paths[0])}\nrename to {_quoted(paths[1])}"
    elif new:
        yield f"new file mode {_mode(new)}"
    elif old:
        yield f"deleted file mode {_mode(old)}"
    if patch.blobs:
        yield "index {}..{}".format(*patch.blobs)
    elif patch.body:
        yield f"--- {before if old else '/dev/null'}\n+++ {after if new else '/dev/null'}"


def _remarks(report: Report, apart: bool) -> Iterator[str]:
    """Git passes over what comes before the first file."""
    yield f"wheelguard verdict: {report.verdict}"
    for result, attachment in zip(report.results, report.attachments, strict=True):
        if attachment.review is None or attachment.review.patch is None:
            if not (result.baseline and result.baseline.sha256 == result.sha256):
                yield f"Not in this patch: {result.filename or result.name}, which could not be compared."
        elif attachment.review.patch:
            yield f"{result.baseline.filename if result.baseline else '(new)'} -> {result.filename}"
            if result.repository:
                yield f"Source: {repository_words.summary(result.repository)}"
    for change in report.lock_changes or ():
        if change.change == "removed":
            yield f"Not in this patch: {change.name} {change.old}, which leaves the lock."
    if apart:
        yield "Some wheels share a path, so each has a folder named after its new file, less .whl."


def _was_not_asked_for(report: Report) -> bool:
    """Whether the report has no patch although some wheel would have given one."""
    if any(each.review and each.review.patch is not None for each in report.attachments):
        return False
    entering = {change.name for change in report.lock_changes or () if change.change == "added"}
    return any(
        (result.changes is not None or (result.name in entering and result.checks["file"].status == "ran"))
        and result.checks["baseline"].status != "failed"
        and not (result.baseline and result.baseline.sha256 == result.sha256)
        for result in report.results
    )


def render(report: Report) -> bytes:
    """The patch. Raises UsageError if the run compared releases without `Request(patch=True)`."""
    if _was_not_asked_for(report):
        raise UsageError("This report was made without a patch.", "Set `Request(patch=True)`, and run again.")
    patches = [
        (result, patch)
        for result, attachment in zip(report.results, report.attachments, strict=True)
        if attachment.review
        for patch in attachment.review.patch or ()
    ]
    uses = Counter(
        path for _, each in patches for path in {side.path for side in (each.old, each.new) if side}
    )
    apart = any(count > 1 for count in uses.values())
    parts = [f"# {inert(remark)}\n".encode() for remark in _remarks(report, apart)]
    for result, patch in patches:
        folder = f"{(result.filename or result.name).removesuffix('.whl')}/" if apart else ""
        parts += ("\n".join([*_header(patch, folder), ""]).encode(), patch.body)
    return b"".join(parts)
