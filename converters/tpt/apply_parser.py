"""The grammar of TPT's APPLY statement."""

from __future__ import annotations

from dataclasses import replace

from converters.lexing.tokens import TokenKind
from converters.tpt.cursor import TptCursor
from converters.tpt.syntax import (
    ApplyStatement,
    ApplyTarget,
    DmlGroup,
    Expression,
    GeneratedInsert,
    OperatorUse,
    Select,
    SelectItem,
    Text,
)
from converters.utilities.cursor import invalid
from converters.utilities.dml_options import read_dml_options


def parse_apply(cursor: TptCursor, step: str | None) -> ApplyStatement:
    line = cursor.line
    targets = tuple(cursor.separated(lambda: _target(cursor)))
    selects = []
    if cursor.at("SELECT"):
        selects.append(_select(cursor))
        while cursor.accept("UNION", "ALL"):
            selects.append(_select(cursor))
    if not cursor.at(")"):
        cursor.expect(";")
    return ApplyStatement(line, step, targets, tuple(selects))


def _target(cursor: TptCursor) -> ApplyTarget:
    cursor.accept("APPLY")
    groups: tuple[DmlGroup, ...] = ()
    if cursor.accept("CASE"):
        groups = _case(cursor)
    elif not cursor.at("TO"):
        groups = _groups(cursor)
    read_dml_options(cursor)
    cursor.expect("TO", "OPERATOR")
    consumer = _operator(cursor)
    filters = []
    while cursor.accept("VIA", "OPERATOR"):
        filters.append(_operator(cursor))
        if cursor.accept("WHERE"):
            cursor.expression_tokens("VIA", "SELECT", ",")
    return ApplyTarget(groups, consumer, tuple(filters))


def _case(cursor: TptCursor) -> tuple[DmlGroup, ...]:
    branches: list[tuple[Expression, tuple[DmlGroup, ...]]] = []
    while cursor.accept("WHEN"):
        condition = cursor.expression_tokens("THEN")
        cursor.expect("THEN")
        branches.append((condition, _groups(cursor)))
    if not branches:
        cursor.fail("`WHEN`")
    if cursor.accept("ELSE"):
        branches.append(((), _groups(cursor)))
    cursor.expect("END")
    return tuple(
        replace(group, condition=condition, branch=number)
        for number, (condition, groups) in enumerate(branches)
        for group in groups
    )


def _groups(cursor: TptCursor) -> tuple[DmlGroup, ...]:
    return tuple(cursor.separated(lambda: _group(cursor)))


def _group(cursor: TptCursor) -> DmlGroup:
    if cursor.at("("):
        statements = cursor.item_list(lambda: _statement(cursor))
    else:
        statements = (_statement(cursor),)
    return DmlGroup(statements, read_dml_options(cursor))


def _statement(cursor: TptCursor) -> Text | GeneratedInsert:
    line = cursor.line
    if not cursor.accept("$INSERT"):
        return cursor.text()
    names_table = cursor.token().kind is TokenKind.STRING
    return GeneratedInsert(cursor.text().value.strip() if names_table else None, line)


def _operator(cursor: TptCursor) -> OperatorUse:
    cursor.expect("(")
    line = cursor.line
    name = cursor.label("an operator's name")
    schema, instances = None, "1"
    if cursor.accept("("):
        schema = None if cursor.at(")") else cursor.schema_reference()
        cursor.expect(")")
    if cursor.accept("["):
        instances = cursor.text().value
        cursor.expect("]")
    attributes = cursor.attributes() if cursor.accept_phrase("ATTRIBUTES", "ATTR") else ()
    cursor.expect(")")
    return OperatorUse(name, line, schema, instances, attributes)


def _select(cursor: TptCursor) -> Select:
    cursor.expect("SELECT")
    if cursor.peek() == "FROM":
        cursor.unfold()
    items = () if cursor.accept("*") else tuple(cursor.separated(lambda: _select_item(cursor)))
    cursor.expect("FROM", "OPERATOR")
    producer = _operator(cursor)
    where: Expression = ()
    if cursor.accept("WHERE"):
        if cursor.peek() in (";", "UNION", ")"):
            cursor.unfold()
        where = cursor.expression_tokens("UNION")
    return Select(items, producer, where)


def _select_item(cursor: TptCursor) -> SelectItem:
    expression = cursor.expression_tokens(",", "AS", "FROM")
    if cursor.accept("AS"):
        return SelectItem(expression, cursor.label("the column's name"))
    if len(expression) > 1 or expression[0].kind not in (TokenKind.WORD, TokenKind.QUOTED):
        raise invalid("an expression in SELECT needs a name: add AS NAME", expression[0].line)
    return SelectItem(expression, expression[0].value)
