"""An input's records as its DML sees them: fields reformatted and derived, and APPLY conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from converters.googlesql.layout import filled, select, subquery, temporary_table, with_queries
from converters.loads import clauses
from converters.loads.operations import INPUT, Records
from converters.loads.script import RECORD, input_table
from converters.loads.utilities import INVALID_DATE
from converters.session import Parameter, Session
from converters.sql.googlesql import quoted
from converters.sql.grammar.parser import parse_expression
from converters.sql.translator import Translator
from converters.sql.typed.formats import with_full_years
from converters.sql.values import excess
from converters.transfer_steps import DateReformat, FileSource, Input
from lz_core.arrow_types import stored_bigquery_type, typed_sql
from lz_core.names import column_name, string_literal
from lz_core.schema import Column
from lz_core.types import TEXT


@dataclass(frozen=True, slots=True)
class PreparedInput:
    records: Records
    conditions: tuple[str | None, ...]  # one for each APPLY
    statement: str | None = None  # makes `records.table`, unless that is the input table itself

    @property
    def filtered(self) -> str | None:
        """The query for the outcomes of records to which nothing is applied."""
        if None in self.conditions:
            return None
        wanted = " OR ".join(map(str, self.conditions)) or "FALSE"
        items = [f"{RECORD}, 0, 'filtered', NULL, NULL, 0, 0"]
        return select(items, f"{self.records.table} AS {INPUT}", [f"NOT ({wanted})"])


@contextmanager
def fields_in_scope(session: Session, fields: Iterable[Column], row: str = INPUT) -> Iterator[None]:
    """Let `:name` stand for a field of the row with that alias."""
    outer = session.parameters
    session.parameters = {
        each.name.lower(): Parameter(
            typed_sql(f"{row}.{quoted(each.name)}", each.type), each, may_be_column=True
        )
        for each in fields
    }
    try:
        yield
    finally:
        session.parameters = outer


def declare_input(table: str, fields: Iterable[Column]) -> str:
    columns = [f"{quoted(each.name)} {stored_bigquery_type(each.type)}" for each in fields]
    listed = subquery(filled([f"{RECORD} INT64", *columns]))
    return (
        f"-- lz fills this with the landed records.\nCREATE OR REPLACE TEMP TABLE {table} {listed}"
    )


def prepare_input(
    load_input: Input, number: int, fields: tuple[Column, ...], session: Session, line: int
) -> PreparedInput:
    conditions = [apply.condition for apply in load_input.applies]
    if load_input.first_match and len(conditions) > 1:
        conditions = [condition or "1 = 1" for condition in conditions]
    if not any([load_input.reformats, load_input.derived, load_input.condition, *conditions]):
        return PreparedInput(Records(input_table(number), fields), tuple(conditions))
    stages = _Stages(input_table(number), fields, session, line)
    source = load_input.source
    if load_input.reformats:
        stages.reformat(
            load_input.reformats, isinstance(source, FileSource) and source.stop_at_malformed
        )
    if load_input.derived or load_input.condition:
        stages.derive(load_input)
    query = stages.choose(conditions, load_input.first_match)
    table = input_table(number).replace("input", "records")
    return PreparedInput(
        Records(table, stages.fields, can_fail=True),
        tuple(f"{INPUT}.lz_apply_{place}" for place in range(1, len(conditions) + 1)),
        temporary_table(table, query, "Work out each record's fields, and what applies."),
    )


class _Stages:
    """Named queries, each over the one before it."""

    def __init__(self, table: str, fields: tuple[Column, ...], session: Session, line: int) -> None:
        self.fields = fields
        self._named: dict[str, str] = {}
        self._source = f"{table} AS {INPUT}"
        self._carried_errors: list[str] = []
        self._is_filtered = False
        self._session, self._line = session, line

    def reformat(self, reformats: tuple[DateReformat, ...], must_stop: bool) -> None:
        values, errors = {}, []
        for each in reformats:
            text = f"{INPUT}.{quoted(each.name)}"
            moment = f"SAFE.PARSE_DATETIME({string_literal(each.read_as)}, {text})"
            layout = string_literal(with_full_years(each.write_as))
            values[_key(each.name)] = f"FORMAT_DATETIME({layout}, {moment})"
            error = clauses.error_text(INVALID_DATE, each.name)
            if must_stop:
                cause = string_literal(f": {each.name} is not a date in its VARDATE format")
                error = f"ERROR('record ' || CAST({RECORD} AS STRING) || {cause})"
            errors.append(
                f"IF({text} IS NOT NULL AND {moment} IS NULL, {error}, {clauses.NO_ERROR})"
            )
        self.fields = tuple(
            replace(each, type=TEXT) if _key(each.name) in values else each for each in self.fields
        )
        self._add("reformatted", values, [], errors)

    def derive(self, load_input: Input) -> None:
        translator = Translator(self._session, self._line, lenient=True)
        values, errors, extra = {}, [], []
        fields = {_key(each.name): each for each in self.fields}
        with fields_in_scope(self._session, self.fields):
            wanted = None
            if load_input.condition:
                wanted = translator.condition(
                    parse_expression(load_input.condition, self._line)
                ).sql
                if failure := translator.take_failure():
                    errors.append(clauses.failure_text(failure))
                extra.append(f"({wanted}) IS TRUE AS lz_wanted")
            for each in load_input.derived:
                value = translator.value(parse_expression(each.expression, self._line))
                if value.type and excess(value):
                    value = translator.assign(value, Column(each.name, value.type))
                values[_key(each.name)] = value.sql
                hidden = fields.get(_key(each.name), Column(each.name, TEXT))
                fields[_key(each.name)] = replace(hidden, type=value.type or hidden.type)
                if failure := translator.take_failure():
                    error = clauses.failure_text(failure, each.name)
                    errors.append(f"IF({wanted}, {error}, NULL)" if wanted else error)
        self.fields = tuple(fields.values())
        self._is_filtered = wanted is not None
        self._add("derived", values, extra, errors)

    def choose(self, conditions: list[str | None], first_match: bool) -> str:
        translator = Translator(self._session, self._line, lenient=True)
        wanted = ["lz_wanted"] if self._is_filtered else []
        tests, errors = [], []
        for place, condition in enumerate(conditions, start=1):
            holds = []
            if condition:
                with fields_in_scope(self._session, self.fields):
                    value = translator.condition(parse_expression(condition, self._line))
                holds = [f"({value.sql}) IS TRUE"]
                if failure := translator.take_failure():
                    error = clauses.failure_text(failure)
                    errors.append(f"IF({' AND '.join(wanted)}, {error}, NULL)" if wanted else error)
            tests.append(f"({' AND '.join(wanted + holds) or 'TRUE'}) AS lz_test_{place}")
            if first_match:
                wanted = [*wanted, *(f"NOT ({each})" for each in holds)]
        self._add("tested", {}, tests, errors)
        # A record that is already at fault goes to the first APPLY alone, which rejects it.
        applies = (
            f"IF(lz_error IS NULL, lz_test_{place}, {str(place == 1).upper()}) AS lz_apply_{place}"
            for place in range(1, len(conditions) + 1)
        )
        return with_queries(self._named, select(["*", *applies], self._source))

    def _add(self, name: str, values: dict[str, str], extra: list[str], errors: list[str]) -> None:
        items = [f"{INPUT}.{RECORD}"]
        for each in self.fields:
            value = values.get(_key(each.name))
            items.append(
                f"{value} AS {quoted(each.name)}" if value else f"{INPUT}.{quoted(each.name)}"
            )
        error = clauses.first_of([*self._carried_errors, *errors])
        self._named[name] = select([*items, *extra, f"{error} AS lz_error"], self._source)
        self._source = f"{name} AS {INPUT}"
        self._carried_errors = [f"{INPUT}.lz_error"]


def _key(name: str) -> str:
    return column_name(name).lower()
