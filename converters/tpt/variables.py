"""TPT's job variables and included files, which are put in place before a script is parsed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from converters.findings import UntranslatableError
from converters.lexing.tokens import Token, TokenKind, code_tokens, placeholder, quote_string
from converters.tpt.syntax import Text
from converters.utilities.codes import UtilityCode
from converters.utilities.cursor import UtilityCursor
from converters.utilities.script_state import ScriptState

MAX_DEPTH = 16
MAX_SUBSTITUTED_CHARACTERS = 2_000_000
Value = tuple[Token, ...]


class TptCursor(UtilityCursor):
    """A cursor that also reads TPT's values: joined strings, and arrays of them."""

    def text(self) -> Text:
        """Strings and numbers joined by `||`."""
        line = self.line
        parts = [self._text_part()]
        while self.accept("||"):
            parts.append(self._text_part())
        return Text("".join(parts), line)

    def _text_part(self) -> str:
        sign = "-" if self.accept("-") else ""
        token = self.token()
        is_bare_value = token.kind is TokenKind.WORD and (
            token.variable or token.text.startswith("${")
        )
        if (
            token.kind not in (TokenKind.STRING, TokenKind.NUMBER, TokenKind.QUOTED)
            and not is_bare_value
        ):
            self.fail("a string in single quotes or a number")
        return sign + self.take().value

    def values(self) -> tuple[Text, ...]:
        if not self.accept("["):
            return (self.text(),)
        values = () if self.at("]") else tuple(self.separated(self.text))
        self.expect("]")
        return values


class JobVariables:
    """A job's variables. The command line beats the files, a file later ones, and all beat SET."""

    def __init__(self, command_line: Mapping[str, str]) -> None:
        self._given = {name.lower(): _typed_value(text) for name, text in command_line.items()}
        self._set: dict[str, Value] = {}
        self._spellings = {name.lower(): name for name in command_line}
        self._cited: set[str] = set()
        self._substituted = 0

    def read_file(self, text: str) -> None:
        cursor = UtilityCursor(code_tokens(text), 1)
        values: dict[str, Value] = {}
        while not cursor.at_end:
            if not cursor.accept_phrase(",", ";"):
                if cursor.peek() != "=":
                    cursor.accept("SET")
                name, value = _assignment(cursor)
                values[name.lower()] = value
                self._spellings[name.lower()] = name
        self._given = values | self._given

    def read_set(self, cursor: UtilityCursor) -> None:
        """Take the assignments that follow SET, with their values as they are now."""
        for name, value in cursor.separated(lambda: _assignment(cursor)):
            self._set[name.lower()] = tuple(self._expand(value, depth=1))
            self._spellings[name.lower()] = name
        cursor.accept(";")

    @property
    def names(self) -> list[str]:
        return list(self._spellings.values())

    def is_cited(self, name: str) -> bool:
        """Whether `@name` has been read, as opposed to the variable being meant for a template."""
        return name.lower() in self._cited

    def has(self, name: str) -> bool:
        return name.lower() in self._spellings

    def cite(self, cursor: UtilityCursor, depth: int = 0) -> list[Token]:
        """The value of the variable whose name is next, after its `@`."""
        line = cursor.line
        name = cursor.name("a job variable's name")
        self._cited.add(name.lower())
        return self.value(name, line, depth)

    def value(self, name: str, line: int, depth: int = 0) -> list[Token]:
        """What `@name` stands for on `line`: the string `${name}` if it has no value."""
        value = self._given.get(name.lower(), self._set.get(name.lower()))
        if value is None:
            return [Token(TokenKind.STRING, quote_string(placeholder(name)), line, variable=name)]
        self._substituted += sum(len(token.text) + 1 for token in value)
        if depth > MAX_DEPTH or self._substituted > MAX_SUBSTITUTED_CHARACTERS:
            message = f"the job variable {name} refers to itself, or grows without bound"
            raise UntranslatableError(UtilityCode.UTILITY_LIMIT_EXCEEDED, message, line)
        placed = [replace(token, line=line, variable=name) for token in value]
        return list(self._expand(placed, depth + 1))

    def _expand(self, tokens: Sequence[Token], depth: int) -> Iterator[Token]:
        cursor = UtilityCursor(tokens, 1)
        while not cursor.at_end:
            token = cursor.take()
            if token.key == "@":
                yield from self.cite(cursor, depth)
            else:
                yield token


def _typed_value(text: str) -> Value:
    """A value from the command line, where TPT's quotes around a string are optional."""
    tokens = code_tokens(text)
    if (
        len(tokens) == 1
        and tokens[0].kind in (TokenKind.STRING, TokenKind.NUMBER)
        and tokens[0].text == text
    ):
        return tuple(tokens)
    if text.startswith("[") and text.endswith("]") and tokens[-1].key == "]":
        return tuple(tokens)
    return (Token(TokenKind.STRING, quote_string(text), 1),)


def _assignment(cursor: UtilityCursor) -> tuple[str, Value]:
    name = cursor.name("a job variable's name")
    cursor.expect("=")
    start = cursor.position
    if cursor.accept("["):
        while not cursor.accept("]"):
            cursor.take()
    else:
        _skip_operand(cursor)
        while cursor.accept("||"):
            _skip_operand(cursor)
    return name, tuple(cursor.tokens[start : cursor.position])


def _skip_operand(cursor: UtilityCursor) -> None:
    cursor.accept_phrase("@", "-")
    if cursor.token().kind in (TokenKind.SYMBOL, TokenKind.END):
        cursor.fail("a value")
    cursor.take()


def preprocess(
    tokens: list[Token], variables: JobVariables, state: ScriptState, within: tuple[str, ...] = ()
) -> list[Token]:
    """The tokens with included files and variables' values in place, as TPT parses them."""
    cursor = UtilityCursor(tokens, 1)
    result: list[Token] = []
    while not cursor.at_end:
        line = cursor.line
        if cursor.at("SET") and cursor.peek(2) == "=":
            cursor.take()
            variables.read_set(cursor)
        elif cursor.at("INCLUDE") and _starts_text(cursor.token(1)):
            name = _included_name(cursor, variables)
            text = state.include(name, line, within) or ""
            included = [replace(token, line=line) for token in code_tokens(text)]
            result += preprocess(included, variables, state, (*within, name))
        elif cursor.accept("@"):
            result += variables.cite(cursor)
        elif cursor.accept_phrase("$JOBID", "$$JOBID"):
            result += variables.value("JOBID", line)
        else:
            result.append(cursor.take())
    return result


def _starts_text(token: Token) -> bool:
    return token.kind is TokenKind.STRING or token.key == "@"


def _included_name(cursor: UtilityCursor, variables: JobVariables) -> str:
    line = cursor.take().line
    parts: list[Token] = []
    while not parts or cursor.at("||"):
        parts += [cursor.take()] if parts else []
        parts += variables.cite(cursor) if cursor.accept("@") else [cursor.take()]
    cursor.accept(";")
    return TptCursor(parts, line).text().value
