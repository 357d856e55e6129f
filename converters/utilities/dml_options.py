"""MARK, IGNORE and upsert options, which TPT's DML groups share with .DML LABEL."""

from __future__ import annotations

from collections.abc import Sequence

from converters.lexing.tokens import code_tokens
from converters.transfer_steps import Dml
from converters.utilities.cursor import UtilityCursor, invalid, unsupported

UPSERT = "INSERT FOR MISSING UPDATE"
_UPSERT_SPELLINGS = ("INSERT FOR MISSING UPDATE ROWS", "INSERT FOR ROWS")
_FAULTS = (
    "DUPLICATE INSERT",
    "DUPLICATE UPDATE",
    "MISSING UPDATE",
    "MISSING DELETE",
)


def read_dml_options(cursor: UtilityCursor) -> tuple[str, ...]:
    """Each option in full: IGNORE MISSING ROWS is "IGNORE MISSING UPDATE" and "... DELETE"."""
    options: list[str] = []
    while True:
        cursor.accept("DO")
        if cursor.accept_phrase(*_UPSERT_SPELLINGS):
            options.append(UPSERT)
        elif action := cursor.accept_phrase("MARK", "IGNORE"):
            options += [f"{action} {fault}" for fault in _faults(action, cursor)]
        elif cursor.accept("USE"):
            options += [f"USE {token.value.lower()}" for token in cursor.item_list(cursor.take)]
        elif not _skip_tuning(cursor):
            return tuple(options)


def _faults(action: str, cursor: UtilityCursor) -> list[str]:
    line = cursor.line
    words = {
        cursor.accept_phrase("DUPLICATE", "MISSING", "EXTRA"),
        cursor.accept_phrase("INSERT", "UPDATE", "DELETE"),
    }
    cursor.expect("ROWS")
    if "EXTRA" in words:
        if action == "MARK":
            raise unsupported("MARK EXTRA ROWS logs no row here: remove it to accept that", line)
        return []
    faults = [fault for fault in _FAULTS if words - {None} <= set(fault.split())]
    if not faults:
        raise invalid("MARK and IGNORE do not take that kind of row", line)
    return faults


def _skip_tuning(cursor: UtilityCursor) -> bool:
    """Step over an option for speed or ordering: records always apply in input order."""
    if cursor.accept_phrase("SERIALIZE ON", "SERIALIZEON"):
        if cursor.at("("):
            cursor.item_list(cursor.take)
        return True
    if cursor.accept_phrase("SERIALIZE", "ARRAY SUPPORT", "ARRAYSUPPORT", "PARTITION"):
        cursor.take()
        return True
    return False


def dml_with_options(
    statements: Sequence[str], options: Sequence[str], name: str | None, line: int
) -> Dml:
    if not statements:
        raise invalid("there is no INSERT, UPDATE or DELETE to apply", line)
    verbs = [code_tokens(statement)[0].key[:3] for statement in statements]
    if UPSERT in options and verbs != ["UPD", "INS"]:
        raise invalid("an upsert needs one UPDATE followed by one INSERT", line)
    marks = {option.split(" ", 1)[1]: option.startswith("MARK") for option in options}
    return Dml(
        tuple(statements),
        name,
        is_upsert=UPSERT in options,
        mark_duplicate_inserts=marks.get("DUPLICATE INSERT"),
        mark_duplicate_updates=marks.get("DUPLICATE UPDATE"),
        mark_missing_updates=marks.get("MISSING UPDATE"),
        mark_missing_deletes=marks.get("MISSING DELETE"),
    )
