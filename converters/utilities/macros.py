"""TPump's EXECUTE, which applies a macro's one statement to each record."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from converters.lexing.tokens import code_tokens, quote_name
from converters.statements.record import column_definition
from converters.utilities.cursor import Cursor, invalid, unsupported
from converters.utilities.script_state import ScriptState
from lz_core.names import column_name


def without_macro(statement: str, fields: Sequence[str], line: int, state: ScriptState) -> str:
    """For an EXECUTE, the macro's statement with each parameter as the field in its position."""
    cursor = Cursor(code_tokens(statement, line), line)
    if not cursor.accept("EXECUTE", "EXEC"):
        return statement
    name = cursor.table()
    cursor.expect("INSERT", "INS", "UPDATE", "UPD", "DELETE", "DEL", "UPSERT", "UPS")
    cursor.expect_end()
    macro = state.routine(name)
    if macro is None:
        raise unsupported(f"convert the definition of the macro {name} with the script", line)
    if macro.change is None:
        raise invalid(f"{name} is not a macro of one INSERT, UPDATE, DELETE or upsert", line)
    if len(macro.parameters) != len(fields):
        message = f"{name} takes {len(macro.parameters)} values, and gets {len(fields)} fields"
        raise invalid(message, line)
    values = {
        each.column.name.lower(): f"CAST(:{quote_name(field)} AS {column_definition(each.column)})"
        for each, field in zip(macro.parameters, fields, strict=True)
    }
    text = macro.change
    for colon, word in reversed(list(pairwise(code_tokens(text)))):
        if colon.key == ":" and (value := values.get(column_name(word.value).lower())):
            text = text[: colon.start] + value + text[word.end :]
    return text
