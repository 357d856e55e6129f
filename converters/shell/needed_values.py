"""Tell when a script cannot be converted to the same results without a variable's value."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from converters.catalog import Catalog
from converters.codes import ScriptCode
from converters.findings import Finding, Severity
from converters.googlesql.placeholders import (
    as_spliced,
    fill_placeholders,
    unset_variables,
)
from converters.googlesql.protocol import INTEGERS_MARK
from converters.routine_codes import RoutineCode
from converters.shell.expansion import Assignments
from converters.shell.inputs import InputPiece, KnownOnlyWhenRunError
from converters.sql.codes import SqlCode
from converters.statements.codes import StatementCode
from lz_core.errors import LzError
from lz_core.names import PLACEHOLDER

_SAMPLE = "1234567"  # too large for the small integers, and no date
_WITHOUT_DDL = (SqlCode.UNTYPED_TABLE, StatementCode.TARGET_UNKNOWN, RoutineCode.ROUTINE_UNKNOWN)
_QUOTED_OR_VARIABLE = re.compile(rf"--.*|'(?:\\.|[^'\n])*'|{PLACEHOLDER.pattern}")
_INTEGERS_MARK = re.compile(rf"^{INTEGERS_MARK}.*", re.MULTILINE)
_TABLE = re.compile(r"\S*\$\{\w+\}\S*(?= ha(?:s|ve) )")


def refuse_needed_values(
    piece: InputPiece,
    outputs: Mapping[str, str],
    findings: Sequence[Finding],
    assignments: Assignments,
    catalog: Catalog,
) -> None:
    """A statement that is blocked whatever the values are is reported now, not when it is run."""
    deferred = {name.lower(): written for name, written in piece.expansion.deferred.items()}
    blockers = [each for each in findings if each.code.severity is Severity.BLOCKED]
    for finding in blockers or findings:
        names = [name for name in PLACEHOLDER.findall(finding.message) if name.lower() in deferred]
        if names and (role := _role(finding, catalog)):
            raise KnownOnlyWhenRunError(f"{deferred[names[-1].lower()]} {role}")
    if blockers:
        return
    scripts = {path: text for path, text in outputs.items() if path.endswith(".sql")}
    samples = dict.fromkeys(unset_variables(scripts), "1")
    for name in [name for name in samples if name in piece.expansion.deferred]:
        for value in assignments.values(name):
            try:
                text = as_spliced(name, PLACEHOLDER.sub("1", value))
                for script in scripts.values():
                    fill_placeholders(script, samples | {name: text})
            except LzError:
                raise KnownOnlyWhenRunError(f"${name} holds SQL that varies") from None


def with_sample_numbers(piece: InputPiece, findings: Sequence[Finding]) -> InputPiece | None:
    """The script with a number for each variable that stands for an expression, if any does."""
    names = _expressions(piece, findings)
    return replace(piece, text=_sampled(piece.text, names)) if names else None


def refuse_typed_numbers(
    piece: InputPiece,
    outputs: Mapping[str, str],
    findings: Sequence[Finding],
    sampled: Mapping[str, str],
) -> None:
    """A placeholder will do only where a number is converted to that very number."""
    names = _expressions(piece, findings)
    for path, text in outputs.items():
        filled, expected = _sampled(_INTEGERS_MARK.sub("", text), names), sampled.get(path, "")
        if "".join(filled.split()) != "".join(expected.split()):
            written = piece.expansion.deferred[names[0]]
            raise KnownOnlyWhenRunError(f"the translation depends on the value of {written}")


def _expressions(piece: InputPiece, findings: Sequence[Finding]) -> list[str]:
    messages = " ".join(f.message for f in findings if f.code is SqlCode.UNTYPED_VARIABLE)
    return [name for name in PLACEHOLDER.findall(messages) if name in piece.expansion.deferred]


def _sampled(text: str, names: Sequence[str]) -> str:
    """In quotes a variable is text, which is translated whatever it holds."""
    return _QUOTED_OR_VARIABLE.sub(lambda found: _SAMPLE if found[1] in names else found[0], text)


def _role(finding: Finding, catalog: Catalog) -> str | None:
    if finding.code.severity is Severity.BLOCKED or finding.code is ScriptCode.VARIABLE_STATEMENT:
        return "holds part of a statement"
    if finding.code is SqlCode.VALUE_NEEDED:
        return "decides a type"
    if finding.code in _WITHOUT_DDL and (table := _TABLE.search(finding.message)):
        parts = PLACEHOLDER.split(table[0].rpartition(".")[2])[::2]
        name = re.compile(".*".join(map(re.escape, parts)))
        known = [each.name for each in catalog] + [each.name for each in catalog.routines]
        if any(name.fullmatch(each.name) and "${" not in str(each) for each in known):
            return "decides which definition applies"
    if finding.code is StatementCode.FAILS_IN_TERADATA and "3823" in finding.message:
        return "decides which table is changed through a view"
    return None
