"""pylock.toml (PEP 751), validated by packaging."""

from msgspec.structs import replace
from packaging import pylock

from wheelguard.locks import graph, markers, pins
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.scope import InstallScope
from wheelguard.model.lock import Lock, LockedFile, Pin


def read(file: LockFile, scope: InstallScope) -> Lock:
    try:
        document = pylock.Pylock.from_dict(file.toml)
    except pylock.PylockUnsupportedVersionError as error:
        raise file.error(f"{error}.", "Upgrade wheelguard.") from None
    except pylock.PylockValidationError as error:
        raise file.error(f"{error}.") from None
    scope.require_target(
        file, [str(document.requires_python or "")], list(map(str, document.environments or ()))
    )
    offered_groups = [*(document.dependency_groups or ()), *(document.default_groups or ())]
    groups = scope.groups(offered_groups, document.default_groups or ())
    extras = scope.extras(document.extras or ())
    either_way = scope.either_way(extras, groups)
    sorter = graph.sort_marked(
        file,
        scope,
        file.read_entries("packages", document.packages, lambda package, line: _pin(file, package, line)),
        lambda package: [str(each.get("name")) for each in package.dependencies or ()],
        lambda package: markers.under(str(package.marker or ""), extras, groups, either_way),
    )
    return sorter.lock(file, "pylock.toml", offered_groups, document.extras or ())


def _pin(file: LockFile, package: pylock.Package, line: int | None) -> Pin:
    pin = pins.base_pin(package.name, str(package.version or ""), file.at(line))
    identities = package.attestation_identities or ()
    stated = tuple({key: str(value) for key, value in each.items() if value} for each in identities)
    pin = replace(pin, attestation_identities=stated)
    if vcs := package.vcs:
        pin, url = pins.within(pin, vcs.subdirectory), vcs.url or pins.file_url(file.absolute(vcs.path or ""))
        return pins.from_repository(pin, url, vcs.commit_id, is_git=vcs.type == "git")
    if package.directory:
        return pins.from_folder(pin, package.directory.path)
    if package.archive:
        pin = pins.within(pin, package.archive.subdirectory)
        return pins.from_archive(
            pin, _url(file, package.archive), pins.known_digests(package.archive.hashes.items())
        )
    written: list[pylock.PackageWheel | pylock.PackageSdist] = [*(package.wheels or ())]
    written += filter(None, [package.sdist])
    files = [
        pins.locked_file(_url(file, each), pins.known_digests(each.hashes.items()), each.filename)
        for each in written
    ]
    for each in written:
        # Raises if the URL beside a path names another file.
        if each.path and each.url:
            pins.locked_file(each.url, (), each.filename)
    # The version is optional, since the files' names hold it.
    version = pins.base_pin(pin.name, pin.version or _version_of(files[0]), pin.location).version
    return pins.from_index(replace(pin, version=version), package.index, files)


def _url(file: LockFile, written: pylock.PackageWheel | pylock.PackageSdist | pylock.PackageArchive) -> str:
    """The path comes first, as it does for installers."""
    return pins.file_url(file.absolute(written.path)) if written.path else written.url or ""


def _version_of(file: LockedFile) -> str:
    if pins.is_wheel(file):
        return file.filename.split("-")[1]
    return file.filename.removesuffix(".tar.gz").removesuffix(".zip").rpartition("-")[2]
