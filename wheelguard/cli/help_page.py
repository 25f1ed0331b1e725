"""A command whose many options are listed under headings."""

import click

from wheelguard.model.request import IndexOptions, LockSelection, TargetOptions
from wheelguard.support.grouping import grouped

_OWN = "Options"
_SECTIONS = {
    _OWN: (),
    "Policy": ("policy", "policy_ref", "approvals", "base_policy", "shared_approvals"),
    "Checks": ("all_code", "advisories", "repositories", "trust_root"),
    "Groups and extras of a lock": LockSelection.__struct_fields__,
    "Target": TargetOptions.__struct_fields__,
    "Indexes and the cache": IndexOptions.__struct_fields__,
    "Workers": ("jobs", "scheduler"),
}
_HEADINGS = {name: heading for heading, names in _SECTIONS.items() for name in names}


class Sectioned(click.Command):
    """Its own options come first, and then those that it shares with other commands."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = grouped(
            (_HEADINGS.get(each.name or "", _OWN), row)
            for each in self.get_params(ctx)
            if isinstance(each, click.Option) and (row := each.get_help_record(ctx))
        )
        for heading in filter(rows.__contains__, _SECTIONS):
            with formatter.section(heading):
                formatter.write_dl(rows[heading])
