"""The JSON Schema of lz.yaml: as the models declare it, and as an editor needs it."""

import datetime as dt
import json
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel, ByteSize
from pydantic.json_schema import GenerateJsonSchema

from lz.cli.key_options import declared_fields
from lz.reference.writing import UNDESCRIBED
from pipelines.project.document import keys_of
from pipelines.project.file import Project

Node = dict[str, Any]


def _any_of(words: list[Any]) -> str:
    """A pattern for them in any letter case, for which JSON Schema has no flag."""
    spelt = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in str(w)) for w in words)
    return f"^({'|'.join(spelt)})$"


# lz reads every scalar as text and drops empty values. An editor types them as YAML does.
_AS_AN_EDITOR_READS: dict[str, Node] = {
    "array": {"type": ["array", "null"]},
    "boolean": {
        "type": ["boolean", "integer", "string", "null"],
        "minimum": 0,
        "maximum": 1,
        "pattern": _any_of([*"01tfyn", "true", "false", "yes", "no", "on", "off"]),
    },
    "integer": {"type": ["integer", "string", "null"], "pattern": r"^[-+\d_.]+$"},
    "number": {"type": ["number", "string", "null"], "pattern": r"^[-+\d_.eE]+$"},
    "object": {"type": ["object", "null"]},
    "string": {"type": ["string", "number", "boolean", "null"]},
}


class _Described(GenerateJsonSchema):
    """Pydantic's schema, with each key's description and each section's short form."""

    def model_schema(self, schema: Any) -> Node:
        return self._section(super().model_schema(schema), schema["cls"])

    def dataclass_schema(self, schema: Any) -> Node:
        return self._section(super().dataclass_schema(schema), schema["cls"])

    def _section(self, node: Node, section: type) -> Node:
        declared, keys = declared_fields(section), keys_of(section)
        node["properties"] = {
            key: {"description": declared[keys[key][0]][1] or UNDESCRIBED} | node["properties"][key]
            for key in sorted(keys, key=lambda key: list(declared).index(keys[key][0]))
        }
        node["description"] = " ".join((section.__doc__ or UNDESCRIBED).split())
        return node | {"additionalProperties": False, "short": getattr(section, "short_form", ())}

    def nullable_schema(self, schema: Any) -> Node:
        return self.generate_inner(schema["schema"])

    def sort(self, value: Node, parent_key: str | None = None) -> Node:
        return value

    def encode_default(self, dft: Any) -> Any:
        match dft:
            case dt.timedelta(seconds=seconds):
                return f"{seconds // 60}m" if seconds and not seconds % 60 else f"{seconds}s"
            case ByteSize():
                return dft.human_readable(separator=" ").replace(".0 ", " ")
        is_section = isinstance(dft, BaseModel) or is_dataclass(dft)
        return None if is_section else super().encode_default(dft)


def project_schema() -> Node:
    return _Described().generate(Project.__pydantic_core_schema__)


def editor_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | _loosened(
        project_schema()
    )
    return json.dumps(schema, indent=1) + "\n"


def _loosened(given: Node) -> Node:
    node = {key: value for key, value in given.items() if key not in ("title", "format", "short")}
    for key, value in node.items():
        if key in ("$defs", "properties"):
            node[key] = {name: _loosened(each) for name, each in value.items()}
        elif key in ("items", "additionalProperties") and value:
            node[key] = _loosened(value)
        elif key == "anyOf":
            node[key] = [_loosened(each) for each in value]
    node |= _AS_AN_EDITOR_READS.get(node.get("type", ""), {})
    if choices := node.pop("enum", None):
        del node["type"]
        spelt = {"type": "string", "pattern": _any_of(choices)}
        node["anyOf"] = [{"enum": [*choices, None]}, spelt]
    if node.get("default") is None:
        node.pop("default", None)
    if short := given.get("short"):
        return {"anyOf": [node, node["properties"][short[0]]]}
    return node
