"""A query's rows as Arrow batches, in the Arrow types that BigQuery's own client gives."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from lz_core.arrow_types import BIGQUERY_TYPES
from lz_warehouse.embedded.execution.evaluator import result_columns
from lz_warehouse.embedded.storage.connection import Connection
from lz_warehouse.embedded.translation.scope import Relation
from lz_warehouse.embedded.types import STRING, Kind, Member, Type, struct_of
from lz_warehouse.embedded.values.casts import cast
from lz_warehouse.embedded.values.python_calls import member_names
from lz_warehouse.embedded.values.value import Value, each_element, let, member_of, quote_name

BATCH_ROWS = 65_536


def stream(relation: Relation, connection: Connection) -> pa.RecordBatchReader:
    columns = result_columns(relation)
    schema = pa.schema([(name, _arrow_type(each.value.type)) for name, each in columns.items()])
    listed = ", ".join(_exported(column.value).sql for column in columns.values())
    sql = f"SELECT {listed} FROM ({relation.sql})"
    source = connection.stream(sql, BATCH_ROWS)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in source:
            arrays = [a.cast(field.type) for a, field in zip(batch.columns, schema, strict=True)]
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _as_struct(range_: Type) -> Type:
    return struct_of(Member("start", range_.item), Member("end", range_.item))


def _arrow_type(type_: Type) -> pa.DataType:
    if type_.kind is Kind.ARRAY:
        return pa.list_(_arrow_type(type_.item))
    if type_.kind is Kind.RANGE:
        return _arrow_type(_as_struct(type_))
    if type_.kind is Kind.STRUCT:
        types = (_arrow_type(member.type) for member in type_.members)
        return pa.struct(zip(member_names(type_), types, strict=True))
    return BIGQUERY_TYPES[type_.kind.name]


def _exported(value: Value) -> Value:
    """A form that Arrow can cast to the final type."""
    if value.type.is_wide:
        return cast(value, STRING, "UTC")
    if value.kind is Kind.ARRAY:
        return each_element(value, _exported)
    return let([value], _named_members) if value.kind in (Kind.STRUCT, Kind.RANGE) else value


def _named_members(value: Value) -> Value:
    is_range = value.kind is Kind.RANGE
    members = []
    for position, name in enumerate(
        member_names(_as_struct(value.type) if is_range else value.type)
    ):
        member = member_of(value, position)
        sql = f"CASE WHEN isfinite({member}) THEN {member} END" if is_range else _exported(member)
        members.append(f"{quote_name(name)} := {sql}")
    return Value(
        f"CASE WHEN {value} IS NOT NULL THEN struct_pack({', '.join(members)}) END", value.type
    )
