"""A result set as text and as JSON: numbers in plain digits, dates in ISO form."""

from __future__ import annotations

import base64
import datetime as dt
import json
import math
from decimal import Decimal
from typing import Any

from lz_warehouse.interface import Interval, Range, ResultSet


def result_json(result: ResultSet) -> dict[str, Any]:
    return {
        "columns": [{"name": field.name, "type": field.type} for field in result.fields],
        "rows": [[value_text(value) for value in row] for row in result.rows],
    }


def value_text(value: object) -> str | None:
    """One value of a row. Arrays and structs are JSON, whose leaves are in this same form."""
    if isinstance(value, list | dict):
        return json.dumps(_nested(value), ensure_ascii=False)
    return None if value is None else _scalar_text(value)


def decimal_text(number: Decimal) -> str:
    """Plain digits without trailing zeros, at any precision."""
    digits = format(number, "f") if number else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def interval_text(interval: Interval) -> str:
    """BigQuery's canonical form, `Y-M D H:M:S`."""
    years, months = divmod(abs(interval.months), 12)
    seconds, fraction = divmod(abs(interval.microseconds), 1_000_000)
    return (
        f"{'-' * (interval.months < 0)}{years}-{months} {interval.days} "
        f"{'-' * (interval.microseconds < 0)}{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}"
        f"{fraction_text(fraction)}"
    )


def fraction_text(microseconds: int) -> str:
    """A fraction of a second in groups of three digits, and nothing for zero."""
    return f".{microseconds:06d}".removesuffix("000") if microseconds else ""


def _nested(value: object) -> object:
    if isinstance(value, list):
        return [_nested(element) for element in value]
    if isinstance(value, dict):
        return {name: _nested(field) for name, field in value.items()}
    return value_text(value)


def _scalar_text(value: object) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case float():
            return decimal_text(Decimal(repr(value)))
        case Decimal():
            return decimal_text(value)
        case bytes():
            return base64.b64encode(value).decode()
        case dt.datetime():
            return value.isoformat(sep=" ")
        case Interval():
            return interval_text(value)
        case Range(start, end):
            return f"[{value_text(start) or 'UNBOUNDED'}, {value_text(end) or 'UNBOUNDED'})"
    return str(value)
