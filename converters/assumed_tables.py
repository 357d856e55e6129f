"""The DDL assumed for a table whose database is a variable, and a fingerprint to check it by."""

from __future__ import annotations

import hashlib
from dataclasses import replace

from converters.catalog import Catalog, Lifetime, Table
from converters.statements.record import column_description, table_description
from lz_core.names import FormerName, TableName


class AssumedTables:
    """The definitions that one script has borrowed, such as sales.orders' for ${DB}.orders."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._found: dict[TableName, Table | None] = {}

    def find(self, name: TableName) -> Table | None:
        if "${" not in (name.dataset or "") or "${" in name.name:
            return None
        if name not in self._found:
            self._found[name] = self._borrowed(name)
        return self._found[name]

    @property
    def fingerprints(self) -> dict[str, str]:
        return {str(name): fingerprint(table) for name, table in self._found.items() if table}

    def _borrowed(self, name: TableName) -> Table | None:
        namesakes = [
            table
            for table in self._catalog
            if table.name.name == name.name and "${" not in str(table.name)
        ]
        if len(set(map(fingerprint, namesakes))) != 1 or any(map(self._is_tied, namesakes)):
            return None
        return replace(namesakes[0], name=name, view_source=None, view_sql=None)

    def _is_tied(self, table: Table) -> bool:
        """Whether its rules name a database, which may not be the variable's."""
        return table.lifetime is not Lifetime.PERMANENT or any(
            key.enforced and table.name in (child.name, key.parent)
            for child in self._catalog
            for key in child.foreign_keys
        )


def fingerprint(table: Table) -> str:
    """Equal for tables that statements are converted alike for, in whichever database."""
    keys = tuple(key for key in table.foreign_keys if key.enforced)
    any_name = TableName(None, FormerName())  # so that the version of its record does not count
    bare = replace(table, name=any_name, description=None, view_source=None, foreign_keys=keys)
    columns = [
        (
            column.name.lower(),
            str(column.type),
            column.nullable or table.is_view,
            column_description(replace(column, description=None), bare),
        )
        for column in table.schema.columns
    ]
    return hashlib.sha256(repr((table_description(bare), columns)).encode()).hexdigest()[:16]
