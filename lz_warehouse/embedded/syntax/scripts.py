"""The grammar of scripts, which sqlglot reads only as opaque commands."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TypeVar

from sqlglot import exp

from lz_warehouse.embedded.errors import unsupported
from lz_warehouse.embedded.syntax import statements as st
from lz_warehouse.embedded.syntax.changes import StatementReader
from lz_warehouse.embedded.syntax.expressions import call
from lz_warehouse.embedded.types import Type
from lz_warehouse.interface import QueryError, StatementError

T = TypeVar("T")

DEEPEST_NESTING = 50
_BODY_ENDS = ("END", "ELSE", "ELSEIF", "WHEN", "EXCEPTION", "UNTIL")
_LOOPS = ("LOOP", "WHILE", "REPEAT", "FOR")
_OTHER_STATEMENTS = ("GRANT", "REVOKE", "EXPORT", "LOAD", "UNDROP", "FROM")


class ScriptReader(StatementReader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._enclosing: list[tuple[str, str | None]] = []  # each construct's kind and label

    def whole(self, read: Callable[[], T]) -> T:
        try:
            result = read()
        except RecursionError:
            raise unsupported("statements that are nested this deeply") from None
        if self._curr:
            self.expected("end of input")
        return result

    def body(self, may_declare: bool = False) -> st.Body:
        statements = []
        while self._curr and self.word() not in _BODY_ENDS:
            statement = self._statement()
            if not isinstance(statement.action, st.Declare):
                may_declare = False
            elif not may_declare:
                raise QueryError(
                    "Variable declarations are allowed only at the start of a block or script",
                    statement.line,
                )
            statements.append(statement)
            if self._curr:
                self.need(";")
        return tuple(statements)

    def procedure_body(self) -> st.Statement:
        if self.word(2) == ":":
            raise QueryError("Syntax error: a procedure's first statement cannot have a label")
        outer, self._enclosing = self._enclosing, []
        body = self._statement() if self.at("BEGIN") else self.expected("BEGIN")
        self._enclosing = outer
        return body

    def _statement(self) -> st.Statement:
        first = self._curr
        try:
            action = self._action()
        except StatementError as error:
            error.line = error.line or first.line
            raise
        return st.Statement(action, first.line, self.written(first, self._prev))

    def _action(self) -> st.Action:
        word = self.word()
        if word in ("SELECT", "WITH", "("):
            return st.Query(self.query())
        if self.word(1) == ":":
            return self._labelled()
        if word in _LOOPS or (word == "BEGIN" and not self._at_transaction()):
            return self._construct(None)
        if word in _OTHER_STATEMENTS:
            raise unsupported(f"statements that start with {word}")
        read = _READERS.get(word) or self.raise_error(f"Unexpected {self.upcoming()}")
        self._advance()
        return read(self)

    def _at_transaction(self) -> bool:
        return self.word(1) in ("TRANSACTION", ";") or not self._next

    @contextmanager
    def _inside(self, kind: str, label: str | None = None) -> Iterator[None]:
        if len(self._enclosing) >= DEEPEST_NESTING:
            raise QueryError(f"Exceeded the maximum nesting level of {DEEPEST_NESTING}")
        if label and any(label == other for _, other in self._enclosing):
            raise QueryError(f"Label {label} already exists")
        self._enclosing.append((kind, label))
        yield
        self._enclosing.pop()

    def _labelled(self) -> st.Action:
        label = self.name().lower()
        self.need(":")
        action = self._construct(label)
        if self.at_name() and self.name().lower() != label:
            raise QueryError(f"Mismatched end label; expected {label}", self._prev.line)
        return action

    def _construct(self, label: str | None) -> st.Action:
        word = self.take_any("BEGIN", *_LOOPS) or self.expected("a block or loop")
        with self._inside("block" if word == "BEGIN" else "loop", label):
            action = self._block(label) if word == "BEGIN" else self._loop(word, label)
        self.need("END")
        if word != "BEGIN":
            self.need(word)
        return action

    def _block(self, label: str | None) -> st.Action:
        body = self.body(may_declare=True)
        if not self.take("EXCEPTION"):
            return st.Block(label, body, None)
        self.need("WHEN", "ERROR", "THEN")
        self._enclosing[-1] = ("handler", label)
        return st.Block(label, body, self.body())

    def _loop(self, word: str, label: str | None) -> st.Action:
        if word == "LOOP":
            return st.Loop(label, self.body())
        if word == "REPEAT":
            body = self.body()
            self.need("UNTIL")
            return st.Loop(label, body, until=self.value())
        if word == "WHILE":
            condition = self.value()
            self.need("DO")
            return st.Loop(label, self.body(), while_=condition)
        variable = self.name()
        self.need("IN")
        query = self.enclosed_query() or self.expected("a query in parentheses")
        self.need("DO")
        return st.ForEach(label, self.body(), variable, query)

    def _if(self) -> st.Action:
        return self._branch("IF", "ELSEIF", None)

    def _case_statement(self) -> st.Action:
        subject = None if self.at("WHEN") else self.value()
        self.need("WHEN")
        return self._branch("CASE", "WHEN", subject)

    def _branch(self, word: str, another: str, subject: exp.Expr | None) -> st.Action:
        choices: list[tuple[exp.Expr, st.Body]] = []
        with self._inside("branch"):
            while not choices or self.take(another):
                test = call("=", subject, self.value()) if subject else self.value()
                self.need("THEN")
                choices.append((test, self.body()))
            otherwise = self.body() if self.take("ELSE") else ()
        self.need("END", word)
        return st.Branch(tuple(choices), otherwise)

    def _jump(self) -> st.Action:
        word = self._prev.text.upper()
        verb = "LEAVE" if word in ("BREAK", "LEAVE") else "ITERATE"
        label = self.name().lower() if self.at_name() else None
        kinds = [kind for kind, other in self._enclosing if label in (None, other)]
        if label and not kinds:
            raise QueryError(f"Unrecognized label: {label}")
        if "loop" not in kinds and (verb == "ITERATE" or label is None):
            raise QueryError(f"{word} is only allowed inside of a loop body")
        return st.Jump(verb, label)

    def _declare(self) -> st.Action:
        names = self.listed(self.name)
        type_ = None if self.at("DEFAULT") else self.data_type()
        return st.Declare(names, type_, self.value() if self.take("DEFAULT") else None)

    def _set(self) -> st.Action:
        unpacks = self.at("(")
        prefix = "@@" if self.take("@", "@") else ""
        names = self.enclosed(self.name) if unpacks else (prefix + self.name(),)
        self.need("=")
        return st.Assign(names, self.value(), unpacks)

    def _raise(self) -> st.Action:
        if self.take("USING", "MESSAGE", "="):
            return st.Raise(self.value())
        if all(kind != "handler" for kind, _ in self._enclosing):
            raise QueryError(
                "Cannot re-raise an existing exception outside of an exception handler"
            )
        return st.Raise(None)

    def _assert(self) -> st.Action:
        condition = self.value()
        return st.Assert(condition, str(self.quoted()) if self.take("AS") else "Assertion failed")

    def _execute(self) -> st.Action:
        self.need("IMMEDIATE")
        text = self.value()
        into = self.listed(self.name) if self.take("INTO") else ()
        using = self.listed(self.aliased) if self.take("USING") else ()
        return st.ExecuteImmediate(text, into, using)

    def _call_procedure(self) -> st.Action:
        return st.CallProcedure(self.object_name(), self.enclosed(self.value))

    def _transaction(self) -> st.Action:
        verb = self._prev.text.upper()
        self.take("TRANSACTION")
        return st.Transaction(verb)


_READERS: dict[str, Callable[[ScriptReader], st.Action]] = {
    "INSERT": ScriptReader.insert,
    "UPDATE": ScriptReader.update,
    "DELETE": ScriptReader.delete,
    "MERGE": ScriptReader.merge,
    "TRUNCATE": ScriptReader.truncate,
    "CREATE": ScriptReader.create,
    "ALTER": ScriptReader.alter,
    "DROP": ScriptReader.drop,
    "DECLARE": ScriptReader._declare,
    "SET": ScriptReader._set,
    "IF": ScriptReader._if,
    "CASE": ScriptReader._case_statement,
    "RAISE": ScriptReader._raise,
    "ASSERT": ScriptReader._assert,
    "EXECUTE": ScriptReader._execute,
    "CALL": ScriptReader._call_procedure,
    "RETURN": lambda _: st.Jump("RETURN"),
    **dict.fromkeys(("BREAK", "LEAVE", "CONTINUE", "ITERATE"), ScriptReader._jump),
    **dict.fromkeys(("BEGIN", "COMMIT", "ROLLBACK"), ScriptReader._transaction),
}


def parse_script(text: str) -> st.Body:
    reader = ScriptReader(text)
    return reader.whole(lambda: reader.body(may_declare=True))


@lru_cache(maxsize=1024)
def parse_stored(text: str) -> st.Action:
    """The one statement of a view or routine. Nothing may change the tree, which is shared."""
    return parse_script(text)[0].action


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> exp.Expr:
    reader = ScriptReader(text)
    return reader.whole(reader.value)


@lru_cache(maxsize=1024)
def parse_type(text: str) -> Type:
    reader = ScriptReader(text)
    return reader.whole(reader.data_type)
