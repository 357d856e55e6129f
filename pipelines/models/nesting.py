"""Join a parent and its children into one row with repeated fields, and prove that none is lost."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from landing_zone.request import FeedKind
from lz_core.errors import LzError
from lz_core.names import TableName, identifier
from lz_warehouse.interface import Field
from pipelines.models.batches import Batch, read_deliveries
from pipelines.models.expressions import KEY_TYPES, any_null, name, names, pick, same, shown
from pipelines.models.source import (
    InputCheck,
    ModelInput,
    TotalCheck,
    landing_table,
    query_fields,
    table_fields,
)
from pipelines.project.models import Nest
from pipelines.project.section import dated
from pipelines.workspace import Workspace

DEEPEST_NESTING = 15  # https://cloud.google.com/bigquery/docs/nested-repeated#limitations
_SUMMED = ("INT64", "NUMERIC")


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
