"""ALTER. The actions of one statement take effect together, or not at all."""

from __future__ import annotations

from dataclasses import replace

from lz_core.names import TableName
from lz_warehouse.embedded.execution import table_rules as rules
from lz_warehouse.embedded.execution.definitions import Definer, check_kind, entry_name, missing
from lz_warehouse.embedded.storage.entries import Entry, EntryKind, StoredColumn
from lz_warehouse.embedded.syntax.statements import Alter, Alteration, ColumnDefinition
from lz_warehouse.embedded.types import NUMBER_KINDS, Kind, Type, declared_digits
from lz_warehouse.embedded.values.casts import cast, held_as
from lz_warehouse.embedded.values.coercion import widens
from lz_warehouse.embedded.values.value import Value
from lz_warehouse.interface import QueryError

_ON_ANY_OBJECT = ("SET OPTIONS", "SET COLUMN OPTIONS")
_ALL_DIGITS = {Kind.INT64: (19, 0), Kind.NUMERIC: (38, 9), Kind.BIGNUMERIC: (77, 38)}


def alter(statement: Alter, definer: Definer) -> None:
    kind = EntryKind(statement.what)
    name = entry_name(kind, statement.name)
    entry = definer.existing(kind, name)
    if entry is None:
        if statement.if_present:
            return
        raise missing(kind, name)
    check_kind(entry, kind)
    edit = _Edit(entry, definer)
    for alteration in statement.alterations:
        if entry.kind is not EntryKind.TABLE and alteration.verb not in _ON_ANY_OBJECT:
            raise QueryError(f"{alteration.verb} is not supported on {entry.full_name}")
        edit.apply(alteration)
    if entry.columns:
        rules.check_columns(edit.entry.columns, definer.scope)
    definer.catalog.change([entry], [edit.entry], edit.statements)


class _Edit:
    def __init__(self, entry: Entry, definer: Definer) -> None:
        self.entry, self._definer = entry, definer
        self.statements: list[str] = []

    def apply(self, action: Alteration) -> None:
        if action.verb == "SET OPTIONS":
            self.entry = self._definer.with_options(self.entry, action.options)
        elif action.verb == "RENAME TO":
            self._rename(TableName(self.entry.name.dataset, action.subject))
        elif action.verb == "DROP KEY":
            self._drop_key(action.subject or "pk$", action.guarded)
        elif action.key:
            if not (action.guarded and any(k.name == action.key.name for k in self.entry.keys)):
                self.entry = rules.with_key(self.entry, action.key, self._definer.catalog)
        elif action.verb == "ADD COLUMN" and action.column:
            self._add(action.column, action.guarded)
        elif self.entry.column(action.subject) or not action.guarded:
            old = rules.existing_column(self.entry, action.subject)
            new = self._changed(old, action)
            columns = (new if column is old else column for column in self.entry.columns)
            self.entry = replace(self.entry, columns=tuple(filter(None, columns)))

    def _physically(self, action: str) -> None:
        self.statements.append(
            f"ALTER TABLE {self._definer.catalog.physical_name(self.entry)} {action}"
        )

    def _rename(self, name: TableName) -> None:
        if taken := self._definer.existing(EntryKind.TABLE, name):
            raise QueryError(f"Already Exists: Table {taken.full_name}")
        self.entry = replace(self.entry, name=name)

    def _drop_key(self, name: str, guarded: bool) -> None:
        keys = tuple(key for key in self.entry.keys if key.name.lower() != name.lower())
        if len(keys) == len(self.entry.keys) and not guarded:
            raise QueryError(f"Constraint {name} does not exist in table {self.entry.full_name}")
        self.entry = replace(self.entry, keys=keys)

    def _add(self, given: ColumnDefinition, guarded: bool) -> None:
        if self.entry.column(given.name):
            if guarded:
                return
            raise QueryError(f"Column already exists: {given.name}")
        if given.required:
            raise QueryError("Cannot add required fields to an existing schema")
        if given.default:
            raise QueryError(
                "Add field with default value to an existing table schema is not supported"
            )
        column = rules.stored_column(given, self._definer.scope, self._definer.evaluator)
        self.entry = replace(self.entry, columns=(*self.entry.columns, column))
        self._physically(f"ADD COLUMN {column.physical_name} {column.type.physical}")

    def _changed(self, old: StoredColumn, action: Alteration) -> StoredColumn | None:
        given = action.column or ColumnDefinition(old.name, None)
        match action.verb:
            case "DROP COLUMN":
                self._check_unused(old)
                self._physically(f"DROP COLUMN {old.physical_name}")
                return None
            case "RENAME COLUMN":
                self._check_unused(old)
                new = replace(old, name=given.name)
                self._physically(f"RENAME COLUMN {old.physical_name} TO {new.physical_name}")
                return new
            case "DROP NOT NULL":
                self._physically(f"ALTER COLUMN {old.physical_name} DROP NOT NULL")
                return replace(old, required=False)
            case "SET DEFAULT":
                return replace(old, default=given.default)
            case "SET TYPE" if given.type:
                return self._retyped(old, given.type)
        scope, evaluator = self._definer.scope, self._definer.evaluator
        options = rules.merged_options(
            old.options, action.options, rules.COLUMN_OPTIONS, scope, evaluator
        )
        return replace(old, options=options)

    def _check_unused(self, column: StoredColumn) -> None:
        entry = self.entry
        used = [entry.partition_column, *entry.cluster, *(n for k in entry.keys for n in k.columns)]
        if column.name.lower() in (name.lower() for name in used if name):
            raise QueryError(
                f"Column {column.name} cannot be dropped or renamed: it is used for partitioning, "
                "clustering or a key"
            )

    def _retyped(self, old: StoredColumn, type_: Type) -> StoredColumn:
        if not holds(type_, old.type):
            raise QueryError(
                "ALTER TABLE ALTER COLUMN SET DATA TYPE requires that the existing column type "
                f"({old.type}) is assignable to the new type ({type_})"
            )
        value = held_as(cast(Value(old.physical_name, old.type.plain), type_.plain, "UTC"), type_)
        self._physically(f"ALTER COLUMN {old.physical_name} TYPE {type_.physical} USING {value}")
        return replace(old, spelled_type=str(type_))


def holds(wide: Type, narrow: Type) -> bool:
    """Whether a column of one type can take every value of a column of the other."""
    if wide != narrow and not (narrow.kind in NUMBER_KINDS and widens(narrow, wide)):
        return False
    if not wide.parameters:
        return True
    if not wide.is_decimal:
        return bool(narrow.parameters) and narrow.parameters <= wide.parameters
    needed = declared_digits(narrow.parameters or _ALL_DIGITS[narrow.kind])
    given = declared_digits(wide.parameters)
    return needed.whole <= given.whole and needed.scale <= given.scale
