"""The rows that a model reads: a feed's, a SELECT's, or a SELECT's over a feed's."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import TokenType

from landing_zone.parts import AUDIT_COLUMNS
from lz_core.errors import LzError
from lz_core.names import TableName
from lz_warehouse.interface import Field, StatementError, Warehouse
from pipelines.landing.view import DATASET as LANDING
from pipelines.models.expressions import row_text
from pipelines.project.models import Model
from pipelines.project.section import dated
from pipelines.script_decoding import read_text

_AUDIT = frozenset(column.name for column in AUDIT_COLUMNS)


@dataclass(frozen=True, slots=True)
class TotalCheck:
    """Two queries that must give the same number."""

    measure: str
    value: str
    expected: str
    column: str | None = None


@dataclass(frozen=True, slots=True)
class InputCheck:
    """A query for the texts, in a column `example`, that would stop the load."""

    problem: str
    examples: str


@dataclass(frozen=True, slots=True)
class ModelInput:
    fields: Sequence[Field]
    select: str | None = None  # may hold {date}
    key: Sequence[str] = ()  # as far as the source knows it
    inputs: tuple[str, ...] = ()  # snapshots that alone decide its rows
    joins: bool = False  # it reads other tables beside its feed, as they are now
    combines_rows: bool = False  # it aggregates its feed's rows, or ranks them
    open_rejects: int = 0  # of a nest's parent
    checks: Sequence[InputCheck] = ()
    totals: Sequence[TotalCheck] = ()  # these may read `lz_rows`


def landing_table(feed: str) -> TableName:
    return TableName(LANDING, feed)


def select_of(model: Model) -> str | None:
    text = read_text(model.select_file) if model.select_file else model.select
    if text is None:
        return None
    _parsed(text, model)
    last = sqlglot.tokenize(text, "bigquery")[-1]
    return (text[: last.start] if last.token_type is TokenType.SEMICOLON else text).strip()


def tables_read(model: Model) -> frozenset[str]:
    levels = model.nest.levels() if model.nest else []
    feeds = filter(None, [model.feed, *(level.feed for level in levels)])
    tables = {str(landing_table(feed)) for feed in feeds} | {n.table for n in levels if n.table}
    if model.assemble:
        tables.add(model.assemble.facts)
    if select := select_of(model):
        found = _parsed(select, model).find_all(exp.Table)
        tables |= {f"{each.db}.{each.name}".lower() for each in found if each.db}
    return frozenset(tables)


def _parsed(select: str, model: Model) -> exp.Query:
    place = model.select_file or "select"
    try:
        trees = sqlglot.parse(dated(select, dt.date.max), "bigquery")
    except ParseError as error:
        where = error.errors[0] if error.errors else {}
        line, near = where.get("line", 1), where.get("highlight", "")
        raise LzError(f"{place}, line {line}: this is not GoogleSQL, near {near!r}") from None
    except RecursionError:
        raise LzError(f"{place} is nested too deeply") from None
    except SqlglotError:
        raise LzError(f"{place}: a quote or comment is never closed") from None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        raise LzError(f"{place} must be one SELECT")
    return statements[0]


def table_fields(warehouse: Warehouse, table: TableName) -> list[Field]:
    """Without the audit columns, and without the lengths and precisions that a query drops."""
    found = warehouse.describe(table)
    if found is None:
        raise LzError(f"there is no table {table}")
    return [
        Field(field.name, field.type if field.precision is None else field.base)
        for field in _data(found.fields)
    ]


def read_source(warehouse: Warehouse, model: Model, day: dt.date, key: Sequence[str]) -> ModelInput:
    def fields_of(query: str, setting: object) -> list[Field]:
        try:
            return query_fields(warehouse, query, _batch(model.feed, day))
        except StatementError as error:
            raise LzError(f"{setting}: {error.message}") from None

    if model.deleted_when:
        fields_of(f"SELECT * FROM batch WHERE ({model.deleted_when}\n)", "deleted_when")
    select = select_of(model)
    if select is None:
        return ModelInput(table_fields(warehouse, landing_table(model.feed or "")), key=key)
    return ModelInput(
        fields_of(dated(select, day), model.select_file or "select"),
        select,
        key,
        joins=bool(model.feed) and len(tables_read(model)) > 1,
        combines_rows=_combines_rows(_parsed(select, model)),
    )


def _combines_rows(query: exp.Query) -> bool:
    """Whether an aggregate or a window takes in rows that come from `batch`."""
    derived = {"batch"}

    def reads_batch(part: exp.Expr | None) -> bool:
        tables = part.find_all(exp.Table) if part else ()
        return any(not table.db and table.name.lower() in derived for table in tables)

    for named in query.find_all(exp.CTE, bfs=False):
        if reads_batch(named):
            derived.add(named.alias.lower())
    selects = (each.parent_select for each in query.find_all(exp.AggFunc, exp.Window))
    return any(
        reads_batch(source)
        for select in filter(None, selects)
        for source in (select.args.get("from_"), *(select.args.get("joins") or ()))
    )


def query_fields(warehouse: Warehouse, select: str, heading: str = "") -> list[Field]:
    (nothing,) = warehouse.run(f"{heading}SELECT * FROM ({select}\n) LIMIT 0")
    return _data(nothing.fields)


def content_id(warehouse: Warehouse, source: ModelInput, feed: str | None, day: dt.date) -> str:
    """By which a SELECT's rows are known again, so that the same rows are not applied twice."""
    fingerprint = f"CAST(FARM_FINGERPRINT({row_text(source.fields, 's')}) AS BIGNUMERIC)"
    rows = f"({dated(source.select or '', day)}\n) AS s"
    with warehouse.session(day) as session:
        (found,) = session.run(
            f"{_batch(feed, day)}SELECT COUNT(*), SUM({fingerprint}) FROM {rows}"
        )
    count, checksum = found.rows[0]
    return f"{count} rows with checksum {int(checksum or 0)}"


def _batch(feed: str | None, day: dt.date) -> str:
    if feed is None:
        return ""
    rows = f"SELECT * FROM {landing_table(feed).sql} WHERE lz_business_date = DATE '{day}'"
    return f"WITH batch AS ({rows}) "


def _data(fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if field.name.lower() not in _AUDIT]
