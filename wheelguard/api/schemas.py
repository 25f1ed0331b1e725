"""JSON Schemas of the policy and of the report, made from the types that read and write them."""

from typing import Any

import msgspec

from wheelguard.model.release import KINDS
from wheelguard.model.report import ReportDocument
from wheelguard.policy.schema import PolicyFile
from wheelguard.rules import all_rules


def _schema(root: type) -> dict[str, Any]:
    generated = msgspec.json.schema(root)
    definitions = generated["$defs"]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | dict(definitions.pop(root.__name__)) | {"$defs": definitions}


def report_schema() -> dict[str, Any]:
    return _schema(ReportDocument)


def policy_schema() -> dict[str, Any]:
    schema = _schema(PolicyFile)
    definitions = schema["$defs"]
    definitions["Rule"] = {"enum": list(all_rules())}
    definitions["KindOrGlob"] = {"anyOf": [{"enum": list(KINDS)}, {"type": "string", "pattern": "[/*.]"}]}
    for section in (schema, definitions["PackageSection"]):
        section["properties"]["rules"]["propertyNames"] = {"$ref": "#/$defs/Rule"}
    definitions["Waiver"]["properties"]["rule"] = {"$ref": "#/$defs/Rule"}
    entries = {"type": "array", "items": {"$ref": "#/$defs/KindOrGlob"}}
    definitions["Files"]["properties"] = {"deny": entries, "allow": entries}
    return schema
