"""The pieces of GoogleSQL that patterns are written with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lz_core.errors import LzError
from lz_core.names import identifier, string_literal
from lz_warehouse.interface import Field

EXACT_NUMBERS = ("INT64", "NUMERIC", "BIGNUMERIC")  # each holds those before it
CLUSTERING_TYPES = (*EXACT_NUMBERS, "BOOL", "STRING", "DATE", "DATETIME", "TIMESTAMP")
KEY_TYPES = (*CLUSTERING_TYPES, "BYTES", "TIME")
_FAMILIES = (EXACT_NUMBERS, ("DATE", "DATETIME"))


def pick(fields: Sequence[Field], wanted: Iterable[str], role: str, owner: str) -> list[Field]:
    """The named fields, in any letter case, each once."""
    by_name = {field.name.lower(): field for field in fields}
    for name in (wanted := list(wanted)):
        if name.lower() not in by_name:
            known = ", ".join(field.name for field in fields)
            raise LzError(f"{role} names {name!r}, which {owner} lacks; it has {known}")
    return list(dict.fromkeys(by_name[name.lower()] for name in wanted))


def name(field: Field, alias: str = "") -> str:
    return f"{alias}.{identifier(field.name)}" if alias else identifier(field.name)


def names(fields: Iterable[Field], alias: str = "") -> str:
    return ", ".join(name(field, alias) for field in fields)


def same(fields: Sequence[Field], left: str, right: str, others: Sequence[Field] = ()) -> str:
    pairs = zip(fields, others or fields, strict=True)
    return " AND ".join(f"{name(one, left)} = {name(other, right)}" for one, other in pairs)


def differs(fields: Iterable[Field], left: str, right: str) -> str:
    """NULL equals NULL, and nothing else."""

    def compared(field: Field, alias: str) -> str:
        return text(field, alias) if field.is_nested else name(field, alias)

    tests = (f"{compared(f, left)} IS DISTINCT FROM {compared(f, right)}" for f in fields)
    return "\n    OR ".join(tests) or "FALSE"


def any_null(fields: Iterable[Field], alias: str) -> str:
    return " OR ".join(f"{name(field, alias)} IS NULL" for field in fields)


def text(field: Field, alias: str) -> str:
    value = name(field, alias)
    if field.base == "ARRAY":  # a table holds a NULL array as an empty one
        return f"TO_JSON_STRING(IFNULL({value}, []))"
    if field.is_nested:
        return f"IF({value} IS NULL, NULL, TO_JSON_STRING({value}))"
    if field.type == "BYTES":
        return f"TO_HEX({value})"
    return value if field.type == "STRING" else f"CAST({value} AS STRING)"


def key_text(fields: Iterable[Field], alias: str) -> str:
    """What a hash key is taken of. A stored format: no two keys have the same text."""
    parts = [rf"IFNULL({_escaped(field, alias)}, '\\N')" for field in fields] or ["''"]
    return parts[0] if len(parts) == 1 else "CONCAT({})".format(", '|', ".join(parts))


def row_text(fields: Iterable[Field], alias: str) -> str:
    """The values with their names, so that a new column of NULLs changes nothing."""
    parts = (
        f"IFNULL(CONCAT({string_literal(f'{f.name.lower()}=')}, {_escaped(f, alias)}, '|'), '')"
        for f in sorted(fields, key=lambda field: field.name.lower())
    )
    return "CONCAT({})".format(",\n    ".join(parts) or "''")


def _escaped(field: Field, alias: str) -> str:
    if field.type == "STRING" or field.is_nested:
        return rf"REPLACE(REPLACE({text(field, alias)}, '\\', '\\\\'), '|', '\\|')"
    return text(field, alias)


def shown(fields: Iterable[Field], alias: str) -> str:
    """The values as a message names them."""
    parts = (f"{string_literal(f'{f.name}=')}, IFNULL({text(f, alias)}, 'NULL')" for f in fields)
    return "CONCAT({})".format(", ' ', ".join(parts))


def are_comparable(one: str, other: str) -> bool:
    return one == other or any({one, other} <= set(family) for family in _FAMILIES)


def holds(wide: str, narrow: str) -> bool:
    """Whether a cast to one type keeps every value of the other, as the landing view widens."""
    for family in _FAMILIES:
        if wide in family and narrow in family:
            return family.index(wide) >= family.index(narrow)
    is_printable = narrow in (*CLUSTERING_TYPES, "TIME", "FLOAT64")
    return wide == narrow or (wide == "STRING" and is_printable)
