"""CASE expressions."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from converters.googlesql.layout import case
from converters.sql.googlesql import Argument, call, logical, predicate
from converters.sql.scope import Scope
from converters.sql.typed.comparisons import aligned, compare
from converters.sql.typed.supertypes import chosen, unified
from converters.sql.values import Value


def translate_case(node: exp.Expr, scope: Scope) -> Value:
    context, branches = scope.context, node.args["ifs"]
    subject, tests, test_failures = _tests(node, scope)
    results = [branch.args["true"] for branch in branches]
    results += [node.args["default"]] if node.args.get("default") else []
    values, failures = _each_with_failure(results, scope)

    def written(outcomes: list[str]) -> str:
        default = outcomes[-1] if len(outcomes) > len(tests) else None
        return case(list(zip(tests, outcomes, strict=False)), default, subject)

    if any(test_failures):  # only the tests that are reached can fail
        steps: list[tuple[Argument, Argument]] = []
        for test, own, taken in zip(tests, test_failures, failures, strict=False):
            steps += [(f"{own} IS NOT NULL", own)] if own else []
            steps.append((test, taken or "NULL"))
        context.failures.append(case(steps, failures[-1] if failures[len(tests) :] else None))
    elif any(failures):  # and only the branch that is taken
        context.failures.append(written([failure or "NULL" for failure in failures]))
    values, result_value = unified(context, values)
    return chosen(result_value, written([value.sql for value in values]))


def coalesced(nodes: Sequence[exp.Expr], scope: Scope) -> list[Value]:
    """The arguments of COALESCE, a CASE too: each can fail only if those before it are NULL."""
    values, failures = _each_with_failure(nodes, scope)
    for place, failure in enumerate(failures):
        if failure and place:
            reached = logical("AND", [predicate(value, "IS NULL") for value in values[:place]])
            failure = call("IF", reached, failure, "NULL")
        scope.context.failures += [failure] if failure else []
    return values


def _each_with_failure(
    nodes: Sequence[exp.Expr], scope: Scope
) -> tuple[list[Value], list[str | None]]:
    values, failures = [], []
    for node in nodes:
        before = len(scope.context.failures)
        values.append(scope.value(node))
        failures.append(scope.context.take_failure(before))
    return values, failures


def _tests(node: exp.Expr, scope: Scope) -> tuple[Value | None, list[Value], list[str | None]]:
    written = [branch.this for branch in node.args["ifs"]]
    if not node.this:
        return None, *_each_with_failure(written, scope)
    subject, tests = scope.value(node.this), scope.values(written)
    pairs = aligned(scope.context, subject, tests, equality=True)
    if len({left.sql for left, _ in pairs}) == 1 and not subject.is_null:
        return pairs[0][0], [right for _, right in pairs], []
    return None, [compare(scope.context, subject, "=", test) for test in tests], []
