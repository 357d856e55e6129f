"""STRTOK_SPLIT_TO_TABLE: a row for each token of each row's text."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from converters.googlesql.layout import clause, subquery
from converters.sql.context import invalid
from converters.sql.googlesql import quoted
from converters.sql.scope import Scope
from converters.sql.sources import Output, RowSource
from converters.sql.typed.conversions import assign
from converters.sql.typed.formats import as_text
from converters.sql.values import INTEGER, Precedence, Value, column_value, varchar
from lz_core.names import column_name


def split_table(scope: Scope, node: exp.Expr) -> tuple[str, RowSource]:
    """An array for each row of the tables that the arguments read, which `scope` already has."""
    context, columns = scope.context, node.args["returns"]
    if len(node.expressions) != 3 or len(columns) != 3:
        raise invalid("STRTOK_SPLIT_TO_TABLE takes three arguments and returns three columns")
    rows = replace(scope, qualify=True)
    (key, key_sources), (text, sources), (delimiters, _) = map(rows.traced, node.expressions)
    text = as_text(context, text)
    tokens = context.support("tokens", None, text, as_text(context, delimiters))
    values = (
        key,
        Value("lz_place + 1", INTEGER, Precedence.SUM),
        Value("lz_token", varchar(text.length)),
    )
    names = node.args.get("columns") or [column.name for column in columns]
    items, outputs = [], []
    for name, column, value, fed in zip(
        names, columns, values, (key_sources, sources, sources), strict=False
    ):
        items.append(f"{assign(context, value, column)} AS {quoted(name)}")
        outputs.append(Output(column_name(name), column_value(quoted(name), column), fed))
    rows_from = f"FROM UNNEST({tokens}) AS lz_token WITH OFFSET AS lz_place"
    query = f"{clause('SELECT AS STRUCT', items)}\n{rows_from}"
    alias = node.alias or "tokens"
    return f"UNNEST(ARRAY{subquery(query)})", RowSource(
        column_name(alias), alias.lower(), outputs=outputs
    )
