"""Decide which dates a model applies, and whether its table must be made anew."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lz_core.errors import LzError
from lz_core.wording import first_few
from pipelines.models.batches import Batch
from pipelines.models.design import Design
from pipelines.models.journal import BUILD_LABEL, Journal
from pipelines.models.task import Rebuild


@dataclass(frozen=True, slots=True)
class ModelPlan:
    batches: Sequence[Batch]
    is_new_build: bool = False
    notes: tuple[str, ...] = ()


class Planner:
    def __init__(
        self, design: Design, journal: Journal, batches: Sequence[Batch], until: dt.date
    ) -> None:
        self._design, self._journal, self._applied = design, journal, journal.applied
        # Repairing a past date does not take the table back to it.
        self._until, until = until, max([until, *self._applied])
        self._batches = [batch for batch in batches if batch.day <= until]

    def plan(self, rebuild: Rebuild) -> ModelPlan:
        table, design = self._journal.table, self._design
        if table and (table.is_view or BUILD_LABEL not in table.labels):
            raise LzError(f"{table.name} exists, and is no model's table: drop it, or name another")
        if rebuild is Rebuild.NOW:
            return self._anew()
        if not (table and self._applied):
            if self._lacks_rows():
                raise LzError(self._purge_advice("it would lack rows, since", self._purged()))
            return self._anew()
        was, now = self._journal.own[-1].definition, design.definition
        if was.structure != now.structure:
            change = f"it was built as {was}, and is now defined as {now}"
            if rebuild is Rebuild.IF_UNCHANGED:
                raise LzError(f"{change}: --rebuild makes it anew")
            return self._rebuilt(change)
        if misfit := design.misfit(table):
            return self._rebuilt(misfit)
        if was.logic == now.logic:
            last = max(self._applied)
            # On a later day, the joined tables no longer say anything of that date.
            rejoins = was.joined != now.joined and self._until in (last, dt.date.max)
            is_idle = all(batch.day <= last for batch in self._batches)
            return self._onward(is_idle and (rejoins or was.dimensions != now.dimensions))
        if rebuild is Rebuild.IF_UNCHANGED:
            raise LzError("it was built with other options: repeat them, or give --rebuild")
        if self._is_lossless():
            return self._rebuilt("its definition has changed")
        note = "Its definition has changed. Earlier dates, whose input is gone, stay as they were."
        return replace(self._onward(redo_last=True), notes=(note,))

    def _onward(self, redo_last: bool) -> ModelPlan:
        applied, last = self._applied, max(self._applied)
        batches = [b for b in self._batches if b.day in applied or not b.is_gone]
        due = (
            batch.day
            for batch in batches
            if batch.day not in applied
            or applied[batch.day].inputs != batch.inputs
            or (redo_last and batch.day == last and not batch.purged)
        )
        first = next(due, dt.date.max)
        batches = [batch for batch in batches if batch.day >= first]
        if first > last:
            return ModelPlan(batches)
        traits, latest = self._design.traits, max(entry.day for entry in self._journal.own)
        reason = f"the input of {first} has changed"
        is_too_old = traits.undo_days is not None and (latest - first).days > traits.undo_days
        if not traits.undoes or is_too_old:
            return self._rebuilt(reason)
        if purged := [name for b in batches if b.day in applied for name in b.purged]:
            if not traits.keeps_history:
                return self._rebuilt(reason)
            raise LzError(
                self._purge_advice(f"{reason}, so later dates must be redone, but", purged)
            )
        return ModelPlan(batches, notes=(f"Redone from {first}, whose input has changed.",))

    def _rebuilt(self, reason: str) -> ModelPlan:
        if self._is_lossless():
            return self._anew(f"Rebuilt, since {reason}.")
        if purged := self._purged():
            raise LzError(self._purge_advice(f"{reason}, so it must be rebuilt, but", purged))
        raise LzError(
            f"{reason}, and its SELECT reads tables as they are now, not as they were on earlier "
            "dates: --rebuild makes the table anew from what is there"
        )

    def _anew(self, *notes: str) -> ModelPlan:
        kept = [batch for batch in self._batches if not batch.is_gone]
        if gone := [batch.day for batch in self._batches if batch.has_lost_rows]:
            notes = (*notes, f"Built without the purged snapshots of {gone[0]} to {gone[-1]}.")
        return ModelPlan(kept, True, notes)

    def _is_lossless(self) -> bool:
        """Whether all that the table holds can be worked out again."""
        whole = {batch.day for batch in self._batches if not batch.purged}
        joins_the_past = self._design.source.joins and len(self._applied) > 1
        if self._applied.keys() <= whole and not joins_the_past:
            return True
        return not self._journal.own[-1].definition.keeps_history and not self._lacks_rows()

    def _lacks_rows(self) -> bool:
        """Whether a purged snapshot may hold current rows that no later one repeats."""
        if self._design.traits.reads == "rows" and not self._design.traits.keeps_history:
            return all(batch.has_lost_rows for batch in self._batches[-1:])
        for batch in reversed(self._batches):
            if batch.is_full or batch.has_lost_rows:
                return batch.has_lost_rows
        return False

    def _purged(self) -> list[str]:
        return [name for batch in self._batches for name in batch.purged]

    @staticmethod
    def _purge_advice(problem: str, purged: Sequence[str]) -> str:
        return (
            f"{problem} retention has purged {first_few(purged, 1)}. `lz replay` restores an "
            "archived file; --rebuild makes the table from the snapshots that are left"
        )
