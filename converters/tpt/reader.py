"""The reader of TPT job scripts, which makes a Job's steps of each APPLY statement."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from converters.findings import Severity, UntranslatableError
from converters.job import (
    Blocked,
    Comment,
    FailureRule,
    Job,
    NewSession,
    OsCommand,
    ScriptKind,
    SetSession,
    Statement,
    Step,
)
from converters.lexing.tokens import TokenKind, code_tokens, in_database, scan, split_statements
from converters.secrets import HIDDEN
from converters.session import ReadContext
from converters.tpt.exporting import copy_steps, export_step
from converters.tpt.operators import (
    Operator,
    OperatorKind,
    attribute_findings,
    custom_operator,
    resolve_operator,
)
from converters.tpt.parser import JobParser
from converters.tpt.producers import (
    QUERY_OPERATORS,
    ApplySelect,
    branch_inputs,
    read_branch,
    schema_fields,
    selected_fields,
)
from converters.tpt.syntax import (
    ApplyStatement,
    ApplyTarget,
    Attribute,
    DmlGroup,
    GeneratedInsert,
    ListedSchema,
    OperatorUse,
    Script,
    TableSchema,
    Text,
)
from converters.tpt.variables import JobVariables, preprocess
from converters.transfer_steps import (
    Apply,
    DeleteTask,
    Dml,
    ErrorTables,
    FileSource,
    LoadStep,
    Utility,
)
from converters.utilities.clauses import condition_sql, dml_with_options, report_case_rule
from converters.utilities.codes import UtilityCode
from converters.utilities.cursor import UtilityCursor, invalid, unsupported, whole_number
from converters.utilities.records import Field, encoding_of
from converters.utilities.script_state import ScriptState
from lz_core.names import DEFAULT_DATASET

LOADERS = {
    OperatorKind.LOAD: Utility.TPT_LOAD,
    OperatorKind.UPDATE: Utility.TPT_UPDATE,
    OperatorKind.STREAM: Utility.TPT_STREAM,
    OperatorKind.INSERTER: Utility.TPT_INSERTER,
}
FATAL = 12
_OPENING_WORDS = ("USING", "SET", "INCLUDE")
_CREDENTIALS = "UserPassword|LogonMechData|ConnectionString|AccessModuleInitStr"
_ASSIGNED = re.compile(rf"((?:{_CREDENTIALS})\s*=\s*)'(?:[^']|'')*'", re.IGNORECASE)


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


class StepWriter:
    def __init__(self, script: Script, variables: JobVariables, state: ScriptState) -> None:
        self._script = script
        self._variables = variables
        self._state = state
        self._database: str | None = None
        self._site_dates = state.ansi_dates

    def steps(self, statement: ApplyStatement) -> Iterator[Step]:
        producers = [self._operator(select.producer) for select in statement.selects]
        for target in statement.targets:
            if target.filters:
                raise custom_operator(target.filters[0])
            consumer = self._operator(target.consumer)
            queriers = [producer for producer in producers if producer.kind in QUERY_OPERATORS]
            yield from self._log_on(queriers or [consumer], consumer, statement.line)
            if consumer.kind is OperatorKind.DDL:
                yield from self._requests(target, consumer)
            elif consumer.kind is OperatorKind.OS_COMMAND:
                failure = None if consumer.flag("IgnoreError") else FATAL
                for command in consumer.values("OsCmd"):
                    yield OsCommand(command.line, command.value, failure)
            else:
                for step in self._transfer(statement, target, consumer, producers):
                    report_case_rule(step, self._state)
                    yield step

    def _operator(self, use: OperatorUse) -> Operator:
        operator = resolve_operator(use, self._script, self._variables)
        if operator.prefixes and not self._variables.names and not use.attributes:
            message = f"no job variables were given, so {use.name} has its default attributes"
            self._state.report(UtilityCode.UTILITY_SETTING_ASSUMED, use.line, message)
        for finding in attribute_findings(operator):
            if finding.code.severity is Severity.BLOCKED:
                raise UntranslatableError(finding.code, finding.message, finding.line)
            self._state.report(finding.code, finding.line, finding.message)
        return operator

    def _log_on(self, users: Sequence[Operator], consumer: Operator, line: int) -> Iterator[Step]:
        """Each operator has sessions of its own, with their own default database and date form."""
        database, *others = {operator.trimmed("WorkingDatabase") for operator in users}
        if others:
            raise unsupported("the producers' WorkingDatabase differ: qualify their tables", line)
        if database != self._database:
            self._database = database
            if database is None:
                self._state.forget_database()
                yield NewSession(line)
            else:
                statement = Statement(line, f"DATABASE {database}")
                yield self._state.request([statement], FailureRule(FATAL))
        forms = (o.choice("DateForm", "integerDate", "ansiDate") for o in (*users, consumer))
        form = next(filter(None, forms), None)
        ansi_dates = self._site_dates if form is None else form == "ansiDate"
        if ansi_dates != self._state.ansi_dates:
            self._state.ansi_dates = ansi_dates
            yield SetSession(line, date_form="ansidate" if ansi_dates else "integerdate")

    def _requests(self, target: ApplyTarget, operator: Operator) -> Iterator[Step]:
        codes = [
            whole_number(code, "ErrorList", text.line)
            for text in operator.values("ErrorList")
            for code in text.value.replace(",", " ").split()
        ]
        for group in target.groups:
            statements = []
            for text in group.statements:
                if isinstance(text, GeneratedInsert) or group.branch is not None:
                    raise invalid("the DDL operator has no records for $INSERT or CASE", text.line)
                statements += [Statement(n, s) for s, n in split_statements(text.value, text.line)]
            if any(code_tokens(s.text)[0].key == "DATABASE" for s in statements):
                self._database = (
                    ""  # equal to no WorkingDatabase, so the next operator sets its own
                )
            if statements:
                yield self._state.request(statements, FailureRule(FATAL, frozenset(codes)))

    def _transfer(
        self,
        statement: ApplyStatement,
        target: ApplyTarget,
        consumer: Operator,
        producers: Sequence[Operator],
    ) -> list[Step]:
        line, state = statement.line, self._state
        shape = self._file_shape(target, consumer)
        branches = [
            read_branch(select, producer, shape, state)
            for select, producer in zip(statement.selects, producers, strict=True)
        ]
        declared = self._declared_fields(consumer)
        if consumer.kind is OperatorKind.FILE_WRITER and branches and not target.groups:
            if all(producer.kind in QUERY_OPERATORS for producer in producers):
                return [export_step(consumer, branches, declared, state, line)]
            return copy_steps(consumer, branches, declared, FailureRule(FATAL), state, line)
        if consumer.kind not in LOADERS:
            raise invalid(f"this APPLY does not fit the {consumer.kind} operator", line)
        if any(producer.number("OutLimit") for producer in producers):
            raise unsupported("OutLimit in a copy between tables: use TOP in the SelectStmt", line)
        database = consumer.trimmed("WorkingDatabase")
        if database == self._database:
            return [Loading(target, consumer, None).step(branches, declared, line)]
        database = database or state.context.session.names.default_database or DEFAULT_DATASET
        return [Loading(target, consumer, database.strip('"')).step(branches, declared, line)]

    def _file_shape(self, target: ApplyTarget, consumer: Operator) -> TableSchema | None:
        """The table whose columns TPT infers for a producer that has no schema."""
        if consumer.kind not in LOADERS:
            return None
        if self._variables.has("SourceTable"):
            value = UtilityCursor(
                self._variables.value("SourceTable", consumer.line), consumer.line
            )
            return TableSchema(value.take().value, delimited=False)
        statements = [statement for group in target.groups for statement in group.statements]
        named = [s.table for s in statements if isinstance(s, GeneratedInsert) and s.table]
        if named or consumer.prefixes or consumer.trimmed("TargetTable"):
            return TableSchema(named[0] if named else consumer.required("TargetTable"), False)
        return None

    def _declared_fields(self, consumer: Operator) -> dict[str, Field]:
        """The types of computed columns, which may come from any schema of the job."""
        listed = [s for s in self._script.schemas.values() if isinstance(s, ListedSchema)]
        fields = [field for schema in listed for field in schema.fields]
        fields += schema_fields(consumer, self._state)
        return {field.name.lower(): field for field in fields}


def looks_like_tpt(text: str) -> bool:
    """Whether DEFINE JOB opens the text, after nothing but what TPT allows before it."""
    code = (token for token in scan(text) if token.kind is not TokenKind.COMMENT)
    previous = ";"
    for token in code:
        if previous == "DEFINE":
            return token.key == "JOB"
        if previous == ";" and token.key not in (*_OPENING_WORDS, "DEFINE", ";"):
            return False
        previous = token.key
    return False


def read_tpt(text: str, context: ReadContext) -> Job:
    state = ScriptState(context)
    try:
        variables = _job_variables(context)
        script = JobParser(preprocess(code_tokens(text), variables, state)).parse()
        if script.character_set:
            state.encoding = encoding_of(script.character_set, 1)
    except UntranslatableError as error:
        return Job(ScriptKind.TPT, (Blocked.of(error, 1),), state.findings)
    steps = tuple(_steps(text, script, StepWriter(script, variables, state)))
    return Job(ScriptKind.TPT, steps, state.findings)


def _job_variables(context: ReadContext) -> JobVariables:
    variables = JobVariables(context.variables)
    for number, text in enumerate(context.job_variables, 1):
        try:
            variables.read_file(text)
        except UntranslatableError as error:
            message = f"job-variable file {number}, line {error.line}: {error}"
            raise UntranslatableError(error.code, message, 1) from None
    return variables


def _steps(text: str, script: Script, writer: StepWriter) -> Iterator[Step]:
    comments = deque(_script_comments(text, script))
    if script.description:
        yield Comment(1, script.description)
    for statement in script.applies:
        while comments and comments[0].line <= statement.line:
            yield comments.popleft()
        if statement.step:
            yield Comment(statement.line, f"Step {statement.step}")
        try:
            yield from writer.steps(statement)
        except UntranslatableError as error:
            yield Blocked.of(error, statement.line)
    yield from comments


def _script_comments(text: str, script: Script) -> list[Comment]:
    """A script's comments, without the credentials that its operators are given."""
    credentials = {
        value.value
        for attribute in _attributes(script)
        if re.fullmatch(_CREDENTIALS, attribute.name, re.IGNORECASE)
        for value in attribute.values
        if value.value.strip("* ")
    }
    comments = []
    for token in scan(text):
        if token.kind is TokenKind.COMMENT:
            safe = _ASSIGNED.sub(rf"\1'{HIDDEN}'", token.text)
            for credential in sorted(credentials, key=len, reverse=True):
                safe = re.sub(rf"(?<!\w){re.escape(credential)}(?!\w)", HIDDEN, safe)
            comments.append(Comment(token.line, safe))
    return comments


def _attributes(script: Script) -> Iterator[Attribute]:
    for definition in script.operators.values():
        yield from definition.attributes
    for statement in script.applies:
        for target in statement.targets:
            yield from target.consumer.attributes
        for select in statement.selects:
            yield from select.producer.attributes
