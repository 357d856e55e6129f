"""The checks of whether a wrapper's script converts to the same results without its values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import digits

from converters.catalog import Catalog
from converters.codes import ScriptCode
from converters.findings import Finding, Severity, variables_of
from converters.googlesql.placeholders import (
    as_spliced,
    fill_placeholders,
    unset_variables,
)
from converters.googlesql.protocol import INTEGERS_MARK
from converters.lexing.tokens import COMMENT
from converters.shell.calls import InputPiece, KnownOnlyWhenRunError
from converters.shell.expansion import Assignments
from converters.sql.codes import SqlCode
from lz_core.errors import LzError
from lz_core.names import PLACEHOLDER
from lz_core.script_text import ScriptText, placeholder_uses

_SAMPLE = "1234567"  # too large for the small integers, and no date
_VIEW_NOT_UPDATABLE = 3823
_QUOTED_OR_VARIABLE = re.compile(rf"{COMMENT}|'[^'\n]*'|{PLACEHOLDER.pattern}", re.DOTALL)
# Up to a semicolon that ends a line, or to the next command.
_STATEMENT = re.compile(rf"\A(?:{COMMENT}|'[^']*'|(?!;[ \t]*\n|\n[ \t]*\.).)*+", re.DOTALL)
_TEXT_OR_NAME = re.compile(rf"{COMMENT}|('[^']*'|[\w.${{}}]+)", re.DOTALL)
_INTEGERS_MARK = re.compile(rf"^{INTEGERS_MARK}.*", re.MULTILINE)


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
        variables, role = _dependence(finding, piece.text, catalog)
        if names := [name for name in variables if name.lower() in deferred]:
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
        sample = _sampled_sql if path.endswith(".sql") else _sampled
        filled, expected = sample(_INTEGERS_MARK.sub("", text), names), sampled.get(path, "")
        if "".join(filled.split()) != "".join(expected.split()):
            written = piece.expansion.deferred[names[0]]
            raise KnownOnlyWhenRunError(f"the translation depends on the value of {written}")


def _expressions(piece: InputPiece, findings: Sequence[Finding]) -> list[str]:
    names = variables_of(findings, SqlCode.UNTYPED_VARIABLE)
    return [name for name in names if name in piece.expansion.deferred]


def _sampled(text: str, names: Sequence[str]) -> str:
    """In quotes a variable is text, which is translated whatever it holds."""
    return _QUOTED_OR_VARIABLE.sub(lambda found: _SAMPLE if found[1] in names else found[0], text)


def _sampled_sql(sql: str, names: Sequence[str]) -> str:
    uses = (use for use, token in placeholder_uses(sql) if token.kind != "string")
    return ScriptText(sql).edited([(*use.span(), _SAMPLE) for use in uses if use[1] in names])


def _dependence(finding: Finding, script: str, catalog: Catalog) -> tuple[Sequence[str], str]:
    """The variables whose values could remove the finding, and what they do."""
    if finding.code.severity is Severity.BLOCKED:
        at_fault = finding.feature or _text_at_fault(finding, script)
        return PLACEHOLDER.findall(at_fault), "holds part of a statement"
    if finding.code is ScriptCode.VARIABLE_STATEMENT:
        return finding.variables, "holds part of a statement"
    if finding.table is None:
        return finding.variables if finding.code is SqlCode.VALUE_NEEDED else (), "decides a type"
    names = PLACEHOLDER.findall(str(finding.table))
    if finding.teradata_code == _VIEW_NOT_UPDATABLE:
        return names, "decides which table is changed through a view"
    pattern = re.compile(".*".join(map(re.escape, PLACEHOLDER.split(finding.table.name)[::2])))
    known = [each.name for each in catalog] + [each.name for each in catalog.routines]
    may_be_known = any(pattern.fullmatch(each.name) and "${" not in str(each) for each in known)
    return names if may_be_known else (), "decides which definition applies"


def _text_at_fault(blocker: Finding, script: str) -> str:
    """The blocked statement, or else the command on its line, less variables that cannot matter."""
    text = blocker.source or _STATEMENT.findall(script.split("\n", blocker.line - 1)[-1])[0]
    words = _TEXT_OR_NAME.findall(text)
    if blocker.code is SqlCode.SQL_SYNTAX:  # which no part of a name or a string can mend
        return " ".join(word for word in words if PLACEHOLDER.fullmatch(word.lstrip(digits + ".")))
    return " ".join(word if "'" in word else word.rpartition(".")[2] for word in words)
