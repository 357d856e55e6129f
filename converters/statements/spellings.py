"""Teradata's spellings of a table's columns: `amt$` and `amt_` are both stored as `amt_`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from converters.catalog import Table
from converters.doubtful_names import clash, column_spellings, may_be_doubtful
from converters.statements.context import StatementContext
from lz_core.names import column_name


def refuse_other_spellings(tables: Iterable[Table], source: StatementContext) -> None:
    """A name in the statement must not be taken for a column that Teradata spells otherwise."""
    text = source.parser.sql
    for table in tables:
        if table.spellings or (table.spellings is not None and may_be_doubtful(text)):
            written = column_spellings(text)
            for stored, own in _spellings_of(table).items():
                if (other := written.get(stored, own)).lower() != own.lower():
                    raise clash(other, f"{own} of {table.name}", stored)


def with_spellings(table: Table, source: StatementContext, *origins: Table) -> Table:
    """A column is spelled as the statement does, or else as the table that it comes from."""
    read = map(source.session.definition, sorted(source.translator.tables_read, key=str))
    origins = (*origins, *filter(None, read))
    text = source.parser.sql
    if not may_be_doubtful(text) and all(origin.spellings == () for origin in origins):
        return replace(table, spellings=())
    known = {name: own for origin in origins for name, own in _spellings_of(origin).items()}
    known |= column_spellings(text)
    names = [known.get(name.lower()) for name in table.schema.names if "_" in name]
    if None in names:
        return replace(table, spellings=None)
    return replace(table, spellings=tuple(n for n in names if n and column_name(n) != n))


def _spellings_of(table: Table) -> dict[str, str]:
    """By the stored name in lower case. Empty where they are not known."""
    if table.spellings is None:
        return {}
    return {column_name(name).lower(): name for name in (*table.schema.names, *table.spellings)}
