"""Type the text columns whose every value a cast reads exactly, which is several times faster."""

from __future__ import annotations

from dataclasses import replace

from balance_control.compare.columns import Family, SideColumn
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan, plan_comparison
from balance_control.compare.scratch import Scratch
from balance_control.compare.staging import DUCKDB_DIGITS

_DATE = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"


def with_plain_text_typed(scratch: Scratch, plan: ComparisonPlan) -> ComparisonPlan:
    """The plan for the staged sides. It gives the same results as the one it is made from."""
    candidates = [(pair, typed) for pair in plan.pairs if (typed := _typed_column(pair))]
    probed = [_probe_side(scratch, candidates, which) for which in Which]
    columns = [list(side.columns) for side in plan.sides]
    for pair, typed in candidates:
        found = {which: probed[which][pair] for which in Which if pair in probed[which]}
        if all(is_plain for is_plain, _ in found.values()):
            for which, (_, written_places) in found.items():
                own = pair.columns[which]
                columns[which][pair.positions[which]] = replace(
                    typed,
                    name=own.name,
                    places=own.places if own.declared else written_places,
                    from_text_file=False,
                    is_audit=own.is_audit,
                    is_sensitive=own.is_sensitive,
                )
    left, right = (replace(plan.sides[which], columns=tuple(columns[which])) for which in Which)
    return plan_comparison(left, right, plan.options)


def _typed_column(pair: Pair) -> SideColumn | None:
    """The one type of a pair in which a file's text is read, if DuckDB holds it as it is."""
    typed = [column for column in pair.columns if column.family is not Family.TEXT]
    has_string = any(c.family is Family.TEXT and not c.from_text_file for c in pair.columns)
    if has_string or len({(column.family, column.digits) for column in typed}) != 1:
        return None
    column = typed[0]
    is_held = sum(column.digits) <= DUCKDB_DIGITS and not any(c.has_nanoseconds for c in typed)
    has_plain_form = column.family in (Family.EXACT, Family.DATE, Family.DATETIME)
    return column if is_held and has_plain_form else None


def _probe_side(
    scratch: Scratch, candidates: list[tuple[Pair, SideColumn]], which: Which
) -> dict[Pair, tuple[bool, int | None]]:
    probes = {p: _probe(p.raw(which), typed) for p, typed in candidates if p.reads_text(which)}
    if not probes:
        return {}
    found = scratch.row(f"SELECT {', '.join(probes.values())} FROM {which.word}_staged")
    return dict(zip(probes, found, strict=True))


def _probe(raw: str, typed: SideColumn) -> str:
    """An aggregate: whether all values are plain, and the most decimal places written."""
    places = "NULL"
    if typed.family is Family.EXACT:
        whole, scale = typed.digits
        whole = whole - 1 if typed.type_name == "INT64" else whole  # not all of 19 digits fit
        fraction = rf"(\.\d{{0,{scale}}})?" if scale else ""
        test = rf"regexp_full_match({raw}, ' *-?0?\d{{0,{whole}}}{fraction} *')"
        test += f" AND TRY_CAST({raw} AS DOUBLE) IS NOT NULL"
        places = f"coalesce(max(length(rtrim(split_part({raw}, '.', 2)))), 0)" if scale else "0"
    else:
        pattern = _DATE if typed.family is Family.DATE else f"{_DATE}([ T]{_CLOCK})?"
        test = f"regexp_full_match({raw}, '{pattern}') AND TRY_CAST({raw} AS TIMESTAMP) IS NOT NULL"
    return f"row(bool_and({raw} IS NULL OR ({test})), {places})"
