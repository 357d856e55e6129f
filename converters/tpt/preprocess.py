"""Put included files and the values of job variables in place, as TPT does before it parses."""

from __future__ import annotations

from dataclasses import replace

from converters.lexing.tokens import Token, TokenKind, code_tokens
from converters.tpt.cursor import TptCursor
from converters.tpt.variables import JobVariables
from converters.utilities.cursor import Cursor
from converters.utilities.script_state import ScriptState


def preprocess(
    tokens: list[Token], variables: JobVariables, state: ScriptState, within: tuple[str, ...] = ()
) -> list[Token]:
    cursor = Cursor(tokens, 1)
    result: list[Token] = []
    while not cursor.done:
        line = cursor.line
        if cursor.at("SET") and cursor.peek(2).key == "=":
            cursor.take()
            variables.read_set(cursor)
        elif cursor.at("INCLUDE") and _starts_text(cursor.peek(1)):
            name = _included_name(cursor, variables)
            text = state.include(name, line, within) or ""
            included = [replace(token, line=line) for token in code_tokens(text)]
            result += preprocess(included, variables, state, (*within, name))
        elif cursor.accept("@"):
            result += variables.cite(cursor)
        elif cursor.accept("$JOBID", "$$JOBID"):
            result += variables.value("JOBID", line)
        else:
            result.append(cursor.take())
    return result


def _starts_text(token: Token) -> bool:
    return token.kind is TokenKind.STRING or token.key == "@"


def _included_name(cursor: Cursor, variables: JobVariables) -> str:
    line = cursor.take().line
    parts: list[Token] = []
    while not parts or cursor.at("||"):
        parts += [cursor.take()] if parts else []
        parts += variables.cite(cursor) if cursor.accept("@") else [cursor.take()]
    cursor.accept(";")
    return TptCursor(parts, line).text().value
