"""A release as PyPI's JSON API describes it, which is how Poetry reads that index.

It is made from the project's page and a wheel that passed, so that nothing unjudged steers a resolution.
"""

import email.parser
from collections.abc import Callable, Sequence

import msgspec

from wheelguard.gate.keeper import Keeper
from wheelguard.gate.standing import Standing
from wheelguard.index.choice import Chooser
from wheelguard.index.listing import Candidate
from wheelguard.index.target import resolve_target
from wheelguard.launch.sources import wait
from wheelguard.model.request import TargetOptions
from wheelguard.support.names import is_wheel_name


def _metadata(keeper: Keeper, release: Sequence[Candidate]) -> bytes:
    """Of the wheel that is likeliest to be installed. If that fails, Poetry asks for a file and hears why."""
    wheels = [each for each in release if is_wheel_name(each.filename)]
    likeliest = (Chooser(resolve_target(TargetOptions())).wheels(wheels) or wheels)[:1]
    answer = keeper.file(likeliest[0].filename, lambda _: True, wait) if likeliest else None
    if not (answer and answer.file):
        return b""
    judgement = answer.judgement
    keeper.journal.decided(judgement)
    limit = keeper.terms.context.policy_for(judgement.name).limits.metadata_size
    with answer.file:
        return keeper.files.metadata(judgement.sha256 or "", answer.file, limit) or b""


def release_facts(
    keeper: Keeper, standing: Standing, release: Sequence[Candidate], link: Callable[[Candidate], str]
) -> bytes:
    holds = standing.holds_for_poetry()
    files = [
        {
            "filename": each.filename,
            "url": link(each),
            "packagetype": "bdist_wheel" if is_wheel_name(each.filename) else "sdist",
            "digests": dict(digest.split(":", 1) for digest in each.file.digests),
            "size": each.file.size,
            "upload_time_iso_8601": each.file.upload_time,
            "yanked": each.file.is_yanked or each.filename in holds,
        }
        for each in release
    ]
    text = _metadata(keeper, release).decode(errors="replace")
    fields = email.parser.HeaderParser().parsestr(text)
    info = {
        "name": fields.get("Name", standing.project.name),
        "version": str(release[0].version),
        "summary": fields.get("Summary", ""),
        "requires_dist": fields.get_all("Requires-Dist", []) if text else None,
        "requires_python": fields.get("Requires-Python", release[0].file.requires_python),
        "yanked": all(each["yanked"] for each in files),
    }
    return msgspec.json.encode({"info": info, "urls": files})
