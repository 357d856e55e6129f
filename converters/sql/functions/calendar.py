"""sys_calendar.calendar, and the td_ functions that give its columns."""

from __future__ import annotations

from functools import partial

from converters.sql.context import Context, unsupported
from converters.sql.functions.dates import WEEKDAYS, edge_of
from converters.sql.functions.signatures import Function, constant_text
from converters.sql.googlesql import call
from converters.sql.typed.conversions import as_date, convert
from converters.sql.values import DATE, INTEGER, TIMESTAMP, Value
from lz_core.schema import Column, Schema
from lz_core.types import TypeKind

# In the order of the view's columns. One without a field is a support function of its name.
_FIELDS = {
    "day_of_week": "DAYOFWEEK",
    "day_of_month": "DAY",
    "day_of_year": "DAYOFYEAR",
    "day_of_calendar": None,
    "weekday_of_month": None,
    "week_of_month": None,
    "week_of_year": "WEEK",
    "week_of_calendar": None,
    "month_of_quarter": None,
    "month_of_year": "MONTH",
    "month_of_calendar": None,
    "quarter_of_year": "QUARTER",
    "quarter_of_calendar": None,
    "year_of_calendar": "YEAR",
}
CALENDAR = Schema((Column("calendar_date", DATE), *(Column(name, INTEGER) for name in _FIELDS)))
_SYNONYMS = {
    "DAYOFWEEK": "day_of_week",
    "DAYOFMONTH": "day_of_month",
    "WEEK": "week_of_year",
    "DAYNUMBER_OF_WEEK": "day_of_week",
    "DAYNUMBER_OF_MONTH": "day_of_month",
    "DAYNUMBER_OF_YEAR": "day_of_year",
    "DAYNUMBER_OF_CALENDAR": "day_of_calendar",
    "DAYOCCURRENCE_OF_MONTH": "weekday_of_month",
    "WEEKNUMBER_OF_MONTH": "week_of_month",
    "WEEKNUMBER_OF_YEAR": "week_of_year",
    "WEEKNUMBER_OF_CALENDAR": "week_of_calendar",
    "MONTHNUMBER_OF_QUARTER": "month_of_quarter",
    "MONTHNUMBER_OF_YEAR": "month_of_year",
    "MONTHNUMBER_OF_CALENDAR": "month_of_calendar",
    "QUARTERNUMBER_OF_YEAR": "quarter_of_year",
    "QUARTERNUMBER_OF_CALENDAR": "quarter_of_calendar",
    "YEARNUMBER_OF_CALENDAR": "year_of_calendar",
}
_ISO_FIELDS = {"week_of_year": "ISOWEEK", "year_of_calendar": "ISOYEAR", "day_of_week": None}


def _is_iso(calendar: Value | None) -> bool:
    given = calendar is not None and not calendar.is_null
    name = (
        constant_text(calendar, "a calendar's name").upper() if calendar and given else "TERADATA"
    )
    if name not in ("TERADATA", "ISO"):
        raise unsupported(f"the calendar {name}")
    return name == "ISO"


def _field(context: Context, value: Value, calendar: Value | None = None, *, name: str) -> Value:
    date, field = as_date(context, value), _FIELDS[name]
    if _is_iso(calendar):
        if name not in _ISO_FIELDS:
            raise unsupported(f"{name} in the ISO calendar")
        field, name = _ISO_FIELDS[name], f"iso_{name}"
    if field is None:
        return context.support(name, INTEGER, date)
    return Value(f"EXTRACT({field} FROM {date})", INTEGER)


def _boundary(
    context: Context, value: Value, calendar: Value | None = None, *, unit: str, name: str
) -> Value:
    if _is_iso(calendar):
        if unit not in ("WEEK", "YEAR"):
            raise unsupported(f"a {unit.lower()} of the ISO calendar")
        unit = f"ISO{unit}"
    day = edge_of(context, as_date(context, value), unit, name)
    if value.type is None or value.kind is not TypeKind.TIMESTAMP:
        return day
    if name == "LAST_DAY":
        last = call("DATETIME", day, "TIME '23:59:59.999999'")
        return convert(context, Value(last, TIMESTAMP), value.type)
    return convert(context, day, value.type)


FUNCTIONS: dict[str, Function] = {
    **{f"TD_{name.upper()}": partial(_field, name=name) for name in _FIELDS},
    **{name.upper(): partial(_field, name=name) for name in _FIELDS},
    **{synonym: partial(_field, name=name) for synonym, name in _SYNONYMS.items()},
    **{
        f"TD_{unit}_{end}": partial(_boundary, unit=unit, name=name)
        for unit in ("WEEK", "MONTH", "QUARTER", "YEAR")
        for end, name in (("BEGIN", "DATE_TRUNC"), ("END", "LAST_DAY"))
    },
    **{f"TD_{day}": partial(_boundary, unit=f"WEEK({day})", name="DATE_TRUNC") for day in WEEKDAYS},
}
