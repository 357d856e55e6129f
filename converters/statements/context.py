"""One statement while it is being converted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from converters.findings import FindingCode
from converters.session import Session
from converters.sql.translator import Translator
from converters.statements.converted import ConvertedStatement
from converters.statements.parser import StatementParser, resolve
from lz_core.names import TableName


@dataclass(frozen=True, slots=True)
class StatementContext:
    parser: StatementParser
    translator: Translator
    session: Session
    line: int

    @property
    def is_ansi(self) -> bool:
        return self.session.settings.session_mode == "ansi"

    def table_name(self) -> TableName:
        return resolve(self.parser.table_name(), self.session)

    def report(self, code: FindingCode, message: str, table: TableName | None = None) -> None:
        self.session.report(code, self.line, message, table)


Handler = Callable[[StatementContext], ConvertedStatement]
