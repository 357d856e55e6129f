"""The &variables of MultiLoad, TPump and FastExport."""

from __future__ import annotations

import re
from collections.abc import Mapping

from converters.findings import UntranslatableError
from converters.job import StatusValue
from converters.lexing.tokens import TokenKind, placeholder, quote_string, scan
from converters.utilities.codes import UtilityCode
from converters.utilities.cursor import SQL, Command, unsupported

MAX_VALUE_LENGTH = 10_000
STATUS_VARIABLES = {
    "SYSRC": StatusValue.ERRORCODE,
    "SYSRCDCNT": StatusValue.RECORDS_READ,
    "SYSRJCTCNT": StatusValue.RECORDS_REJECTED,
    "SYSINSCNT": StatusValue.ROWS_INSERTED,
    "SYSUPDCNT": StatusValue.ROWS_UPDATED,
    "SYSDELCNT": StatusValue.ROWS_DELETED,
    "SYSETCNT": StatusValue.FIRST_ERRORS,
    "SYSUVCNT": StatusValue.SECOND_ERRORS,
}
_REFERENCE = re.compile(r"&&|&([A-Za-z_][\w#]*)\.?")
_CREDENTIALS = re.compile(r"(?:LOGON[^,;]{0,200},\s*|LOGDATA)([^,;\n]*)", re.IGNORECASE)
_PLAIN_VALUE = re.compile(r"-?[0-9]+(\.[0-9]+)?|&\w+")
_COUNT = re.compile(r"SYS(APLY|NOAPLY|DEL|ET|INS|RCD|RJCT|UPD|UV)CNT[0-9]?")
_STATUS_COMMANDS = ("IF", "SET", "LOGOFF", "DISPLAY")
_TODAY = "CAST(CAST(CURRENT_DATE AS FORMAT '{0}') AS CHAR({1}))"
_CLOCK_LITERALS = {
    "'&SYSDATE'": _TODAY.format("YY/MM/DD", 8),
    "'&SYSDATE4'": _TODAY.format("YYYY/MM/DD", 10),
    "'&SYSTIME'": "CAST(CURRENT_TIME(0) AS CHAR(8))",
}


class Variables:
    """Values by upper-case name. None is a value that only the running job would know."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = {name.upper(): value for name, value in given.items()}
        self._values: dict[str, str | None] = dict(self.given)
        self._passwords: set[str] = set()

    def note_passwords(self, script: str) -> None:
        """A variable that a logon takes its password from is never replaced by its value."""
        for credentials in _CREDENTIALS.findall(script):
            self._passwords.update(name.upper() for name in _REFERENCE.findall(credentials))

    def assign(self, name: str, value: str | None, line: int) -> None:
        if value and len(value) > MAX_VALUE_LENGTH:
            message = f"a variable holds at most {MAX_VALUE_LENGTH:,} characters"
            raise UntranslatableError(UtilityCode.UTILITY_LIMIT_EXCEEDED, message, line)
        self._values[name.upper()] = value

    def forget_status(self, counts_too: bool) -> None:
        """A copy of &SYSRC stands for it until the next request, and of a count the next load."""
        for name, value in self._values.items():
            if value == "&SYSRC" or (counts_too and _is_status(value)):
                self._values[name] = None

    def substitute(self, command: Command) -> str:
        """The command's text with values in place, everywhere but in its comments."""
        text, pieces, copied = command.text, [], 0
        for token in scan(text):
            if token.kind not in (TokenKind.STRING, TokenKind.COMMENT):
                continue
            pieces.append(self._fill(text[copied : token.start], command, in_string=False))
            clock = _CLOCK_LITERALS.get(token.text.upper()) if command.name == SQL else None
            if token.kind is TokenKind.COMMENT:
                pieces.append(token.text)
            elif clock and token.value[1:].upper() not in self._values:
                pieces.append(clock)
            else:
                pieces.append(self._fill(token.text, command, in_string=True))
            copied = token.end
        return "".join(pieces) + self._fill(text[copied:], command, in_string=False)

    def _fill(self, text: str, command: Command, in_string: bool) -> str:
        def replacement(match: re.Match[str]) -> str:
            if match[1] is None:
                return "&"
            value = self._value(match[1], command)
            if in_string:
                return value.replace("'", "''")
            is_operand = command.name in ("SET", "IF") and not _PLAIN_VALUE.fullmatch(value)
            return quote_string(value) if is_operand else value

        return _REFERENCE.sub(replacement, text)

    def _value(self, name: str, command: Command) -> str:
        key = name.upper()
        if key in self._passwords:
            return f"&{name}" if command.name == "DISPLAY" else placeholder(name)
        value: str | None = placeholder(name)
        if key in self._values:
            value = self._values[key]
        elif key in STATUS_VARIABLES:
            value = f"&{key}"
        elif _COUNT.fullmatch(key):
            value = None
        if command.name == "DISPLAY" and not (key in self._values and value):
            return f"&{name}"
        if value is None or (_is_status(value) and command.name not in _STATUS_COMMANDS):
            message = (
                f"&{name} is known only while the job runs, and cannot be used here: "
                "take the counts and exit code from the ledger in a later step"
            )
            raise unsupported(message, command.line)
        return value


def _is_status(value: str | None) -> bool:
    return value is not None and value.startswith("&") and value[1:] in STATUS_VARIABLES
