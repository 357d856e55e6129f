"""Replace the values of sensitive columns, before any of them is stored."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.keyset import KEYSET_VARIABLE, Keyset
from landing_zone.policies import FeedPolicy, Method
from lz_core.errors import DataError, LzError
from lz_core.schema import Column, Schema
from lz_core.totals import EXACT
from lz_core.types import TEXT

_EXACT_FORM = {Method.TOKENISE: Method.EXACT, Method.ENCRYPT: Method.ENCRYPT_EXACT}
_QUOTED = re.compile(r"""(?<!\w)X?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


@dataclass(frozen=True, slots=True)
class Protected:
    """What a manifest says of its sensitive columns."""

    keyset: str
    columns: Mapping[str, Method]
    source_schema: Schema  # with the types that those columns had

    def open_keyset(self) -> Keyset:
        keyset = Keyset.from_environment()
        if keyset.id != self.keyset:
            raise LzError(
                f"this feed is protected with the keyset {self.keyset}, "
                f"and {KEYSET_VARIABLE} names another, {keyset.id}"
            )
        return keyset


class Protection:
    def __init__(self, policy: FeedPolicy, schema: Schema, keyset: Keyset) -> None:
        self.keyset = keyset
        methods = {name: policy.method(name) for name in schema.names if policy.is_sensitive(name)}
        self.record = Protected(keyset.id, {n: m for n, m in methods.items() if m}, schema)
        self.schema = Schema(tuple(map(self._stored, schema.columns)))

    def apply(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        for name, method in self.record.columns.items():
            distinct = rows[name].dictionary_encode()
            if exact := _EXACT_FORM.get(method):
                _refuse_capitals(self.record.source_schema.find(name), distinct.dictionary, exact)
            values = distinct.dictionary.to_pylist()
            hidden = pa.array([protect(self.keyset, method, v) for v in values], pa.string())
            rows = rows.set_column(
                rows.schema.names.index(name), name, hidden.take(distinct.indices)
            )
        return rows

    def _stored(self, column: Column) -> Column:
        if column.name not in self.record.columns:
            return column
        return replace(column, type=TEXT, format=None, case_specific=True, uppercase=False)


def _refuse_capitals(column: Column | None, values: pa.Array, exact: Method) -> None:
    """Text in lower case has one token under either rule. Any other needs the rule declared."""
    if not column or not column.type.is_text or column.case_specific or column.type == TEXT:
        return
    if pc.any(pc.not_equal(values, pc.utf8_rtrim(pc.utf8_lower(values), " "))).as_py():
        raise LzError(
            f"column {column.name} is not CASESPECIFIC and has capitals or trailing blanks, which "
            f"Teradata's joins ignore and protected values do not: mark it as "
            f"`{column.name}: caseless` for tokens that join as Teradata does, or as `{exact}`, "
            "which matches the values stored so far"
        )


def protect(keyset: Keyset, method: Method, value: object) -> str:
    """Hexadecimal, which a comparison that ignores letter case cannot confuse."""
    if method is Method.CASELESS and isinstance(value, str):
        value = value.rstrip(" ").lower()
    data = value if isinstance(value, bytes) else _text(value).encode()
    return keyset.encrypt(data).hex() if method.alike is Method.ENCRYPT else keyset.token(data)


def reveal(keyset: Keyset, encrypted: str) -> str:
    """A value that is not text comes back in hexadecimal."""
    try:
        data = keyset.decrypt(bytes.fromhex(encrypted))
    except ValueError:
        raise DataError("an encrypted value is pairs of hexadecimal digits") from None
    with suppress(UnicodeDecodeError):
        return data.decode()
    return data.hex()


def _text(value: object) -> str:
    """Equal numbers have one text whatever their types, so that their tokens join."""
    if isinstance(value, Decimal | float):
        return format(EXACT.normalize(EXACT.plus(Decimal(str(value)))), "f")
    return str(value)


def require_sensitive_columns(policy: FeedPolicy, schema: Schema) -> None:
    """A column that was renamed would otherwise land in clear."""
    for name, _ in policy.sensitive:
        if policy.is_sensitive(name) and name.lower() not in map(str.lower, schema.names):
            raise DataError(
                f"there is no column {name}, which is marked sensitive: "
                "mark its new name, or mark it as clear if it is gone"
            )


def without_values(message: str, schema: Schema | None) -> str:
    """Withhold whatever a message quotes, other than marks and the declared columns' names."""

    def shown(quoted: re.Match[str]) -> str:
        text = quoted[1][1:-1]
        is_mark = text == "\\t" or (len(text) == 1 and not text.isalnum())
        return quoted[0] if is_mark or (schema and schema.find(text)) else "(withheld)"

    return _QUOTED.sub(shown, message)
