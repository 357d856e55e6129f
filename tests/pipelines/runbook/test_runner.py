import errno
import re
from dataclasses import replace
from pathlib import Path

import pytest

from balance_control.events import ProcessKind, Status
from balance_control.ledger import Ledger
from pipelines.jobs.values import JobResult

DONE = (0, {})
WHO = ("--by", "Ann")


def test_a_feed_out_of_balance_stops_only_the_steps_that_need_it(shop, lz):
    Path("orders_01.csv").write_text("id,amount\n1,2.505\n")
    assert shop.unfinished("run") == (
        1,
        {
            "capture:orders": "failed",
            "job:takings.btq": "blocked",
            "gate:all-jobs": "blocked",
            "validate:mart.takings": "blocked",
        },
    )
    shown = shop.runbook("status", day=None).stdout
    assert all(text in shown for text in ("line 2", "owner: Shop", "waits for capture:orders"))
    assert shop.unfinished("step", "job:takings.btq") == (1, {"job:takings.btq": "blocked"})

    Path("orders_01.csv").write_text("id,amount\n1,6.50\n")
    assert shop.unfinished("resume", day=None) == DONE
    assert "Step" not in shop.runbook("run").stderr
    assert "Running" not in lz("migrate", "--date", "2025-01-01").stderr
    assert shop.rows() == (1, 2)


def test_a_job_that_failed_in_migrate_after_its_load_does_not_load_twice(shop, lz):
    loading = Path("rates.btq").read_text()
    shop.append("rates.btq", "SELECT 1 / 0;")
    assert lz("migrate", "--date", "2025-01-01").code == 1
    Path("rates.btq").write_text(f"{loading}SELECT 1;")
    assert shop.unfinished("run") == DONE
    assert shop.rows() == (1, 2)


@pytest.mark.parametrize("lost", [ProcessKind.LOAD, ProcessKind.STEP])
def test_a_process_that_dies_before_it_records_its_work_is_resumed(shop, monkeypatch, lost):
    record = Ledger.record

    def die(ledger, run, processes=()):
        if any(each.kind is lost and "rates" in each.name for each in processes):
            raise SystemExit(137)
        record(ledger, run, processes)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", die)
        assert shop.runbook("run").code == 137
    assert shop.rows() == (1, 2)
    assert shop.unfinished("resume") == DONE
    assert shop.rows() == (1, 2)


@pytest.mark.parametrize("stop", ["failure", "kill"])
def test_a_job_that_stopped_after_an_insert_is_put_back_and_repeated(shop, lz, monkeypatch, stop):
    whole = Path("takings.btq").read_text()
    with monkeypatch.context() as patch:
        if stop == "kill":
            patch.setattr("pipelines.jobs.driver.JobResult", die_in_takings)
        else:
            shop.append("takings.btq", "\nSELECT 1 / 0;")
        assert shop.runbook("run").code == {"kill": 137, "failure": 1}[stop]
    Path("takings.btq").write_text(whole)
    said = {"kill": "killed", "failure": "failed"}[stop]
    assert f"job takings.btq: {said}" in lz("status").stdout
    assert shop.unfinished("status")[1]["job:takings.btq"] == "failed"
    assert shop.unfinished("resume") == DONE
    assert shop.rows() == (1, 2)


def die_in_takings(name, *outcome):
    if name == "takings.btq":
        raise SystemExit(137)
    return JobResult(name, *outcome)


@pytest.mark.parametrize("named", ["orders_01.csv", r"C:\in\ORDERS_01.CSV", "orders_*.csv"])
def test_a_load_of_a_feeds_file_waits_for_the_feed(shop, named):
    Path("rates.btq").write_text(Path("rates.btq").read_text().replace("rates.txt", named))
    assert "capture:orders" in shop.needs()["job:rates.btq"]


def test_changed_input_voids_a_sign_off_and_repeats_the_job(shop, lz):
    shop.append("lz.yaml", "runbooks: {daily: {steps: {close: {sign_off: Finance agrees}}}}\n")
    assert "waits for" in shop.runbook("sign", "close", *WHO).stderr
    assert shop.unfinished("run") == (3, {"sign-off:close": "awaiting_sign_off"})
    assert shop.runbook("skip", "close", *WHO, "--reason", "late").code == 2
    assert "signed by Ann: seen" in shop.runbook("sign", "close", *WHO, "--note", "seen").stdout
    assert shop.unfinished("status") == DONE

    Path("orders_01.csv").write_text("id,amount\n1,6.50\n")
    refusal = lz("migrate", "--date", "2025-01-01").stdout
    assert lz(*re.search("has landed: lz (.*)", refusal)[1].split()).code == 0
    again = shop.runbook("resume")
    assert (again.code, "Running takings.btq" in again.stderr) == (3, True)
    assert ("Running rates.btq" in again.stderr, shop.rows()) == (False, (1, 2))


def test_a_difference_fails_the_date_until_it_is_skipped_on_the_record(shop, workspace):
    Path("takings.csv").write_text("sold_on,total\n2025-01-01,6.51\n")
    assert shop.unfinished("run") == (1, {"validate:mart.takings": "failed"})
    skipped = (0, {"validate:mart.takings": "skipped"})
    assert shop.unfinished("skip", "mart.takings", *WHO, "--reason", "a bad export") == skipped
    last = workspace.ledger.processes(ProcessKind.STEP)[-1]
    assert (last.status, last.message) == (Status.SKIPPED, "skipped by Ann: a bad export")

    shop.append("rates.btq", "SELECT 2;")
    assert "its script has changed" in shop.runbook("status").stdout
    assert shop.unfinished("resume") == skipped
    assert shop.rows() == (1, 2)


def test_a_load_that_is_out_of_balance_fails_its_job(shop, monkeypatch):
    from pipelines.transfers import run

    process = run._process
    monkeypatch.setattr(
        run, "_process", lambda *a: replace(process(*a), status=Status.OUT_OF_BALANCE)
    )
    assert shop.unfinished("run") == (1, {"job:rates.btq": "failed", "gate:all-jobs": "blocked"})
    assert "the load of mart.rates is out of balance" in shop.runbook("resume").stdout
    assert shop.rows() == (1, 2)


def test_dates_go_into_the_tables_in_order(shop):
    Path("orders_01.csv").rename("orders_02.csv")
    assert shop.runbook("run").code == 1
    assert (
        "the jobs of 2025-01-01 have not finished" in shop.runbook("run", day="2025-01-02").stdout
    )
    assert shop.rows() == (0, 2)
    shop.runbook("resume", "--out-of-order", day="2025-01-02")
    Path("orders_01.csv").write_text("id,amount\n1,6.50\n")
    assert "jobs have run for 2025-01-02" in shop.runbook("resume").stdout
    assert shop.rows() == (1, 4)


def test_the_cutover_gate_counts_balanced_dates(shop):
    cutover = ("--runbook", "cutover")
    assert shop.runbook("sign", "freeze", *WHO, *cutover).code == 0
    code, states = shop.unfinished("run", *cutover)
    assert (code, states["gate:ready"], states["sign-off:go"]) == (1, "failed", "blocked")


def test_a_runbook_writes_the_report_of_what_was_compared_now_or_earlier(shop):
    for _ in range(2):
        result = shop.runbook("run", "--json").json
        assert "mart.takings" in Path(result["report"]).read_text()
        assert "Nothing" not in result["verdict"]


def test_a_date_that_is_being_repaired_holds_up_the_next(shop):
    assert shop.unfinished("run") == DONE
    shop.append("rates.btq", "SELECT 1 / 0;")
    assert shop.runbook("resume").code == 1
    assert "2025-01-01 have not finished" in shop.runbook("run", day="2025-01-02").stdout


def test_there_is_nothing_to_resume_at_first(shop):
    assert "has not begun" in shop.runbook("resume", day=None).stderr


def test_models_run_among_the_jobs_in_the_order_of_their_tables(shop, lz):
    shop.append(
        "lz.yaml",
        """models:
  mart.summary: {pattern: overwrite, select: SELECT COUNT(*) AS days FROM mart.takings}
  core.orders: {pattern: append, feed: orders}
""",
    )
    Path("takings.btq").write_text(
        "INSERT INTO mart.takings SELECT DATE, SUM(amount) FROM core.orders;"
    )
    needs = shop.needs()
    assert needs["model:core.orders"] == ["capture:orders"]
    assert needs["job:takings.btq"] == ["model:core.orders", "job:setup.btq"]
    assert needs["model:mart.summary"] == ["job:takings.btq"]
    assert shop.unfinished("run") == DONE
    assert lz("query", "SELECT days FROM mart.summary", "--json").json["rows"] == [["1"]]
    assert shop.needs() == needs

    Path("rates.btq").write_text("INSERT INTO mart.rates SELECT days FROM mart.summary;")
    shop.append("takings.btq", "INSERT INTO mart.takings VALUES (NULL, 0);")
    assert shop.needs()["job:rates.btq"] == ["model:mart.summary"]
    shop.runbook("resume")
    assert lz("query", "SELECT rate FROM mart.rates", "--json").json["rows"] == [["2"]]


def test_a_load_of_a_feeds_file_that_a_variable_names_waits_for_the_feed(shop):
    Path("rates.btq").write_text(Path("rates.btq").read_text().replace("rates.txt", "${FILE}"))
    shop.append("lz.yaml", 'variables: {FILE: "orders_{date:%d}.csv"}\n')
    assert "capture:orders" in shop.needs()["job:rates.btq"]


@pytest.mark.parametrize(
    "work",
    ["pipelines.capture.due_feeds.Capture._land", "pipelines.jobs.driver.Driver.drive"],
)
def test_a_full_disk_is_no_fault_of_the_dates(shop, lz, monkeypatch, work):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(work, fill)
        result = lz("migrate", "--date", "2025-01-01")
    assert (result.code, "the disk is full" in result.stderr) == (2, True)
    assert (shop.unfinished("resume"), shop.rows()) == (DONE, (1, 2))


def test_a_file_that_the_jobs_rewrite_is_no_changed_input(shop, lz):
    shop.append("rates.btq", ".EXPORT REPORT FILE = rates.txt\nSEL 1;\n.EXPORT RESET\n")
    assert [lz("migrate", "--date", "2025-01-01").code for _ in range(2)] == [0, 0]


def test_the_verdict_tells_of_steps_that_are_left_or_skipped(shop, lz):
    shop.append("lz.yaml", "runbooks: {daily: {steps: {close: {sign_off: Finance agrees}}}}\n")
    shop.runbook("step", "setup.btq")
    shop.runbook("skip", "rates.btq", *WHO, "--reason", "late")
    result = lz("migrate", "--date", "2025-01-01")
    assert (result.code, "PASSED" in result.stdout) == (3, False)
    assert re.search("UNFINISHED .*sign-off:close.*Skipped: job:rates.btq", result.stdout)


def test_a_load_of_a_file_list_waits_for_every_feed(shop):
    Path("rates.btq").write_text("""DEFINE JOB rates (
DEFINE SCHEMA rate (rate VARCHAR(5));
DEFINE OPERATOR files TYPE DATACONNECTOR PRODUCER SCHEMA rate
ATTRIBUTES (VARCHAR FileName = 'list.txt', VARCHAR FileList = 'Y', VARCHAR Format = 'Delimited');
DEFINE OPERATOR loader TYPE STREAM SCHEMA *;
APPLY ('INSERT INTO mart.rates VALUES (:rate);') TO OPERATOR (loader)
SELECT * FROM OPERATOR (files););""")
    Path("orders_01.csv").unlink()
    assert shop.unfinished("run")[1]["job:rates.btq"] == "blocked"
