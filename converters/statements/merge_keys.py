"""A MERGE that looks each row up by the very key that it inserts cannot clash with a stored row."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from sqlglot import exp

from converters.catalog import Table
from converters.googlesql.layout import clause, select
from converters.sql.keys import comparison_key
from converters.sql.values import Value
from converters.statements import rules
from converters.statements.changes import Join
from converters.statements.rules import Guard, Uniqueness
from converters.statements.trees import conjuncts, equated
from lz_core.names import identifier
from lz_core.schema import Column


def settled_keys(
    join: Join,
    condition: exp.Expr,
    inserted: Mapping[Column, Value],
    updated: Collection[str],
    one_row: bool,
) -> Iterator[tuple[Uniqueness, Guard | None]]:
    """Only two rows of the source can still clash, with each other."""
    table, origin = join.scope.sources[0].table, join.scope.sources[1].table
    looked_up = _looked_up(join, condition, inserted)
    for rule in rules.uniqueness_rules(table) if table else ():
        if set(rule.columns) != looked_up or rules.touches(rule.columns, updated):
            continue
        values = {column: inserted[column] for column in rule.columns}
        if one_row or (
            origin and _is_unique(origin, identifier(join.scope.sources[1].alias), values)
        ):
            yield rule, None
        elif updated and origin and table and not origin.is_view and origin.name != table.name:
            # Two source rows for a stored key fail the MERGE itself, before this guard.
            keys = (comparison_key(value).sql for value in values.values())
            query = select(
                ["1"], join.others[0], (), clause("GROUP BY", keys), "HAVING COUNT(*) > 1"
            )
            if all(value.constant is None for value in values.values()):
                yield rule, Guard(rule.code, rule.message, query)


def _looked_up(join: Join, condition: exp.Expr, inserted: Mapping[Column, Value]) -> set[Column]:
    """The columns that the condition equates with their new values, if it does nothing else."""
    alias = identifier(join.scope.sources[0].alias)
    columns = {f"{alias}.{identifier(column.name)}": column for column in inserted}
    found = set()
    for test in conjuncts(condition):
        sides = [join.source.translator.value(side, join.scope) for side in equated(test) or ()]
        matches = [
            column
            for stored, sought in zip(sides, sides[::-1], strict=True)
            if (column := columns.get(stored.sql)) and _finds(column, sought, inserted[column])
        ]
        if not matches:
            return set()
        found.add(matches[0])
    return found


def _finds(column: Column, sought: Value, new: Value) -> bool:
    """NULL finds no row, though it clashes with one. Neither does a stricter case rule."""
    return (
        sought.sql == new.sql
        and (not column.nullable or sought.constant is not None)
        and (column.case_specific or not sought.case_specific)
    )


def _is_unique(origin: Table, alias: str, values: Mapping[Column, Value]) -> bool:
    """Whether the new keys hold a unique key of the source, under a case rule no looser."""
    taken = {value.sql: column for column, value in values.items()}

    def is_kept(column: Column) -> bool:
        target = taken.get(f"{alias}.{identifier(column.name)}")
        return target is not None and (target.case_specific or not column.case_specific)

    return bool(origin.unique_keys) and any(
        all(map(is_kept, rule.columns)) for rule in rules.uniqueness_rules(origin)
    )
