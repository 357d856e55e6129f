"""An APPLY to a Load, Update, Stream or Inserter operator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from converters.lexing.tokens import in_database, split_statements
from converters.tpt.operators import Operator, OperatorKind
from converters.tpt.producers import ApplySelect, branch_inputs, selected_fields
from converters.tpt.syntax import ApplyTarget, DmlGroup, GeneratedInsert, Text
from converters.transfer_steps import (
    Apply,
    DeleteTask,
    Dml,
    ErrorTables,
    FileSource,
    LoadStep,
    Utility,
)
from converters.utilities.clauses import condition_sql, dml_with_options
from converters.utilities.cursor import invalid, unsupported
from converters.utilities.records import Field

LOADERS = {
    OperatorKind.LOAD: Utility.TPT_LOAD,
    OperatorKind.UPDATE: Utility.TPT_UPDATE,
    OperatorKind.STREAM: Utility.TPT_STREAM,
    OperatorKind.INSERTER: Utility.TPT_INSERTER,
}


class Loading:
    """The writer of a load. `database` holds its tables, unless that is the session's default."""

    def __init__(self, target: ApplyTarget, consumer: Operator, database: str | None) -> None:
        self._target = target
        self._consumer = consumer
        self._database = database

    def step(
        self, branches: Sequence[ApplySelect], declared: Mapping[str, Field], line: int
    ) -> LoadStep | DeleteTask:
        consumer = self._consumer
        if not self._target.groups:
            raise invalid(f"APPLY needs a statement for the {consumer.kind} operator", line)
        if consumer.kind is OperatorKind.UPDATE and (not branches or consumer.flag("DeleteTask")):
            return self._delete_task(branches, line)
        if not branches:
            raise invalid(f"APPLY needs a SELECT that feeds the {consumer.kind} operator", line)
        fields = selected_fields(branches[0], declared)
        applies, first_match = self._applies(fields, line)
        inputs = tuple(
            replace(one, applies=applies, first_match=first_match)
            for branch in branches
            for one in branch_inputs(branch, [field.name for field in fields], declared)
        )
        limit = consumer.number("ErrorLimit") or None
        return LoadStep(line, LOADERS[consumer.kind], inputs, self._error_tables(), limit)

    def _delete_task(self, branches: Sequence[ApplySelect], line: int) -> DeleteTask:
        statements = [s for group in self._target.groups for s in self._dml(group, line).statements]
        if len(statements) != 1 or not statements[0].upper().startswith("DEL"):
            raise invalid("an Update operator that deletes on its own takes one DELETE", line)
        if not branches:
            return DeleteTask(line, Utility.TPT_UPDATE, statements[0])
        source, select = branches[0].sources[0], branches[0].select
        if len(branches) > 1 or select.where or select.items or not isinstance(source, FileSource):
            raise unsupported("a delete task can take its values only by SELECT * of a file", line)
        return DeleteTask(line, Utility.TPT_UPDATE, statements[0], source)

    def _applies(self, fields: Sequence[Field], line: int) -> tuple[tuple[Apply, ...], bool]:
        """What to apply, and whether a record stops at the first whose condition holds."""
        groups = self._target.groups
        tests = {g.branch: condition_sql(g.condition, fields) for g in groups if g.condition}
        is_case = groups[0].branch is not None
        if not is_case or len({group.branch for group in groups}) == len(groups):
            return tuple(Apply(self._dml(g, line), tests.get(g.branch)) for g in groups), is_case
        whens = " ".join(f"WHEN {test} THEN {number}" for number, test in tests.items())
        taken = f"CASE {whens} ELSE {len(tests)} END"
        return tuple(Apply(self._dml(g, line), f"{taken} = {g.branch}") for g in groups), False

    def _dml(self, group: DmlGroup, line: int) -> Dml:
        statements = [self._placed(text) for s in group.statements for text in self._texts(s)]
        return dml_with_options(statements, group.options, None, line)

    def _texts(self, statement: Text | GeneratedInsert) -> list[str]:
        if isinstance(statement, GeneratedInsert):
            return [f"INSERT INTO {statement.table or self._consumer.required('TargetTable')}.*"]
        texts = [text for text, _ in split_statements(statement.value, statement.line)]
        if self._consumer.flag("WildcardInsert"):
            return [text if "(" in text or "*" in text else f"{text}.*" for text in texts]
        return texts

    def _placed(self, text: str) -> str:
        """A table's name, or a statement on one, with the consumer's database."""
        return text if self._database is None else in_database(text, self._database)

    def _error_tables(self) -> tuple[ErrorTables, ...]:
        def names(attribute: str) -> list[str]:
            values = (text.value.strip() for text in self._consumer.values(attribute))
            return [self._placed(value) for value in values if value]

        first, second = names("ErrorTable1") or names("ErrorTable"), names("ErrorTable2")
        targets = names("TargetTable")
        return tuple(
            ErrorTables(
                first[index] if index < len(first) else None,
                second[index] if index < len(second) else None,
                targets[index] if len(targets) > max(index, 1) else None,
            )
            for index in range(max(len(first), len(second)))
        )
