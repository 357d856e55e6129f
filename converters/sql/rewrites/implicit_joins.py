"""The rewrite that joins in a table which is named only as a column's qualifier."""

from __future__ import annotations

from converters.sql.from_clause import join_qualifiers
from converters.sql.rewrites.subject import Subject


def implicit_joins(subject: Subject) -> None:
    join_qualifiers(subject.scope, subject.nodes)
