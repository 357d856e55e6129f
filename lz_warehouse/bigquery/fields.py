"""Between the API's schema fields, and types as GoogleSQL and Arrow spell them."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from google.cloud.bigquery import SchemaField

from lz_core.arrow_types import BIGQUERY_TYPES
from lz_core.names import identifier, string_literal
from lz_warehouse.interface import Field

_STANDARD_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}


def kind_of(field: Any) -> str:
    kind: str = field.field_type
    return _STANDARD_NAMES.get(kind, kind)


def column_of(field: Any) -> Field:
    return Field(field.name, spelled(field), field.mode != "REQUIRED", field.description or None)


def spelled(field: Any, with_parameters: bool = True) -> str:
    text = kind_of(field)
    if text == "STRUCT":
        members = (f"{identifier(f.name)} {spelled(f, with_parameters)}" for f in field.fields)
        text += f"<{', '.join(members)}>"
    elif text == "RANGE":
        text += f"<{field.range_element_type.element_type}>"
    elif with_parameters and (size := field.max_length or field.precision):
        text += f"({size})" if field.scale is None else f"({size}, {field.scale})"
    return f"ARRAY<{text}>" if field.mode == "REPEATED" else text


def schema_field(column: Field) -> Any:
    """For a loaded column, which is a scalar. A load must leave room for files without it."""
    names = ("precision", "scale") if column.base.endswith("NUMERIC") else ("max_length",)
    sizes = zip(names, (column.precision, column.scale), strict=False)
    return SchemaField(
        column.name, column.base, **{n: size for n, size in sizes if size is not None}
    )


def range_element(field: Any) -> Any:
    return SchemaField("bound", field.range_element_type.element_type)


def arrow_type(field: Any) -> pa.DataType:
    match kind_of(field):
        case "STRUCT":
            single = pa.struct((each.name, arrow_type(each)) for each in field.fields)
        case "RANGE":
            single = pa.struct((end, arrow_type(range_element(field))) for end in ("start", "end"))
        case kind:
            single = BIGQUERY_TYPES.get(kind, pa.string())
    return pa.list_(single) if field.mode == "REPEATED" else single


def view_tail(view: Any) -> str:
    """A view's DDL after its name."""
    columns = ", ".join(identifier(field.name) for field in view.schema)
    return f"({columns}) AS {view.view_query}"


def routine_kind(routine: Any) -> str:
    kinds = {"SCALAR_FUNCTION": "FUNCTION", "TABLE_VALUED_FUNCTION": "TABLE FUNCTION"}
    return kinds.get(routine.type_, str(routine.type_))


def routine_tail(routine: Any, description: str | None = None) -> str:
    """A routine's DDL after its name."""
    arguments = ", ".join(
        f"{each.mode or ''} {identifier(each.name)} {_sql_type(each.data_type)}".lstrip()
        for each in routine.arguments
    )
    described = [f"description = {string_literal(description)}"] if description else []
    if routine.type_ == "PROCEDURE":  # it may name temporary tables, or itself
        options = ", ".join(["strict_mode = FALSE", *described])
        return f"({arguments}) OPTIONS ({options})\n{routine.body}"
    returns = f"RETURNS {_sql_type(routine.return_type)} " if routine.return_type else ""
    return f"({arguments}) {returns}AS (\n{routine.body}\n)" + "".join(
        f" OPTIONS ({option})" for option in described
    )


def _sql_type(type_: Any) -> str:
    if type_ is None:
        return "ANY TYPE"
    if type_.struct_type:
        members = (
            f"{identifier(each.name) if each.name else ''} {_sql_type(each.type)}"
            for each in type_.struct_type.fields
        )
        return f"STRUCT<{', '.join(members)}>"
    element = type_.array_element_type or type_.range_element_type
    return type_.type_kind.value + (f"<{_sql_type(element)}>" if element else "")  # type: ignore[no-any-return]
