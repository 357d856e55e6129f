"""The pattern `facts`: split each date that is new or repaired. No date depends on another."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from balance_control.events import Process, ProcessKind, Run, Status, new_id, now
from lz_core.errors import DataError, LzError, require_version
from lz_core.names import TableName
from lz_warehouse.interface import QueryError, Session
from pipelines.landing.store import snapshot_store
from pipelines.models.batches import Batch, read_deliveries
from pipelines.models.facts import tables
from pipelines.models.facts.tables import OUTLINE, Row, split, time_of
from pipelines.models.journal import (
    JOURNAL_DDL,
    Definition,
    JournalEntry,
    read_entries,
    read_journal,
    record_sql,
)
from pipelines.models.task import Rebuild, Task
from pipelines.project.file import Project
from pipelines.project.models import FACTS
from pipelines.stores.publish import open_bigtable
from pipelines.workspace import Workspace

if TYPE_CHECKING:
    from landing_zone.sinks.bigtable import BigtableFacts

# In the journal, a definition's `structure` is the store, and its `logic` one of these.
COMPLETE, PARTIAL, STARTED = "complete", "partial", "started"
_MEASURES = ("read", "inserted", "bytes")
_BATCH_FACTS = 20_000


def split_feed(workspace: Workspace, task: Task, run: Run) -> Iterator[Process | str]:
    with workspace.warehouse.session() as session:
        # On a laptop this keeps the warehouse open, and other processes out, until the end.
        list(session.run(JOURNAL_DDL))
        yield from _Splitter(workspace, task, run).catch_up()


class _Splitter:
    def __init__(self, workspace: Workspace, task: Task, run: Run) -> None:
        self._workspace, self._warehouse = workspace, workspace.warehouse
        self._task, self._run, feed = task, run, task.model.feed or ""
        self._journal = read_journal(self._warehouse, task.table)
        self._step, self._build = self._journal.last_step, self._journal.build
        self._delivered = read_deliveries(workspace, feed)
        key = tuple(task.model.key or self._delivered.key)
        self._defined = Definition(feed, FACTS, key, True, task.model.store or "", "", "", "")

    def catch_up(self) -> Iterator[Process | str]:
        task, journal, done = self._task, self._journal, self._journal.applied
        if journal.entries and journal.entries[-1].definition.logic != STARTED:
            self._workspace.ledger.record(self._run, [journal.entries[-1].process])
        until = task.until or dt.date.max
        batches = [b for b in self._delivered.batches if b.day in done or b.day <= until]
        if not (done or any(batch.parts for batch in batches)):
            yield f"The feed {task.model.feed} has no balanced snapshot yet."
            return
        if self._is_new_build():
            self._begin_anew()
            done = {}
        if left_out := self._delivered.unbalanced[-5:]:
            yield f"Left out, since no snapshot balanced: {', '.join(map(str, left_out))}."
        for batch in batches:
            if batch.day in done and done[batch.day].inputs == batch.inputs:
                continue
            if batch.has_lost_rows and batch.day in done:
                raise LzError(
                    f"the input of {batch.day} has changed, but retention has purged "
                    f"{batch.purged[0]}: `lz replay` restores an archived file"
                )
            if batch.has_lost_rows:
                yield f"The facts lack the purged snapshots of {batch.day}."
            if not batch.is_gone:
                yield self._split(batch, batch.day in done)

    def _is_new_build(self) -> bool:
        own, name = self._journal.own, self._task.table
        for each in filter(None, map(self._warehouse.describe, tables.typed_tables(name).values())):
            if (version := each.labels.get(tables.FORMAT_LABEL)) is None:
                raise LzError(f"{each.name} exists, and holds no facts: drop it, or name another")
            require_version(each.name, version, tables.FORMAT_VERSION)
        if not own or self._task.rebuild is Rebuild.NOW:
            return True
        if (was := replace(own[-1].definition, logic="")) != self._defined:
            before, after = (
                f"{d} in {d.structure or 'the warehouse'}" for d in (was, self._defined)
            )
            raise LzError(
                f"it was built as {before}, and is now defined as {after}: "
                "--rebuild makes it anew from the snapshots that exist"
            )
        return False

    def _begin_anew(self) -> None:
        task, store = self._task, self._task.model.store
        self._build = self._journal.next_build
        self._warehouse.run(";\n".join(tables.creation(task.table, self._build, store)))
        if store:
            with open_facts(task.project, store, task.table) as facts:
                facts.remove(facts.read())

    def _split(self, batch: Batch, is_repair: bool) -> Process:
        task, day, found = self._task, batch.day, Counter[str]()
        process = Process(ProcessKind.APPLY, str(task.table), Status.BALANCED, now())
        rows = split(snapshot_store(self._workspace), batch, self._defined.key, found)
        with self._warehouse.session() as session:
            if task.model.store:
                # Bigtable has no transaction, so the journal says that the date is not whole.
                started = replace(process, process_id=new_id())
                self._commit(session, Batch(day, (STARTED,)), started, STARTED, {"read": "0"})
                with open_facts(task.project, task.model.store, task.table) as facts:
                    if is_repair:
                        facts.remove(each for each in facts.read() if each.time.date() == day)
                    written = _write_to_bigtable(facts, day, rows)
                stored, changes = {name: str(written[name]) for name in _MEASURES}, []
            else:
                tables.stage(self._workspace, session, rows)
                stored = tables.stored_totals(task.table, day)
                changes = list(tables.replacement(task.table, day))
            state = COMPLETE if batch.is_full and not batch.open_rejects else PARTIAL
            self._commit(session, batch, process, state, stored, found, *changes)
        (entry,) = read_entries(self._warehouse, f"process_id = '{process.process_id}'")
        process = replace(entry.process, ended_at=now())
        self._workspace.ledger.record(self._run, [process])
        return process

    def _commit(
        self,
        session: Session,
        batch: Batch,
        process: Process,
        state: str,
        stored: Mapping[str, str],
        found: Counter[str] | None = None,
        *changes: str,
    ) -> None:
        """One transaction makes the changes, holds the totals to what was found, and records."""
        self._step += 1
        defined, found = replace(self._defined, logic=state), found or Counter()
        entry = JournalEntry(
            process.name, self._build, self._step, batch.day, batch.inputs, defined, process
        )
        totals = "\nUNION ALL ".join(
            f"SELECT {n}, '{name}', CAST(NULL AS STRING), {query}, {found[name]}"
            for n, (name, query) in enumerate(stored.items())
        )
        changing = "".join(f"{statement};\n" for statement in changes)
        script = f"""BEGIN
DECLARE lz_date DATE DEFAULT '{batch.day}';
CREATE OR REPLACE TEMP TABLE lz_totals (
  position INT64, measure STRING, column_name STRING, value INT64, expected INT64
);
BEGIN TRANSACTION;
{changing}INSERT INTO lz_totals {totals};
ASSERT NOT EXISTS (SELECT 1 FROM lz_totals WHERE value != expected)
  AS 'the facts that were stored do not add up to the values that were read';
{record_sql(entry)}
COMMIT TRANSACTION;
END"""
        try:
            list(session.run(script))
        except QueryError as error:
            raise DataError(f"{batch.day}: {error.message}") from None


@contextmanager
def open_facts(project: Project | None, store: str, table: TableName) -> Iterator[BigtableFacts]:
    """A table's facts in Bigtable, which keeps only their text."""
    if project is None:
        raise LzError(f"the store {store} must be under `stores` in a project's lz.yaml")
    with open_bigtable(project, store) as instance:
        from landing_zone.sinks.bigtable import BigtableFacts

        yield BigtableFacts(instance, str(table))


def _write_to_bigtable(facts: BigtableFacts, day: dt.date, rows: Iterable[Row]) -> Counter[str]:
    """The figures that `split` counts, of the facts that read back as they were written."""
    from landing_zone.sinks.bigtable import Fact

    stored: Counter[str] = Counter()
    rest = (Fact(id_, name, value, time_of(day, position)) for id_, name, value, position in rows)
    while batch := set(islice(rest, _BATCH_FACTS)):
        facts.write(batch)
        for fact in batch.intersection(facts.read(each.record_id for each in batch)):
            if fact.property == OUTLINE:
                stored.update(read=1)
            else:
                stored.update(inserted=1, bytes=len(fact.value.encode()))
    return stored
