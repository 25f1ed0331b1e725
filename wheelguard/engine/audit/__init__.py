"""An audit: each wheel of a mirror judged on its own, with results streamed to a file."""

import hashlib
import os
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace
from packaging.utils import InvalidName, canonicalize_name

from wheelguard.checks.advisory import why_unusable
from wheelguard.engine.audit.batches import Dispatcher, index_session
from wheelguard.engine.audit.inventory import Complain, Item, wheels_on_disk, wheels_on_index
from wheelguard.engine.audit.ledger import open_ledger
from wheelguard.engine.cluster import ClusterError
from wheelguard.engine.judge import Judge
from wheelguard.engine.plan import Context
from wheelguard.engine.workers import Workers
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.index.address import as_url
from wheelguard.index.settings import IndexSource
from wheelguard.model.report import AuditHeader, AuditSummary, Tool
from wheelguard.model.request import Request
from wheelguard.support.credentials import redact, without_credentials
from wheelguard.support.inert import encodable
from wheelguard.version import __version__


def audit_mirror(
    context: Context, workers: Workers, out: str, projects: Sequence[str], resume: bool | None
) -> AuditSummary:
    """Checks what the request names, or only those `projects` of its index, and streams to the file `out`."""
    request, index = _resolved(context.request, projects)
    context = replace(context, request=request)
    names = sorted(set(map(_project_name, projects)))
    on_index = [redact(f"{index.label}/{name}") for name in names or [""]] if index else []
    header = AuditHeader(
        tool=Tool("wheelguard", __version__),
        policy=context.criteria.policy.identity,
        sources=tuple(map(encodable, (*request.targets, *on_index))),
        settings=_settings_digest(context),
    )
    copy = context.advisories
    # Before any work, since each wheel of the mirror would be incomplete.
    if copy and (why := why_unusable(copy, context.criteria.policy.base, context.now)):
        raise IncompleteError(why)
    with open_ledger(out, header, resume) as ledger:
        try:
            Dispatcher(_inventory(context, index, names, ledger.problem), ledger, context, workers).run()
        except ClusterError as error:
            raise ClusterError(
                error.cause, f"{error.advice} The same command then resumes the audit."
            ) from None
        warnings = tuple(f"{each.subject}: {each.message}" for each in Judge(context).unapplied())
        return ledger.finish(warnings, copy.identity if copy else None)


def _resolved(request: Request, projects: Sequence[str]) -> tuple[Request, IndexSource | None]:
    """The request with paths that mean the same to every worker, and the index that it names."""
    url = request.index.index_url
    if request.locks or request.env or request.baseline or request.since:
        raise UsageError("An audit takes no lock, environment or baseline.", "Use `wheelguard verify`.")
    if request.index.extra_index_urls or request.index.find_links:
        raise UsageError("An audit takes one index.", "Audit each into a file of its own.")
    if not url and (projects or not request.targets):
        raise UsageError(
            "--project narrows an index, and none is named." if projects else "There is nothing to audit.",
            "Name folders of wheels, or an index with --index-url.",
        )
    for path in request.targets:
        if not os.path.lexists(path):
            raise UsageError(f"The target {path} does not exist.", "Check the path.")
    index = IndexSource(as_url(url, "the options")) if url else None
    absolute = replace(
        request,
        targets=tuple(sorted(set(map(os.path.abspath, request.targets)))),
        trust_root=request.trust_root and os.path.abspath(request.trust_root),
        index=replace(request.index, index_url=index and index.url),
    )
    return absolute, index


def _project_name(text: str) -> str:
    try:
        return canonicalize_name(text, validate=True)
    except InvalidName:
        raise UsageError(
            f"{text!r} is not a project's name.", "Give --project a name with no version."
        ) from None


def _settings_digest(context: Context) -> str:
    request, root = context.request, None
    if request.trust_root:
        from wheelguard.provenance.trust_root import load_trust_root

        root = load_trust_root(request.trust_root).sha256
    entries = context.criteria.reviews.all_standing()
    approvals = msgspec.to_builtins([each.approval for each in entries])
    for approval, entry in zip(approvals, entries, strict=True):
        if entry.is_of_base:
            approval["of_base"] = True
        if "findings" in approval:
            # A set's order differs from one process to the next.
            approval["findings"] = sorted(approval["findings"], key=msgspec.json.encode)
    advisories = [context.advisories.identity.sha256] if context.advisories else []
    places = sorted(map(without_credentials, request.repositories))
    settings = (approvals, root, request.all_code, *advisories, *places)
    return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()


def _inventory(
    context: Context, index: IndexSource | None, names: Sequence[str], complain: Complain
) -> Iterator[Item]:
    for target in context.request.targets:
        yield from wheels_on_disk(target, complain)
    if index:
        # It only lists. With nowhere to cache, a whole index's pages do not fill the disk.
        with index_session(context, os.devnull) as session:
            yield from wheels_on_index(session, index, names, complain)
