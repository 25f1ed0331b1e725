"""The JSON report: complete and deterministic."""

from wheelguard.model.report import Report
from wheelguard.support.inert_json import inert_json


def render(report: Report) -> str:
    return inert_json(
        {name: getattr(report, name) for name in report.__struct_fields__ if name != "attachments"}
    )
