"""JSON Schemas of the policy and of the report, made from the types that read and write them."""

from typing import Any

import msgspec

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.release import KINDS
from wheelguard.model.report import ReportDocument
from wheelguard.policy.validation import PolicyFile

_CHECK_NAME = {"enum": sorted(CATALOGUE.checks)}


def _schema(root: type) -> dict[str, Any]:
    generated = msgspec.json.schema(root)
    definitions = generated["$defs"]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | dict(definitions.pop(root.__name__)) | {"$defs": definitions}


def report_schema() -> dict[str, Any]:
    """The JSON Schema of what `render(report, "json")` gives."""
    schema = _schema(ReportDocument)
    result = schema["$defs"]["Result"]["properties"]
    result["checks"] = {"type": "object", "propertyNames": _CHECK_NAME} | result["checks"]
    result["unfinished"]["items"] = _CHECK_NAME
    return schema


def policy_schema() -> dict[str, Any]:
    """The JSON Schema of a policy file, for editors."""
    schema = _schema(PolicyFile)
    definitions = schema["$defs"]
    definitions["Rule"] = {"enum": list(CATALOGUE.rules)}
    definitions["KindOrGlob"] = {"anyOf": [{"enum": list(KINDS)}, {"type": "string", "pattern": "[/*.]"}]}
    for section in (schema, definitions["PackageSection"]):
        section["properties"]["rules"]["propertyNames"] = {"$ref": "#/$defs/Rule"}
        section["properties"]["require"]["items"] = _CHECK_NAME
    definitions["Waiver"]["properties"]["rule"] = {"$ref": "#/$defs/Rule"}
    entries = {"type": "array", "items": {"$ref": "#/$defs/KindOrGlob"}}
    definitions["Files"]["properties"] = {"deny": entries, "allow": entries}
    return schema
