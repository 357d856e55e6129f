"""A fingerprint of a table's columns and rows, in any order, which the warehouse computes."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence
from decimal import Decimal

from lz_core.names import identifier, string_literal
from lz_warehouse.interface import Field, Warehouse

_DIGITS = 18  # of each row's hash, so that it fits an INT64


def fingerprint(warehouse: Warehouse, relation: str, fields: Sequence[Field]) -> str:
    """`relation` is a table's name, or a query in brackets. Only `fields` count."""
    (totals,) = warehouse.run(f"SELECT {_totals(fields)} FROM {relation} AS lz_row")[0].rows
    return _digest(fields, *totals)


def slice_fingerprints(
    warehouse: Warehouse, relation: str, fields: Sequence[Field], key: str, slices: Collection[str]
) -> dict[str, str]:
    """Of the rows for which `key`, an expression over `lz_row`, gives each of these texts."""
    rows = warehouse.run(
        f"SELECT {key}, {_totals(fields)} FROM {relation} AS lz_row "
        f"WHERE {key} IN ({', '.join(map(string_literal, slices))}) GROUP BY 1"
    )[0].rows
    found = {name: totals for name, *totals in rows}
    return {name: _digest(fields, *found.get(name, (0, 0))) for name in slices}


def _totals(fields: Sequence[Field]) -> str:
    values = ", ".join(f"TO_HEX({_as_bytes(field)})" for field in fields)
    hashed = f"TO_HEX(SHA256(ARRAY_TO_STRING([{values}], ',', '-')))"
    # The embedded warehouse reads decimal digits much faster than hexadecimal ones.
    number = f"CAST(TRANSLATE(SUBSTR({hashed}, 1, {_DIGITS}), 'abcdef', '012345') AS INT64)"
    return f"COUNT(*), SUM(CAST({number} AS NUMERIC))"


def _digest(fields: Sequence[Field], rows: int, total: Decimal | None) -> str:
    columns = [(field.name, field.type) for field in fields]
    return hashlib.sha256(repr((columns, rows, int(total or 0))).encode()).hexdigest()


def _as_bytes(field: Field) -> str:
    column = f"lz_row.{identifier(field.name)}"
    if field.base == "BYTES":
        return column
    if field.type == "GEOGRAPHY":
        return f"ST_ASBINARY({column})"
    text = f"TO_JSON_STRING({column})" if field.is_nested else f"CAST({column} AS STRING)"
    return f"CAST({text} AS BYTES)"
