"""What the indexes list for a watched project, and the work of judging one of its releases."""

import functools
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from wheelguard.engine.plan import Baseline, Connect, Context, Download, FindBaseline, Work
from wheelguard.engine.planning.finder import Constraint, Finder, describe_wanted, find_version
from wheelguard.engine.planning.obtain import Subject, obtain
from wheelguard.engine.planning.pins import Wanted
from wheelguard.engine.planning.remote import RemotePlanner
from wheelguard.engine.repositories import places_of
from wheelguard.errors import IncompleteError
from wheelguard.index.choice import Chooser, PinChoice
from wheelguard.index.listing import Candidate, Listing
from wheelguard.model.examination import Remarks
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Lock, Pin, strong
from wheelguard.model.request import LockSelection, Request


class Release(Struct, frozen=True):
    """A version, with the files of it that installers would take."""

    version: Version
    files: list[Candidate]


class Trial:
    """One release to be judged against one baseline."""

    def __init__(self, name: str, release: Release, find: FindBaseline) -> None:
        self.name, self.release, self._find = name, release, find
        self.downloads: list[Download] = []
        # By the name of each file, what it turned out to be compared with.
        self.baselines: dict[str, Baseline] = {}

    def find(self, wheel: WheelFile) -> Baseline:
        self.baselines[wheel.filename] = self._find(wheel)
        return self.baselines[wheel.filename]


class Shelf(Struct, frozen=True):
    """One project on the indexes."""

    finder: Finder
    chooser: Chooser
    # The pin that says which index is the project's.
    pin: Pin | None
    new_choice: Callable[[], PinChoice]

    @property
    def name(self) -> str:
        return self.finder.name

    @property
    def constraint(self) -> Constraint:
        return Constraint(self.finder.lock, self.pin)

    def listings(self) -> list[Listing]:
        """Raises IncompleteError if a source does not answer, since it may hold the news."""
        hashes = strong(self.pin.hashes) if self.pin else ()
        listings = self.finder.listings(replace(self.constraint, accepted=hashes))
        if any(each.as_of for each in listings):
            raise IncompleteError("The run is offline, so it cannot learn what is new.", "Run it online.")
        return listings

    def release(self, files: Sequence[Candidate]) -> Release | None:
        """None if no upgrade on the target could take any of these files of one version."""
        usable = self.chooser.installable(each for each in files if not each.file.is_yanked)
        taken = self.new_choice()(usable) if usable else []
        return Release(files[0].version, taken) if taken else None


class WatchPlanner(RemotePlanner):
    """Chooses a release's files as `verify NAME==VERSION` does, from the indexes that the lock names."""

    def __init__(self, context: Context, connect: Connect) -> None:
        super().__init__(replace(context, request=replace(context.request, targets=())), connect, {})
        self.lock: Lock | None = self._plan.lock
        self.remarks: Remarks = self._remarks
        alone = replace(context.request, targets=(), locks=(), selection=LockSelection())
        # That of a run on one release.
        self.context: Context = replace(self._context, request=replace(alone, review=True))
        self._alone = alone
        self._client.keeps_listings = False

    def shelf(self, name: str, pin: Pin | None) -> Shelf:
        finder, chooser = self._tools(name)
        installers = functools.cache(lambda: self._installers(name, None))
        return Shelf(finder, chooser, pin, lambda: PinChoice(chooser, installers()))

    def trial(self, shelf: Shelf, release: Release, find: FindBaseline, *, review: bool = True) -> Trial:
        trial, subject = Trial(shelf.name, release, find), Subject(shelf.name, str(release.version))
        context = replace(self.context, request=replace(self.context.request, review=review))
        choice, names = shelf.new_choice(), {each.filename for each in release.files}
        # The choice notes why an sdist is taken. The search then finds who else offers the name.
        choice(release.files)

        def pick(listed: list[Candidate]) -> list[Candidate]:
            return [each for each in release.files if any(each.file is other.file for other in listed)]

        try:
            # So that the release can be reviewed again offline.
            for listing in (each for each in shelf.listings() if each.digest):
                self._client.cache.save_listing(listing)
            wanted = describe_wanted(shelf.chooser)
            cached = [each.listing.offer(each.file) for each in release.files if each.listing.unknown]
            offers = cached or find_version(
                shelf.finder, str(release.version), pick, wanted, shelf.constraint
            )
        except IncompleteError as error:
            answer: list[Work] = [subject.unavailable(error, min(names))]
            trial.downloads.append(lambda: answer)
            return trial
        for each in self._labelled(list(map(Wanted, offers)), choice, self._installers(shelf.name, None)):
            trial.downloads.append(
                functools.partial(obtain, context, self._client, subject, each, trial.find)
            )
        return trial

    def request_for(self, shelf: Shelf, version: object, baseline: str | None = None) -> Request:
        """What asks for that release by itself, with the sources that only the lock names."""
        index, settings = self._alone.index, self._client.settings
        sources = next(settings.rounds(self.lock, shelf.pin), ())
        if sources != next(settings.rounds(), ()):
            urls = [each.label for each in sources if not each.flat]
            index = replace(
                index,
                index_url=urls[0] if urls else None,
                extra_index_urls=tuple(urls[1:]),
                find_links=tuple(each.label for each in sources if each.flat),
                no_index=not urls,
            )
        target = self._alone.target
        if self.remarks.target and (python := self.context.python):
            target = replace(target, python_version="{}.{}".format(*python))
        named = (f"{shelf.name}=={version}",)
        asked = replace(self._alone, targets=named, baseline=baseline, index=index, target=target)
        return replace(asked, repositories=places_of(asked, shelf.name))
