"""A converter session joined to a warehouse session, one statement at a time."""

import re
from contextlib import ExitStack

import pytest

from converters.dispatch import convert_statement
from converters.session import Session
from converters.settings import SiteSettings
from converters.sql.support import support_script
from lz_warehouse.embedded import EmbeddedWarehouse
from lz_warehouse.interface import QueryError
from lz_warehouse.results import result_json
from pipelines.scripts.warehouse_catalog import read_catalog


class Site:
    def __init__(self, warehouse, sessions):
        self.warehouse = warehouse
        self._sessions = sessions
        self._installed = set()
        self.emitted = []
        self.log_on()

    def log_on(self, **settings):
        """A new session, which knows only what the warehouse has recorded."""
        self.session = Session(SiteSettings(**settings), read_catalog(self.warehouse))
        self._sessions.close()
        self.engine = self._sessions.enter_context(self.warehouse.session())

    def run(self, script):
        """Run statements that end in `;` and a line end. Gives the last one's activity count."""
        for text in filter(str.strip, script.split(";\n")):
            count = self.execute(convert_statement(text, 1, self.session))
        return count

    def rows(self, query):
        converted = convert_statement(query, 1, self.session)
        return [tuple(row) for row in self.googlesql(*converted.statements)]

    def failure(self, statement):
        """The Teradata code of a guard's failure, or BigQuery's own message."""
        with pytest.raises(QueryError) as caught:
            self.run(statement)
        code = re.search(r"Teradata error (\d+)", str(caught.value))
        return int(code[1]) if code else str(caught.value)

    def execute(self, converted):
        main = filter(None, [converted.main, f"SELECT {converted.activity_count or 0}"])
        statements = [*converted.before, *main, *converted.after]
        if converted.needs_transaction:
            body = ";\n".join(["BEGIN TRANSACTION", *statements, "COMMIT TRANSACTION"])
            statements = [
                f"BEGIN\n{body};\nEXCEPTION WHEN ERROR THEN ROLLBACK TRANSACTION; RAISE; END"
            ]
        return int(self.googlesql(*statements, *converted.on_commit)[0][0])

    def googlesql(self, *statements):
        script = "".join(f"{statement};\n" for statement in statements)
        if self.session.support - self._installed:
            self._installed |= self.session.support
            script = support_script(self._installed) + script
        self.emitted.append(script)
        results = list(self.engine.run(script))
        return result_json(results[-1])["rows"] if results else []

    @property
    def codes(self):
        return [finding.code.code for finding in self.session.findings]


@pytest.fixture
def site(tmp_path):
    with ExitStack() as sessions:
        yield Site(EmbeddedWarehouse(tmp_path), sessions)


@pytest.fixture
def session():
    return Session()


@pytest.fixture
def emit(session):
    """The GoogleSQL of a script's last statement."""

    def convert(script):
        for text in filter(str.strip, script.split(";\n")):
            converted = convert_statement(text, 1, session)
        return ";\n".join(converted.statements)

    return convert
