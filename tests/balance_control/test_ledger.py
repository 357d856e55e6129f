import datetime as dt
from dataclasses import replace
from decimal import Decimal

import pytest

from balance_control.events import ControlTotal, Process, ProcessKind, Run, Status, now
from balance_control.ledger import Ledger
from balance_control.status import feed_statuses
from lz_core.errors import LzError
from pipelines.workspace import Workspace

DAY = dt.date(2025, 1, 31)


def landing(number, status=Status.BALANCED, **fields):
    return Process(
        ProcessKind.LANDING,
        "orders",
        status,
        now(),
        business_date=DAY,
        snapshot=f"s{number}",
        process_id=f"p{number}",
        **fields,
    )


def test_a_process_reads_back_exactly(workspace):
    wide = ControlTotal("sum", Decimal("9" * 50 + ".10"), "check", "it's", 10**60, "source")
    process = landing(1, message="a '\\\n; DROP TABLE x --", totals=(wide,), revision="abc")
    run = Run("land", DAY)
    workspace.ledger.record(run, [process])
    assert (workspace.ledger.processes(), workspace.ledger.runs(5)) == ([process], [run])


def test_an_event_that_two_writers_append_counts_once(workspace, monkeypatch):
    run, process = Run("land", DAY), landing(1, totals=(ControlTotal("read", 3, "check"),))
    workspace.ledger.record(run, [process])
    monkeypatch.setattr(Ledger, "_held_ids", lambda *_: set())
    workspace.ledger.record(run, [replace(process, totals=(ControlTotal("read", 4, "check"),))])
    assert (workspace.ledger.processes(), workspace.ledger.runs(5)) == ([process], [run])


def test_only_a_balanced_landing_hides_another(workspace):
    failed = landing(3, Status.OUT_OF_BALANCE, supersedes=("s2",))
    workspace.ledger.record(Run("land"), [landing(1), landing(2, supersedes=("s1",)), failed])
    current = workspace.ledger.query("SELECT snapshot FROM balance_control.current_snapshots")
    assert current == [("s2",)]
    assert [feed.visible_snapshots for feed in feed_statuses(workspace.ledger)] == [1]


def test_a_newer_ledger_is_refused(workspace):
    workspace.ledger.prepare()
    workspace.warehouse.run(
        "ALTER TABLE balance_control.run_control SET OPTIONS (labels = [('lz_ledger_format', '3')])"
    )
    with pytest.raises(LzError, match="upgrade lz"):
        Workspace(workspace.folder).ledger.runs(1)
