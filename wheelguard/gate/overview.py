"""The read-only page of what was refused and withheld."""

from functools import cache

import jinja2
from markupsafe import Markup

from wheelguard.gate.keeper import Keeper
from wheelguard.support.inert import inert

_MOST_ROWS = 500


@cache
def _template() -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("wheelguard.gate"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else inert(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("overview.html")


def overview(keeper: Keeper) -> bytes:
    refused = keeper.journal.refused()
    shown = {each.judgement.filename for each in refused}
    return (
        _template()
        .render(
            refused=refused,
            withheld=[each for each in keeper.journal.withheld() if each.filename not in shown],
            most=_MOST_ROWS,
            policy=keeper.terms.context.criteria.policy.identity,
            sources=[each.label for each in keeper.upstreams.sources],
            upstream_trouble=keeper.upstreams.trouble,
            broken_edit=keeper.broken_edit,
        )
        .encode()
    )
