"""Put a runbook's sign-offs and gates among the steps of a business date."""

from __future__ import annotations

import datetime as dt
import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from lz_core.errors import LzError
from pipelines.project.file import Project
from pipelines.project.runbooks import BUILT_IN, Runbook
from pipelines.runbook.day_steps import day_steps
from pipelines.runbook.steps import Plan, Step, StepKind, choose_steps
from pipelines.workspace import Workspace

Needs = dict[str, set[str]]


def plan_runbook(workspace: Workspace, project: Project, name: str, day: dt.date) -> Plan:
    runbooks = BUILT_IN | project.runbooks
    if name not in runbooks:
        raise LzError(f"there is no runbook {name}: the project has {', '.join(runbooks)}")
    own = day_steps(workspace, project, day)
    if not own:
        raise LzError("the project has no feeds, jobs or tables to compare: list them in lz.yaml")
    steps = {step.id: step for step in (*own, *_added(runbooks[name]))}
    try:
        ordered = _in_order(steps, _needs(steps, own))
        return Plan(name, runbooks[name], day, ordered, on_gcp=workspace.gcp is not None)
    except CycleError as error:
        circle = ", then ".join(error.args[1])
        raise LzError(f"runbooks.{name}: `after` and `before` make a circle: {circle}") from None
    except LzError as error:
        raise LzError(f"runbooks.{name}: {error}") from None


def _added(runbook: Runbook) -> Iterator[Step]:
    for name, added in runbook.steps.items():
        yield Step(
            StepKind.GATE if added.gate else StepKind.SIGN_OFF, name, owner=added.owner, added=added
        )


def _needs(steps: Mapping[str, Step], own: Sequence[Step]) -> Needs:
    def chosen(texts: Sequence[str]) -> Iterator[str]:
        return (step.id for step in choose_steps(steps, texts, own))

    needs = {step.id: set(step.needs) for step in steps.values()}
    for position, step in enumerate(steps.values()):
        if added := step.added:
            is_placed = added.after or added.before
            needs[step.id].update(chosen(added.after) if is_placed else list(steps)[:position])
            for later in chosen(added.before):
                needs[later].add(step.id)
    return needs


def _in_order(steps: Mapping[str, Step], needs: Needs) -> dict[str, Step]:
    """As near the given order as can be, each step with only the needs that no other implies."""
    ids = list(steps)
    position = {id_: number for number, id_ in enumerate(ids)}
    sorter = TopologicalSorter(needs)
    sorter.prepare()
    ready: list[int] = []
    ordered: dict[str, Step] = {}
    ancestors: Needs = {}
    while sorter.is_active():
        for id_ in sorter.get_ready():
            heapq.heappush(ready, position[id_])
        id_ = ids[heapq.heappop(ready)]
        implied: set[str] = set()
        direct = []
        for need in sorted(needs[id_], key=lambda need: -len(ancestors[need])):
            if need not in implied:
                direct.append(need)
                implied |= {need, *ancestors[need]}
        ancestors[id_] = implied
        ordered[id_] = replace(steps[id_], needs=tuple(sorted(direct, key=position.__getitem__)))
        sorter.done(id_)
    return ordered
