"""A digest of the statements that the converter emits for a script."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, replace

from converters.catalog import Catalog
from converters.convert import ConvertOptions, FileStatus, Source, convert_source
from converters.emit.protocol import PART_MARK
from converters.loads.codes import LoadCode
from converters.secrets import PASSWORD_NAME
from converters.sql.codes import SqlCode
from converters.sql.support import support_script
from converters.statements.codes import StatementCode

PREFIX = "sql:"  # the first ledger format's revisions have none, and are of the script's text
_NEUTRAL_NAME = "lz_job"
_LINE = re.compile(r"\blines? \d+")
_OWN_PLACE = re.compile(rf"{_NEUTRAL_NAME}, line \d+")
_PLACE_KEYS = ("place", "line", "lines")
_UNTYPED = (
    SqlCode.UNTYPED_TABLE,
    StatementCode.TARGET_UNKNOWN,
    LoadCode.LOAD_TARGET_UNKNOWN,
    LoadCode.EXPORT_TYPES_UNKNOWN,
)
_TOKEN = re.compile(
    rf"""{re.escape(PART_MARK)}\d+
      | (?P<comment>--[^\n]*|\#[^\n]*|/\*.*?\*/)
      | '{{3}}(?:\\.|[^\\])*?'{{3}} | "{{3}}(?:\\.|[^\\])*?"{{3}}
      | '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" | `(?:\\.|[^`\\])*`
      | \w+ | \S
    """,
    re.DOTALL | re.VERBOSE,
)


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def emitted_revision(source: Source, options: ConvertOptions, catalog: Catalog) -> str:
    """Of the statements, the loads and exports, and the support functions that they call.

    Comments, layout, the script's name and passwords are left out. The catalog takes in the
    tables that the script defines.
    """
    variables = {
        name: f"lz0{name}" if PASSWORD_NAME.fullmatch(name) else value
        for name, value in options.variables.items()
    }
    nameless = replace(source, name=_NEUTRAL_NAME, stem=None)
    file = convert_source(nameless, replace(options, variables=variables), catalog)
    parts: list[object] = [list(_tokens(support_script(file.support)))]
    for name, text in file.outputs.items():
        if name.endswith(".json"):
            parts.append(json.loads(text, object_hook=_without_places))
        elif file.status is FileStatus.BLOCKED:
            parts.append(_LINE.sub("", text).split())  # what was not converted is a comment
        elif name.endswith(".sql"):
            parts.append(list(_tokens(text)))
    # With a table's types unknown here, there is no telling which settings bear on a run.
    if any(each.code in _UNTYPED for each in file.findings):
        parts.append(asdict(options.settings))
    return PREFIX + digest(*parts)


def _tokens(sql: str) -> Iterator[str]:
    return (each[0] for each in _TOKEN.finditer(_OWN_PLACE.sub("", sql)) if not each["comment"])


def _without_places(fields: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if key not in _PLACE_KEYS}
