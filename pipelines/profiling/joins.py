"""Find likely joins from the values that columns share, and from their names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lz_warehouse.interface import Session
from pipelines.profiling.tables import End, Join, TableProfile
from pipelines.text_types import typed

_NEARLY_UNIQUE = 0.98
_NAMED_SHARE, _UNNAMED_SHARE = 0.5, 0.9  # of the rows or values that must match
_LEAST_GAPS, _LEAST_TEXTS, _LEAST_RUN = 5, 3, 20
_IDENTIFYING = {"id", "key", "code", "cd", "no", "nbr", "num", "number", "ref", "sk", "pk", "fk"}
_GENERAL = {*_IDENTIFYING, "name", "value", "type", "status", "description"}


@dataclass(frozen=True, slots=True)
class _Overlap:
    source: End
    target: End
    rows: int
    values: int
    gaps: int  # shared whole numbers whose successor the target lacks, so that chance is unlikely

    @property
    def share(self) -> float:
        return self.values / self.source.column.distinct

    @property
    def coverage(self) -> float:
        return self.values / self.target.column.distinct


def find_joins(session: Session, tables: Sequence[TableProfile]) -> list[Join]:
    """Each column joins at most one other: the likeliest."""
    ranked = [(rank, each) for each in _overlaps(session, tables) if (rank := _rank(each))]
    joins: dict[str, Join] = {}
    for (_, named, *_), each in sorted(ranked, key=lambda pair: pair[0], reverse=True):
        source, target = each.source, each.target
        # A column that has a parent is no parent, unless it is its own table's key too.
        parent = joins.get(str(target))
        if parent and (str(parent.target) == str(source) or not _is_unique(target)):
            continue
        sides = (
            "one" if e.column.distinct == e.column.filled else "many" for e in (source, target)
        )
        evidence = "values and names" if named else "values"
        join = Join(source, target, "_to_".join(sides), each.rows, each.values, evidence)
        joins.setdefault(str(source), join)
    return [joins[str(end)] for end in _ends(tables) if str(end) in joins]


def _ends(tables: Sequence[TableProfile]) -> list[End]:
    return [End(table, column) for table in tables for column in table.columns]


def _overlaps(session: Session, tables: Sequence[TableProfile]) -> Iterator[_Overlap]:
    """From the counts of values, so that no table is read again."""
    ends = _ends(tables)
    sources = [n for n, end in enumerate(ends) if end.column.can_identify]
    targets = [n for n in sources if _is_unique(ends[n]) or _leads_key(ends[n])]
    if not targets:
        return
    starts = [sum(len(each.columns) for each in tables[:n]) for n in range(len(tables))]
    counts = "\nUNION ALL ".join(
        f"SELECT position + {start} AS place, value, times FROM {table.counts}"
        for start, table in zip(starts, tables, strict=True)
    )
    (found,) = session.run(f"""WITH counts AS ({counts}),
targets AS (
  SELECT place, value, LEAD(number) OVER (PARTITION BY place ORDER BY number) AS successor, number
  FROM (
    SELECT place, value, {typed("value", "INT64")} AS number FROM counts
    WHERE place IN ({", ".join(map(str, targets))}) AND TRIM(value) != ''
  )
)
SELECT s.place, t.place AS target, SUM(s.times), COUNT(*),
  COUNTIF(SAFE_SUBTRACT(t.successor, t.number) > 1)
FROM counts AS s JOIN targets AS t ON s.value = t.value
WHERE s.place IN ({", ".join(map(str, sources))}) AND s.place != t.place
GROUP BY s.place, t.place ORDER BY s.place, t.place""")
    for source, target, *figures in found.rows:
        yield _Overlap(ends[source], ends[target], *figures)


def _rank(overlap: _Overlap) -> tuple[float, ...] | None:
    """The higher, the likelier. None if it is no join."""
    source, target = overlap.source, overlap.target
    named = _name_match(source, target)
    if named:
        is_likely = max(overlap.share, overlap.rows / source.column.filled) >= _NAMED_SHARE
    else:
        is_likely = _is_unique(target) and _is_telling(overlap)
    if not is_likely or (source.table is target.table and _is_unique(source)):
        return None
    is_main_key = (target.column.name,) in target.table.keys[:1]
    return _is_unique(target), named, round(overlap.share, 2), is_main_key, overlap.coverage


def _is_telling(overlap: _Overlap) -> bool:
    """Any small number is in a run of ids, so there the values must fill the run."""
    source, target = overlap.source, overlap.target
    if overlap.share < _UNNAMED_SHARE or overlap.rows < _UNNAMED_SHARE * source.column.filled:
        return False
    if "INT64" not in target.column.fits:
        return overlap.values >= _LEAST_TEXTS
    if overlap.gaps >= max(_LEAST_GAPS, overlap.values / 20):
        return True
    is_id = _words(source.column.name)[-1] in _IDENTIFYING
    fills_run = overlap.coverage >= _UNNAMED_SHARE and overlap.share == 1
    is_long = overlap.values >= (_LEAST_TEXTS if is_id else _LEAST_RUN)
    return fills_run and is_long and not _is_unique(source)


def _name_match(source: End, target: End) -> int:
    """2 if the source is named after the target's table, 1 if only after its column."""
    own, other = _words(source.column.name), _words(target.column.name)
    thing = [word for word in own if word not in _IDENTIFYING][-1:]
    is_of_table = bool(thing) and thing[0] in _words(target.table.subject.name.name)
    is_namesake = own[-len(other) :] == other and not _GENERAL.issuperset(other)
    is_main_key = (target.column.name,) in target.table.keys[:1] or _is_unique(target)
    is_id = _IDENTIFYING.issuperset(other[-1:]) and set(other) <= {*thing, *_IDENTIFYING}
    if source.table is target.table:
        return int(is_namesake or (is_id and thing in (["parent"], ["manager"])))
    return 2 if is_of_table and (is_namesake or (is_id and is_main_key)) else int(is_namesake)


def _words(name: str) -> list[str]:
    """In the singular, roughly."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[^\W_]+", spaced) or [name]
    return [re.sub(r"(?<=ss)es$|(?<=\w\w[^su])s$", "", re.sub("ies$", "y", w)) for w in words]


def _is_unique(end: End) -> bool:
    """A few repeats are allowed, since they are what a profile is run to find."""
    column = end.column
    return column.distinct >= _NEARLY_UNIQUE * column.filled and 2 * column.filled > column.rows


def _leads_key(end: End) -> bool:
    return any(key[0] == end.column.name for key in end.table.keys[:1])
