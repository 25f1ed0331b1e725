"""Lists the distributions of an environment."""

import json
import os
import re

from wheelguard.installed.disk import read_text
from wheelguard.installed.layout import Layout
from wheelguard.model.installed import Installed
from wheelguard.support.inert import encodable
from wheelguard.support.names import normalise
from wheelguard.support.versions import expand_tags

_INFO = re.compile(
    r"([A-Za-z0-9].*?)(?:-(\d[^-]*)(?:-py\d.*)?)?\.(dist-info|egg-info|egg-link)", re.IGNORECASE
)
_TAG_LINE = re.compile(r"^Tag:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_MOST_TAG_LINES = 64


def list_distributions(layout: Layout) -> list[Installed]:
    found = []
    for site in layout.sites:
        for entry in sorted(os.listdir(site)):
            if named := _INFO.fullmatch(encodable(entry)):
                info = os.path.join(site, entry)
                found.append(
                    Installed(
                        name=normalise(named[1]),
                        version=named[2],
                        info=info,
                        tags=_tags(info),
                        editable=named[3].lower() == "egg-link" or _is_editable(info),
                    )
                )
    return found


def _tags(info: str) -> frozenset[str]:
    lines = _TAG_LINE.findall(read_text(os.path.join(info, "WHEEL")))[:_MOST_TAG_LINES]
    return frozenset(tag for line in lines for tag in expand_tags(line))


def _is_editable(info: str) -> bool:
    try:
        return json.loads(read_text(os.path.join(info, "direct_url.json")))["dir_info"]["editable"] is True
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
