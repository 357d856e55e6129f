"""Whether to convert a file or to write it again."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from converters.assessment.evidence import LOW_PORTABILITY, RELIANCES, Evidence
from converters.assessment.patterns import Pattern
from converters.findings import Finding, Severity, Topic
from converters.lineage.flows import Action, Flow, Role
from lz_core.wording import counted

GENERATED_FROM = 5  # copies of a job, from which a row of metadata for each is less to maintain
Portability = Literal["high", "medium", "low"]


class Advice(StrEnum):
    CONVERT = "convert"
    GENERATE = "convert or generate"
    FIX = "fix, then convert"
    REWRITE = "re-implement"


def portability_of(evidence: Sequence[Evidence]) -> Portability:
    topics = {each.topic for each in evidence}.difference(RELIANCES)
    return "low" if topics.intersection(LOW_PORTABILITY) else "medium" if topics else "high"


def advise(
    findings: Sequence[Finding], statements: int, evidence: Sequence[Evidence]
) -> tuple[Advice, str]:
    blocked = {finding.line for finding in findings if finding.code.severity is Severity.BLOCKED}
    if not blocked:
        reviews = sum(finding.code.severity is Severity.REVIEW for finding in findings)
        checks = f", with {counted(reviews, 'assumption')} to check" if reviews else ""
        return Advice.CONVERT, f"All of it converts{checks}."
    lines = {topic: {e.line for e in evidence if e.topic is topic} for topic in LOW_PORTABILITY}
    total = max(statements, len(blocked))
    if lines[Topic.CUSTOM_MODULE]:
        reason = "Its records pass through a compiled module, which no converter can read."
    elif lines[Topic.GENERATED_SQL]:
        reason = "It builds Teradata SQL as it runs, so there is no text to convert."
    elif 2 * len(lines[Topic.NO_EQUIVALENT]) > total:
        count = len(lines[Topic.NO_EQUIVALENT])
        reason = f"Most of it has no translation ({count} of {total} statements)."
    else:
        return Advice.FIX, f"Blocked in {len(blocked)} of {total} statements."
    kept = ", ".join(dict.fromkeys(each.topic for each in evidence if each.topic in RELIANCES))
    return Advice.REWRITE, f"{reason} A rewrite must keep its {kept}." if kept else reason


def generation_reason(
    copies: int, patterns: Sequence[Pattern], flows: Sequence[Flow], evidence: Sequence[Evidence]
) -> str | None:
    """Why metadata should replace a job that would convert."""
    replacements = [pattern.replacement for pattern in patterns if pattern.replacement]
    roles = (
        role
        for flow in flows
        if flow.action in (Action.INSERT, Action.UPDATE)
        for origin in flow.values.values()
        for role in origin.inputs.values()
    )
    if copies < GENERATED_FROM or evidence or not patterns or len(replacements) < len(patterns):
        return None
    if any(role is not Role.COPIED for role in roles):
        return None
    return (
        f"It is one of {copies} jobs of one shape, copies its columns as they are, and relies on "
        f"nothing of Teradata's: {' with '.join(replacements)} can take its place."
    )
