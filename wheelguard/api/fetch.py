"""Makes a wheelhouse of verified wheels, or nothing."""

import os
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from wheelguard.api.verify import verify
from wheelguard.errors import IncompleteError
from wheelguard.handover.verified_files import Verified, hand_over, refuse_env
from wheelguard.handover.wheelhouse import Others, check_destination, fill_wheelhouse
from wheelguard.model.report import Report
from wheelguard.model.request import Progress, Request, StrPath
from wheelguard.provenance.sidecar_files import evidence_files


def fetch(
    request: Request,
    dest: StrPath,
    *,
    others: Others = "refuse",
    progress: Progress | None = None,
    now: datetime | None = None,
) -> Report:
    """Verifies, then copies exactly those bytes and their signed evidence into the folder `dest`.

    The folder changes only if the returned report passes. `others` says what becomes of the wheels and sdists
    in it that this run did not verify. Unless it is "keep", the last fetch's outdated files go.
    """
    refuse_env(request, "fetch")
    folder = os.fspath(dest)
    check_destination(folder)

    def deliver(files: Sequence[Verified]) -> None:
        for each in (each for each in files if each.file.commit):
            raise IncompleteError(
                f"{each.name} comes from a repository, and no installer looks for that in a wheelhouse.",
                "Use `wheelguard install`, or build its wheel once and lock that by hash.",
            )
        evidence = {
            name: data for each in files for name, data in evidence_files(each.file, each.sha256).items()
        }
        fill_wheelhouse(folder, request, files, evidence, others)

    return hand_over(verify(replace(request, purpose="fetch"), progress=progress, now=now), deliver)
