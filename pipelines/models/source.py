"""The rows that a model reads: a feed's, a SELECT's, or a parent's with its children nested."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import TokenType

from landing_zone.parts import AUDIT_COLUMNS
from landing_zone.request import FeedKind
from lz_core.errors import LzError
from lz_core.names import TableName, identifier
from lz_warehouse.interface import Field, StatementError, Warehouse
from pipelines.landing.view import DATASET as LANDING
from pipelines.models.batches import Batch, read_deliveries
from pipelines.models.expressions import (
    KEY_TYPES,
    any_null,
    name,
    names,
    pick,
    row_text,
    same,
    shown,
)
from pipelines.project.models import Model, Nest
from pipelines.project.section import dated
from pipelines.script_decoding import read_text
from pipelines.workspace import Workspace

_AUDIT = frozenset(column.name for column in AUDIT_COLUMNS)
DEEPEST_NESTING = 15  # https://cloud.google.com/bigquery/docs/nested-repeated#limitations
_SUMMED = ("INT64", "NUMERIC")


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


@dataclass(frozen=True, slots=True)
class _Level:
    path: tuple[str, ...]  # the repeated fields that lead to it
    rows: str  # what follows FROM
    batches: Sequence[Batch]  # none for a table, whose content may change at any time
    columns: Sequence[Field]
    key: Sequence[Field]
    on: Sequence[Field]
    order: Sequence[Field]
    children: Sequence[_Level]

    @property
    def label(self) -> str:
        return ".".join(self.path) or "the parent"

    def levels(self) -> list[_Level]:
        return [self, *(each for child in self.children for each in child.levels())]


def nested_source(workspace: Workspace, nest: Nest, day: dt.date) -> ModelInput:
    root = _level(workspace, nest, day, (), ())
    levels = root.levels()
    if not root.children:
        raise LzError("a `nest` needs `children`")
    lists = ",\n".join(_list_sql(level) for level in reversed(levels[1:]))
    select = f"WITH {lists}\nSELECT {_values(root)}\n{_joined(root, '')}"
    batches = [batch for level in levels for batch in level.batches]
    inputs = tuple(each for batch in batches for each in batch.inputs)
    has_own_day = any("{date" in (each.where or "") for each in nest.levels())
    return ModelInput(
        query_fields(workspace.warehouse, select),
        select,
        [field.name for field in root.key],
        inputs if all(level.batches for level in levels) and not has_own_day else (),
        open_rejects=sum(batch.open_rejects for batch in root.batches),
        checks=[check for level in levels for check in _checks(level)],
        totals=[total for level in levels for total in _totals(level)],
    )


def _level(
    workspace: Workspace,
    nest: Nest,
    day: dt.date,
    path: tuple[str, ...],
    parent_key: Sequence[Field],
) -> _Level:
    if len(path) > DEEPEST_NESTING:
        raise LzError(f"BigQuery nests at most {DEEPEST_NESTING} levels")
    table = landing_table(nest.feed) if nest.feed else TableName.parse(nest.table or "")
    dates, batches, known = _as_of(workspace, nest.feed, day) if nest.feed else (None, (), ())
    fields, owner = table_fields(workspace.warehouse, table), str(table)
    key = pick(fields, nest.key or known, "the key", owner)
    on = pick(fields, nest.on or (field.name for field in parent_key), "`on`", owner)
    if len(on) != len(parent_key):
        wanted = names(parent_key) or "the top level has no parent"
        raise LzError(f"`on` of {owner} needs a column for each of its parent's key: {wanted}")
    if nest.children and not key:
        raise LzError(f"{owner} has children, so it needs a `key`")
    chosen = pick(fields, nest.columns, "columns", owner) or [f for f in fields if f not in on]
    columns = list(dict.fromkeys([*([] if path or not nest.columns else key), *chosen]))
    if taken := [field.name for field in columns if field.name.lower() in nest.children]:
        raise LzError(f"{owner} has a column {taken[0]}: give that child another name")
    sortable = (field for field in columns if field.type in (*KEY_TYPES, "FLOAT64"))
    order = dict.fromkeys([*pick(fields, nest.order_by, "order_by", owner), *key, *sortable])
    conditions = [dates, nest.where and f"({dated(nest.where, day)}\n)"]
    where = " AND ".join(filter(None, conditions))
    rows = f"(SELECT * FROM {table.sql} WHERE {where})" if where else table.sql
    children = [_level(workspace, c, day, (*path, n), key) for n, c in nest.children.items()]
    return _Level(path, rows, batches, columns, key, on, list(order), children)


def _as_of(
    workspace: Workspace, feed: str, day: dt.date
) -> tuple[str, Sequence[Batch], tuple[str, ...]]:
    """The condition for a feed's rows on a date, the batches that hold them, and its key."""
    delivered = read_deliveries(workspace, feed)
    batches = [batch for batch in delivered.batches if batch.day <= day]
    if not batches:
        raise LzError(f"the feed {feed} has no balanced snapshot up to {day}")
    start = max((n for n, batch in enumerate(batches) if batch.is_full), default=0)
    batches = batches[start:]
    kinds = {manifest.kind for batch in batches for manifest in batch.manifests}
    if FeedKind.DELTA in kinds or any(batch.purged or batch.keys for batch in batches):
        raise LzError(
            f"the feed {feed} is a delta, or has purged snapshots, so what has landed is not its "
            "current rows: keep it in a `merge` or `append` model, and nest that `table`"
        )
    if missed := [each for each in delivered.unbalanced if batches[0].day < each <= day]:
        raise LzError(f"the feed {feed} is out of balance on {missed[0]}")
    dates = f"lz_business_date BETWEEN DATE '{batches[0].day}' AND DATE '{batches[-1].day}'"
    return dates, batches, delivered.key


def _list_name(level: _Level) -> str:
    return identifier(f"lz_{'-'.join(level.path)}")


def _values(level: _Level) -> str:
    lists = (
        f"IFNULL(c{number}.lz_list, []) AS {identifier(child.path[-1])}"
        for number, child in enumerate(level.children, 1)
    )
    return ", ".join([*(name(field, "p") for field in level.columns), *lists])


def _joined(level: _Level, indent: str) -> str:
    joins = (
        f"\n{indent}LEFT JOIN {_list_name(child)} AS c{number} "
        f"ON {same(level.key, 'p', f'c{number}', child.on)}"
        for number, child in enumerate(level.children, 1)
    )
    return f"{indent}FROM {level.rows} AS p{''.join(joins)}"


def _list_sql(level: _Level) -> str:
    order = f"\n    ORDER BY {names(level.order, 'p')}" if level.order else ""
    return (
        f"{_list_name(level)} AS (\n  SELECT {names(level.on, 'p')}, ARRAY_AGG(\n"
        f"    STRUCT({_values(level)}){order}\n  ) AS lz_list\n"
        f"{_joined(level, '  ')}\n  GROUP BY {names(level.on)}\n)"
    )


def _checks(level: _Level) -> Iterator[InputCheck]:
    if level.key:
        # A child's key may be its own only within its parent, unless it has children itself.
        key = level.key if level.children else list(dict.fromkeys([*level.on, *level.key]))
        yield InputCheck(
            f"{level.label} has duplicate or NULL keys",
            f"SELECT {shown(key, 's')} AS example FROM (\n"
            f"      SELECT {names(key, 's')}, COUNT(*) AS lz_count FROM {level.rows} AS s\n"
            f"      GROUP BY {names(key)}\n"
            f"    ) AS s WHERE lz_count > 1 OR {any_null(key, 's')}",
        )
    for child in level.children:
        yield InputCheck(
            f"rows of {child.label} have no parent",
            f"SELECT {shown(child.on, 'c')} AS example FROM {child.rows} AS c\n"
            f"    LEFT JOIN {level.rows} AS p ON {same(level.key, 'p', 'c', child.on)}\n"
            f"    WHERE {name(level.key[0], 'p')} IS NULL",
        )


def _totals(level: _Level) -> Iterator[TotalCheck]:
    """Counted by unnesting the result, against the flat input."""
    steps = (f", UNNEST(n{i}.{identifier(each)}) AS n{i + 1}" for i, each in enumerate(level.path))
    nested, alias = f"lz_rows AS n0{''.join(steps)}", f"n{len(level.path)}"

    def total(measure: str, aggregate: str, *column: str) -> TotalCheck:
        value = f"(SELECT {aggregate} FROM {nested})"
        expected = f"(SELECT {aggregate} FROM {level.rows} AS {alias})"
        return TotalCheck(measure, value, expected, ".".join((*level.path, *column)) or None)

    yield total("nested", "COUNT(*)")
    for field in (field for field in level.columns if field.type in _SUMMED and level.path):
        yield total("sum", f"IFNULL(SUM(CAST({name(field, alias)} AS BIGNUMERIC)), 0)", field.name)
