"""The files of a converted job: its script, and what its loads, exports and OS commands need."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from converters.emit.arrange import arrange
from converters.emit.jumps import ScriptLayout, lay_out
from converters.emit.state import NO_MAXERROR
from converters.emit.transactions import ROLL_BACK
from converters.emit.translate import Translation
from converters.findings import Finding, Severity
from converters.googlesql import protocol
from converters.googlesql.job_file import SUFFIX, JobFile, Shell, SqlPart, Transfer, job_file_text
from converters.googlesql.layout import commented_out
from converters.googlesql.protocol import Variable
from converters.googlesql.tree import (
    Assign,
    Code,
    Node,
    Prose,
    Raise,
    When,
    render,
    variables_read,
    walk,
)
from converters.job import Job
from converters.secrets import Secrets
from converters.session import Session
from converters.sql.support import called_in
from lz_core.names import string_literal

SUPPORT_FILE = "functions.sql"
_NOT_COUNTERS = {
    Variable.MAXERROR: f"INT64 DEFAULT {NO_MAXERROR}",
    Variable.SEVERITIES: "STRING DEFAULT ''",
    Variable.GOTO: "STRING",
}


def emit(
    job: Job, session: Session, source_name: str, stem: PurePosixPath, secrets: Secrets
) -> dict[str, str]:
    """Each file's text by its path, the one to run first. Findings go to the session."""
    translation = Translation(session, source_name, stem.name, secrets)
    layout = lay_out(arrange(translation.actions(job), session), session)
    layout.parts[-1] += _ending(layout, source_name)
    if layout.driven:
        session.support.add("severity")  # which the driver calls
    script = _script(layout, session.findings, stem.name)
    session.support |= called_in(script, *translation.files.values())
    header = _header(job, source_name, stem, needs_support=bool(session.support))
    files = {f"{stem.name}.sql": f"{header}\n\n{script}"}
    if layout.driven:
        files = {f"{stem.name}{SUFFIX}": _job_file(job, layout, stem.name), **files}
    return {str(stem.with_name(name)): text for name, text in (files | translation.files).items()}


def _header(job: Job, source_name: str, stem: PurePosixPath, needs_support: bool) -> str:
    lines = [
        f"{protocol.HEADER} from {source_name} ({job.kind}).",
        f"{protocol.FORMAT_MARK}{protocol.FORMAT_VERSION}",
    ]
    if needs_support:
        lines.append(f"{protocol.SUPPORT_MARK}{'../' * (len(stem.parts) - 1)}{SUPPORT_FILE}")
    return "\n".join(lines)


def _script(layout: ScriptLayout, findings: Sequence[Finding], stem: str) -> str:
    nodes = [node for part in layout.parts for node in part]
    variables = variables_read(nodes)
    if layout.driven and any(
        isinstance(node, Assign) and node.variable is Variable.SEVERITIES for node in walk(nodes)
    ):
        variables.add(Variable.SEVERITIES)  # the driver rates a load's errors by them
    opening = [_declarations(variables), _refusal(findings)]
    parts = [render(part, variables) for part in layout.parts]
    if layout.driven:
        opening.insert(1, _driver_only(stem))
        for number, step in enumerate(layout.driven, 1):
            summary = commented_out(f"{step.place.text}: the driver {step.summary}")
            parts[number] = f"{summary}\n{protocol.PART_MARK}{number + 1}\n{parts[number]}".rstrip()
    return "\n\n".join(text for text in (*opening, *parts) if text) + "\n"


def _declarations(variables: set[Variable]) -> str:
    counters = [each for each in Variable if each in variables and each not in _NOT_COUNTERS]
    lines = [f"DECLARE {', '.join(counters)} INT64 DEFAULT 0;"]
    lines += [
        f"DECLARE {each} {kind};" for each, kind in _NOT_COUNTERS.items() if each in variables
    ]
    return "\n".join(lines)


def _driver_only(stem: str) -> str:
    """Run by itself, the script would pass over its loads without a word."""
    message = string_literal(f"This script is part of a job: run lz exec {stem}{SUFFIX}")
    return f"{protocol.DRIVER_ONLY}{message};"


def _refusal(findings: Sequence[Finding]) -> str:
    lines = sorted({each.line for each in findings if each.code.severity is Severity.BLOCKED})
    if not lines:
        return ""
    places = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:20]))}"
    return f"{protocol.REFUSAL}: {places} of the source. Port that, then delete this line.';"


def _ending(layout: ScriptLayout, source_name: str) -> list[Node]:
    level = Variable.ERRORLEVEL
    message = f"{string_literal(f'{source_name} ended with exit code ')} || CAST({level} AS STRING)"
    return [
        Prose(),
        *(ROLL_BACK if layout.may_end_in_transaction else ()),
        Code(f"SELECT {level} AS {protocol.EXIT_COLUMN}"),
        When(f"{level} > {protocol.HIGHEST_GOOD_EXIT}", (Raise.using(message),)),
    ]


def _job_file(job: Job, layout: ScriptLayout, stem: str) -> str:
    steps: list[SqlPart | Transfer | Shell] = [SqlPart(part=1)]
    for number, driven in enumerate(layout.driven, 2):
        steps += [driven.step, SqlPart(part=number)]
    return job_file_text(JobFile(protocol.FORMAT_VERSION, job.kind, f"{stem}.sql", tuple(steps)))
