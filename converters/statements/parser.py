"""The steps that the grammars of DDL and DML add to the parser of queries."""

from __future__ import annotations

from itertools import pairwise
from typing import NoReturn

from sqlglot import exp

from converters.findings import UntranslatableError, no_translation
from converters.session import Session
from converters.sql.grammar.parser import TeradataParser
from converters.statements.codes import StatementCode
from lz_core.names import TableName

_STATEMENT_STARTS = (
    *("INSERT INTO", "DELETE FROM", "MERGE INTO"),
    *("CREATE", "REPLACE VIEW", "DROP TABLE", "ALTER TABLE"),
)
_AFTER_QUERY = ("LOGGING ERRORS", "LOGGING ALL", "HASH BY", "LOCAL ORDER BY")


class StatementParser(TeradataParser):
    """The parser of queries, with steps that pass over text and keep its comments."""

    @property
    def at_name(self) -> bool:
        """The clauses that follow an INSERT's query start with words that could be aliases."""
        return super().at_name and not (
            self.word[:1] in ("L", "H") and self.at_phrase(*_AFTER_QUERY)
        )

    @property
    def at_item_end(self) -> bool:
        return self.at_end or self.word in (",", ")", ";")

    @property
    def remaining(self) -> int:
        return len(self._tokens) - self.position

    def is_function(self, name: str) -> bool:
        return name == "DEFAULT" or super().is_function(name)

    def names(self) -> tuple[str, ...]:
        return tuple(self.bracketed(self.name))

    def skip_to(self, *phrases: str) -> str:
        """Pass over everything before one of the phrases or an unopened `)`, and give its text."""
        start, depth = self.position, 0
        while not self.at_end:
            if not depth and (self.word in (")", ";") or self.at_phrase(*phrases)):
                break
            depth += (self.word == "(") - (self.word == ")")
            self.advance()
        return self.line_of_text_since(start)

    def skip_brackets(self) -> str:
        self.expect("(")
        text = self.skip_to()
        self.expect(")")
        return text

    def skip_rest(self) -> None:
        """Pass over a statement that needs no translation, but never over the next one."""
        self.skip_to(*_STATEMENT_STARTS)
        self.finish()
        self.remaining_comments()

    def line_of_text_since(self, position: int) -> str:
        """The source since `position`, on one line and without its comments."""
        tokens = self._tokens[position : self.position]
        gaps = ["", *(" " * (after.start > before.end + 1) for before, after in pairwise(tokens))]
        spellings = (self.sql[token.start : token.end + 1] for token in tokens)
        return "".join(gap + spelling for gap, spelling in zip(gaps, spellings, strict=False))

    def comments_since(self, position: int) -> list[str]:
        """The comments on the tokens since `position`, and on the comma after them."""
        return self._take_comments(position, self.position + (self.word == ","))

    def drop_leading_comments(self) -> None:
        """Those before a statement belong to its script."""
        if self._tokens and self.sql[: self._tokens[0].start].strip():
            self._tokens[0].comments = []

    def refuse(self, what: str) -> NoReturn:
        raise unsupported(what, self.line)


def unsupported(what: str, line: int | None = None) -> UntranslatableError:
    return no_translation(StatementCode.STATEMENT_UNSUPPORTED, what, line)


def resolve(written: exp.Expr, session: Session) -> TableName:
    return session.table_name(written.text("db") or None, written.name)


def resolve_permanent(written: exp.Expr, session: Session) -> TableName:
    return session.permanent_name(written.text("db") or None, written.name)
