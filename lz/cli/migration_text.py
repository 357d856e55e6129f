"""A business date's migration, as a terminal shows it and as JSON."""

from __future__ import annotations

from collections.abc import Iterator

from lz.cli.model_text import applied_json, applied_summary
from lz.cli.runbook_text import outcome_words, print_advice, state_json
from lz.cli.validation_text import Line, print_validation, validation_json
from pipelines.capture.due_feeds import Captured
from pipelines.models.task import Applied
from pipelines.runbook.actions import StepResult
from pipelines.runbook.report import DayReport
from pipelines.runbook.states import State, StepState
from pipelines.runbook.steps import ALL_JOBS, StepKind
from pipelines.validation.validate import Validated

_NOUNS = {StepKind.CAPTURE: "feed", StepKind.VALIDATE: "table"}


def print_migration(day: DayReport) -> None:
    lines = (line for each in day.states for line in _lines(each, day.results.get(each.step.id)))
    print_validation(day.validation, list(lines))
    advised = (
        s for s in day.states if s.state is not State.FAILED or s.step.kind is StepKind.CAPTURE
    )
    print_advice(day.plan, advised)


def migration_json(day: DayReport) -> dict[str, object]:
    works = (each.work for each in day.results.values())
    return {
        **validation_json(day.validation),
        "models": [applied_json(each) for each in works if isinstance(each, Applied)],
        "runbook": list(map(state_json, day.states)),
        "passed": day.passed,
    }


def _lines(each: StepState, result: StepResult | None) -> Iterator[Line]:
    step, work = each.step, result and result.work
    if isinstance(work, Captured):
        yield from _feed_lines(work)
    elif isinstance(work, Applied):
        yield "model", work.table, "applied" if work.is_good else "FAILED", applied_summary(work)
    elif each.state is State.DONE and step.job:
        detail = result.detail if result else each.detail
        yield "job", step.name, "succeeded" if result else "ran earlier", detail
    elif not (
        isinstance(work, Validated)
        or each.state is State.BLOCKED
        or (step.id == ALL_JOBS.id and not each.state.is_fault)
        or (result and each.state is State.DONE and not step.added)
    ):
        yield _NOUNS.get(step.kind, step.kind), step.name, outcome_words(each.state), each.detail


def _feed_lines(feed: Captured) -> Iterator[Line]:
    for landed in feed.landed:
        counts = f"{landed.read:,} read = {landed.rows:,} landed + {landed.rejected:,} rejected"
        detail = "\n".join([counts, *landed.faults, *map(str, landed.rejects[:3])])
        outcome = "balanced" if landed.balanced else "OUT OF BALANCE"
        yield "feed", landed.manifest.feed, outcome, detail
    if feed.error:
        yield "feed", feed.feed, "FAILED", feed.error
