"""The grammar of INSERT, UPDATE, DELETE and MERGE."""

from __future__ import annotations

from sqlglot import exp

from lz_warehouse.embedded.syntax import statements as st
from lz_warehouse.embedded.syntax.nodes import FromItem
from lz_warehouse.embedded.syntax.queries import QueryReader
from lz_warehouse.interface import QueryError


class ChangeReader(QueryReader):
    def insert(self) -> st.Action:
        self.take("INTO")
        table, columns = self.object_name(), self._column_list()
        if self.take("VALUES"):
            return st.Insert(table, columns, self.listed(self._row), None)
        return st.Insert(table, columns, (), self.query())

    def update(self) -> st.Action:
        table, alias = self.object_name(), self.label()
        assignments = self._assignments()
        source = None
        if self.take("FROM"):
            source = FromItem(this=self.source(), joins=list(self._parse_joins()))
        return st.Update(table, alias, assignments, source, self._where("UPDATE"))

    def delete(self) -> st.Action:
        self.take("FROM")
        return st.Delete(self.object_name(), self.label(), self._where("DELETE"))

    def truncate(self) -> st.Action:
        self.need("TABLE")
        return st.Truncate(self.object_name())

    def merge(self) -> st.Action:
        self.take("INTO")
        table, alias = self.object_name(), self.label()
        self.need("USING")
        source = self.source()
        self.need("ON")
        on, clauses = self.value(), [self._merge_clause()]
        while self.at("WHEN"):
            clauses.append(self._merge_clause())
        return st.Merge(table, alias, source, on, tuple(clauses))

    def _merge_clause(self) -> st.MergeClause:
        self.need("WHEN")
        when = "NOT MATCHED" if self.take("NOT") else "MATCHED"
        self.need("MATCHED")
        if when != "MATCHED" and not self.take("BY", "TARGET") and self.take("BY", "SOURCE"):
            when = "NOT MATCHED BY SOURCE"
        condition = self.value() if self.take("AND") else None
        self.need("THEN")
        if when == "NOT MATCHED":
            self.need("INSERT")
            columns = self._column_list()
            if self.take("ROW"):
                return st.MergeClause(when, condition, "INSERT", columns=columns)
            self.need("VALUES")
            return st.MergeClause(when, condition, "INSERT", columns=columns, row=self._row())
        if self.take("DELETE"):
            return st.MergeClause(when, condition, "DELETE")
        self.need("UPDATE")
        return st.MergeClause(when, condition, "UPDATE", self._assignments())

    def _column_list(self) -> tuple[str, ...]:
        listed = self.at("(") and self.word(1) not in ("SELECT", "WITH", "(")
        return self.enclosed(self.name) if listed else ()

    def _row(self) -> st.Row:
        return self.enclosed(self._value_or_default)

    def _value_or_default(self) -> exp.Expr | None:
        return None if self.take("DEFAULT") else self.value()

    def _assignments(self) -> st.Assignments:
        self.need("SET")
        return self.listed(self._assignment)

    def _assignment(self) -> tuple[st.Name, exp.Expr | None]:
        target = self.object_name()
        self.need("=")
        return target, self._value_or_default()

    def _where(self, verb: str) -> exp.Expr:
        if not self._curr or self.at(";"):
            raise QueryError(f"{verb} must have a WHERE clause")
        self.need("WHERE")
        return self.value()
