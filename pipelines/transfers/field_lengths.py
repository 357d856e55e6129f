"""Teradata's utilities count a delimited field's length in bytes, and landing in characters."""

from __future__ import annotations

from converters.loads.script import RECORD, input_table
from converters.loads.specs import LoadSpec
from converters.transfer_steps import FileSource
from lz_core.layouts import Delimited, codec_name
from lz_core.names import identifier, string_literal
from lz_core.types import TypeKind
from pipelines.transfers.context import TransferContext, TransferFailedError
from pipelines.transfers.inputs import Inputs

_BYTES = {"utf-8": "BYTE_LENGTH({})", "utf-16-le": "2 * LENGTH({})"}


def refuse_long_fields(spec: LoadSpec, inputs: Inputs, context: TransferContext) -> None:
    """Stop rather than load a record that the utility would refuse."""
    for number, source in enumerate(spec.sources, start=1):
        if isinstance(source, FileSource) and (long_field := _long_field(source)):
            found = context.rows(
                f"SELECT {RECORD}, {long_field} FROM {input_table(number)} AS lz_row\n"
                f"WHERE {long_field} IS NOT NULL ORDER BY 1 LIMIT 1"
            )
            for record, field in found:
                raise TransferFailedError(
                    f"{inputs.place(record)}: the field {field} has more bytes than its length,"
                    " so nothing was loaded: widen the field, or correct the record"
                )


def _long_field(source: FileSource) -> str | None:
    """GoogleSQL for a record's first such field. Fields that come from a table count characters."""
    layout = source.layout
    size = _BYTES.get(codec_name(layout.encoding))
    if not (size and layout.schema and isinstance(layout.format, Delimited)) or source.fields_of:
        return None
    cases = " ".join(
        f"WHEN {size.format(identifier(field.name))} > {field.type.length}"
        f" THEN {string_literal(f'{field.name} {field.type}')}"
        for field in layout.schema.columns
        if field.type.kind is TypeKind.VARCHAR and field.type.length
    )
    return f"CASE {cases} END" if cases else None
