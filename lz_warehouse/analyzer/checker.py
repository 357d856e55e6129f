"""Check scripts with Google's parser and analyzer.

Not checked: the text run by EXECUTE IMMEDIATE, OPTIONS names, partitioning rules, CALL's OUT
arguments and CASE statement conditions.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as rpc
from zetasql.wasi._pb2.zetasql.proto import simple_catalog_pb2
from zetasql.wasi._pb2.zetasql.public import function_pb2, type_pb2

from lz_warehouse.analyzer.engine import (
    Engine,
    Proto,
    RejectedError,
    analyzer_options,
    children,
    descendants,
    field_of,
    kind,
    spelled,
    unwrap,
)

_INTEGER_ALIASES = ("INT", "INTEGER", "SMALLINT", "BIGINT", "TINYINT", "BYTEINT")
_IF_NOT_EXISTS = 2
_CONDITION = {"condition": type_pb2.TYPE_BOOL}
_WITHOUT_EXPRESSIONS = """
    Script BeginEndBlock ExceptionHandlerList ExceptionHandler ElseifClauseList RepeatStatement
    CaseStatement WhenThenClauseList WhenThenClause BreakStatement ContinueStatement
    ReturnStatement AssignmentFromStruct
"""
# Control-flow nodes, and the type that each of their expressions must have.
_CONTROL_FLOW: dict[str, dict[str, int]] = {
    "IfStatement": _CONDITION,
    "ElseifClause": _CONDITION,
    "WhileStatement": _CONDITION,
    "UntilClause": _CONDITION,
    "RaiseStatement": {"message": type_pb2.TYPE_STRING},
    "ExecuteImmediateStatement": {"sql": type_pb2.TYPE_STRING},
    **{name: {} for name in _WITHOUT_EXPRESSIONS.split()},
}


def object_key(path: Iterable[str]) -> str:
    """`p.d.t`, p.d.t and d.t all name d.t."""
    return ".".join(".".join(path).split(".")[-2:])


class AnalyzerCatalog:
    """The analyzer's catalog. A dropped table stays: a DROP may be skipped, or come first."""

    def __init__(self, language: Proto) -> None:
        self._language = language
        self.tables: dict[str, dict[str, Proto]] = {}  # each column's type
        self.routines: dict[str, Proto] = {}  # signatures
        self.variables: dict[str, Proto] = {}
        self._mentioned: set[tuple[str, ...]] = set()

    def end_script(self) -> None:
        self.tables = {name: table for name, table in self.tables.items() if "." in name}
        self.routines = {name: routine for name, routine in self.routines.items() if "." in name}
        self.variables, self._mentioned = {}, set()

    def mention(self, node: Proto) -> None:
        """Only objects that a script names are sent to the engine, spelled as it spells them."""
        self._mentioned.update(spelled(n) for n in descendants(node) if kind(n) == "PathExpression")

    def as_proto(self, sql: str) -> Proto:
        """Enough to analyze `sql`. Most statements get a catalog that the engine already holds."""
        text = sql.lower()
        paths = sorted(self._mentioned)
        if not any(object_key(path) in self.tables and path[-1].lower() in text for path in paths):
            paths = [path for path in paths if path[-1].lower() in text]
        root = simple_catalog_pb2.SimpleCatalogProto(name="root")
        root.builtin_function_options.language_options.CopyFrom(self._language)
        for alias in _INTEGER_ALIASES:
            root.named_type.add(name=alias, type={"type_kind": type_pb2.TYPE_INT64})
        for name, variable_type in self.variables.items():
            root.constant.add(name_path=[name], type=variable_type, value={})
        for path in paths:
            name = object_key(path)
            if name in self.tables:
                columns = [{"name": n, "type": t} for n, t in self.tables[name].items()]
                _folder(root, path).table.add(name=path[-1], column=columns)
            elif name in self.routines:
                _folder(root, path).custom_function.add(
                    name_path=path[-1:], group="udf", mode=1, signature=[self.routines[name]]
                )
        return root

    def record(self, statement: Proto) -> None:
        """Take in what an analyzed statement creates or alters."""
        what, name = kind(statement), object_key(field_of(statement, "name_path") or ())
        if name in self.tables and field_of(statement, "create_mode") == _IF_NOT_EXISTS:
            return
        if what == "ResolvedCreateFunctionStmt":
            self.routines[name] = statement.signature
        elif what == "ResolvedAlterTableStmt" and name in self.tables:
            for action in map(unwrap, field_of(statement, "alter_action_list")):
                self._alter(name, action)
        elif name and (columns := field_of(statement, "column_definition_list")):
            self.tables[name] = {column.name: column.type for column in columns}

    def _alter(self, name: str, action: Proto) -> None:
        columns = self.tables[name]
        match kind(action):
            case "ResolvedAddColumnAction":
                columns[action.column_definition.name] = action.column_definition.type
            case "ResolvedDropColumnAction":
                self.tables[name] = {
                    n: t for n, t in columns.items() if n.lower() != action.name.lower()
                }
            case "ResolvedRenameColumnAction":
                self.tables[name] = {
                    action.new_name if n.lower() == action.name.lower() else n: t
                    for n, t in columns.items()
                }
            case "ResolvedAlterColumnSetDataTypeAction":
                columns[field_of(action, "column")] = action.updated_type
            case "ResolvedRenameToAction":
                self.tables[object_key([*name.split(".")[:-1], action.new_path[-1]])] = columns


def _folder(root: Proto, path: tuple[str, ...]) -> Proto:
    for part in path[:-1]:
        known = [each for each in root.catalog if each.name.lower() == part.lower()]
        root = known[0] if known else root.catalog.add(name=part)
    return root


@dataclass(frozen=True, slots=True)
class Problem:
    line: int
    message: str


class Checker:
    """A checker of scripts in turn, which remembers the permanent objects that they create."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._options = analyzer_options(engine.language)
        self._catalog = AnalyzerCatalog(engine.language)
        self._source = b""
        self._problems: list[Problem] = []

    def check(self, sql: str, *, analyze: bool = True) -> list[Problem]:
        self._source, self._problems = sql.encode(), []
        request = rpc.ParseRequest(
            sql_statement=sql, options=self._engine.language, allow_script=True
        )
        try:
            script = self._engine.call("Parse", request, rpc.ParseResponse).parsed_script
        except RejectedError as error:
            return [self._problem(str(error), 0)]
        if analyze:
            self._catalog.mention(script)
            self._visit(script)
            self._catalog.end_script()
        return sorted(self._problems, key=lambda problem: problem.line)

    def _problem(self, message: str, offset: int) -> Problem:
        at = re.search(r" \[at (\d+):\d+\]", message)
        line = self._source.count(b"\n", 0, offset) + (int(at[1]) if at else 1)
        return Problem(line, message.replace(at[0] if at else "", "").split("\n")[0])

    def _reject(self, node: Proto, message: str) -> None:
        self._problems.append(self._problem(message, field_of(node, "parse_location_range").start))

    def _text(self, node: Proto) -> str:
        span = field_of(node, "parse_location_range")
        return self._source[span.start : span.end].decode()

    def _analyze(self, sql: str, target_type: Proto = None) -> Proto:
        request = rpc.AnalyzeRequest(sql_statement=sql, options=self._options)
        if target_type is not None:
            request.options.target_column_types.append(target_type)
        return unwrap(self._engine.analyze(request, self._catalog.as_proto(sql)))

    def _type_of(self, expression: str) -> Proto:
        return self._analyze(f"SELECT {expression}").output_column_list[0].column.type

    def _assign(self, expression: Proto, target_type: Proto) -> None:
        self._analyze(f"SELECT {self._text(expression)}", target_type)

    def _visit(self, node: Proto) -> None:
        try:
            self._statement(node)
        except RejectedError as error:
            self._reject(node, str(error))

    def _statement(self, node: Proto) -> None:
        match kind(node):
            case "StatementList":
                self._statement_list(node)
            case "VariableDeclaration":
                self._declaration(node)
            case "SingleAssignment":
                if (name := node.variable.id_string.lower()) not in self._catalog.variables:
                    raise RejectedError(f"Undeclared variable: {name}")
                self._assign(node.expression, self._catalog.variables[name])
            case "ForInStatement":
                row = self._type_of(f"(SELECT AS STRUCT * FROM ({self._text(node.query)}))")
                self._body(node, {**self._catalog.variables, node.variable.id_string.lower(): row})
            case "CreateProcedureStatement":
                self._procedure(node)
            case "CallStatement":  # analyzing a real CALL aborts this build, so call a function
                self._analyze("SELECT" + self._text(node)[len("CALL") :])
            case what if what in _CONTROL_FLOW:
                self._control_flow(node)
            case _:
                _apply_bigquery_rules(node)
                self._catalog.record(self._analyze(self._text(node)))

    def _statement_list(self, node: Proto) -> None:
        outer, may_declare = dict(self._catalog.variables), node.variable_declarations_allowed
        for statement in map(unwrap, node.statement_list):
            if kind(statement) != "VariableDeclaration":
                may_declare = False
            elif not may_declare:
                self._reject(statement, "DECLARE is allowed only at the start of a block or script")
            self._visit(statement)
        self._catalog.variables = outer

    def _declaration(self, node: Proto) -> None:
        typed = node.HasField("type")
        declared = self._type_of(
            f"CAST(NULL AS {self._text(node.type)})" if typed else self._text(node.default_value)
        )
        if typed and node.HasField("default_value"):
            self._assign(node.default_value, declared)
        for name in node.variable_list.identifier_list:
            self._catalog.variables[name.id_string.lower()] = declared

    def _procedure(self, node: Proto) -> None:
        made = self._analyze(self._text(node))
        made.signature.return_type.kind = function_pb2.ARG_TYPE_FIXED
        made.signature.return_type.type.type_kind = type_pb2.TYPE_BOOL
        self._catalog.routines[object_key(field_of(made, "name_path"))] = made.signature
        arguments = zip(made.argument_name_list, made.signature.argument, strict=True)
        self._body(node, {name.lower(): argument.type for name, argument in arguments})

    def _body(self, node: Proto, variables: dict[str, Proto]) -> None:
        outer, self._catalog.variables = self._catalog.variables, variables
        self._visit(field_of(node, "body"))
        self._catalog.variables = outer

    def _control_flow(self, node: Proto) -> None:
        for child in children(node):
            if kind(child) in _CONTROL_FLOW or kind(child) == "StatementList":
                self._visit(child)
        for field, type_kind in _CONTROL_FLOW[kind(node)].items():
            if node.HasField(field):
                self._assign(getattr(node, field), type_pb2.TypeProto(type_kind=type_kind))


def _apply_bigquery_rules(statement: Proto) -> None:
    """Refuse what GoogleSQL allows and BigQuery does not."""
    for node in descendants(statement):
        if kind(node) == "CastExpression" and field_of(node.type, "type_parameters").parameters:
            raise RejectedError("Parameterized types are not allowed in CAST expressions")
        if kind(node) in ("PrimaryKey", "PrimaryKeyColumnAttribute") and node.enforced:
            raise RejectedError("PRIMARY KEY must be NOT ENFORCED")
