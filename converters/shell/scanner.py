"""The scanner of sh, bash and ksh, which gives a script's simple commands with their places.

A wrapper is edited in place, so only words, redirections and nesting matter. Scripts that a
full grammar would refuse, as for ksh's own syntax or a stray `done`, are read all the same.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from converters.codes import ScriptCode
from converters.findings import InternalCode, UntranslatableError

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^\]]*\]|\+)?=")
MAX_NESTING = 40

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_COMMENT = re.compile(r"#[^\n]*")
_REDIRECTION = re.compile(r"(\d*)(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|<(?!\()|>(?!\())")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;&|()\n]")
_PLAIN = re.compile(r"""[^\s;&|()<>'"`$\\]+|\\.?""", re.DOTALL)
_IN_QUOTES = re.compile(r'[^"`$\\]+|\\.?', re.DOTALL)
_IN_BRACES = re.compile(r"""[^}"'`$\\]+|\\.?""", re.DOTALL)
_ESCAPED_TEXT = re.compile(r"\$'(?:\\.|[^'\\])*'", re.DOTALL)
_FUNCTION_BRACKETS = re.compile(r"\([ \t]*\)")
_CASE_PATTERN = re.compile(
    r"""(?!esac\b)(?>"[^"\n]*"|'[^'\n]*'|\\.|[@*+?!]\([^)\n]*\)|[^)\n])*\)"""
)
_OPENERS = ("if", "while", "until", "{")
_LIST_OPENERS = ("for", "select", "case")
_DIVIDERS = ("then", "else", "elif", "do")
_CLOSERS = ("fi", "done", "esac", "}")
_KEYWORDS = (*_OPENERS, *_DIVIDERS, *_CLOSERS, "!")


@dataclass(frozen=True, slots=True)
class Word:
    start: int
    text: str  # as written, with its quotes

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(slots=True)
class Redirection:
    start: int
    descriptor: str
    operator: str
    target: Word
    body: Word | None = None  # of a here-document
    closing_end: int = 0  # after the line that ends the here-document

    @property
    def delimiter(self) -> str:
        return re.sub(r"""['"\\]""", "", self.target.text)

    @property
    def missed_closing(self) -> int | None:
        """Where the here-document holds its own closing word, with blanks around it."""
        if self.body is None:
            return None
        found = re.search(rf"(?m)^[ \t]*{re.escape(self.delimiter)}[ \t]*$", self.body.text)
        return self.body.start + found.start() if found else None

    @property
    def is_quoted(self) -> bool:
        """Whether the here-document is taken as it stands."""
        return any(mark in self.target.text for mark in "'\"\\")


@dataclass(slots=True, eq=False)
class Command:
    start: int
    block: tuple[int, ...]  # where each branch, loop, function or subshell around it starts
    end: int = 0
    assignments: list[Word] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    piped_from: Command | None = None
    piped_to: Command | None = None
    is_captured: bool = False  # by $(...) or backticks
    is_conditional: bool = False  # after && or ||

    @property
    def name(self) -> str:
        return self.words[0].text if self.words else ""

    @property
    def input(self) -> Redirection | None:
        found = [r for r in self.redirections if r.operator[0] == "<" and r.descriptor in ("", "0")]
        return found[-1] if found else None

    @property
    def output(self) -> Redirection | None:
        files = [r for r in self.redirections if r.operator in (">", ">>", ">|", "&>", "&>>")]
        return next((r for r in reversed(files) if r.descriptor in ("", "1")), None)


class Inert(Enum):
    """Text in which the shell expands nothing."""

    COMMENT = auto()
    SINGLE_QUOTES = auto()
    DOCUMENT = auto()


@dataclass(slots=True)
class ShellScript:
    text: str
    commands: list[Command] = field(default_factory=list)  # in the order of their starts
    inert: list[tuple[int, int, Inert]] = field(default_factory=list)

    def line(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1


def scan(text: str) -> ShellScript:
    scanner = _Scanner(text, 0)
    scanner.commands("")
    scanner.script.commands.sort(key=lambda command: command.start)
    return scanner.script


def expansion_end(text: str, start: int) -> int:
    """Where the `$...` or backticks at `start` end."""
    scanner = _Scanner(text, start)
    scanner.expansion()
    return scanner.position


class _Scanner:
    def __init__(self, text: str, position: int) -> None:
        self.script = ShellScript(text)
        self.position = position
        self._text = text
        self._block: list[int] = []
        self._awaited: list[Redirection] = []
        self._depth = 0

    def commands(self, closer: str) -> None:
        """Read to the end, or to the bracket or backtick that closes a substitution."""
        opened, outer, brackets = self.position, list(self._block), 0
        self._block += [opened] if closer else []
        previous, joint, wants_pattern = None, "", False
        while self._take(_BLANKS) and self.position < len(self._text):
            start = self.position
            if self._take(_COMMENT):
                self.script.inert.append((start, self.position, Inert.COMMENT))
            elif wants_pattern and not self._at("\n"):
                wants_pattern = False
                self._take(_CASE_PATTERN)
                self._block[-1:] = [start]
            elif closer and self._at(closer) and not brackets:
                self.position += 1
                self._block = outer
                return
            elif self._at("(("):
                self._brackets()
            elif not self._at("&>") and (operator := self._take(_OPERATOR)):
                brackets = max(0, brackets + (operator[0] == "(") - (operator[0] == ")"))
                wants_pattern |= operator[0].startswith((";;", ";&"))
                joint = self._operator(operator[0], joint)
            elif command := self._command(closer):
                command.is_captured, command.is_conditional = bool(closer), joint in ("&&", "||")
                if previous and joint in ("|", "|&"):
                    command.piped_from, previous.piped_to = previous, command
                previous, joint, wants_pattern = command, "", command.name == "case"
                self.script.commands.append(command)
            else:
                previous = None
        if closer:
            raise self._unclosed(opened)

    def _operator(self, operator: str, joint: str) -> str:
        """What joins the next command to the last one."""
        if operator == "\n":
            self._documents()
            return joint
        if operator == "(":
            self._open_block()
        elif operator == ")":
            del self._block[-1:]
        return operator

    def _command(self, closer: str) -> Command | None:
        """None for a keyword, or the head of a function."""
        command = Command(self.position, tuple(self._block))
        while not (closer == "`" and self._at(closer)) and not self._at("#"):
            start = self.position
            if found := self._take(_REDIRECTION):
                self._take(_BLANKS)
                redirection = Redirection(start, found[1], found[2], self._word(closer))
                command.redirections.append(redirection)
                self._awaited += [redirection] if found[2] in ("<<", "<<-") else []
            elif not (word := self._word(closer)).text:
                break
            elif start == command.start and word.text in _KEYWORDS:
                self._keyword(word.text)
                return None
            elif not command.words and ASSIGNMENT.match(word.text):
                command.assignments.append(word)
            else:
                command.words.append(word)
            command.end = self.position
            self._take(_BLANKS)
            if self._heads_function(command):
                return None
            if command.name == "case" and len(command.words) == 3:
                break
        if self.position == command.start:
            self.position += 1  # white space that the shell does not know
            return None
        if command.name in _LIST_OPENERS:
            self._open_block()
        return command

    def _heads_function(self, command: Command) -> bool:
        return len(command.words) == 1 + (command.name == "function") and (
            self._take(_FUNCTION_BRACKETS) is not None or command.name == "function"
        )

    def _keyword(self, keyword: str) -> None:
        if keyword in (*_DIVIDERS, *_CLOSERS):
            del self._block[-1:]
        if keyword in (*_DIVIDERS, *_OPENERS):
            self._open_block()

    def _open_block(self) -> None:
        self._block.append(self.position)
        self._refuse_deeper(len(self._block))

    def _word(self, closer: str) -> Word:
        start = self.position
        while not (closer == "`" and self._at(closer)):
            if self._take(_PLAIN) or self._quotes() or self.expansion():
                continue
            if self._at("<(") or self._at(">("):
                self.position += 2
                self.commands(")")
            elif (
                self._at("(")
                and self.position > start
                and self._text[self.position - 1] in "=@*+?!"
            ):
                self._brackets()  # an array, or a pattern of ksh
            else:
                break
        return Word(start, self._text[start : self.position])

    def _quotes(self) -> bool:
        start = self.position
        if self._at("'"):
            self.position = self._text.find("'", start + 1) + 1
            if not self.position:
                raise self._unclosed(start)
            self.script.inert.append((start, self.position, Inert.SINGLE_QUOTES))
        elif self._at('"'):
            self.position += 1
            while self._take(_IN_QUOTES) or self.expansion():
                pass
            self._close('"', start)
        else:
            self._take(_ESCAPED_TEXT)
        return self.position > start

    def expansion(self) -> bool:
        start = self.position
        self._depth += 1
        self._refuse_deeper(self._depth)
        if self._at("$(("):
            self.position += 1
            self._brackets()
        elif self._at("$(") or self._at("`"):
            closer = "`" if self._at("`") else ")"
            self.position += 1 if closer == "`" else 2
            self.commands(closer)
        elif self._at("${"):
            self.position += 2
            while self._take(_IN_BRACES) or self._quotes() or self.expansion():
                pass
            self._close("}", start)
        elif self._at("$"):
            self.position += 2 if self._at("$$") else 1
        self._depth -= 1
        return self.position > start

    def _brackets(self) -> None:
        start, depth = self.position, 0
        while depth or self.position == start:
            if self.position >= len(self._text):
                raise self._unclosed(start)
            if not (
                (self._text[self.position - 1].isspace() and self._take(_COMMENT)) or self._quotes()
            ):
                depth += self._at("(") - self._at(")")
                self.position += 2 if self._at("\\") else 1

    def _documents(self) -> None:
        """As in the shell, the end of the file also ends a here-document."""
        for document in self._awaited:
            tabs = r"\t*" if document.operator == "<<-" else ""
            delimiter = re.escape(document.delimiter)
            closing = re.compile(rf"^{tabs}{delimiter}(?:\n|\Z|(?=[`)]))|\Z", re.MULTILINE)
            found = closing.search(self._text, self.position)
            assert found is not None
            document.body = Word(self.position, self._text[self.position : found.start()])
            if document.is_quoted:
                self.script.inert.append((self.position, found.start(), Inert.DOCUMENT))
            self.position = document.closing_end = found.end()
        self._awaited = []

    def _close(self, mark: str, opened: int) -> None:
        if not self._at(mark):
            raise self._unclosed(opened)
        self.position += 1

    def _refuse_deeper(self, depth: int) -> None:
        if depth > MAX_NESTING:
            message = f"the shell script nests more than {MAX_NESTING} levels deep"
            line = self.script.line(self.position)
            raise UntranslatableError(InternalCode.NESTING_TOO_DEEP, message, line)

    def _unclosed(self, start: int) -> UntranslatableError:
        message = "a quote or bracket of the shell is never closed"
        return UntranslatableError(ScriptCode.TEXT_UNCLOSED, message, self.script.line(start))

    def _at(self, text: str) -> bool:
        return self._text.startswith(text, self.position)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self.position)
        if found:
            self.position = found.end()
        return found
