import datetime as dt
import re
import warnings
from importlib.util import find_spec

import pytest

from balance_control.events import Run
from balance_control.ledger_schema import DATASET as LEDGER_DATASET
from lz_core.names import TableName
from lz_core.progress import silent
from lz_warehouse.embedded.storage.connection import open_database
from lz_warehouse.embedded.warehouse import EmbeddedSession
from pipelines.models.apply import apply_model
from pipelines.models.task import Task
from pipelines.project.models import Model


@pytest.fixture
def land(land_text):
    """Land the lines of a CSV file on a day of January 2025."""

    def call(day, lines, *options, **keys):
        outcome = land_text(
            lines.replace(" ", "\n") + "\n", *options, date=f"2025-01-{day:02}", **keys
        )
        assert outcome.code == 0, outcome.stderr
        return outcome.json["snapshot"]

    return call


@pytest.fixture
def apply(workspace, tmp_path):
    """Apply a model, which by default reads the feed `f`."""

    def call(pattern, table=None, day=None, **keys):
        model = Model.model_validate({"pattern": pattern, "feed": "f", **keys})
        until = day and dt.date(2025, 1, day)
        task = Task(TableName.parse(table or f"dw.{pattern}"), model, until, tmp_path)
        return apply_model(workspace, task, Run("apply"))

    return call


@pytest.fixture
def rows(query):
    """A query's rows as sorted text, with dates as their day: `1,a,3,-`."""

    def text(value):
        return "-" if value is None else str(value.day if isinstance(value, dt.date) else value)

    return lambda sql: " ".join(sorted(",".join(map(text, row)) for row in query(sql)))


@pytest.fixture(autouse=True)
def _open_files(workspace):
    """Opening and closing them around each statement would take a third of these tests' time."""
    database = open_database(workspace.folder, (LEDGER_DATASET,))
    files = (database.main, *database.shared.values())
    for file in files:
        file.hold(silent, 0)
    yield
    for file in files:
        file.release()


@pytest.fixture(scope="session")
def engine():
    if find_spec("zetasql") is None:
        warnings.warn("without the `check` extra, models' SQL is not analyzed", stacklevel=1)
        return None
    from tests.reference_evaluator import shared_engine

    return shared_engine()


@pytest.fixture
def analyzed(engine, workspace, monkeypatch):
    """After the test, Google's analyzer reads each different script that ran, or is given here."""
    scripts, run = {}, EmbeddedSession.run

    def add(script):
        for view in workspace.warehouse.tables("landing"):
            columns = ", ".join(f"`{field.name}` {field.type}" for field in view.fields)
            as_it_is = f"CREATE OR REPLACE TABLE {view.name.sql} ({columns})"
            scripts.setdefault(as_it_is, as_it_is)
        scripts.setdefault(re.sub(r"'[^'\n]*'|\d+", "", script), script)

    def recording(session, script):
        if re.search(r"\b(dw|lz_models)\.", script) and "balance_control" not in script:
            add(script)
        return run(session, script)

    monkeypatch.setattr(EmbeddedSession, "run", recording)
    yield add
    if engine:
        from lz_warehouse.analyzer.checker import Checker

        checker = Checker(engine)
        assert any("BEGIN TRANSACTION" in script for script in scripts.values())
        problems = [
            f"{script[:40]}: {problem.message}: {script.splitlines()[problem.line - 1]}"
            for script in scripts.values()
            for problem in checker.check(script)
        ]
        assert not problems, "\n".join(problems)
