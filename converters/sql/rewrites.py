"""The rewrites of Teradata-only query syntax into standard SQL, and their order."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from decimal import Decimal

from sqlglot import exp

from converters.googlesql.layout import subquery
from converters.sql.block import Condition, Item, QueryBlock
from converters.sql.codes import SqlCode
from converters.sql.context import invalid, unsupported
from converters.sql.from_clause import join_qualifiers
from converters.sql.functions.aggregates import AGGREGATES
from converters.sql.functions.dates import WEEKDAYS
from converters.sql.functions.periods import period_intersection
from converters.sql.googlesql import call, compared, infix, predicate, quoted
from converters.sql.grammar.nodes import Call, Operation, Over, children, in_query
from converters.sql.grammar.parser import LEGACY_FUNCTIONS
from converters.sql.keys import comparison_key, order_key, partition_key
from converters.sql.scope import Scope
from converters.sql.select_list import aliases_of, position_of
from converters.sql.sources import Output, RowSource
from converters.sql.typed.datetimes import fraction_digits
from converters.sql.values import BIGINT, BOOLEAN, DATE, Precedence, Value
from converters.sql.windows import RUNNING_FRAME, over
from lz_core.names import column_name
from lz_core.types import ColumnType, TypeKind

_ANCHORS = {
    "DAY": ("DAY", False),
    "WEEK_BEGIN": ("WEEK", False),
    "WEEK_END": ("WEEK", True),
    **{day: (f"WEEK({day})", False) for day in WEEKDAYS},
    **{f"{unit}_BEGIN": (unit, False) for unit in ("MONTH", "QUARTER", "YEAR")},
    **{f"{unit}_END": (unit, True) for unit in ("MONTH", "QUARTER", "YEAR")},
}
_EARLIER_ROWS = "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"


@dataclass(slots=True)
class Subject:
    """A SELECT whose FROM clause is resolved, and the ORDER BY that goes with it."""

    select: exp.Expr
    order: list[exp.Expr]
    scope: Scope
    nodes: list[exp.Expr] = field(init=False)  # of its other clauses, outside subqueries
    filters: list[Condition] = field(default_factory=list)  # that rewrites add to its WHERE

    def __post_init__(self) -> None:
        self.find_nodes()

    def find_nodes(self) -> None:
        clauses = [node for node in self.select.iter_expressions() if node.arg_key != "tables"]
        self.nodes = [node for clause in (*clauses, *self.order) for node in in_query(clause)]


def implicit_joins(subject: Subject) -> None:
    """Join in a table which is named only as a column's qualifier."""
    join_qualifiers(subject.scope, subject.nodes)


def legacy_windows(subject: Subject) -> None:
    """CSUM, MSUM, MAVG, MDIFF, RANK(x) and QUANTILE as windows, which a GROUP BY partitions."""
    calls = [
        node
        for node in subject.nodes
        if isinstance(node, Call) and node.this in LEGACY_FUNCTIONS and node.args.get("order")
    ]
    if not calls:
        return
    select = subject.select
    partition = [_item_or_key(key, select.expressions) for key in children(select, "group")]
    select.set("group", None)
    for node in reversed(calls):
        window = _window(node, [key.copy() for key in partition])
        window.comments = node.comments
        node.replace(window)
    subject.scope.aliases = aliases_of(select.expressions)
    subject.find_nodes()


def _item_or_key(key: exp.Expr, items: list[exp.Expr]) -> exp.Expr:
    position = position_of(key, len(items))
    return key if position is None else items[position].unalias()


def _window(node: exp.Expr, partition: list[exp.Expr]) -> exp.Expr:
    arguments, order = node.expressions, node.args["order"]

    def over(name: str, *given: exp.Expr, frame: str | None = None) -> exp.Expr:
        function = Call(this=name, expressions=list(given))
        return Over(this=function, partition=partition, order=order, frame=frame)

    if node.this == "RANK":
        for key in order:
            key.set("desc", key.args.get("desc") is not False)
        return over("RANK")
    if node.this == "CSUM":
        return over("SUM", arguments[0], frame=RUNNING_FRAME)
    if node.this == "QUANTILE":
        for key in order:  # its default, DESC, puts the largest values in the last quantile
            key.set("desc", key.args.get("desc") is False)
        below = Operation(this=over("RANK"), operator="-", expression=exp.Literal.number(1))
        scaled = Operation(this=below, operator="*", expression=arguments[0])
        return Operation(this=scaled, operator="/", expression=over("COUNT"))
    value, width = arguments
    if not isinstance(width, exp.Literal) or not width.is_int or int(width.this) < 1:
        raise invalid(f"the width of {node.this} must be a positive whole number")
    if node.this == "MDIFF":
        return Operation(this=value.copy(), operator="-", expression=over("LAG", value, width))
    frame = f"ROWS BETWEEN {int(width.this) - 1} PRECEDING AND CURRENT ROW"
    return over(node.this.removeprefix("M"), value, frame=frame)


def expand_on(subject: Subject) -> None:
    """EXPAND ON gives a row for each step of a period."""
    expand, scope = subject.select.args.get("expand"), subject.scope
    if expand is None:
        return
    if subject.select.args.get("group") or any(
        isinstance(node, Over) or (isinstance(node, Call) and node.this in AGGREGATES)
        for node in subject.nodes
    ):
        raise unsupported("EXPAND ON beside aggregates or windows")
    period, sources = replace(scope, qualify=True).traced(expand.this)
    if period.type is not None and period.type.element is None:
        raise invalid(f"EXPAND ON needs a PERIOD, not a {period.type}")
    within = expand.args.get("within")
    if within:
        period = period_intersection(scope.context, period, scope.value(within))
    name = column_name(expand.alias)
    pieces = f"UNNEST({_pieces(subject, expand, period)}) AS {quoted(name)}"
    # A NULL period keeps its row; one outside the FOR period does not.
    scope.items[:] = scope.items or ["(SELECT 1)"]
    scope.items[-1] += f"\n{'CROSS' if within else 'LEFT'} JOIN {pieces}"
    if expand.args.get("anchor") and not within:
        kept = f"{quoted(name)} IS NOT NULL OR {predicate(period, 'IS NULL')}"
        subject.filters.append(Condition(Value(kept, BOOLEAN, Precedence.OR)))
    piece = Output(name, Value(quoted(name), period.type), sources)
    scope.sources.append(RowSource("", outputs=[piece], starred=False))


def _pieces(subject: Subject, expand: exp.Expr, period: Value) -> str:
    anchor, step = expand.args.get("anchor"), expand.args.get("step")
    if anchor is None:
        size = subject.scope.value(step).sql if step else _unit(period.type)
        return call("GENERATE_RANGE_ARRAY", period, size)
    if anchor not in _ANCHORS or (period.type and period.type.element != DATE):
        raise unsupported(f"EXPAND ON this PERIOD by the anchor {anchor}")
    unit, offset = _ANCHORS[anchor]
    # An anchor at the end of a month is the day before the start of one.
    start, end = (f"{call(name, period)}{' + 1' * offset}" for name in ("RANGE_START", "RANGE_END"))
    step = f"INTERVAL 1 {unit.partition('(')[0]}"
    days = call("GENERATE_DATE_ARRAY", call("DATE_TRUNC", start, unit), f"{end} - 1", step)
    bounds = (f"{day}{' - 1' * offset}" for day in ("lz_day", call("DATE_ADD", "lz_day", step)))
    inside = "" if expand.args.get("overlapping") else f"\nWHERE lz_day >= {start}"
    return "ARRAY" + subquery(
        f"SELECT {call('RANGE', *bounds)}\nFROM UNNEST({days}) AS lz_day{inside}"
    )


def _unit(type_: ColumnType | None) -> str:
    if type_ is None or type_.element is None or type_.element.kind is TypeKind.DATE:
        return "INTERVAL 1 DAY"
    return f"INTERVAL {10 ** (6 - fraction_digits(type_.element))} MICROSECOND"


def distinct(subject: Subject, block: QueryBlock) -> QueryBlock:
    """DISTINCT takes texts that compare equal for one value."""
    if not subject.select.args.get("distinct"):
        return block
    width = len(block.visible)
    if width == len(block.items) or block.has_star:
        return _distinct(block)
    # Teradata keeps the rows apart by their sort keys too.
    for item in block.items:
        item.hidden = False
    block.as_star = False
    block = _distinct(block).wrapped()
    for item in block.items[width:]:
        item.hidden = True
    return block


def _distinct(block: QueryBlock) -> QueryBlock:
    if folds_text(block):
        return without_duplicates(block)
    block.distinct = True
    return block


def folds_text(block: QueryBlock) -> bool:
    return not block.has_star and any(_is_folded(output.value) for output in block.outputs)


def without_duplicates(
    block: QueryBlock, only_where: str | None = None, by_position: bool = True
) -> QueryBlock:
    """Group by every column. A group shows its least spelling among the rows `only_where`."""
    block = block.opened()
    block.computed = True
    for position, item in enumerate(block.items, 1):
        value = item.value
        if value.constant is not None or value.is_null:
            continue
        if _is_folded(value):
            block.group.append(comparison_key(value).sql)
            sql = call("MIN", call("IF", only_where, value, "NULL") if only_where else value)
            shown = replace(value, sql=sql, precedence=Precedence.ATOM, padded=None)
            item.output = replace(item.output, value=shown)
        else:
            block.group.append(str(position) if by_position else value.sql)
            item.pinned = by_position
    return block


def _is_folded(value: Value) -> bool:
    return value.constant is None and comparison_key(value) is not value


def normalize(subject: Subject, block: QueryBlock) -> QueryBlock:
    """NORMALIZE merges the periods that meet or overlap among like rows."""
    mode = subject.select.args.get("normalize")
    if mode is None:
        return block
    periods = [i for i, item in enumerate(block.items) if item.value.kind is TypeKind.PERIOD]
    if not periods and not block.has_star:
        periods = _assumed_period(subject, block)
    if not periods or block.has_star or len(block.visible) < len(block.items):
        raise invalid("NORMALIZE needs a PERIOD of known type, and sorts only by what it selects")
    index = periods[0]
    rows = block.wrapped()  # so that every layer calls the columns the same
    period = rows.items[index].value
    alike = [partition_key(item.value).sql for item in rows.items if item is not rows.items[index]]
    start, end = call("RANGE_START", period), call("RANGE_END", period)
    reach = call("MAX", end) + over(alike, [start, end], _EARLIER_ROWS)
    joins = f"{start} {'<=' if mode == 'MEETS' else '<'} {reach}"
    rows.items.append(Item(Output("lz_joins", Value(joins, BOOLEAN))))
    rows = rows.wrapped()
    run = call("COUNTIF", f"{rows.items.pop().value} IS NOT TRUE") + over(alike, [start, end])
    rows.items.append(Item(Output("lz_run", Value(run, BIGINT))))
    return _merged(rows.wrapped(), index, start, end)


def _assumed_period(subject: Subject, block: QueryBlock) -> list[int]:
    untyped = [index for index, item in enumerate(block.visible) if item.value.type is None]
    built = [index for index in untyped if "RANGE(" in block.items[index].value.sql]
    if untyped and not built:
        message = f"NORMALIZE takes {block.items[untyped[-1]].output.name} for the PERIOD"
        subject.scope.context.session.report(
            SqlCode.UNTYPED_TABLE, subject.select.meta["line"], message
        )
    return built or untyped[-1:]


def _merged(rows: QueryBlock, index: int, start: str, end: str) -> QueryBlock:
    item = rows.items.pop(index)
    rows = without_duplicates(rows, by_position=False)
    merged = call("RANGE", call("MIN", start), call("MAX", end))
    sql = call("IF", f"{call('COUNT', item.value)} = 0", "NULL", merged)
    item.output = replace(item.output, value=replace(item.value, sql=sql))
    rows.items.pop()
    rows.items.insert(index, item)
    return rows


def sample(subject: Subject, block: QueryBlock) -> QueryBlock:
    """SAMPLE draws exactly so many rows, or such a share of them."""
    node = subject.select.args.get("sample")
    if node is None:
        return block
    size = subject.scope.value(node)
    if isinstance(size.constant, Decimal) and size.constant < 1:
        size = Value(call("ROUND", f"COUNT(*) OVER () * {size}"), size.type)
    if block.qualify or block.distinct:
        block = block.wrapped()
    place = Value("ROW_NUMBER() OVER (ORDER BY RAND())", BIGINT)
    block.qualify.append(Condition(compared(place, "<=", size)))
    block.computed = True
    return block


def top(subject: Subject, block: QueryBlock) -> QueryBlock:
    """TOP n, with PERCENT and WITH TIES."""
    node = subject.select.args.get("top")
    if node is None:
        return block
    count = subject.scope.value(node.this)
    ties = node.args["ties"] and block.order
    fixed = isinstance(count.constant, int) or count.sql.startswith("${")
    if fixed and not ties and not node.args["percent"]:
        block.limit = count.sql
        return block
    if block.computed or block.distinct:
        block = block.wrapped()
    keys = [order_key(block.items[s.item].value).sql + s.direction for s in block.order]
    place = ("RANK()" if ties else "ROW_NUMBER()") + over([], keys)
    if node.args["percent"]:
        # The rows before this one are under the percentage: that rounds up, with no division.
        share = infix(Value("COUNT(*) OVER ()", BIGINT), "*", count, None)
        test = compared(Value(f"({place} - 1) * 100", BIGINT), "<", share)
    else:
        test = compared(Value(place, BIGINT), "<=", count)
    block.qualify.append(Condition(test))
    block.computed = True
    return block


BEFORE_TYPING = (implicit_joins, legacy_windows, expand_on)
AFTER_TYPING = (normalize, distinct, sample, top)
