"""A runbook's plan and state, as a terminal shows them and as JSON."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.output import print_table, visible
from pipelines.runbook.states import NEVER, State, StepState
from pipelines.runbook.steps import Plan, Step, StepKind
from pipelines.validation.validate import Validation

AWAITS_SIGN_OFF = 3
_AROUND_SIGN_OFF = {State.DONE, State.SKIPPED, State.UNSIGNED, State.BLOCKED}
_SHOWN = 3


def exit_code(states: Collection[StepState], passed: bool = True) -> int:
    found = {each.state for each in states}
    if all(state.is_finished for state in found):
        return 0 if passed else DATA_AT_FAULT
    is_only_unsigned = State.UNSIGNED in found and found <= _AROUND_SIGN_OFF
    return AWAITS_SIGN_OFF if is_only_unsigned else DATA_AT_FAULT


def print_plan(plan: Plan) -> None:
    numbers = {id_: str(number) for number, id_ in enumerate(plan.steps, 1)}
    rows = (
        (numbers[step.id], step.id, ", ".join(map(numbers.__getitem__, step.needs)), _about(step))
        for step in plan.steps.values()
    )
    print_table(("#", "Step", "After", "Detail"), rows, right_aligned={0})


def plan_json(plan: Plan) -> dict[str, object]:
    return _heading(plan) | {"steps": list(map(_step_json, plan.steps.values()))}


def print_states(plan: Plan, states: Collection[StepState]) -> None:
    print_table(("Step", "State", "Detail"), (line for each in states for line in _lines(each)))
    counts = Counter(each.state for each in states)
    summary = ", ".join(f"{counts[state]:,} {_words(state)}" for state in State if counts[state])
    print(f"Runbook {plan.name}, {plan.day}: {summary}.")
    print_advice(plan, states)


def print_report(day: Validation) -> None:
    for note in day.report.notes:
        print(f"Note: {visible(note)}")
    print(f"{visible(day.report.verdict)}.\nReport: {os.path.relpath(day.report_path)}")


def print_advice(plan: Plan, states: Iterable[StepState]) -> None:
    for advice in dict.fromkeys(line for each in states for line in _advice(plan, each)):
        print(visible(advice))


def states_json(plan: Plan, states: Collection[StepState]) -> dict[str, object]:
    steps = list(map(state_json, states))
    return _heading(plan) | {"finished": exit_code(states) == 0, "steps": steps}


def state_json(each: StepState) -> dict[str, object]:
    return _step_json(each.step) | {
        "state": each.state,
        "detail": each.detail,
        "at": each.at and each.at.isoformat(),
        "waits_for": each.waits_for,
    }


def outcome_words(state: State) -> str:
    return _words(state).upper() if state.is_fault else _words(state)


def _heading(plan: Plan) -> dict[str, object]:
    return {"runbook": plan.name, "business_date": str(plan.day)}


def _step_json(step: Step) -> dict[str, object]:
    return {
        "id": step.id,
        "kind": step.kind,
        "name": step.name,
        "needs": step.needs,
        "owner": step.owner,
        "writes": step.writes,
        "caution": step.caution,
    }


def _about(step: Step) -> str:
    words = (
        step.added and step.added.sign_off,
        step.writes and f"changes {_some(step.writes)}",
        step.caution and f"runs alone: {step.caution}",
        step.owner and f"owner: {step.owner}",
    )
    return "; ".join(str(each) for each in words if each)


def _some(names: tuple[str, ...]) -> str:
    return ", ".join(names[:_SHOWN]) + f" and {len(names) - _SHOWN} more" * (len(names) > _SHOWN)


def _words(state: State) -> str:
    return state.replace("_", " ").replace("sign off", "sign-off")


def _lines(each: StepState) -> Iterator[tuple[str, str, str]]:
    detail = f"waits for {_some(each.waits_for)}" if each.state is State.BLOCKED else each.detail
    first, *rest = detail.split("\n")
    yield each.step.id, outcome_words(each.state), first
    if each.step.owner and (each.state.is_fault or each.state is State.UNSIGNED):
        rest.append(f"owner: {each.step.owner}")
    yield from (("", "", text) for text in rest)


def _advice(plan: Plan, each: StepState) -> Iterator[str]:
    step, command = each.step, plan.command
    match each.state:
        case State.READY:
            yield f"To go on: {command('run')}"
        case State.FAILED:
            if step.kind is StepKind.CAPTURE and each.changed_at > NEVER:
                supersede = plan.lz("capture", "--feed", step.name, "--supersede")
                yield f"To replace what has landed: {supersede}"
            yield f"After the repair: {command('resume')}"
        case State.UNSIGNED:
            yield f"To sign: {command('sign', step.name, '--by', 'NAME')}"
        case State.HELD:
            if each.needs_decision:
                yield f"To run it: {command('resume', '--redo', step.id)}"
            skip = command("skip", step.id, "--by", "NAME", "--reason", "TEXT")
            yield f"To go on without running it: {skip}"
