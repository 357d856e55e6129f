"""A delete task: one DELETE, whose values may come from one record."""

from __future__ import annotations

from converters.dispatch import convert_statement
from converters.googlesql.layout import select, temporary_table
from converters.googlesql.tree import block_of
from converters.loads import clauses
from converters.loads.load_sql import LoadSql
from converters.loads.operations import INPUT
from converters.loads.records import declare_input, fields_in_scope
from converters.loads.script import OUTCOMES, RECORD, Part, input_table
from converters.session import Session
from converters.transfer_steps import DeleteTask


def delete_task_sql(task: DeleteTask, session: Session) -> LoadSql:
    sql, records = LoadSql(), input_table(1)
    fields = task.source.known_fields if task.source else ()
    once = temporary_table(records, f"SELECT 1 AS {RECORD}", "The task runs once.")
    sql.parts[Part.PREPARE].append(declare_input(records, fields) if task.source else once)
    with fields_in_scope(session, fields, clauses.LOOP_RECORD):
        delete = convert_statement(task.statement, task.line, session)
    sql.targets += delete.writes
    outcomes = select(
        [
            f"{RECORD}, {RECORD} AS lz_turn, 'applied' AS lz_outcome",
            f"{clauses.NO_ERROR} AS lz_error, 0 AS lz_rows, -1 AS lz_sign",
        ],
        f"{records} AS {INPUT}",
    )
    sql.parts[Part.JUDGE].append(
        temporary_table(OUTCOMES, outcomes, "What became of the record, for the ledger.")
    )
    body = [
        *delete.before,
        *filter(None, [delete.main]),
        "SET lz_deleted = @@row_count",
        *delete.after,
        f"UPDATE {OUTCOMES} SET lz_rows = lz_deleted WHERE TRUE",
    ]
    loop = clauses.for_each_record(records, body)
    sql.parts[Part.APPLY].append(block_of(["DECLARE lz_deleted INT64", loop]))
    return sql
