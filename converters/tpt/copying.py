"""An APPLY from files or ODBC to a file. The rows pass through a volatile table, in order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from converters.job import FailureRule, Request, Statement, Step
from converters.lexing.tokens import quote_name
from converters.tpt.exporting import file_export
from converters.tpt.operators import Operator
from converters.tpt.producers import QUERY_OPERATORS, ApplySelect, branch_inputs, selected_fields
from converters.transfer_steps import Apply, Dml, LoadStep, Utility
from converters.utilities.cursor import unsupported
from converters.utilities.fields import Field
from converters.utilities.script_state import ScriptState

_TABLE = "lz_copied"
_LONGEST_TEXT = 32_000


def copy_steps(
    writer: Operator,
    branches: Sequence[ApplySelect],
    declared: Mapping[str, Field],
    on_failure: FailureRule,
    state: ScriptState,
    line: int,
) -> list[Step]:
    fields = selected_fields(branches[0], declared)
    if not fields:
        raise unsupported("a copy to a file needs a schema whose columns are known", line)
    if any(b.producer.kind in QUERY_OPERATORS and b.producer.number("OutLimit") for b in branches):
        raise unsupported("OutLimit beside UNION ALL: use TOP in the SelectStmt", line)
    names = [field.name for field in fields]
    columns = ", ".join(map(quote_name, names))
    values = ", ".join(f":{quote_name(name)}" for name in names)
    applies = (Apply(Dml((f"INSERT INTO {_TABLE} ({columns}) VALUES ({values})",))),)
    inputs = tuple(
        replace(each, applies=applies)
        for branch in branches
        for each in branch_inputs(branch, names, declared)
    )
    create = (
        f"CREATE MULTISET VOLATILE TABLE {_TABLE} (lz_place BIGINT GENERATED ALWAYS AS IDENTITY, "
        f"{', '.join(map(_column, fields))}) NO PRIMARY INDEX ON COMMIT PRESERVE ROWS"
    )
    query = f"SELECT {columns} FROM {_TABLE} ORDER BY lz_place"
    return [
        Request(line, (Statement(line, create),), on_failure),
        LoadStep(line, Utility.TPT_INSERTER, inputs),
        file_export(writer, (query,), fields, state, line),
        Request(line, (Statement(line, f"DROP TABLE {_TABLE}"),), on_failure),
    ]


def _column(field: Field) -> str:
    type_ = field.type
    if type_.is_text:
        type_ = replace(type_, length=type_.length or _LONGEST_TEXT)
    return f"{quote_name(field.name)} {type_}" + " CHARACTER SET UNICODE" * type_.is_text
