"""The JSON report: complete and deterministic."""

from msgspec import UNSET, structs

from wheelguard.model.report import Report
from wheelguard.support.inert_json import inert_json


def render(report: Report) -> str:
    fields = structs.asdict(report).items()
    return inert_json({name: value for name, value in fields if name != "attachments" and value is not UNSET})
