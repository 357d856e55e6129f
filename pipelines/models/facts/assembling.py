"""A model's rows from facts: each record's current version, with a column for each property."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Iterable, Mapping, Sequence

from lz_core.errors import LzError
from lz_core.names import TableName, identifier, string_literal
from pipelines.models.batches import Batch, read_deliveries, row_count
from pipelines.models.expressions import CLUSTERING_TYPES, key_text
from pipelines.models.facts import tables
from pipelines.models.facts.splitting import COMPLETE, STARTED, open_facts
from pipelines.models.facts.tables import OUTLINE, time_of
from pipelines.models.journal import DATASET, JournalEntry, read_journal
from pipelines.models.source import (
    InputCheck,
    ModelInput,
    TotalCheck,
    landing_table,
    query_fields,
    table_fields,
)
from pipelines.models.task import Task
from pipelines.project.models import FACTS, AssembledColumn, Assembly
from pipelines.text_types import fits, typed
from pipelines.workspace import Workspace

_WRITTEN_ALIKE = ("INT64", "STRING", "DATE")  # in a record's id and by CAST


def assembled_source(
    workspace: Workspace, task: Task, assembly: Assembly, day: dt.date
) -> ModelInput:
    if str(task.table) == assembly.facts:
        raise LzError("a table cannot take the place of the facts that it is made from")
    entries = _entries(workspace, assembly, day)
    facts = _copy(task) if entries[0].definition.structure else TableName.parse(assembly.facts)
    texts = {column: f"v{n}" for n, column in enumerate(assembly.columns)}
    rows = f"{facts.sql} WHERE DATE(time) BETWEEN '{entries[0].day}' AND '{day}'"
    applied = {entry.day for entry in entries}
    delivered = read_deliveries(workspace, entries[-1].definition.feed or "")
    batches = [batch for batch in delivered.batches if batch.day in applied]
    for batch in batches:
        batch.check_order()
    key, listing = entries[-1].definition.key, _last_listing(batches, task.model.deletes)
    keys = listing.keys if listing and key else ()
    if listing and keys:
        rows += f" AND ({_is_not_deleted(workspace, listing, key)})"
    inputs = (*(entry.process.process_id for entry in entries), *(each.snapshot for each in keys))
    current = _current(rows, texts, assembly.latest_by)
    values = ", ".join(f"{typed(t, c.type)} AS {identifier(c.name)}" for c, t in texts.items())
    select = f"SELECT record_id, {values}\nFROM {current}"
    cells = _count([identifier(column.name) for column in texts], "lz_rows")
    return ModelInput(
        query_fields(workspace.warehouse, select),
        select,
        ["record_id"],
        # With other properties, the latest date is redone and earlier ones stay.
        (*inputs, json.dumps(assembly.properties)),
        checks=[_misfits(current, texts)],
        totals=[TotalCheck("values", cells, _count(texts.values(), current))],
    )


def _last_listing(batches: Sequence[Batch], deletes: str) -> Batch | None:
    """The last date with a snapshot of keys from which deletes may be told."""
    listings = (batch for batch in reversed(batches) if batch.keys and not batch.is_full)
    trusted = (batch for batch in listings if deletes == "always" or not batch.open_rejects)
    return None if deletes == "never" else next(trusted, None)


def _is_not_deleted(workspace: Workspace, listing: Batch, key: Sequence[str]) -> str:
    """Whether a fact's record is among the listed keys, or landed after them."""
    table = landing_table(listing.keys[0].feed)
    listed = {field.name.lower(): field for field in table_fields(workspace.warehouse, table)}
    fields = [listed[each.lower()] for each in key if each.lower() in listed]
    types = CLUSTERING_TYPES if len(key) == 1 else _WRITTEN_ALIKE
    if len(fields) < len(key) or any(field.type not in types for field in fields):
        raise LzError(
            f"the feed's deletes are known by {', '.join(listed)}, which cannot be held against "
            f"the facts' key {', '.join(key)}: set `deletes: never`"
        )
    ours, theirs = "record_id", key_text(fields, "k")
    if len(fields) == 1:
        ours, theirs = (
            f"SAFE_CAST(record_id AS {fields[0].type})",
            f"k.{identifier(fields[0].name)}",
        )
    keys = f"SELECT {theirs} FROM {table.sql} AS k WHERE lz_business_date = '{listing.day}'"
    before = row_count(m for m in listing.manifests if m.snapshot not in listing.after_keys)
    return (
        f"time >= TIMESTAMP '{time_of(listing.day, before)}' "
        f"OR IFNULL({ours} IN ({keys} AND {theirs} IS NOT NULL), TRUE)"
    )


def _current(rows: str, texts: Mapping[AssembledColumn, str], latest_by: str | None) -> str:
    """Each record's latest version: each property's text, and a property below it if it has one."""
    picked = ",\n".join(
        f"MAX(IF(property = {_literal(column.property)}, value, NULL)) AS {text},\n"
        f"MIN(IF({_is_below(column.property)}, property, NULL)) AS {text}_below"
        for column, text in texts.items()
    )
    order = "".join(
        f"{typed(t, c.type)} DESC, " for c, t in texts.items() if c.property == latest_by
    )
    return f"""(
  SELECT * FROM (SELECT record_id, time, {picked} FROM {rows} GROUP BY record_id, time)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY record_id ORDER BY {order}time DESC) = 1
)"""


def _misfits(current: str, texts: Mapping[AssembledColumn, str]) -> InputCheck:
    cases = "\n".join(
        f"WHEN {text}_below IS NOT NULL\n"
        f"THEN CONCAT({_literal(f'{column.property} has parts: ')}, {text}_below)\n"
        f"WHEN {text} IS NOT NULL AND NOT {fits(text, column.type)}\n"
        f"THEN CONCAT({_literal(f'{column.property} is no {column.type}: ')}, LEFT({text}, 60))"
        for column, text in texts.items()
    )
    examples = f"SELECT CONCAT('record ', record_id, ', ', CASE {cases} END) AS example"
    return InputCheck(
        "records have values that do not fit their columns",
        f"SELECT example FROM ({examples} FROM {current}) WHERE example IS NOT NULL",
    )


def _count(columns: Iterable[str], rows: str) -> str:
    return f"(SELECT {' + '.join(f'COUNT({column})' for column in columns)} FROM {rows})"


def fetch_facts(workspace: Workspace, task: Task, assembly: Assembly, day: dt.date) -> None:
    """Facts in Bigtable are assembled from a copy of those that are wanted."""
    entries = _entries(workspace, assembly, day)
    if not (store := entries[0].definition.structure):
        return
    wanted = {OUTLINE, *assembly.properties}
    above = tuple(f"{name}{mark}" for name in assembly.properties for mark in ".[")
    start, tick = time_of(entries[0].day, 0), dt.timedelta(microseconds=1)
    with (
        open_facts(task.project, store, TableName.parse(assembly.facts)) as facts,
        workspace.warehouse.session() as session,
    ):
        rows = (
            (fact.record_id, fact.property, fact.value, (fact.time - start) // tick)
            for fact in facts.read()
            if fact.time >= start and (fact.property in wanted or fact.property.startswith(above))
        )
        tables.stage(workspace, session, rows)
        copying = f"CREATE OR REPLACE TABLE {_copy(task).sql} AS {tables.staged(entries[0].day)}"
        list(session.run(copying))


def _copy(task: Task) -> TableName:
    return TableName(DATASET, f"{task.table.dataset}-{task.table.name}-facts")


def _entries(workspace: Workspace, assembly: Assembly, day: dt.date) -> Sequence[JournalEntry]:
    """The dates that decide what is current: from the latest that lists every record."""
    applied = read_journal(workspace.warehouse, TableName.parse(assembly.facts)).applied
    entries = [e for d, e in sorted(applied.items()) if d <= day and e.definition.pattern == FACTS]
    if not entries:
        raise LzError(f"{assembly.facts} has no facts up to {day}: the pattern {FACTS} makes them")
    start = max((n for n, e in enumerate(entries) if e.definition.logic == COMPLETE), default=0)
    if halted := [entry.day for entry in entries[start:] if entry.definition.logic == STARTED]:
        raise LzError(f"the facts of {halted[0]} are not all written: apply {assembly.facts} again")
    return entries[start:]


def _is_below(name: str) -> str:
    return " OR ".join(f"STARTS_WITH(property, {_literal(name + mark)})" for mark in ".[")


def _literal(text: str) -> str:
    """A model's SELECT would have {date} filled in."""
    return string_literal(text).replace("{", "\\x7b")
