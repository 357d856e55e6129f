"""Run a query on Google's reference evaluator, over small tables, with the warehouse's values."""

import datetime as dt
import re
import struct
from decimal import Decimal
from functools import cache

from sqlglot.dialects.bigquery import BigQuery
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as rpc
from zetasql.wasi._pb2.zetasql.public import options_pb2, type_pb2, value_pb2

from lz_warehouse.analyzer.engine import Engine, RejectedError
from lz_warehouse.embedded.syntax.scripts import parse_script, parse_type
from lz_warehouse.embedded.syntax.statements import CreateRoutine
from lz_warehouse.embedded.types import Kind
from lz_warehouse.interface import Interval, Range
from lz_warehouse.results import decimal_text

Rejected = RejectedError

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_LAZY_AGGREGATES = options_pb2.FEATURE_ENFORCE_CONDITIONAL_EVALUATION
_SCALES = {"numeric_value": 9, "bignumeric_value": 38}
_INTEGER_NAMES = ("INT", "INTEGER", "SMALLINT", "BIGINT", "TINYINT", "BYTEINT")
_TIME_BITS, _DATETIME_BITS = (5, 6, 6), (14, 4, 5, 5, 6, 6)


@cache
def shared_engine() -> Engine:
    return Engine()


def evaluate(sql, tables=None, functions=""):
    """The rows of a query. `tables` maps names such as "sales.orders" to ResultSets.

    `functions` is a script whose CREATE FUNCTION statements define the SQL functions that the query
    calls. Raises Rejected with Google's message.
    """
    engine = shared_engine()
    tables = tables or {}
    names = _root_names(tables)
    request = rpc.EvaluateQueryRequest(sql=_inlined(_renamed(sql, names), functions))
    request.options.language_options.CopyFrom(engine.language)
    if " OVER " not in sql:  # this build cannot put a window in a branch that it may skip
        request.options.language_options.enabled_language_features.append(_LAZY_AGGREGATES)
    request.options.default_timezone = "UTC"
    registration = rpc.RegisterCatalogRequest()
    catalog = registration.simple_catalog
    catalog.builtin_function_options.language_options.CopyFrom(engine.language)
    catalog.builtin_function_options.language_options.enabled_language_features.append(
        _LAZY_AGGREGATES
    )
    for alias in _INTEGER_NAMES:
        catalog.named_type.add(name=alias, type={"type_kind": type_pb2.TYPE_INT64})
    for name, content in tables.items():
        _add_table(registration, names[name], content)
    request.registered_catalog_id = engine.catalog_id(registration)
    response = engine.call("EvaluateQuery", request, rpc.EvaluateQueryResponse)
    types = [column.type for column in response.prepared.columns]
    rows = response.content.table_data.row
    return [tuple(_decode(*pair) for pair in zip(row.cell, types, strict=True)) for row in rows]


@cache
def _definitions(script):
    actions = (statement.action for statement in parse_script(script))
    return {".".join(each.name): each for each in actions if isinstance(each, CreateRoutine)}


def _inlined(sql, script):
    """The evaluator runs no CREATE FUNCTION, so each call becomes an expression."""
    definitions = _definitions(script)
    if definitions.keys().isdisjoint(re.findall(r"(\w+\.\w+)\(", sql)):
        return sql
    tokens, parts, done = BigQuery().tokenize(sql), [], 0
    for at in range(len(tokens) - 3):
        start = tokens[at].start
        name = sql[start : tokens[at + 2].end + 1]
        if start >= done and name in definitions and tokens[at + 3].text == "(":
            arguments, end = _arguments(sql, tokens[at + 3 :])
            values = [_inlined(argument, script) for argument in arguments]
            parts += [sql[done:start], _as_expression(definitions[name], values, script)]
            done = end
    return "".join([*parts, sql[done:]])


_inlined_body = cache(_inlined)


def _arguments(sql, tokens):
    arguments, depth, start = [], 0, tokens[0].end + 1
    for token in tokens:
        symbol = sql[token.start : token.end + 1]
        depth += (symbol in ("(", "[")) - (symbol in (")", "]"))
        if depth == 0 or (depth == 1 and symbol == ","):
            arguments.append(sql[start : token.start])
            start = token.end + 1
        if depth == 0:
            break
    return arguments, start


def _as_expression(function, values, script):
    def typed(sql, type_):
        return f"CAST({sql}\n AS {type_})" if type_ else f"({sql}\n)"

    pairs = list(zip(function.arguments, values, strict=False))
    body = typed(_inlined_body(function.body_text, script), function.returns)
    if function.name[-1] == "upper":  # GROUPING could not match a WITH expression with its key
        return body.replace("text", typed(values[0], "STRING"))
    given = [f"_given_{each.name} AS {typed(value, each.type)}" for each, value in pairs]
    named = [f"`{each.name}` AS _given_{each.name}" for each, _ in pairs]
    return f"WITH({', '.join([*given, *named, body])})" if pairs else body


def _root_names(tables):
    """The evaluator holds rows only for tables outside any dataset."""
    short = [name.rpartition(".")[2] for name in tables]
    pairs = zip(tables, short, strict=True)
    return {name: each if short.count(each) == 1 else name for name, each in pairs}


def _renamed(sql, names):
    tokens = BigQuery().tokenize(sql)
    for first, dot, last in reversed(list(zip(tokens, tokens[1:], tokens[2:], strict=False))):
        if dot.text == "." and (name := names.get(f"{first.text}.{last.text}")):
            sql = f"{sql[: first.start]}`{name}`{sql[last.end + 1 :]}"
    return sql


def _add_table(request, name, content):
    table = request.simple_catalog.table.add(name=name)
    types = [parse_type(field.type) for field in content.fields]
    for field, type_ in zip(content.fields, types, strict=True):
        table.column.add(name=field.name, type=_type_proto(type_))
    data = request.table_content[name].table_data
    data.SetInParent()
    for row in content.rows:
        data.row.add(cell=[_encode(*pair) for pair in zip(row, types, strict=True)])


def _type_proto(type_):
    kind = "DOUBLE" if type_.kind is Kind.FLOAT64 else type_.kind
    proto = {"type_kind": getattr(type_pb2, f"TYPE_{kind}")}
    if type_.element:
        proto[f"{kind.lower()}_type"] = {"element_type": _type_proto(type_.element)}
    if type_.members:
        fields = [{"field_name": m.name, "field_type": _type_proto(m.type)} for m in type_.members]
        proto["struct_type"] = {"field": fields}
    return proto


def _packed(fields, widths):
    number = 0
    for field, width in zip(fields, widths, strict=True):
        number = number << width | field
    return number


def _unpacked(number, widths):
    fields = []
    for width in reversed(widths):
        fields.insert(0, number & (1 << width) - 1)
        number >>= width
    return fields


def _encode(value, type_):
    if value is None:
        return value_pb2.ValueProto()
    field = "double_value" if type_.kind is Kind.FLOAT64 else f"{type_.kind.lower()}_value"
    if field in _SCALES:
        numerator, denominator = Decimal(value).as_integer_ratio()
        unscaled = numerator * 10 ** _SCALES[field] // denominator
        value = unscaled.to_bytes(16 if type_.kind is Kind.NUMERIC else 32, "little", signed=True)
    return value_pb2.ValueProto(**{field: _encoded_parts(value, type_)})


def _encoded_parts(value, type_):
    match type_.kind:
        case Kind.DATE:
            return (value - _EPOCH.date()).days
        case Kind.TIME:
            seconds = _packed((value.hour, value.minute, value.second), _TIME_BITS)
            return seconds << 30 | value.microsecond * 1000
        case Kind.DATETIME:
            seconds = _packed(value.timetuple()[:6], _DATETIME_BITS)
            return {"bit_field_datetime_seconds": seconds, "nanos": value.microsecond * 1000}
        case Kind.TIMESTAMP:
            seconds = (value - _EPOCH) // dt.timedelta(seconds=1)
            return {"seconds": seconds, "nanos": value.microsecond * 1000}
        case Kind.INTERVAL:
            months = abs(value.months) << 13 | (value.months < 0) << 31
            return struct.pack("<qiI", value.microseconds, value.days, months)
        case Kind.RANGE:
            return {
                "start": _encode(value.start, type_.item),
                "end": _encode(value.end, type_.item),
            }
        case Kind.ARRAY:
            return {"element": [_encode(element, type_.item) for element in value]}
        case Kind.STRUCT:
            pairs = zip(value.values(), type_.members, strict=True)
            return {"field": [_encode(each, member.type) for each, member in pairs]}
    return value


def _decode(cell, type_):
    field = cell.WhichOneof("value")
    value = getattr(cell, field) if field else None
    match field:
        case "numeric_value" | "bignumeric_value":
            unscaled = int.from_bytes(value, "little", signed=True)
            return Decimal(decimal_text(Decimal(f"{unscaled}e-{_SCALES[field]}")))
        case "date_value":
            return _EPOCH.date() + dt.timedelta(value)
        case "time_value":
            return dt.time(*_unpacked(value >> 30, _TIME_BITS), (value & 2**30 - 1) // 1000)
        case "datetime_value":
            fields = _unpacked(value.bit_field_datetime_seconds, _DATETIME_BITS)
            return dt.datetime(*fields, value.nanos // 1000)
        case "timestamp_value":
            return _EPOCH + dt.timedelta(seconds=value.seconds, microseconds=value.nanos // 1000)
        case "interval_value":
            microseconds, days, months = struct.unpack("<qiI", value or bytes(16))
            return Interval((months >> 13 & 2**18 - 1) * (-1) ** (months >> 31), days, microseconds)
        case "range_value":
            element = type_.range_type.element_type
            return Range(_decode(value.start, element), _decode(value.end, element))
        case "array_value":
            return [_decode(each, type_.array_type.element_type) for each in value.element]
        case "struct_value":
            pairs = enumerate(zip(value.field, type_.struct_type.field, strict=True), 1)
            return {
                member.field_name or f"_field_{position}": _decode(each, member.field_type)
                for position, (each, member) in pairs
            }
    return value
