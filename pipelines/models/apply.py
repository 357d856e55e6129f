"""Apply to a model's table the dates that it has not seen, each in a transaction of its own."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

from balance_control.events import Process, ProcessKind, Run, Status, now
from balance_control.ledger_schema import DATASET as LEDGER_DATASET
from lz_core.errors import DataError, LzError, cause_of, shortage_behind
from lz_core.names import TableName, identifier, string_literal
from lz_warehouse.interface import QueryError
from pipelines.landing.view import DATASET as LANDING
from pipelines.landing.view import PARTS_DATASET
from pipelines.models import journal as journals
from pipelines.models.batches import Batch, read_deliveries
from pipelines.models.design import Design, design_model
from pipelines.models.facts.assembling import assembled_source, fetch_facts
from pipelines.models.facts.splitting import split_feed
from pipelines.models.journal import Journal, JournalEntry, read_entries, read_journal, record_sql
from pipelines.models.nesting import nested_source
from pipelines.models.patterns import Pattern
from pipelines.models.plan import ModelPlan, Planner
from pipelines.models.script import Script, layouts, undo_table
from pipelines.models.shred import shred
from pipelines.models.source import content_id, read_source
from pipelines.models.task import Applied, Rebuild, Task
from pipelines.project.models import FACTS, SHRED
from pipelines.workspace import Workspace

RESERVED_DATASETS = (LANDING, PARTS_DATASET, LEDGER_DATASET, journals.DATASET)
_STOPPED = "Stopped: "  # how a script's own checks begin their messages


def apply_model(workspace: Workspace, task: Task, run: Run) -> Applied:
    """A failure is recorded and returned. The dates before it stay applied."""
    steps: list[Process] = []
    notes: list[str] = []
    applied, started_at = Applied(str(task.table), task.model.pattern, steps, notes), now()
    try:
        if task.model.pattern != SHRED:
            _check_dataset(task)
        work = {SHRED: shred, FACTS: split_feed}.get(task.model.pattern, _apply)
        for outcome in work(workspace, task, run):
            if isinstance(outcome, str):
                notes.append(outcome)
            else:
                steps.append(outcome)
    except (LzError, OSError) as error:
        return failed(workspace, applied, error, run, started_at)
    return applied


def failed(
    workspace: Workspace, applied: Applied, error: Exception, run: Run, started_at: dt.datetime
) -> Applied:
    failure = Process.failed(ProcessKind.APPLY, applied.table, started_at, cause_of(error))
    workspace.ledger.record(run, [failure])
    if shortage_behind(error):
        raise error
    return replace(applied, failure=failure, could_not_work=not isinstance(error, DataError))


def _check_dataset(task: Task) -> None:
    if task.table.dataset in RESERVED_DATASETS:
        raise LzError(f"the dataset {task.table.dataset} is lz's own: name another")


def day_of(workspace: Workspace, task: Task) -> dt.date:
    """The date for which a model without a feed runs: by default the latest that has landed."""
    if task.until or task.model.feed:
        return task.until or dt.date.today()
    latest = workspace.ledger.latest_landed_date()
    applied = read_journal(workspace.warehouse, task.table).applied
    return max(filter(None, [latest, *applied]), default=dt.date.today())


def prepare(workspace: Workspace, task: Task) -> tuple[Design, list[Batch], list[str]] | None:
    """The design, a feed's batches and what to say of them. None if the feed has no rows yet."""
    model, warehouse, day = task.model, workspace.warehouse, day_of(workspace, task)
    _check_dataset(task)
    pattern, batches, notes = Pattern(model.pattern, task.project_folder), [], []
    if model.nest:
        source = nested_source(workspace, model.nest, day)
    elif model.assemble:
        source = assembled_source(workspace, task, model.assemble, day)
    elif model.feed:
        delivered = read_deliveries(workspace, model.feed)
        batches = list(delivered.batches)
        if not any(batch.parts for batch in batches):
            return None
        source = read_source(warehouse, model, day, delivered.key)
        if left_out := [d for d in delivered.unbalanced if d <= (task.until or d)]:
            days = ", ".join(map(str, left_out[-5:]))
            notes.append(f"Left out, since no snapshot of {model.feed} balanced: {days}.")
    else:
        source = read_source(warehouse, model, day, ())
    return design_model(warehouse, task.table, model, pattern, source), batches, notes


def _apply(workspace: Workspace, task: Task, run: Run) -> Iterator[Process | str]:
    warehouse = workspace.warehouse
    with warehouse.session() as session:
        # On a laptop this keeps the warehouse open, and other processes out, until the end.
        list(session.run(journals.JOURNAL_DDL))
        journal = read_journal(warehouse, task.table)
        if journal.entries:  # a run may have been stopped between its commit and the ledger
            workspace.ledger.record(run, [journal.entries[-1].process])
        if assembly := task.model.assemble:
            fetch_facts(workspace, task, assembly, day_of(workspace, task))
        prepared = prepare(workspace, task)
        if prepared is None:
            yield f"The feed {task.model.feed} has no balanced snapshot yet."
            return
        design, batches, notes = prepared
        yield from notes
        if not task.model.feed:
            day = day_of(workspace, task)
            if (last := max([day, *journal.applied])) > day and task.rebuild is not Rebuild.NOW:
                yield f"Left as it is: it has applied {last}, and only that date can be redone."
                return
            inputs = design.source.inputs or (content_id(warehouse, design.source, None, day),)
            batches = [Batch(day, inputs)]
        elif design.source.joins:
            until = max([task.until or dt.date.max, *journal.applied])
            last = max((batch.day for batch in batches if batch.day <= until), default=until)
            design = replace(
                design, joined=content_id(warehouse, design.source, task.model.feed, last)
            )
        plan = Planner(design, journal, batches, task.until or dt.date.max).plan(task.rebuild)
        yield from plan.notes
        if plan.batches or not plan.is_new_build:
            yield from _Build(workspace, design, journal, plan, run).carry_out()


def _stand_in(table: TableName) -> TableName:
    return replace(table, name=f"{table.name}__building")


class _Build:
    def __init__(
        self, workspace: Workspace, design: Design, journal: Journal, plan: ModelPlan, run: Run
    ) -> None:
        self._workspace, self._warehouse, self._run = workspace, workspace.warehouse, run
        self._plan, self._step, self._build = plan, journal.last_step, journal.build
        self._design, self._target, table = design, design.table, design.table
        if plan.is_new_build:
            self._build = journal.next_build
            if journal.table:  # it serves its readers until the new one is whole
                self._target = _stand_in(table)
        elif journal.table:
            self._design = design.onto(journal.table)

    def carry_out(self) -> Iterator[Process | str]:
        warehouse, table = self._warehouse, self._design.table
        traits = self._design.traits
        if self._plan.batches and traits.reads == "rows" and not traits.keeps_history:
            self._plan.batches[-1].check_has_rows()
        for layout in layouts(self._design, self._target, self._build):
            if self._plan.is_new_build:
                warehouse.run(layout.anew())
            else:
                for statement in layout.changes(warehouse.describe(layout.name)):
                    warehouse.run(statement)
        for batch in self._plan.batches:
            batch.check_order()
            script = Script(self._design, batch, warehouse)
            yield self._applied(script)
            yield from filter(None, [script.note])
        if self._target != table:
            renaming = f"ALTER TABLE {self._target.sql} RENAME TO {identifier(table.name)}"
            warehouse.run(f"DROP TABLE {table.sql};\n{renaming}")
        if self._plan.is_new_build and self._build > 1:
            for left in (_stand_in(table), *(undo_table(table, n) for n in range(1, self._build))):
                warehouse.run(f"DROP TABLE IF EXISTS {left.sql}")

    def _applied(self, script: Script) -> Process:
        table, batch = str(self._design.table), script.batch
        self._step += 1
        process = Process(ProcessKind.APPLY, table, Status.BALANCED, now(), message=script.note)
        was = self._design.definition
        entry = JournalEntry(table, self._build, self._step, batch.day, batch.inputs, was, process)
        sql = script.text(self._target, self._build, record_sql(entry))
        try:
            with self._warehouse.session(batch.day) as session:
                list(session.run(sql))
        except QueryError as error:
            _, is_check, problem = error.message.partition(_STOPPED)
            raise DataError(f"{batch.day}: {problem if is_check else error.message}") from None
        written = f"process_id = {string_literal(process.process_id)}"
        # BigQuery's clock stands still in a transaction.
        process = replace(read_entries(self._warehouse, written)[0].process, ended_at=now())
        self._workspace.ledger.record(self._run, [process])
        return process
