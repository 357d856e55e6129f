"""The parts of the SQL of a load or a delete task, put together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from converters.dispatch import convert_statement
from converters.findings import UntranslatableError
from converters.googlesql.layout import select, subquery, temporary_table, union_all
from converters.googlesql.protocol import Variable
from converters.googlesql.tree import block_of
from converters.loads import clauses, inserts, rounds
from converters.loads.codes import LoadCode
from converters.loads.dml import is_set_based
from converters.loads.error_tables import create_error_table, error_logs
from converters.loads.labels import (
    AppliedStatement,
    fields_named,
    read_actions,
    targets_of,
    ties_rows_together,
)
from converters.loads.operations import INPUT, LoadTarget, ordering_key
from converters.loads.records import PreparedInput, declare_input, fields_in_scope, prepare_input
from converters.loads.script import OUTCOMES, RECORD, REQUEST, Part, input_table
from converters.loads.utilities import RULES
from converters.session import Session
from converters.sql.grammar.parser import parse_query
from converters.sql.translator import Translator
from converters.statements.dml_grammar import DML_WORDS, Insert
from converters.statements.inserts import nestable
from converters.statements.parser import StatementParser
from converters.statements.rows import remember_identity
from converters.transfer_steps import DeleteTask, LoadStep, QuerySource, Utility
from lz_core.names import TableName
from lz_core.schema import Column, Schema
from lz_core.types import TEXT


@dataclass(slots=True)
class LoadSql:
    parts: dict[Part, list[str]] = field(default_factory=lambda: {part: [] for part in Part})
    targets: list[TableName] = field(default_factory=list)
    error_tables: list[TableName] = field(default_factory=list)
    statements_in_request: int = 1
    record_by_record: bool = False


def load_sql(step: LoadStep, session: Session) -> LoadSql:
    sql = LoadSql()
    inputs = [
        prepare_input(each, number, _fields(step, number, sql, session), session, step.line)
        for number, each in enumerate(step.inputs, start=1)
    ]
    texts = [
        text for each in step.inputs for apply in each.applies for text in apply.dml.statements
    ]
    is_dml = all(_is_dml(text, step.line) for text in texts)
    actions = read_actions(step, inputs, session) if is_dml else []
    if actions and _can_be_sets(actions, session):
        _add_sets(sql, targets_of(actions, step, session), inputs, step, session)
        sql.statements_in_request = len(actions)
    elif step.utility is Utility.BTEQ:
        _add_record_loop(sql, texts, inputs[0], step.line, session)
    else:
        message = "this DML joins or reads other rows, or is not an INSERT, UPDATE or DELETE"
        raise UntranslatableError(LoadCode.LOAD_STATEMENT, message, step.line)
    return sql


def _is_dml(text: str, line: int) -> bool:
    parser = StatementParser(text, line)
    parser.locking()
    return parser.word in DML_WORDS


def _can_be_sets(actions: Sequence[AppliedStatement], session: Session) -> bool:
    written = {action.target(session) for action in actions}
    changed = {each.target(session) for each in actions if not isinstance(each.statement, Insert)}
    is_tied = ties_rows_together(written, changed, session)
    return not is_tied and all(is_set_based(action.statement) for action in actions)


def _fields(step: LoadStep, number: int, sql: LoadSql, session: Session) -> tuple[Column, ...]:
    """An input's fields. For a query, also add the statement that fills its input table."""
    source = step.inputs[number - 1].source
    if not isinstance(source, QuerySource):
        fields = source.known_fields or fields_named(step.inputs[number - 1], step.line, session)
        sql.parts[Part.PREPARE].append(declare_input(input_table(number), fields))
        return fields
    into = list(source.schema.columns) if source.schema else None
    tree = parse_query(source.query, step.line)
    query = Translator(session, step.line).query(
        tree, into=into, names=into is None, spooled=into is None
    )
    staging, nested = nestable(query.sql, query.is_recursive)
    sql.parts[Part.PREPARE] += staging
    rows = select([f"ROW_NUMBER() OVER () AS {RECORD}", "*"], subquery(nested))
    sql.parts[Part.PREPARE].append(
        temporary_table(input_table(number), rows, "The records are a query's rows.")
    )
    found = Schema(tuple(output.column or Column(output.name, TEXT) for output in query.columns))
    return (source.schema or found).columns


def _add_sets(
    sql: LoadSql,
    targets: Sequence[LoadTarget],
    inputs: Sequence[PreparedInput],
    step: LoadStep,
    session: Session,
) -> None:
    judge = sql.parts[Part.JUDGE]
    judge += [each.statement for each in inputs if each.statement]
    outcomes = []
    for target in targets:
        sql.targets.append(target.table.rows_name)
        if not target.columns:
            outcomes.append(inserts.copied_outcomes(target))
            sql.parts[Part.APPLY].append(inserts.copy_records(target))
            continue
        if target.only_inserts:
            judge += inserts.judge_inserts(target, RULES[step.utility])
            outcomes.append(inserts.insert_outcomes(target))
            sql.parts[Part.APPLY] += inserts.apply_inserts(target)
        else:
            judge += rounds.judge_in_rounds(target)
            sql.parts[Part.APPLY] += remember_identity(target.table, session)
            outcomes.append(rounds.round_outcomes(target))
            sql.parts[Part.APPLY] += rounds.apply_rounds(target)
            _report_if_serial(target, step.line, session)
        _add_error_tables(sql, target, step, session)
        if not target.table.preserve_rows and session.settings.session_mode != "ansi":
            sql.parts[Part.FINISH].append(f"DELETE FROM {target.name} WHERE TRUE")
    outcomes += filter(None, (each.filtered for each in inputs))
    comment = "What became of each record, for the ledger."
    judge.append(temporary_table(OUTCOMES, union_all(outcomes), comment))


def _report_if_serial(target: LoadTarget, line: int, session: Session) -> None:
    if not ordering_key(target):
        message = f"no key of {target.table.name} keeps its statements' records apart"
        session.report(LoadCode.LOAD_RECORD_BY_RECORD, line, message)


def _add_error_tables(sql: LoadSql, target: LoadTarget, step: LoadStep, session: Session) -> None:
    for log in error_logs(target, step, session):
        if log.table.name not in sql.error_tables:
            sql.error_tables.append(log.table.name)
            sql.parts[Part.PREPARE].append(create_error_table(log.table, session, step.line))
        sql.parts[Part.LOG].append(log.statement)


def _add_record_loop(
    sql: LoadSql, texts: Sequence[str], prepared: PreparedInput, line: int, session: Session
) -> None:
    message = "the request reads other rows than those it changes, so it runs for each record"
    session.report(LoadCode.LOAD_RECORD_BY_RECORD, line, message)
    with fields_in_scope(session, prepared.records.fields, clauses.LOOP_RECORD):
        statements = [convert_statement(text, line, session) for text in texts]
    body = [text for each in statements[:-1] for text in each.statements]
    last = statements[-1]
    counted = f"SET lz_activity = {last.activity_count or 0}"
    body += [*last.before, *filter(None, [last.main]), counted, *last.after]
    pack = f"SELECT * FROM {prepared.records.table}"
    comment = "lz puts the records of each request here in turn."
    sql.parts[Part.PREPARE].append(temporary_table(REQUEST, pack, comment))
    loop = clauses.for_each_record(REQUEST, body)
    block = ["DECLARE lz_activity INT64 DEFAULT 0", loop, "SELECT lz_activity"]
    if any(each.activity_count == Variable.ACTIVITYCOUNT for each in statements):  # macros set it
        block.insert(0, f"DECLARE {Variable.ACTIVITYCOUNT} INT64")
    sql.parts[Part.APPLY].append(block_of(block))
    sql.parts[Part.FINISH] += dict.fromkeys(text for each in statements for text in each.on_commit)
    sql.targets += sorted({name for each in statements for name in each.writes}, key=str)
    sql.record_by_record = True


def delete_task_sql(task: DeleteTask, session: Session) -> LoadSql:
    """A delete task is one DELETE, whose values may come from one record."""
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
