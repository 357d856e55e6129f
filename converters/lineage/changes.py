"""The flows of INSERT, UPDATE, DELETE and MERGE."""

from __future__ import annotations

from collections.abc import Iterable

from sqlglot import exp

from converters.lineage.context import Context, Relation, plain
from converters.lineage.flows import Action, Node, Origin, Role, Trait
from converters.lineage.queries import Scope, Tracer
from converters.statements.dml_grammar import (
    Assignment,
    Delete,
    Dml,
    Insert,
    Merge,
    Row,
    Update,
    Upsert,
)
from converters.statements.trees import conjuncts


def trace_change(
    statement: Dml, line: int, context: Context, conditions: Iterable[exp.Expr] = ()
) -> Node:
    """`conditions` choose the records that a load gives the statement."""

    def start(*traits: Trait) -> Tracer:
        tracer = Tracer(context, line)
        tracer.traits.update(traits)
        for condition in conditions:
            tracer.test(condition, Scope())
        return tracer

    match statement:
        case Insert():
            return _insert(statement, start())
        case Update() | Delete():
            return _update(statement, start())
        case Upsert():
            _update(statement.update, start(Trait.MERGE))
            return _insert(statement.insert, start(Trait.MERGE))
    target = context.table(statement.target)
    if statement.assignments or statement.deletes:
        tracer = start(Trait.MERGE)
        values = _assigned(statement.assignments, _merge_scope(statement, tracer), tracer)
        tracer.flow(Action.UPDATE if values else Action.DELETE, target, values)
    if statement.row:
        tracer = start(Trait.MERGE)
        scope = _merge_scope(statement, tracer)
        scope.sources.pop(0)  # a row that matched none has no target to read
        _add_rows(tracer, target, statement.row, _row(statement.row, scope, tracer))
    return target


def _insert(insert: Insert, tracer: Tracer) -> Node:
    target = tracer.context.table(insert.target)
    if insert.logs_errors:
        tracer.traits.add(Trait.LOGS_ERRORS)
    rows = tracer.query(insert.query) if insert.query else _row(insert.row, Scope(), tracer)
    _add_rows(tracer, target, insert.row, rows)
    return target


def _row(row: Row, scope: Scope, tracer: Tracer) -> Relation:
    if len(row.values) == 1 and isinstance(row.values[0], exp.Star):  # GoogleSQL's INSERT ROW
        return scope.sources[-1][2]
    return Relation(tuple(("", tracer.value(v, scope) if v else Origin()) for v in row.values))


def _add_rows(tracer: Tracer, target: Node, row: Row, rows: Relation) -> None:
    listed = None if row.columns is None else tuple(map(plain, row.columns))
    names = tracer.context.columns_of(target) if listed is None else listed
    values = dict(rows.renamed(names).columns)
    for name, given in zip(names or (), row.values, strict=False):
        if given is None:  # it takes its default
            values.pop(name, None)
    tracer.flow(Action.INSERT, target, values)


def _update(statement: Update | Delete, tracer: Tracer) -> Node:
    scope, target = Scope(), tracer.context.table(statement.target)
    for table in (statement.target, *statement.others):
        tracer.add_table(table, scope)
    tracer.reads.discard(target)  # unless a column of it is used
    for condition in conjuncts(statement.condition):
        tracer.test(condition, scope)
    if isinstance(statement, Update):
        tracer.flow(Action.UPDATE, target, _assigned(statement.assignments, scope, tracer))
        return target
    if statement.condition is None or statement.condition == exp.true():
        tracer.traits.add(Trait.ALL_ROWS)
    tracer.flow(Action.DELETE, target, {})
    return target


def _merge_scope(merge: Merge, tracer: Tracer) -> Scope:
    scope = Scope()
    if merge.logs_errors:
        tracer.traits.add(Trait.LOGS_ERRORS)
    for table in (merge.target, merge.using):
        tracer.add_table(table, scope)
    tracer.test(merge.condition, scope, Role.JOINED)
    return scope


def _assigned(assignments: Iterable[Assignment], scope: Scope, tracer: Tracer) -> dict[str, Origin]:
    return {plain(each.column): tracer.value(each.value, scope) for each in assignments}
