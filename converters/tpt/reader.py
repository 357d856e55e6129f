"""The reader of TPT job scripts, which gives a Job."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

from converters.findings import UntranslatableError
from converters.job import Blocked, Comment, Job, ScriptKind, Step
from converters.lexing.tokens import TokenKind, code_tokens, scan
from converters.secrets import HIDDEN
from converters.session import ReadContext
from converters.tpt.parser import JobParser
from converters.tpt.steps import StepWriter
from converters.tpt.syntax import Attribute, Script
from converters.tpt.variables import JobVariables, preprocess
from converters.utilities.records import encoding_of
from converters.utilities.script_state import ScriptState

_OPENING_WORDS = ("USING", "SET", "INCLUDE")
_CREDENTIALS = "UserPassword|LogonMechData|ConnectionString|AccessModuleInitStr"
_ASSIGNED = re.compile(rf"((?:{_CREDENTIALS})\s*=\s*)'(?:[^']|'')*'", re.IGNORECASE)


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
