"""The tables, routines and variables that the checked scripts have made so far."""

from __future__ import annotations

from collections.abc import Iterable

from zetasql.wasi._pb2.zetasql.proto import simple_catalog_pb2
from zetasql.wasi._pb2.zetasql.public import type_pb2

from lz_warehouse.analyzer.nodes import Proto, descendants, field_of, kind, spelled, unwrap

_INTEGER_ALIASES = ("INT", "INTEGER", "SMALLINT", "BIGINT", "TINYINT", "BYTEINT")
_IF_NOT_EXISTS = 2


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
