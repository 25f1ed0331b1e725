"""Services on which anyone can get an address, where the public suffix list does not say so."""

import functools
import re

# Each name directly below one of these is somebody else's.
BY_NAME = frozenset(
    """
    beeceptor.com burpcollaborator.net canarytokens.com dnslog.cn free.beeceptor.com glitch.me
    ingest.de.sentry.io ingest.sentry.io ingest.us.sentry.io interact.sh loca.lt m.pipedream.net oast.fun
    oast.live oast.me oast.online oast.pro oast.site oastify.com requestcatcher.com serveo.net
    storage.googleapis.com webhook.office.com x.pipedream.net
    """.split()
)
# At these providers each mail address is somebody else's.
BY_MAILBOX = frozenset(
    """
    126.com 163.com aol.com fastmail.com gmail.com gmx.com gmx.de gmx.net googlegroups.com googlemail.com
    hotmail.com icloud.com live.com mail.com mail.ru mailinator.com outlook.com pm.me proton.me
    protonmail.com qq.com tuta.io tutanota.com yahoo.com yandex.com yandex.ru zoho.com
    """.split()
)

_NAME = r"[\w.~-]{1,100}+"
# A service's hosts, the name that they share, and the start of a path, whose group names the tenant.
_BY_PATH = (
    (
        r"(?:www\.|gist\.|codeload\.|raw\.)?github\.com|(?:raw|gist)\.githubusercontent\.com",
        "github.com",
        rf"({_NAME})",
    ),
    (r"api\.github\.com", "github.com", rf"(?:repos|users|orgs|gists)/({_NAME})"),
    (r"gitlab\.com|bitbucket\.org|codeberg\.org|gitee\.com", None, rf"(?!api/)({_NAME})"),
    (
        r"huggingface\.co|hf\.co",
        "huggingface.co",
        rf"(?!(?:api|docs|jobs|settings)/)(?:datasets/|spaces/)?+({_NAME})",
    ),
    (r"s3(?:[.-][a-z0-9-]{1,30}){0,2}\.amazonaws\.com", "s3.amazonaws.com", rf"({_NAME})"),
    (r"storage\.(?:googleapis|cloud\.google)\.com", "storage.googleapis.com", rf"({_NAME})"),
    (r"firebasestorage\.googleapis\.com", None, rf"v0/b/({_NAME})"),
    (r"(?:ptb\.|canary\.)?discord(?:app)?\.com", "discord.com", r"api/(?:v\d{1,2}/)?webhooks/(\w{1,30})"),
    (r"hooks\.slack\.com", None, r"(?:services|workflows|triggers)/(\w{1,30})"),
    (r"hooks\.zapier\.com", None, r"hooks/catch/(\w{1,30})"),
    # What follows the number is the bot's password.
    (r"api\.telegram\.org", None, r"(bot\d{1,20})"),
    (r"(?:script|docs)\.google\.com", None, rf"(?:macros/s|forms/d/e|forms/d)/({_NAME})"),
    (r"(?:www\.)?dropbox\.com|dl\.dropboxusercontent\.com", "dropbox.com", rf"(?:s|scl/fi)/({_NAME})"),
    (
        r"webhook\.site|ntfy\.sh|pastebin\.com|paste\.ee|rentry\.co|transfer\.sh",
        None,
        rf"(?:raw/|r/)?({_NAME})",
    ),
    (r"ipfs\.io", None, rf"ip[fn]s/({_NAME})"),
    (r"(?:cdn|fastly)\.jsdelivr\.net", "cdn.jsdelivr.net", rf"((?:npm|gh)/@?{_NAME})"),
    (r"unpkg\.com|esm\.sh|esm\.run|cdn\.skypack\.dev", None, rf"(@?{_NAME})"),
)


@functools.cache
def _services() -> re.Pattern[str]:
    return re.compile("|".join(f"({hosts})" for hosts, _, _ in _BY_PATH))


def tenant_in_path(host: str, path: str) -> tuple[str, str] | None:
    """The start of `path` that names a tenant, and that tenant's one name on all of the service's hosts."""
    if not (service := _services().fullmatch(host)):
        return None
    _, shared, pattern = _BY_PATH[(service.lastindex or 0) - 1]
    if not (found := re.match(pattern, path, re.IGNORECASE)):
        return None
    return found[0].rstrip(".").lower(), f"{shared or host}/{found[1].rstrip('.').lower()}"
