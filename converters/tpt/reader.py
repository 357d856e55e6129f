"""Read a TPT job script into a Job."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from converters.findings import UntranslatableError
from converters.job import Blocked, Comment, Job, ScriptKind, Step
from converters.lexing import tokens
from converters.session import ReadContext
from converters.tpt.comments import script_comments
from converters.tpt.parser import JobParser
from converters.tpt.preprocess import preprocess
from converters.tpt.steps import StepWriter
from converters.tpt.syntax import Script
from converters.tpt.variables import JobVariables
from converters.utilities.records import encoding_of
from converters.utilities.script_state import ScriptState

_OPENING_WORDS = ("USING", "SET", "INCLUDE")


def looks_like_tpt(text: str) -> bool:
    """Whether DEFINE JOB opens the text, after nothing but what TPT allows before it."""
    code = (token for token in tokens.scan(text) if token.kind is not tokens.TokenKind.COMMENT)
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
        script = JobParser(preprocess(tokens.code_tokens(text), variables, state)).parse()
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
    comments = deque(script_comments(text, script))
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
