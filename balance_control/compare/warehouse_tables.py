"""Two tables of one warehouse, which totals them and finds the differing rows in GoogleSQL.

Only those rows are fetched, to be paired and explained like any others.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from balance_control.compare.columns import Family, text_file_column
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan
from balance_control.compare.remote import RemoteSide
from balance_control.compare.scratch import Scratch
from balance_control.compare.sides import Batches, Side
from balance_control.compare.staging import stage
from balance_control.compare.warehouse_side import WarehouseSide


def in_one_warehouse(plan: ComparisonPlan, remotes: Sequence[RemoteSide]) -> list[WarehouseSide]:
    """Both sides, if one warehouse has them and compares their columns exactly as we do."""
    sides = [
        side
        for side in remotes
        if isinstance(side, WarehouseSide)
        and side.applies_every_filter
        and all(map(side.can_match, plan.pairs))
    ]
    return sides if sides[1:] and sides[0].warehouse is sides[1].warehouse else []


def fetch_differing_rows(
    scratch: Scratch, plan: ComparisonPlan, sides: Sequence[WarehouseSide]
) -> None:
    """Create left_rows and right_rows, without the keys whose rows are the same on both sides."""
    pairs = plan.pairs
    names = [*(pair.alias for pair in pairs), "copies_left", "copies_right"]
    rows = Batches(partial(sides[0].stream, _differing_rows_query(plan, sides)))
    stage(scratch, "fetched", Side("", tuple(map(text_file_column, names)), rows))
    values = ", ".join(
        f"{_fetched_value(pair, f'c{position}')} AS {pair.alias}"
        for position, pair in enumerate(pairs)
    )
    for which in Which:
        scratch.run(
            f"CREATE VIEW {which.word}_rows AS SELECT {values} FROM "
            f"(SELECT *, unnest(range(CAST(c{len(pairs) + which} AS BIGINT))) FROM fetched)"
        )


def _differing_rows_query(plan: ComparisonPlan, sides: Sequence[WarehouseSide]) -> str:
    """The distinct rows of each key that differs, and how often each side has them."""
    aliases = ", ".join(pair.alias for pair in plan.pairs)
    selects = [
        f"SELECT {', '.join(f'{side.value(pair)} AS {pair.alias}' for pair in plan.pairs)}, "
        f"{side.which.value} AS which {side.source(side.where())}"
        for side in sides
    ]
    counted = (
        f"SELECT {aliases}, COUNTIF(which = 0) AS copies_left, "
        f"COUNTIF(which = 1) AS copies_right FROM ({' UNION ALL '.join(selects)}) "
        f"GROUP BY {aliases}"
    )
    differs = "copies_left != copies_right"
    if not plan.keys:
        return f"SELECT * FROM ({counted}) WHERE {differs}"
    # BigQuery partitions by no float.
    keys = ", ".join(
        f"CAST({key.alias} + 0 AS STRING)" if key.family is Family.FLOAT else key.alias
        for key in plan.keys
    )
    return f"SELECT * FROM ({counted}) QUALIFY LOGICAL_OR({differs}) OVER (PARTITION BY {keys})"


def _fetched_value(pair: Pair, fetched: str) -> str:
    if pair.native_type is None:  # numbers that are too wide for DuckDB
        return f"lz_number(CAST({fetched} AS VARCHAR))"
    return f"CAST({fetched} AS {pair.native_type})"
