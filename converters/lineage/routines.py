"""The flows of macros and procedures. Their parameters and variables are their columns."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from converters.catalog import RoutineKind
from converters.job import Statement
from converters.lineage.context import Context, Relation, plain
from converters.lineage.flows import Action, Item, Node, NodeKind, Origin, Role, Trait
from converters.lineage.queries import Scope, Tracer
from converters.lineage.statements import failure_as_gap, trace_statement
from converters.routines import syntax as st
from converters.routines.constant_propagation import Template, known_texts
from converters.routines.definitions import CREATE_STARTS, read_body, read_heading
from converters.routines.grammar import BodyParser
from converters.statements.parser import StatementParser, resolve_permanent

_MAY_BE_ROUTINE = re.compile(
    r"\b(?:MACRO|PROCEDURE|FUNCTION|CM|CALL|EXEC|EXECUTE)\b", re.IGNORECASE
)


def trace_routine_or_statement(text: str, line: int, context: Context) -> None:
    if not _MAY_BE_ROUTINE.search(text):
        trace_statement(text, line, context)
        return
    with failure_as_gap("", line, context):
        parser = BodyParser(text, line, context.session)
        parser.locking()
        start = parser.at_phrase(*CREATE_STARTS)
        if start and start.endswith("FUNCTION"):  # it can read no table
            parser.accept_phrase(start)
            name = resolve_permanent(parser.table_name(), context.session)
            Tracer(context, line).flow(Action.CREATE, Node(NodeKind.ROUTINE, str(name)), {})
        elif start:
            _define(parser, text, line, context)
        elif parser.accept_any(("CALL", "EXEC", "EXECUTE")):
            _call(parser, Tracer(context, line))
        else:
            trace_statement(text, line, context)


def _define(parser: BodyParser, text: str, line: int, outer: Context) -> None:
    routine = read_heading(parser, outer.session)[1]
    node = Node(NodeKind.ROUTINE, str(routine.name))
    Tracer(outer, line).flow(Action.CREATE, node, {})
    session = replace(outer.session, volatile=dict(outer.session.volatile))
    context = replace(outer, session=session, routine=node, parameter_source=node, rows={})
    with failure_as_gap(text, line, context):
        body = read_body(routine, parser)
        declared = (s.action for s in st.walk([body]) if isinstance(s.action, st.DeclareVariables))
        columns = [each.column for each in routine.parameters]
        columns += (column for declaration in declared for column in declaration.columns)
        if columns:
            context.parameters = Relation.stored(node, (plain(each.name) for each in columns))
        context.has_variables = routine.kind is RoutineKind.PROCEDURE
        _Body(node, body, context).trace()


def _call(parser: BodyParser, tracer: Tracer) -> None:
    def argument() -> tuple[str | None, exp.Expr | None]:
        name = plain(parser.name()) if parser.at_name and parser.peek() == "=" else None
        parser.accept_any(("=", "?"))
        return name, None if parser.at_item_end else parser.expression()

    context = tracer.context
    name = resolve_permanent(parser.table_name(), context.session)
    node, routine = Node(NodeKind.ROUTINE, str(name)), context.session.catalog.find_routine(name)
    arguments = parser.bracketed(argument) if parser.at("(") else []
    values, outputs = {}, {}
    parameters = routine.parameters if routine else ()
    for parameter, (named, tree) in zip(parameters, arguments, strict=False):
        own = named or plain(parameter.column.name)
        if tree is not None and parameter.mode != "OUT":
            values[own] = tracer.value(tree, Scope())
        if tree is not None and parameter.mode != "IN":
            outputs[plain(tree.name)] = Origin({Item(node, own): Role.COPIED})
    tracer.flow(Action.CALL, node, values)
    if outputs and context.routine:
        Tracer(context, tracer.line).flow(Action.ASSIGN, context.routine, outputs)


class _Body:
    def __init__(self, node: Node, body: st.Step, context: Context) -> None:
        self._node, self._body, self._context = node, body, context
        self._texts = known_texts(body)
        self._cursors: dict[str, Relation] = {}

    def trace(self) -> None:
        for step in st.walk([self._body]):
            with failure_as_gap("", step.line, self._context):
                self._step(step, Tracer(self._context, step.line))

    def _step(self, step: st.Step, tracer: Tracer) -> None:
        match step.action:
            case st.Sql(statement):
                trace_routine_or_statement(statement.text, statement.line, self._context)
            case st.SelectInto(query, targets):
                self._assign(targets, _rows(query, tracer), tracer)
            case st.Assign(targets, trees):
                rows = Relation(tuple(("", tracer.value(tree, Scope())) for tree in trees))
                self._assign(targets, rows, tracer)
            case st.DeclareVariables(columns, default) if default:
                origin = tracer.value(default, Scope())
                tracer.flow(Action.ASSIGN, self._node, {plain(c.name): origin for c in columns})
            case st.DeclareCursor(_, query, _, True) if query:
                trace_statement(query.text, query.line, self._context)
            case st.DeclareCursor(name, query) if query:
                self._cursors[name] = self._cursor(query, tracer)
            case st.ForLoop(row=row, query=query):
                self._context.rows[row] = self._cursor(query, tracer)
            case st.Fetch(cursor, targets) if cursor in self._cursors:
                self._assign(targets, self._cursors[cursor], tracer)
            case st.Branch(arms):
                self._test((condition for condition, _ in arms), tracer)
            case st.Loop(while_=before, until=after):
                self._test(filter(None, (before, after)), tracer)
            case st.Execute() | st.Open() if step in self._texts:
                for template in self._texts[step]:
                    self._dynamic(template, step.line)

    def _assign(self, targets: Iterable[str], rows: Relation, tracer: Tracer) -> None:
        values = rows.renamed(list(map(plain, targets))).by_name()
        tracer.flow(Action.ASSIGN, self._node, values)

    def _cursor(self, query: Statement, tracer: Tracer) -> Relation:
        rows = _rows(query, tracer)
        tracer.traits.add(Trait.CURSOR)
        tracer.flow(Action.ASSIGN, self._node, {})
        return rows

    def _test(self, conditions: Iterable[exp.Expr], tracer: Tracer) -> None:
        for condition in conditions:
            tracer.test(condition, Scope())
        tracer.flow(Action.CHECK, self._node, {})

    def _dynamic(self, template: Template, line: int) -> None:
        """What only a run knows is left as a variable, so the rest can be followed."""
        text = "".join(part if isinstance(part, str) else _variable(part) for part in template)
        if "${" in re.sub(r"'[^']*'", "", text):
            self._context.gap(line, "some of this statement's text exists only at run time")
        if not text.lstrip().startswith("${"):
            one_line = text if "--" in text else text.replace("\n", " ")
            trace_routine_or_statement(one_line, line, self._context)


def _rows(query: Statement, tracer: Tracer) -> Relation:
    return tracer.query(StatementParser(query.text, query.line).query())


def _variable(tree: exp.Expr) -> str:
    found = tree.find(exp.Column, exp.Placeholder)
    name = re.sub(r"\W", "_", found.name) if found else "value"
    return f"${{{name}}}"
