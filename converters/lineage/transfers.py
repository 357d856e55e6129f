"""The flows of loads and exports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PureWindowsPath

from sqlglot import exp

from converters.job import Step
from converters.lineage.context import Context, Relation, plain
from converters.lineage.flows import ANY, Action, Node, NodeKind, Origin
from converters.lineage.queries import Scope, Tracer
from converters.lineage.statements import (
    failure_as_gap,
    through_views,
    trace_change,
    trace_statement,
)
from converters.loads.error_tables import error_table_names
from converters.loads.labels import insert_of_all
from converters.statements.dml_grammar import DML_WORDS, read_dml
from converters.statements.parser import StatementParser
from converters.transfer_steps import (
    DeleteTask,
    ExportStep,
    FileSource,
    Input,
    LoadStep,
    OdbcSource,
    QuerySource,
    TransferStep,
)
from lz_core.layouts import RecordLayout
from lz_core.names import TableName

_LOADED_TABLE = re.compile(
    r"""(?:\s*APPLY)?[\s(']*(?:INS(?:ERT)?\s+INTO|MERGE\s+INTO|UPDATE)\s+
        (?:"?(?P<database>[\w${}]+)"?\.)?"?(?P<table>[\w${}]+)""",
    re.IGNORECASE | re.VERBOSE,
)


def trace_transfer(step: TransferStep, context: Context) -> None:
    if isinstance(step, ExportStep):
        _export(step, context)
    elif isinstance(step, DeleteTask):
        fields = _with_fields(step.source, step.line, context) if step.source else context
        trace_statement(step.statement, step.line, fields)
    else:
        targets: list[Node] = []
        for load_input in step.inputs:
            with failure_as_gap("", step.line, context):
                targets += _load(load_input, step.line, context)
        with failure_as_gap("", step.line, context):
            _error_tables(step, targets, context)


def file_layouts(steps: Iterable[Step]) -> dict[str, list[tuple[str, ...]]]:
    """An exported file's fields take the names that the loads of that file give them."""
    layouts: dict[str, list[tuple[str, ...]]] = {}
    inputs = (each for step in steps if isinstance(step, LoadStep) for each in step.inputs)
    for source in (each.source for each in inputs):
        if isinstance(source, FileSource) and source.known_fields:
            names = tuple(plain(field.name) for field in source.known_fields)
            layouts.setdefault(_file_name(source.path), []).append(names)
    return layouts


def trace_unread_loads(context: Context) -> None:
    """A load that cannot be read, as one with an INMOD, still orders the jobs after it."""
    written = {flow.target for flow in context.lineage.jobs[context.job]}
    for line, text in enumerate(context.lines, 1):
        if found := _LOADED_TABLE.match(text):
            table = context.node(context.session.table_name(found["database"], found["table"]))
            if table not in written:
                written.add(table)
                Tracer(context, line).flow(Action.INSERT, table, {ANY: Origin()})


def _file_name(path: str) -> str:
    """By name alone, as `lz run` finds it: one job's export is often another's input."""
    return PureWindowsPath(path).name or path


def _file(path: str, context: Context) -> Node:
    return context.data_file(_file_name(path))


def _export(step: ExportStep, context: Context) -> None:
    file = _file(step.path, context)
    schema = step.format.schema if isinstance(step.format, RecordLayout) else None
    own = [tuple(map(plain, schema.names))] if schema else []
    for query in step.queries:
        line = _line_of(query, step.line, context)
        with failure_as_gap(query, line, context):
            tracer = Tracer(context, line)
            rows = tracer.query(StatementParser(query, line).query())
            layouts = context.layouts.get(file.name, []) if not file.job else []
            if len(rows.columns) == 1 and layouts:  # one text holds all the fields
                rows = rows.renamed(None)
            named = [rows.renamed(names) for names in layouts or own] or [rows]
            values = Relation(tuple(column for each in named for column in each.columns)).by_name()
            tracer.flow(Action.EXPORT, file, values, by_name=rows.names is None and not layouts)


def _with_fields(
    source: FileSource | QuerySource | OdbcSource, line: int, context: Context
) -> Context:
    if isinstance(source, QuerySource):
        tracer = Tracer(context, line)
        rows = tracer.query(StatementParser(source.query, line).query())
        if source.schema:
            rows = rows.renamed(list(map(plain, source.schema.names)))
        node = Node(NodeKind.TEMPORARY, f"records_{line}", context.job)
        tracer.fill(Action.INSERT, node, rows)
        return replace(context, parameters=Relation.stored(node, rows.names), parameter_source=node)
    if isinstance(source, OdbcSource):
        node = Node(NodeKind.SOURCE, context.secrets.hide(source.data_source))
    else:
        node = _file(source.path, context)
        if source.is_file_list:
            context.gap(line, f"it loads whichever files {node.name} lists")
    names = tuple(plain(field.name) for field in source.known_fields)
    return replace(context, parameters=Relation.stored(node, names), parameter_source=node)


def _line_of(sql: str, line: int, context: Context) -> int:
    """A step knows its own line, but not those of the statements that it was given."""
    first = sql.partition("\n")[0].partition("'")[0].strip()
    lines = context.lines if context.file == context.job and first else ()
    starts = [number for number, text in enumerate(lines, 1) if first in text]
    return min(starts, key=lambda start: abs(start - line), default=line)


def _load(load_input: Input, start: int, outer: Context) -> list[Node]:
    context = _with_fields(load_input.source, start, outer)
    derived = tuple(
        (plain(each.name), Tracer(context, start).value(_parsed(each.expression, start), Scope()))
        for each in load_input.derived
    )
    context.parameters = Relation((*derived, *context.parameters.columns))
    source = load_input.source
    fields = () if isinstance(source, QuerySource) else source.known_fields
    targets = []
    for apply in load_input.applies:
        texts = filter(None, (load_input.condition, apply.condition))
        conditions = [_parsed(text, start) for text in texts]
        for text in apply.dml.statements:
            line = _line_of(text, start, context)
            with failure_as_gap(text, line, context):
                parser = StatementParser(text, line)
                parser.locking()
                if parser.word not in DML_WORDS:
                    trace_statement(text, line, context)
                    continue
                statement = insert_of_all(text, fields, line, context.session) or read_dml(parser)
                statement = through_views(statement, context)
                targets.append(trace_change(statement, line, context, conditions))
    return targets


def _parsed(text: str, line: int) -> exp.Expr:
    return StatementParser(text, line).expression()


def _error_tables(step: LoadStep, targets: list[Node], context: Context) -> None:
    for position, target in enumerate(dict.fromkeys(targets), 1):
        dataset, _, name = target.name.rpartition(".")
        table = TableName(dataset or None, name)
        for errors in error_table_names(table, position, step, context.session):
            Tracer(context, step.line).flow(Action.REJECT, context.node(errors), {})
