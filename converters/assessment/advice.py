"""The ways of loading a table that recur, and the advice that follows for each script."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from itertools import groupby
from typing import Literal

from converters.catalog import Catalog, Table
from converters.findings import Finding, Severity, Topic
from converters.job import (
    Combination,
    Condition,
    Exit,
    Goto,
    If,
    Include,
    Label,
    Request,
    ScriptKind,
    StatusValue,
    Step,
    walk,
)
from converters.lineage.flows import Action, Flow, Node, NodeKind, Role, Trait
from converters.lineage.graph import Lineage
from converters.lineage.scripts import Script
from converters.transfer_steps import TransferStep
from lz_core.names import TableName
from lz_core.wording import counted

_CLOSES_A_VERSION = re.compile(r"(?:^|_)(?:end|to|thru|until|exp\w*|curr\w*|active|latest)(?:_|$)")
LOW_PORTABILITY = (Topic.CUSTOM_MODULE, Topic.GENERATED_SQL, Topic.NO_EQUIVALENT)
RELIANCES = (Topic.ERROR_TABLES, Topic.QUALITY_RULES, Topic.TABLE_RULES, Topic.CONTROL_TOTALS)
_FAILURES = {StatusValue.ERRORCODE, StatusValue.ERRORLEVEL, StatusValue.SYSTEMRETURNCODE}
_REJECTS = {StatusValue.FIRST_ERRORS, StatusValue.SECOND_ERRORS, StatusValue.RECORDS_REJECTED}
_ERROR_TABLE = re.compile(r"\.(?:et|uv)_|_(?:et|uv)$")
_REJECT_TABLE = re.compile(r"[._](?:rej|reject(?:s|ed)?|invalid|quarantine|dq)(?:_|$)")
GENERATED_FROM = 5  # copies of a job, from which a row of metadata for each is less to maintain
Portability = Literal["high", "medium", "low"]


class Pattern(Enum):
    """A way of loading a table, with what could take its place."""

    FILE_LOAD = "Load a file into a table", "a feed"
    RELOAD = "Empty a table and fill it again", "the pattern overwrite"
    REPLACE_ROWS = "Delete some rows and insert them again", None
    HISTORY = "Close the old version of a row and add the new", "the pattern scd2"
    UPSERT = "Update the rows that match and insert the rest", "the pattern merge"
    NEW_ROWS = "Insert rows after looking in the target", None
    APPEND = "Append rows", "the pattern append"
    UPDATE = "Update from another table", None
    RANKED = "Keep the top rows of each group", None
    WORK_TABLE = "Work in volatile tables", None
    EXPORT = "Export to a file", None

    def __init__(self, title: str, replacement: str | None) -> None:
        self.title = title
        self.replacement = replacement


def patterns_of(flows: Sequence[Flow], logs: Collection[Node]) -> list[Pattern]:
    found: set[Pattern | None] = set()
    by_table: dict[Node, list[Flow]] = defaultdict(list)
    for flow in flows:
        if flow.action is Action.EXPORT:
            found.add(Pattern.EXPORT)
        elif flow.target.kind is NodeKind.TEMPORARY and flow.action is Action.CREATE:
            found.add(Pattern.WORK_TABLE)
        elif flow.target.kind is NodeKind.TABLE and flow.target not in logs:
            by_table[flow.target].append(flow)
        if Trait.RANKED in flow.traits and flow.action is Action.INSERT:
            found.add(Pattern.RANKED)
        if flow.action is not Action.EXPORT and any(n.kind is NodeKind.FILE for n in flow.reads):
            found.add(Pattern.FILE_LOAD)
    found.update(_of_table(table, own) for table, own in by_table.items())
    return [pattern for pattern in Pattern if pattern in found]


def _of_table(table: Node, flows: list[Flow]) -> Pattern | None:
    updates = [flow for flow in flows if flow.action is Action.UPDATE]
    inserts = [flow for flow in flows if flow.action is Action.INSERT and flow.sources]
    if not inserts:
        return Pattern.UPDATE if any(flow.sources for flow in updates) else None
    before = flows[: flows.index(inserts[-1])]
    if any(f.action in (Action.DROP, Action.CREATE) or Trait.ALL_ROWS in f.traits for f in before):
        return Pattern.RELOAD
    if any(_closes_versions(flow) for flow in updates):
        return Pattern.HISTORY
    if any(flow.sources for flow in updates):
        return Pattern.UPSERT
    if any(flow.action is Action.DELETE for flow in before):
        return Pattern.REPLACE_ROWS
    return Pattern.NEW_ROWS if any(table in flow.reads for flow in inserts) else Pattern.APPEND


def _closes_versions(update: Flow) -> bool:
    """It sets an end date or a flag, and nothing else but by a constant."""
    closing = [name for name in update.values if _CLOSES_A_VERSION.search(name)]
    others = (origin for name, origin in update.values.items() if name not in closing)
    return bool(closing) and not any(origin.inputs for origin in others)


def shape_of(flows: Iterable[Flow]) -> tuple[str, ...]:
    """A job's steps without its names. Jobs that were made from one template have one shape."""
    runs = ((step, len(list(run))) for step, run in groupby(map(_step, flows)))
    return tuple(step if count == 1 else f"{step} ({count} times)" for step, count in runs)


def _step(flow: Flow) -> str:
    if Trait.ALL_ROWS in flow.traits:
        return "delete all"
    verb = {Action.REJECT: "error table"}.get(flow.action, flow.action)
    others = flow.sources
    if any(node.kind is NodeKind.FILE for node in others):
        return f"{verb} from a file"
    return f"{verb} from {counted(len(others), 'table')}" if others else verb


@dataclass(frozen=True, slots=True)
class Evidence:
    topic: Topic
    line: int | None
    detail: str


def evidence_of(
    script: Script,
    findings: Sequence[Finding],
    flows: Sequence[Flow],
    lineage: Lineage,
    catalog: Catalog,
) -> list[Evidence]:
    name = script.source.name
    found = [Evidence(f.code.topic, f.line, f.message) for f in findings if f.code.topic]
    found += _from_branches(script)
    if script.job.kind is ScriptKind.SHELL:
        found.append(Evidence(Topic.SHELL, 1, "it needs a shell, or a scheduler in its place"))
    for flow in flows:
        line = flow.place.line if flow.place.file == name else None
        found += (Evidence(t, line, text) for t, text in _from_flow(flow, lineage, catalog))
    first = {(each.topic, each.detail): each for each in reversed(found)}
    return sorted(first.values(), key=lambda each: (list(Topic).index(each.topic), each.line or 0))


def _from_branches(script: Script) -> Iterator[Evidence]:
    """Stopping after a failure is what any scheduler does, and is not control flow."""
    every = list(walk(script.job.steps))
    others = [s for s in every if isinstance(s, Include) and not script.is_here_document(s)]
    lines = {id(inner): step.line for step in reversed(others) for inner in walk(step.steps)}
    endings = _labels_that_end(every)
    for step in every:
        if not isinstance(step, If):
            continue
        line, tested = lines.get(id(step), step.line), set(_tested(step.condition))
        names = " and ".join(sorted(value.upper() for value in tested))
        stops = not any(
            isinstance(inner, Request | TransferStep)
            or (isinstance(inner, Goto) and inner.label not in endings)
            for inner in walk((*step.then, *step.otherwise))
        )
        if tested & _REJECTS:
            yield Evidence(Topic.ERROR_TABLES, line, "tests how many records a load rejected")
        elif tested - _FAILURES - {StatusValue.ACTIVITYCOUNT}:
            yield Evidence(Topic.CONTROL_TOTALS, line, "tests a load's counts")
        elif stops and StatusValue.ACTIVITYCOUNT in tested:
            yield Evidence(Topic.QUALITY_RULES, line, "stops on the number of rows found")
        if not stops:
            yield Evidence(Topic.CONTROL_FLOW, line, f"chooses its statements by {names}")


def _labels_that_end(steps: Sequence[Step]) -> set[str]:
    labels, ends = set(), True
    for step in reversed(steps):
        if isinstance(step, Exit | Request | TransferStep | Goto):
            ends = isinstance(step, Exit)
        elif isinstance(step, Label) and ends:
            labels.add(step.name)
    return labels


def _tested(condition: Condition) -> Iterator[StatusValue]:
    if isinstance(condition, Combination):
        for operand in condition.operands:
            yield from _tested(operand)
    else:
        yield condition.value


def _from_flow(flow: Flow, lineage: Lineage, catalog: Catalog) -> Iterator[tuple[Topic, str]]:
    target = flow.target
    for node in sorted(flow.reads):
        is_filled = any(other.action is Action.REJECT for other in lineage.flows_into(node))
        if is_filled or _ERROR_TABLE.search(node.name):
            yield Topic.ERROR_TABLES, f"reads {node}"
    if Trait.LOGS_ERRORS in flow.traits:
        yield Topic.ERROR_TABLES, f"logs the errors of {target}"
    if Trait.CURSOR in flow.traits:
        yield Topic.ROW_BY_ROW, f"{flow.routine} loops over a cursor"
    if flow.action is Action.CHECK and flow.routine is None:
        yield Topic.QUALITY_RULES, "aborts on a condition"
    if Trait.TOTALS in flow.traits and flow.action is not Action.VIEW:
        is_kept = target.kind in (NodeKind.TABLE, NodeKind.FILE)
        yield Topic.CONTROL_TOTALS, f"writes a total to {target}" if is_kept else "takes a total"
    if flow.action in (Action.INSERT, Action.UPDATE) and target.kind is NodeKind.TABLE:
        if _REJECT_TABLE.search(target.name):
            yield Topic.QUALITY_RULES, f"writes {target}, which by its name holds rejected rows"
        if table := catalog.find(TableName.parse(target.name)):
            yield from _from_rules(table)


def _from_rules(table: Table) -> Iterator[tuple[Topic, str]]:
    if table.checks:
        yield Topic.QUALITY_RULES, f"{table.name} refuses rows by CHECK"
    if any(key.enforced for key in table.foreign_keys):
        yield Topic.QUALITY_RULES, f"{table.name} refuses rows by a foreign key"
    if table.unique_keys:
        yield Topic.TABLE_RULES, f"{table.name} has a unique key"
    elif table.is_set:
        yield Topic.TABLE_RULES, f"{table.name} is a SET table, which keeps no duplicate row"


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
