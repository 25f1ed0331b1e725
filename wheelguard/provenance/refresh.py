"""Downloads a current trust root through The Update Framework. Nothing else here uses the network."""

import os
import pathlib
import tempfile

from tuf.api.exceptions import DownloadError, RepositoryError
from tuf.ngclient.updater import Updater

from wheelguard.errors import IncompleteError, UsageError
from wheelguard.model.request import StrPath
from wheelguard.provenance.trust_root import PUBLIC_REPOSITORY, TrustRoot, first_cause, shipped_file
from wheelguard.support.atomic import write_atomically
from wheelguard.support.user_files import decode_user_text, read_user_text

_TARGET = "trusted_root.json"


def refresh_trust_root(out: StrPath, url: str | None = None, bootstrap: StrPath | None = None) -> TrustRoot:
    """Writes the TUF repository's trust root to `out` and returns it, if it leads back to `bootstrap`.

    With no `bootstrap`, that is the public instance's, so `url` may name a mirror of it.
    """
    url = (url or PUBLIC_REPOSITORY).rstrip("/")
    if not url.startswith(("https://", "http://")):
        raise UsageError(f"{url} is not an HTTP address.", "Give the URL of a TUF repository.")
    first = read_user_text(bootstrap, "TUF root").encode() if bootstrap else shipped_file("root.json")
    # A fresh folder each time: no state that someone could have planted takes part.
    with tempfile.TemporaryDirectory(prefix="wheelguard-tuf-") as folder:
        try:
            updater = Updater(folder, url, folder, f"{url}/targets/", bootstrap=first)
        except RepositoryError as error:
            raise UsageError(
                f"{bootstrap} is not a signed TUF root: {first_cause(error)}.",
                "Give the root.json that the operator of your Sigstore instance publishes.",
            ) from None
        data = _download(updater, url)
    root = TrustRoot(decode_user_text(data, _TARGET), os.fspath(out))
    write_atomically(out, data)
    return root


def _download(updater: Updater, shown: str) -> bytes:
    try:
        target = updater.get_targetinfo(_TARGET)
        if target is None:
            raise IncompleteError(f"{shown} offers no {_TARGET}.", "Check --url.")
        return pathlib.Path(updater.download_target(target)).read_bytes()
    except DownloadError as error:
        raise IncompleteError(
            f"Cannot download the trust root from {shown}: {first_cause(error)}.",
            "Check the network, or refresh on another machine and copy the file.",
        ) from None
    except RepositoryError as error:
        raise IncompleteError(
            f"What {shown} serves does not verify: {first_cause(error)}.",
            "Nothing was written. A private repository needs --bootstrap with its own root.json.",
        ) from None
