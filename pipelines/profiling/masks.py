"""Decide which columns of a profile may show no value."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from balance_control.compare.columns import warehouse_column
from balance_control.compare.sides import Side, WarehouseRows
from landing_zone.formats.column_names import name_key
from lz_core.errors import LzError
from lz_warehouse.interface import Field
from pipelines.profiling.columns import ColumnProfile
from pipelines.profiling.tables import End, Join, TableProfile
from pipelines.validation.origins import Origins

# A key of JSON, or an element or attribute of XML. Each comes before its value, so it is
# still there when a text that shows the value has been cut short.
_INNER_NAME = re.compile(r"""("(?:[^"\\]|\\.)*")\s*:|<(?:\w+:)?([\w.-]+)|([\w.-]+)=["']""")
_OF_ANY_PROPERTY = ("record_id", "value")


def masked_columns(
    origins: Origins, tables: Sequence[TableProfile], joins: Sequence[Join], asked: Collection[str]
) -> set[str]:
    """As DATASET.TABLE.COLUMN. Columns that join hold the same values, so they share a mask."""
    known = {name_key(name) for table in tables for c in table.columns for name in _names(c)}
    unknown = [name for name in asked if name_key(name) not in known]
    if unknown and not any(table.subject.are_facts for table in tables):
        raise LzError(f"none of these tables has a column {unknown[0]} to mask")
    compared = (name for each in origins.project.compare.values() for name in each.mask)
    listed, masked = set(map(name_key, (*asked, *compared))), set()
    for table in tables:
        hidden = listed | _sensitive(origins, table)
        if table.subject.are_facts and (listed or origins.has_sensitive_columns):
            hidden.update(map(name_key, _OF_ANY_PROPERTY))
        for column in table.columns:
            if hidden.intersection(map(name_key, _names(column))):
                masked.add(str(End(table, column)))
    pairs = [{str(join.source), str(join.target)} for join in joins]
    while spread := [pair for pair in pairs if len(pair & masked) == 1]:
        masked.update(*spread)
    return masked


def _sensitive(origins: Origins, table: TableProfile) -> set[str]:
    subject = table.subject
    names = [name for column in table.columns for name in _names(column)]
    columns = tuple(warehouse_column(Field(name, "STRING")) for name in names)
    rows = WarehouseRows(origins.workspace.warehouse, subject.name.sql)
    side = origins.masked(Side(str(subject.name), columns, rows))
    return {name_key(n) for n, each in zip(names, side.columns, strict=True) if each.is_sensitive}


def _names(column: ColumnProfile) -> Iterator[str]:
    """Its own, and those inside the two values that a report would show."""
    yield column.name
    for text in (column.lowest, column.highest):
        for key, element, attribute in _INNER_NAME.findall(text or ""):
            with suppress(ValueError):
                yield json.loads(key) if key else element or attribute
