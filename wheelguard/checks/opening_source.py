"""Opens an sdist, or any other archive of a project's source, as a release like a wheel."""

import contextlib
import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.compression import tar_stream
from wheelguard.checks.archive.content import Archive
from wheelguard.checks.archive.directory import Entry, check_inflated_size, list_entries
from wheelguard.checks.archive.links import linked_entries
from wheelguard.checks.archive.placement import place_sources, settle_collisions
from wheelguard.checks.archive.rules import RefusedError
from wheelguard.checks.archive.scan import scan
from wheelguard.checks.archive.shared_file import SharedFile
from wheelguard.checks.archive.spool import Link, Spool
from wheelguard.checks.archive.tar import read_tar, require_no_tar
from wheelguard.checks.build.plan import RUN_BY_NAME, plan_build
from wheelguard.checks.metadata.pkg_info import read_pkg_info, source_entry_points
from wheelguard.checks.metadata.project_files import ProjectFiles
from wheelguard.checks.opening import MetadataReader, OpenFile, digest_unless_too_large, with_findings
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import ReleaseFacts
from wheelguard.support.names import normalise
from wheelguard.wheel.hooks import source_hooks
from wheelguard.wheel.names import WheelName, fold, tidy

# Installers and backends open these by name.
_PROJECT_FILES = frozenset({"pyproject.toml", "setup.cfg", "hatch.toml", *RUN_BY_NAME})


def _top_folder(members: Sequence[Entry | Link]) -> str:
    """The one folder that holds everything, which installers take for the project's. Empty with none."""
    paths = [tidy(each.name) + "/" * each.name.endswith("/") for each in members]
    tops = {path.partition("/")[:2] for path in paths if path != "/"}
    top, separator = tops.pop() if len(tops) == 1 else ("", "")
    return top if separator else ""


def _gather_facts(
    archive: Archive, known: ReleaseFacts, name: WheelName, root: str, limits: Limits, findings: list[Finding]
) -> ReleaseFacts:
    members = settle_collisions(place_sources(archive.entries, root, findings), findings)
    for member in members:
        if (meant := fold(member.install_path)) in _PROJECT_FILES and meant != member.install_path:
            message = f"On Windows and macOS alone, a build takes it for {meant}."
            findings.append(rules.AMBIGUOUS_NAME.found(message, member.path))
    read = MetadataReader(archive, limits).read
    project = ProjectFiles({each.install_path: each for each in members}, read, limits, findings)
    metadata = read_pkg_info(project, name, read, limits, findings)
    stated = {key: values[0] for key, values in metadata.headers.items()}
    project_name = name.name if name.valid else normalise(stated.get("name", name.name))
    return replace(
        known,
        name=project_name,
        version=name.version or stated.get("version", ""),
        readable=True,
        members=tuple(members),
        metadata=metadata,
        entry_points=source_entry_points(project, project_name, read),
        hooks=tuple(source_hooks(members, read)),
        build=plan_build(project),
    )


def _unpack(
    source: SharedFile, filename: str, limits: Limits, spool: Spool, findings: list[Finding]
) -> tuple[Archive, str]:
    """The members, and the folder at their top."""
    if filename.lower().endswith(".zip"):
        require_no_tar(source.read(0, 512))
        entries = list_entries(source, limits, findings)
        scan(source, entries, 1, findings)
        return Archive(source, entries), _top_folder(entries)
    read_tar(tar_stream(source, filename), source.size, limits, spool)
    top = _top_folder([*spool.entries, *spool.links])
    entries = spool.entries + (linked_entries(spool.entries, spool.links, top, limits) if spool.links else [])
    check_inflated_size(sum(each.size for each in entries), source.size, limits)
    return Archive(spool.finish(), entries), top


@contextlib.contextmanager
def open_source(
    path: str, limits: Limits, filename: str, name: WheelName, subdirectory: str = ""
) -> Iterator[OpenFile]:
    """`name` is what the file name or a lock says that it is. `subdirectory` holds the project.

    Whatever is wrong with the content is in the facts. Only trouble with the file itself raises.
    """
    with contextlib.closing(SharedFile(path)) as source, contextlib.closing(Spool(limits)) as spool:
        facts = ReleaseFacts(
            filename=filename, sha256="", name=name.name, version=name.version, readable=False
        )
        findings: list[Finding] = []
        try:
            archive, top = _unpack(source, filename, limits, spool, findings)
            if subdirectory and top and any(each.name.partition("/")[0] == "." for each in archive.entries):
                message = "Its paths start with `./`, so pip and uv look for the subdirectory in two places."
                raise RefusedError(rules.AMBIGUOUS_NAME.found(message))
            facts = replace(facts, sha256=source.digest("sha256"))
            facts = _gather_facts(
                archive, facts, name, tidy(posixpath.join(top, subdirectory)), limits, findings
            )
        except RefusedError as refusal:
            archive = Archive(source, [])
            findings.append(refusal.finding)
            facts = replace(facts, sha256=facts.sha256 or digest_unless_too_large(source, refusal))
        yield OpenFile(source, archive, with_findings(facts, findings))
        source.require_unchanged()
