"""The rows that one SELECT of an APPLY takes from its producer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from converters.lexing.tokens import Token, TokenKind, placeholder, quote_name, split_statements
from converters.tpt.operators import Operator, OperatorKind, file_source, record_format
from converters.tpt.syntax import ListedSchema, Select, SelectItem, TableSchema
from converters.transfer_steps import (
    DateReformat,
    FileSource,
    Input,
    OdbcSource,
    QuerySource,
)
from converters.utilities.clauses import condition_sql, derived_field, value_sql
from converters.utilities.cursor import invalid, unsupported
from converters.utilities.records import Field, schema_of, table_fields
from converters.utilities.script_state import ScriptState
from lz_core.date_formats import DateFormat, FormatError
from lz_core.layouts import Delimited
from lz_core.names import column_name
from lz_core.types import TEXT

QUERY_OPERATORS = (OperatorKind.EXPORT, OperatorKind.SELECTOR)


@dataclass(frozen=True, slots=True)
class ApplySelect:
    """One SELECT of an APPLY."""

    select: Select
    producer: Operator
    fields: tuple[Field, ...]  # empty if the table or query that gives them is not known
    sources: tuple[FileSource | QuerySource | OdbcSource, ...]

    @property
    def items(self) -> tuple[SelectItem, ...]:
        """The select list, with `*` spelled out."""
        line = self.producer.line
        return self.select.items or tuple(
            SelectItem((Token(TokenKind.QUOTED, quote_name(f.name), line),), f.name)
            for f in self.fields
        )


def read_branch(
    select: Select, producer: Operator, target: TableSchema | None, state: ScriptState
) -> ApplySelect:
    """`target` is the table that a file without a schema is shaped like."""
    if producer.kind is OperatorKind.FILE_READER:
        return _file_branch(select, producer, target, state)
    if producer.kind not in (*QUERY_OPERATORS, OperatorKind.ODBC):
        raise invalid(f"a SELECT cannot read from the {producer.kind} operator", producer.line)
    fields = schema_fields(producer, state)
    schema = schema_of(fields, producer.line)
    text = producer.required("SelectStmt")
    if producer.kind is not OperatorKind.ODBC:
        queries = _queries(text, producer)
        return ApplySelect(select, producer, fields, tuple(QuerySource(q, schema) for q in queries))
    if schema is None:
        raise invalid("an ODBC operator needs a schema that lists its columns", producer.line)
    # A connection string holds the password, so only a data source's name is kept.
    data_source = producer.trimmed("DSNName") or placeholder("ODBCDSNName")
    source = OdbcSource(data_source, text.removesuffix(";"), schema)
    return ApplySelect(select, producer, fields, (source,))


def schema_fields(operator: Operator, state: ScriptState) -> tuple[Field, ...]:
    if isinstance(operator.schema, ListedSchema):
        return operator.schema.fields
    if isinstance(operator.schema, TableSchema):
        return _fields_of(operator.schema, state)
    return ()


def _fields_of(table: TableSchema, state: ScriptState) -> tuple[Field, ...]:
    schema = state.table_schema(table.table)
    return table_fields(schema, state.encoding, as_text=table.delimited) if schema else ()


def _queries(text: str, producer: Operator) -> list[str]:
    statements = [statement for statement, _ in split_statements(text, producer.line)]
    if not statements:
        raise invalid(f"the SelectStmt of {producer.name} is empty", producer.line)
    return statements


def _file_branch(
    select: Select, producer: Operator, target: TableSchema | None, state: ScriptState
) -> ApplySelect:
    records = record_format(producer, state)
    schema = producer.schema or target
    table = None
    if isinstance(schema, TableSchema):
        table = schema.table
        as_text = schema.delimited or isinstance(records, Delimited)
        fields = _fields_of(TableSchema(table, as_text), state)
    elif isinstance(schema, ListedSchema):
        fields = schema.fields
    else:
        message = f"list the columns that {producer.name} reads, or take them from a table"
        raise unsupported(message, producer.line)
    source = file_source(producer, records, fields, state)
    return ApplySelect(
        select, producer, fields, (replace(source, fields_of=None if fields else table),)
    )


def selected_fields(branch: ApplySelect, declared: Mapping[str, Field]) -> tuple[Field, ...]:
    """The columns that the branch passes on. A computed one has the type its schema declares."""
    own = {field.name.lower(): field for field in branch.fields}
    fields = []
    for item in branch.items:
        copied = own.get(copied_name(item) or "")
        if own and copied_name(item) and copied is None:
            message = f"the schema of {branch.producer.name} has no column {copied_name(item)}"
            raise invalid(message, item.expression[0].line)
        known = copied or declared.get(item.name.lower()) or Field(item.name, TEXT)
        fields.append(replace(known, name=item.name))
    return tuple(fields)


def copied_name(item: SelectItem) -> str | None:
    """The lower-case name of the column that an item merely passes on."""
    first = item.expression[0]
    is_name = first.kind in (TokenKind.WORD, TokenKind.QUOTED) and first.key != "NULL"
    return first.value.lower() if is_name and len(item.expression) == 1 else None


def item_sql(
    item: SelectItem, branch: ApplySelect, declared: Mapping[str, Field], prefix: str
) -> str:
    if name := copied_name(item):
        return prefix + quote_name(name)
    sql = value_sql(item.expression, branch.fields, prefix)
    field = declared.get(item.name.lower())
    return f"CAST({sql} AS {field.type})" if field else sql


def branch_inputs(
    branch: ApplySelect, names: Sequence[str], declared: Mapping[str, Field]
) -> list[Input]:
    """The branch's inputs, with nothing to apply yet. `names` are the first branch's columns."""
    items = branch.items
    if names and items and len(names) != len(items):
        raise invalid("the SELECTs of a UNION ALL differ in their columns", branch.producer.line)
    derived = tuple(
        derived_field(name, item_sql(item, branch, declared, ":"))
        for name, item in zip(names or [item.name for item in items], items, strict=False)
        if copied_name(item) != name.lower()
    )
    where = branch.select.where
    condition = condition_sql(where, branch.fields) if where else None
    reformats = tuple(_reformats(branch))
    return [Input(source, (), derived, condition, reformats=reformats) for source in branch.sources]


def _reformats(branch: ApplySelect) -> list[DateReformat]:
    line = branch.producer.line
    return [
        DateReformat(
            column_name(field.name),
            _date_pattern(field.date_formats[0], line, reading=True),
            _date_pattern(field.date_formats[1], line, reading=False),
        )
        for field in branch.fields
        if field.date_formats
    ]


def _date_pattern(pattern: str, line: int, *, reading: bool) -> str:
    """A VARDATE's FORMATIN or FORMATOUT in GoogleSQL's format elements."""
    refusal = unsupported(f"the VARDATE format {pattern}: reformat the value in the DML", line)
    try:
        form = DateFormat.parse(pattern, any_separator=True)
    except FormatError:
        raise refusal from None
    if any(part == "%z" or part.isalpha() for part in form.parts):
        raise refusal  # a column's FORMAT has zones and letters, and a VARDATE has neither
    return form.strftime.replace("%S", "%E*S") if reading and form.fraction else form.bigquery
