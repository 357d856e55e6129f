"""BigQuery names for a routine's variables and labels.

BigQuery has no colon to tell a variable from a column, takes the column when both have a name,
and lets no inner variable hide an outer one.
"""

from __future__ import annotations

import re
from itertools import count

from converters.lexing.tokens import COMMENT, without_comments
from converters.session import Session
from lz_core.names import RESERVED, column_name

_NO_CODE = re.compile(rf"{COMMENT}|'[^']*'", re.DOTALL)
_WORD = r"[\w$#]+"
_TABLE = re.compile(rf'(?:({_WORD})"?\s*\.\s*"?)?({_WORD})')
_NEW_TABLE = re.compile(r"\b(?:table|ct)\b[^;]*")
_MARKED_AS_VARIABLE = re.compile(r"(?:[vpilo]|in|out|io|lv|var|par|param)_\w+")
_STATEMENT_WORDS = frozenset(
    """BEGIN BREAK CALL CONTINUE DECLARE DO ELSEIF EXCEPTION EXECUTE ITERATE LEAVE LOOP RAISE REPEAT
    RETURN UNTIL WHILE""".split()  # noqa: SIM905
)


class Names:
    def __init__(self, text: str, session: Session) -> None:
        text = without_comments(text)
        code = _NO_CODE.sub(" ", text).lower()
        self._taken = set(re.findall(rf"\bas\s+({_WORD})", code))
        for statement in code.split(";"):
            if re.search(r"\b(?:sel|select|upd|update|del|delete|merge)\b", statement):
                self._taken |= also_columns(statement.rpartition(" begin ")[2], colon_only=True)
        for columns in _NEW_TABLE.findall(text.lower()):
            self._taken.update(re.findall(rf'[(,]\s*"?({_WORD})"?\s+\w', columns))
        for database, name in set(_TABLE.findall(text)):
            if table := session.find_table(session.table_name(database or None, name)):
                self._taken.update(column.name.lower() for column in table.schema.columns)
        self._labels: set[str] = set()

    def variable(self, name: str) -> str:
        """`total` becomes `v_total`. A name marked already stays, unless a column has it."""
        plain = _plain(name)
        marked = plain if _MARKED_AS_VARIABLE.fullmatch(plain) else f"v_{plain}"
        return _fresh(marked, self._taken)

    def label(self, name: str) -> str:
        plain = _plain(name)
        is_reserved = plain.upper() in RESERVED | _STATEMENT_WORDS or plain[0].isdigit()
        return _fresh(f"at_{plain}" if is_reserved else plain, self._labels)


def also_columns(statement: str, colon_only: bool = False) -> set[str]:
    """The names that a statement writes bare, and either also with a colon or as what it sets."""
    code = _NO_CODE.sub(" ", statement).lower()
    with_colon = set(re.findall(rf":\s*({_WORD})", code))
    bare = set(re.findall(_WORD, re.sub(rf":\s*{_WORD}", " ", code)))
    assigned = () if colon_only else re.findall(rf"(?:\bset|,)\s*({_WORD})\s*=", code)
    return {column_name(name) for name in (*(with_colon & bare), *assigned)}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9_]", "_", name.lower())


def _fresh(name: str, taken: set[str]) -> str:
    candidates = (f"{name}_{number}" if number > 1 else name for number in count(1))
    fresh = next(each for each in candidates if each not in taken)
    taken.add(fresh)
    return fresh
