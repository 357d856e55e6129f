"""The page that lists every key of lz.yaml."""

import json
from collections.abc import Iterator

from lz.reference.json_schema import Node, project_schema
from lz.reference.writing import document, link, table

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
_TYPE_WORDS = {"boolean": "true or false", "integer": "whole number", "string": "text"}


def page() -> str:
    schema = project_schema()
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
    keys = node.get("properties", {})
    below = [(f"{path}.{key}".lstrip("."), each) for key, each in keys.items()]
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
            return " ".join([node.get("format") or _TYPE_WORDS.get(kind) or kind, *bounds])
    return "any value"


def _default(value: object) -> str:
    if value in (None, [], {}):
        return ""
    text = ", ".join(value) if isinstance(value, list) else value
    return f"`{text if isinstance(text, str) else json.dumps(text)}`"
