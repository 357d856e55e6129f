"""Outliers: figures of a feed's date that are far from those of its earlier dates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from pipelines.profiling.columns import ColumnProfile

_DEVIATIONS = 5  # of the median absolute deviation
_LEAST_SHARE, _LEAST_FILL = 0.3, 10.0  # the change that is never remarkable: a share, and points
FIGURES_OF_VALUES = ("mean", "lowest", "highest")


@dataclass(frozen=True, slots=True)
class Outlier:
    column: str | None
    measure: str
    value: str
    usual: str


def find_outliers(
    today: Sequence[ColumnProfile], earlier: Sequence[Sequence[ColumnProfile]]
) -> Iterator[Outlier]:
    yield from _unusual(None, "rows", today[0].rows, [day[0].rows for day in earlier])
    for now, *before in zip(today, *(day for day in earlier if day[0].rows), strict=True):
        if now.rows and before:
            yield from _of_column(now, before)


def _of_column(now: ColumnProfile, before: Sequence[ColumnProfile]) -> Iterator[Outlier]:
    fills = [100 * each.filled / each.rows for each in before]
    yield from _unusual(now.name, "fill", 100 * now.filled / now.rows, fills, _LEAST_FILL, "%")
    before = [each for each in before if each.filled]
    if not (now.filled and before):
        return
    always = [name for name in before[0].fits if all(name in each.fits for each in before)]
    if always[0] not in now.fits:
        yield Outlier(now.name, "type", now.fits[0], always[0])
    was_unique = all(each.distinct == each.filled > 1 for each in before)
    if not was_unique:
        distinct = [each.distinct for each in before]
        # More rows bring more values, which the count of rows has said already.
        scaled = [each.distinct * now.filled / each.filled for each in before]
        if any(_unusual(now.name, "distinct", now.distinct, scaled)):
            yield from _unusual(now.name, "distinct", now.distinct, distinct)
    elif all(each.is_key for each in before) and now.distinct < now.filled:
        yield Outlier(now.name, "repeats", f"{now.filled - now.distinct:,}", "0")
    if was_unique and before[0].can_identify:  # ids grow
        return
    if now.mean is not None and (numbers := [each for each in before if each.mean is not None]):
        ends = [float(end or 0) for each in numbers for end in (each.lowest, each.highest)]
        span = max(max(ends) - min(ends), _LEAST_SHARE * abs(median(ends)))
        for name in FIGURES_OF_VALUES:
            value, *usual = (float(getattr(each, name)) for each in (now, *numbers))
            least = max(span / 10, _LEAST_SHARE * abs(median(usual))) if name == "mean" else span
            yield from _unusual(now.name, name, value, usual, least)


def _unusual(
    column: str | None,
    measure: str,
    value: float,
    usual: Sequence[float],
    least: float | None = None,
    unit: str = "",
) -> Iterator[Outlier]:
    middle, low, high = median(usual), min(usual), max(usual)
    spread = _DEVIATIONS * median(abs(each - middle) for each in usual)
    least = _LEAST_SHARE * abs(middle) if least is None else least
    if abs(value - middle) > max(spread, least) and not low <= value <= high:
        ends = dict.fromkeys(_figure(end) + unit for end in (low, high))
        yield Outlier(column, measure, _figure(value) + unit, " to ".join(ends))


def _figure(number: float) -> str:
    return f"{number:,.2f}".rstrip("0").rstrip(".") if abs(number) >= 1 else f"{number:.3g}"
