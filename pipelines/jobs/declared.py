"""The variables that a running script declares, which its driver reads and sets."""

from __future__ import annotations

import re
from collections.abc import Mapping

from converters.googlesql.protocol import Variable
from lz_core.names import string_literal
from lz_warehouse.interface import Session


class DeclaredVariables:
    def __init__(self, session: Session, first_part: str) -> None:
        self._session = session
        self._declarations = "\n".join(re.findall(r"^DECLARE [^;]*;", first_part, re.MULTILINE))
        self._names = [each for each in Variable if re.search(rf"\b{each}\b", self._declarations)]

    def declare(self) -> None:
        """For a job that does not start at its first part."""
        list(self._session.run(self._declarations))

    def read(self) -> dict[str, int | str]:
        """Those that are not NULL."""
        (result,) = self._session.run(f"SELECT {', '.join(self._names) or 'NULL'}")
        values = zip(self._names, result.rows[0], strict=False)
        return {name: value for name, value in values if value is not None}

    def write(self, values: Mapping[str, int | str]) -> None:
        assignments = (
            f"SET {name} = {string_literal(value) if isinstance(value, str) else value};"
            for name, value in values.items()
            if name in self._names
        )
        list(self._session.run("\n".join(assignments)))
