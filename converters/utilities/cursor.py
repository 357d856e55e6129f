"""A load utility's commands and SQL statements, and the cursor that reads each one's tokens."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from converters.findings import UntranslatableError
from converters.lexing.cursor import Cursor
from converters.lexing.tokens import Token, TokenKind, quote_string, scan, unset_variable
from converters.utilities.codes import UtilityCode

T = TypeVar("T")
MAX_NESTING = 50
_MAX_DIGITS = 18
_OPENERS, _CLOSERS = ("(", "CASE"), (")", "END")
SQL = "SQL"
CREDENTIAL_COMMANDS = frozenset(["LOGON", "LOGDATA", "LOGMECH", "CONNECTSTRING"])
_COMMAND_NAMES = """
    ACCEPT AXSMOD BEGIN CLEAR DATEFORM DEF DEFINE DISPLAY DML ELSE END ENDIF ERRLIMIT EXIT EXPORT
    FIELD FILLER IF IMPORT LAYOUT LOGOFF LOGTABLE NAME NOTIFY OS PAUSE QUIT RECORD RELEASE ROUTE
    RUN SESSIONS SLEEP SYSTEM TENACITY VERSION
"""
_COMMANDS = frozenset(_COMMAND_NAMES.split()) | CREDENTIAL_COMMANDS
_SQL_VERB_NAMES = """
    ABORT ALTER BT CALL CHECKPOINT COLLECT COMMENT COMMIT CREATE CT DATABASE DEL DELETE DIAGNOSTIC
    DROP ET EXEC EXECUTE GIVE GRANT HELP INS INSERT LOCK LOCKING MERGE MODIFY RENAME REPLACE REVOKE
    ROLLBACK SEL SELECT SET SHOW UPD UPDATE USING WITH
"""
SQL_VERBS = frozenset(_SQL_VERB_NAMES.split())
_PATH_KEYWORDS = {
    "DEF": ("FILE", "DDNAME", "INMOD"),
    "DEFINE": ("FILE", "DDNAME", "INMOD"),
    "IMPORT": ("INFILE", "EFILE", "INMOD", "AXSMOD"),
    "EXPORT": ("OUTFILE", "MLSCRIPT", "OUTMOD", "AXSMOD"),
    "RUN": ("RUN", "FILE", "DDNAME"),
    "ACCEPT": ("FILE",),
    "DISPLAY": ("FILE",),
    "ROUTE": ("FILE",),
}
# An unquoted path may hold blanks, so it ends only where something that can follow it starts.
_PATH_END = re.compile(
    r"""[;\n] | \Z | [^\S\n] (?: /\*(?!\.) | --\s | ['"]
      | (?: FORMAT \s+ (?:FASTLOAD|BINARY|TEXT|UNFORMAT|VARTEXT) | MODE \s+ (?:RECORD|INDICATOR)
          | (?:FROM|FOR|THRU|OUTLIMIT|BLOCKSIZE|IGNORE|SKIP) \s+ (?:\d+|[&$][\w{}]+)
          | (?:LAYOUT|APPLY) \s+ [\w&$\#{}]+
          | AXSMOD|INMOD|OUTMOD|MLSCRIPT|NOSTOP|FREE|HOLD|USING|WITH\s+ECHO
        ) (?![\w.\\/]) )""",
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE_PATH = r"(?>\s|/\*\s.*?\*/)*"  # /*.txt is a path
_PATH_START = re.compile(f"{_BEFORE_PATH}=?{_BEFORE_PATH}", re.DOTALL)
_CREDENTIAL_PIECE = re.compile(r"""(?:"[^"]*"|[^;])++;?|;""")
_BLANKS = re.compile(r"\s*")
_NEXT_WORD = re.compile(r"[ \t]++(?:/\*|--)|[ \t]*+\.?[ \t]*+(\w+)(?=[\s;]|\Z)")


def needs_value(variable: str, purpose: str, line: int) -> UntranslatableError:
    message = f"{purpose} decides how the job converts, so the variable {variable} needs a value"
    return UntranslatableError(UtilityCode.UTILITY_VARIABLE_NEEDED, message, line)


def require_value(text: str, purpose: str, line: int) -> None:
    if variable := unset_variable(text):
        raise needs_value(variable, purpose, line)


def invalid(message: str, line: int) -> UntranslatableError:
    return UntranslatableError(UtilityCode.UTILITY_SCRIPT_INVALID, message, line)


def unsupported(message: str, line: int) -> UntranslatableError:
    return UntranslatableError(UtilityCode.UTILITY_FEATURE_UNSUPPORTED, message, line)


def whole_number(text: str, purpose: str, line: int) -> int:
    require_value(text, purpose, line)
    digits = text.strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) <= _MAX_DIGITS):
        raise invalid(f"{purpose} must be a whole number", line)
    return int(digits)


class UtilityCursor(Cursor):
    """A position in the tokens of a command."""

    def __init__(self, tokens: Sequence[Token], line: int) -> None:
        self.tokens = list(tokens)
        self._end = Token(TokenKind.END, "", tokens[-1].line if tokens else line)
        super().__init__([token.key for token in tokens])

    def token(self, ahead: int = 0) -> Token:
        index = self.position + ahead
        return self.tokens[index] if index < len(self.tokens) else self._end

    @property
    def line(self) -> int:
        return self.token().line

    def take(self) -> Token:
        token = self.token()
        if token.kind in (TokenKind.END, TokenKind.UNCLOSED):
            self.fail("more")
        self.advance()
        return token

    def expect_end(self) -> None:
        if not self.at_end:
            self.fail("the end of the command")

    def name(self, what: str) -> str:
        if self.token().kind not in (TokenKind.WORD, TokenKind.QUOTED):
            self.fail(what)
        return self.take().value

    def table(self) -> str:
        """A table's name as SQL writes it, with its database if one is given."""
        parts = []
        while True:
            parts.append(self.token().text)
            self.name("a table name")
            if self.at(".", "*") or not self.accept("."):
                return ".".join(parts)

    def integer(self, purpose: str) -> int:
        if self.at_end:
            self.fail(purpose)
        token = self.take()
        return whole_number(token.value, purpose, token.line)

    def string(self, what: str) -> str:
        if self.token().kind not in (TokenKind.STRING, TokenKind.QUOTED):
            self.fail(f"{what} in quotes")
        return self.take().value

    def item_list(self, item: Callable[[], T]) -> tuple[T, ...]:
        """A list in brackets, which may be empty."""
        self.expect("(")
        items = () if self.at(")") else tuple(self.separated(item))
        self.expect(")")
        return items

    def expression_tokens(self, *stops: str) -> tuple[Token, ...]:
        """The tokens before the first of `stops` that is outside brackets and CASE."""
        start, depth = self.position, 0
        while not self.at_end and not self.at(";"):
            key = self.word
            if depth == 0 and (key in _CLOSERS or self.at_phrase(*stops)):
                break
            depth += (key in _OPENERS) - (key in _CLOSERS)
            if depth > MAX_NESTING:
                message = f"an expression nests more than {MAX_NESTING} deep"
                raise UntranslatableError(UtilityCode.UTILITY_LIMIT_EXCEEDED, message, self.line)
            self.take()
        if depth or start == self.position:
            self.fail("`)` or `END`" if depth else "an expression")
        return tuple(self.tokens[start : self.position])

    def fail(self, expected: str) -> NoReturn:
        """A syntax error. It never quotes a name or a string: a typo can make one of a password."""
        token = self.token()
        if token.kind is TokenKind.UNCLOSED:
            what = "comment" if token.text == "/*" else "quotation"
            raise invalid(f"a {what} opens here and never closes", token.line)
        if variable := token.kind is TokenKind.WORD and unset_variable(token.text):
            raise needs_value(variable, "the text here", token.line)
        found = {
            TokenKind.END: "nothing more",
            TokenKind.SYMBOL: f"`{token.text}`",
            TokenKind.QUOTED: "a quoted name",
        }.get(token.kind, f"a {token.kind}")
        raise invalid(f"expected {expected}, but found {found}", token.line)

    def _shown(self, phrase: str) -> str:
        return f"`{phrase}`"


@dataclass(frozen=True, slots=True)
class Command:
    name: str  # upper case, or SQL
    text: str  # without its semicolon; empty if it held credentials
    line: int
    tokens: tuple[Token, ...]  # after a command's name; all of a SQL statement's
    comments: tuple[str, ...]  # those before it

    @property
    def verb(self) -> str:
        return self.tokens[0].key if self.tokens else ""

    def cursor(self) -> UtilityCursor:
        return UtilityCursor(self.tokens, self.line)


def split_commands(text: str, line: int = 1, *, fastload: bool = False) -> Iterator[Command]:
    """In FastLoad, a command that starts with a period also ends with its line."""
    splitter = _Splitter(text, line, fastload)
    while command := splitter.next_command():
        yield command


class _Splitter:
    def __init__(self, text: str, line: int, fastload: bool) -> None:
        self._text = text
        self._fastload = fastload
        self._position = 0
        self._line = line

    def next_command(self) -> Command | None:
        comments = []
        while (first := self._peek()) and (first.kind is TokenKind.COMMENT or first.key == ";"):
            self._move_to(first.end)
            if first.kind is TokenKind.COMMENT:
                comments.append(first.text)
        if first is None:
            return None
        name = self._name(first)
        if name in CREDENTIAL_COMMANDS:
            self._skip_credentials()
            return Command(name, "", first.line, (), tuple(comments))
        if name == "OS":
            tokens = [self._raw(self._line_end())]
        else:
            one_line = (
                self._fastload and first.key == "." and name not in ("DEFINE", "DEF", "BEGIN")
            )
            tokens = self._arguments(name, first.line if one_line else None)
        text = self._text[first.start : self._position]
        return Command(name, text, first.line, tuple(tokens), tuple(comments))

    def _name(self, first: Token) -> str:
        """Step over the command's name, if it is one."""
        if first.key == ".":
            self._move_to(first.end)
            word = self._peek()
            if word is None or word.kind is not TokenKind.WORD:
                return "."
        elif first.key in _COMMANDS:
            word = first
        else:
            return SQL
        self._move_to(word.end)
        return word.key

    def _arguments(self, name: str, only_line: int | None) -> list[Token]:
        tokens: list[Token] = []
        previous = name
        while True:
            if previous in _PATH_KEYWORDS.get(name, ()) and (path := self._path(previous)):
                tokens.append(path)
            token = self._next_code()
            if token is None or token.key == ";" or token.line > (only_line or token.line):
                return tokens
            if (tokens or name != SQL) and self._starts_command(token):
                return tokens
            self._move_to(len(self._text) if token.kind is TokenKind.UNCLOSED else token.end)
            tokens.append(token)
            previous = token.key
            if name == "IF" and previous == "THEN":
                return tokens

    def _path(self, keyword: str) -> Token | None:
        """The path after `keyword` as a string, with or without its quotes."""
        gap = _PATH_START.match(self._text, self._position)
        start = gap.end() if gap else self._position
        if self._text.startswith(("(", ";"), start):
            return None
        if keyword == "RUN" and re.match(r"(?i)(FILE|DDNAME)[\s=]", self._text[start : start + 7]):
            return None
        self._move_to(start)
        if self._text.startswith(("'", '"'), start):
            return None
        end = _PATH_END.search(self._text, start)
        return self._raw(end.start() if end else len(self._text))

    def _raw(self, end: int) -> Token:
        text = self._text[self._position : end].strip().removesuffix(";")
        token = Token(TokenKind.STRING, quote_string(text), self._line, self._position)
        self._move_to(end)
        return token

    def _starts_command(self, token: Token) -> bool:
        """Whether a forgotten semicolon would run a command into the one before it."""
        if token.key in CREDENTIAL_COMMANDS:
            return self._text[token.start - 1] != ":" and self._line < token.line
        if token.key != "." or self._line == token.line:
            return False
        word = next(scan(self._text, token.end), None)
        return word is not None and word.key in {*_COMMANDS, "SET", "TABLE"}

    def _skip_credentials(self) -> None:
        """Drop the rest of the line, since a password may hold any character."""
        typed = self._skip_to_next_command()
        if ";" not in typed and not typed.partition(",")[2].strip():
            blanks = _BLANKS.match(self._text, self._position)
            self._move_to(blanks.end() if blanks else self._position)
            at_comment = self._text.startswith(("/*", "--"), self._position)
            if typed.strip().endswith(",") or not (at_comment or self._at_command()):
                self._skip_to_next_command()

    def _skip_to_next_command(self) -> str:
        start, line_end = self._position, self._line_end()
        while piece := _CREDENTIAL_PIECE.match(self._text, self._position, line_end):
            self._move_to(piece.end())
            if self._at_command():
                break
        return self._text[start : self._position]

    def _at_command(self) -> bool:
        following = _NEXT_WORD.match(self._text, self._position)
        if following is None or following[1] is None:
            return following is not None
        word = following[1].upper()
        return word in _COMMANDS or word in SQL_VERBS

    def _peek(self) -> Token | None:
        return next(scan(self._text, self._position, self._line), None)

    def _next_code(self) -> Token | None:
        tokens = scan(self._text, self._position, self._line)
        return next((token for token in tokens if token.kind is not TokenKind.COMMENT), None)

    def _line_end(self) -> int:
        end = self._text.find("\n", self._position)
        return len(self._text) if end < 0 else end

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position
