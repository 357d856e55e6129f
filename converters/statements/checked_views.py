"""A view WITH CHECK OPTION takes no row that it would not show."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from converters.googlesql.layout import bracketed, select, temporary_table
from converters.statements.codes import error_text
from converters.statements.context import StatementContext
from converters.statements.converted import ConvertedStatement

_COUNTED = "lz_hidden_rows"


def with_view_check(
    converted: ConvertedStatement, target: exp.Expr, condition: exp.Expr, source: StatementContext
) -> ConvertedStatement:
    """Only rows that the view shows are changed, so the number of the others must stay."""
    if source.is_ansi:
        source.parser.refuse("a change through a view WITH CHECK OPTION, in ANSI mode,")
    scope = source.translator.scope([target.copy()], [condition])
    shown = source.translator.condition(condition, scope)
    hidden = select(["COUNT(*) AS n"], scope.items, [f"({shown}) IS NOT TRUE"])
    error = error_text(3564, "Range constraint: a row is outside a view WITH CHECK OPTION.")
    unchanged = f"{bracketed([hidden], 'ASSERT')} = (SELECT n FROM {_COUNTED})\n  AS {error}"
    return replace(
        converted,
        before=(temporary_table(_COUNTED, hidden), *converted.before),
        after=(*converted.after, unchanged),
        needs_transaction=True,
        mergeable=None,
    )
