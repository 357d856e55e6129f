"""The page that lists every key of lz.yaml, and the file's JSON Schema."""

import datetime as dt
import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel, ByteSize
from pydantic.json_schema import GenerateJsonSchema

from lz.reference.writing import UNDESCRIBED, declared_fields, document, link, table
from pipelines.project.document import keys_of
from pipelines.project.file import Project

Node = dict[str, Any]

_INTRODUCTION = """\
# lz.yaml

A project is a folder with an `lz.yaml`. `lz init` writes a commented one.

```yaml
name: retail
feeds:
  orders:
    file: incoming/orders_{date:%Y%m%d}.csv
    schema: ddl/orders.sql
    schedule: weekdays
jobs:
  - {script: ddl/tables.btq, once: true}
  - jobs/marts.btq
compare:
  mart.daily_sales:
    expected: exports/{date}/daily_sales.csv
    key: [sale_date, store]
```

- Paths are relative to the file.
- `{date}` is the business date, as `2025-01-31`, and `{date:%Y%m%d}` spells it another way.
- Values are taken as written, so `007` and `1.10` stay text where text is expected.
- A key with no value is the same as no key.
- Where the type is "one or a list", a single value needs no brackets. A feed's or model's columns,
  a schedule and a list of dates may also be written with commas: `key: order_id, line`.
- A duration is a number with `s`, `m`, `h` or `d`, as in `30s`.

A mistake is reported with its place:

```text
lz: lz.yaml, line 12: jobs[2].scrip: unknown key; did you mean script?
```

## Checking it in an editor

`lz init` writes a JSON Schema, `lz.schema.json`, beside the file, and names it in the first line.
An editor that uses the YAML language server then completes keys and marks unknown ones.

```text
# yaml-language-server: $schema=lz.schema.json
```

For an older project, or after an upgrade of lz, run `lz init` in an empty folder and copy the
schema from there. It checks keys and types. Rules that span several keys are checked by lz alone.
"""
_TYPE_WORDS = {
    "boolean": "true or false",
    "date": "date",
    "duration": "duration",
    "integer": "whole number",
    "number": "number",
    "path": "path",
    "string": "text",
}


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
        keys = {name: key for key, (name, _) in keys_of(section).items()}
        node["properties"] = {
            keys[name]: {"description": text or UNDESCRIBED} | node["properties"][keys[name]]
            for name, (_, text) in declared_fields(section).items()
            if name in keys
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
        return (
            None if isinstance(dft, BaseModel) or is_dataclass(dft) else super().encode_default(dft)
        )


def _schema() -> Node:
    return _Described().generate(Project.__pydantic_core_schema__)


def editor_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | _loosened(_schema())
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
        node["anyOf"] = [
            {"enum": [*choices, None]},
            {"type": "string", "pattern": _any_of(choices)},
        ]
    if node.get("default") is None:
        node.pop("default", None)
    if short := given.get("short"):
        return {"anyOf": [node, node["properties"][short[0]]]}
    return node


def page() -> str:
    schema = _schema()
    sections = dict(_sections(schema, "", schema["$defs"], set()))
    headings = {node["title"]: path for path, node in sections.items()}
    blocks = [_INTRODUCTION]
    for path, node in {"": schema, **sections}.items():
        rows = [
            (
                f"`{key}`",
                _type(each, schema["$defs"], headings),
                "Required" if key in node.get("required", ()) else _default(each.get("default")),
                each["description"],
            )
            for key, each in node["properties"].items()
        ]
        heading = f"## `{path}`" if path else "## The top level"
        blocks += [heading, node["description"], table(("Key", "Type", "Default", "Meaning"), rows)]
    return document(*blocks)


def _sections(node: Node, path: str, named: Node, seen: set[str]) -> Iterator[tuple[str, Node]]:
    """Each section at or below a node, with the keys that first lead to it."""
    if (name := node.get("$ref", "").rpartition("/")[2]) and name not in seen:
        seen.add(name)
        if "properties" in (node := named[name]):
            yield path, node
    below = [
        (f"{path}.{key}".lstrip("."), each) for key, each in node.get("properties", {}).items()
    ]
    below += [(path, each) for each in node.get("anyOf", ())]
    below += [(f"{path}[]", node.get("items")), (f"{path}.NAME", node.get("additionalProperties"))]
    for inner_path, inner in below:
        if inner:
            yield from _sections(inner, inner_path, named, seen)


def _type(node: Node, named: Node, headings: dict[str, str]) -> str:
    def words(inner: Node) -> str:
        return _type(inner, named, headings)

    match node:
        case {"$ref": reference}:
            name = reference.rpartition("/")[2]
            return link(headings[name]) if name in headings else words(named[name])
        case {"anyOf": [{"type": "string"}, {"items": {"type": "string"}}]}:
            return "one or a list"
        case {"anyOf": choices}:
            return ", or ".join(map(words, choices))
        case {"enum": choices}:
            return " or ".join(", ".join(f"`{each}`" for each in choices).rsplit(", ", 1))
        case {"items": inner}:
            return f"list of {words(inner)}"
        case {"additionalProperties": inner}:
            return f"mapping to {words(inner)}"
        case {"type": kind}:
            limits = (("from", "minimum"), ("to", "maximum"))
            bounds = [f"{word} {node[key]:,}" for word, key in limits if key in node]
            return " ".join([_TYPE_WORDS[node.get("format", kind)], *bounds])
    return "any value"


def _default(value: object) -> str:
    if value in (None, [], {}):
        return ""
    text = ", ".join(value) if isinstance(value, list) else value
    return f"`{text if isinstance(text, str) else json.dumps(text)}`"
