"""Add Teradata scripts of any kind to the graph."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from converters.catalog import Catalog
from converters.convert import ConvertOptions, ScriptFile, read_job
from converters.findings import Severity
from converters.job import Blocked, If, Include, Job, NewSession, Request, ScriptKind, Step, walk
from converters.lineage.context import Context
from converters.lineage.graph import Lineage
from converters.lineage.routines import trace_routine_or_statement
from converters.lineage.transfers import file_layouts, trace_transfer, trace_unread_loads
from converters.secrets import Secrets
from converters.transfer_steps import TransferStep

_OF_SQL = (ScriptKind.BTEQ, ScriptKind.SQL)


@dataclass(frozen=True, slots=True)
class Script:
    source: ScriptFile
    job: Job
    options: ConvertOptions
    secrets: Secrets

    def is_here_document(self, step: Include) -> bool:
        return (
            self.job.kind is ScriptKind.SHELL and step.file == PurePosixPath(self.source.name).name
        )


def read_script(source: ScriptFile, options: ConvertOptions, catalog: Catalog) -> Script:
    secrets = Secrets(estate=options.passwords)
    job = read_job(source, options, options.session(catalog), secrets)
    return Script(source, job, options, secrets)


def add_scripts(lineage: Lineage, scripts: Sequence[Script], catalog: Catalog) -> None:
    """A script that another of them runs is traced there, with the variables that it is given."""
    for table in catalog:
        if table.schema.columns:
            lineage.declare(table.name, table.schema.names)
    lineage.jobs |= {script.source.name: [] for script in scripts}
    walker = _Walker(lineage, scripts, catalog)
    inner = {other.source.name for script in scripts for other in walker.run_by(script)}
    # Definitions come first, so that `*` expands in the others even where they do not convert.
    for script in sorted(scripts, key=lambda s: (s.source.name in inner, _inserts(s))):
        if script.source.name not in walker.traced:
            walker.trace(script, script, script.job.steps)


def _inserts(script: Script) -> bool:
    return "INSERT" in script.source.text.upper()


class _Walker:
    def __init__(self, lineage: Lineage, scripts: Sequence[Script], catalog: Catalog) -> None:
        self.traced: set[str] = set()
        self._lineage, self._catalog = lineage, catalog
        self._by_stem = {script.source.stem: script for script in scripts if script.source.stem}
        self._layouts = file_layouts(step for script in scripts for step in walk(script.job.steps))
        self._calls: set[tuple[str, str]] = set()

    def run_by(self, script: Script) -> Iterator[Script]:
        includes = (step for step in walk(script.job.steps) if isinstance(step, Include))
        return filter(None, (self._included(step, script) for step in includes))

    def _included(self, step: Include, script: Script) -> Script | None:
        if not self._by_stem or script.is_here_document(step):
            return None
        found = self._by_stem.get(script.source.stem_of(step.file) or "")
        return None if found is script else found

    def trace(self, job: Script, reader: Script, steps: Sequence[Step]) -> None:
        name, options = job.source.name, reader.options
        self.traced.add(name)
        session = options.session(self._catalog)
        lines = re.split(r"\r*\n|\r", job.source.text)
        context = Context(self._lineage, name, name, session, reader.secrets, lines, self._layouts)
        for finding in job.source.findings:
            if finding.code.severity is Severity.BLOCKED:
                context.gap(finding.line, finding.message)
        self._steps(steps, reader, context)
        if job.job.kind not in _OF_SQL and any(isinstance(s, Blocked) for s in walk(steps)):
            trace_unread_loads(context)

    def _steps(self, steps: Iterable[Step], reader: Script, context: Context) -> None:
        for step in steps:
            if isinstance(step, Request):
                for statement in step.statements:
                    trace_routine_or_statement(statement.text, statement.line, context)
            elif isinstance(step, TransferStep):
                trace_transfer(step, context)
            elif isinstance(step, If):
                self._steps((*step.then, *step.otherwise), reader, context)
            elif isinstance(step, Include):
                self._include(step, reader, context)
            elif isinstance(step, NewSession):
                context.session.volatile, context.session.database = {}, None
            elif isinstance(step, Blocked):
                context.gap(step.line, step.message)

    def _include(self, step: Include, reader: Script, context: Context) -> None:
        other = self._included(step, reader)
        if other is None:
            file = context.file if reader.is_here_document(step) else step.file
            self._steps(step.steps, reader, replace(context, file=file))
            return
        name = other.source.name
        is_call = reader.job.kind is ScriptKind.SHELL and any(step is s for s in reader.job.steps)
        listed = (self._lineage.runs if is_call else self._lineage.includes).setdefault(
            context.job, []
        )
        listed += {name}.difference(listed)
        self.traced.add(name)
        if not is_call:
            self._steps(step.steps, reader, replace(context, file=name))
        elif (call := (name, repr(step.steps))) not in self._calls:
            self._calls.add(call)
            self.trace(other, reader, step.steps)
