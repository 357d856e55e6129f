import re
import shlex
from pathlib import Path

import pytest

from lz_core.names import TableName
from lz_warehouse.interface import Namespace, ObjectName
from pipelines.workspace import Workspace

SETUP = "CREATE MULTISET TABLE s.bal (v INTEGER);\nINSERT INTO s.bal VALUES (100);\n"
ADD = "UPDATE s.bal SET v = v + 10;\n"
FAIL = "SELECT 1 / 0;\n"


class Bank:
    def __init__(self, lz, extra=""):
        self.lz, self._extra = lz, extra
        self.target = ("--target", "gcp") if extra else ()

    def write(self, setup="setup", **jobs):
        for name, text in {setup: SETUP, **jobs}.items():
            Path(f"{name}.btq").write_text(text)
        listed = "".join(f", {{script: {name}.btq, os: run}}" for name in jobs if name != setup)
        Path("lz.yaml").write_text(
            f"jobs: [{{script: {setup}.btq, once: true}}{listed}]\n{self._extra}"
        )

    def migrate(self, day=1, *options):
        return self.lz("migrate", "--date", f"2025-01-{day:02}", *options, *self.target)

    def follow(self, refusal, option):
        advice = re.search(rf"lz (runbook .*{option}.*)", refusal.stdout + refusal.stderr)
        return self.lz(*shlex.split(advice[1].replace("NAME", "Ann")))

    def query(self, sql="SELECT v FROM s.bal"):
        return [int(v) for (v,) in self.lz("query", sql, "--json", *self.target).json["rows"]]


@pytest.fixture
def bank(lz, files_kept_open):
    return Bank(lz)


@pytest.mark.parametrize(("option", "balance"), [("--force-restore", 110), ("--no-restore", 15)])
def test_a_table_that_was_changed_since_is_not_restored_unasked(bank, option, balance):
    bank.write(add=ADD + FAIL)
    bank.migrate()
    bank.query("UPDATE s.bal SET v = 5 WHERE TRUE")
    bank.write(add=ADD)
    refusal = bank.migrate()
    assert (refusal.code, "wrote s.bal, which has been changed since" in refusal.stdout) == (
        1,
        True,
    )
    assert bank.query() == [5]
    assert (bank.follow(refusal, option).code, bank.query()) == (0, [balance])


def test_a_repair_of_rows_that_the_job_had_not_reached_stays(bank):
    bank.write(add="UPDATE s.bal SET v = 1000 / (v - 100);")
    assert bank.migrate().code == 1
    bank.query("UPDATE s.bal SET v = 110 WHERE TRUE")
    assert (bank.migrate().code, bank.query()) == (0, [100])


DYNAMIC = """REPLACE PROCEDURE s.add_to(IN t VARCHAR(9)) BEGIN
  CALL DBC.SysExecSQL('UPDATE s.' || t || ' SET v = v + 10');
END;
CALL s.add_to('bal');
"""


@pytest.mark.parametrize(
    ("work", "reason"), [(f"{ADD}.OS true\n", "ran an OS command"), (DYNAMIC, "put together")]
)
def test_what_lz_cannot_undo_holds_the_job(bank, work, reason):
    bank.write(add=work + FAIL)
    bank.migrate()
    bank.write(add=work)
    refusal = bank.migrate()
    assert (refusal.code, reason in refusal.stdout, bank.query()) == (1, True, [110])
    assert (bank.follow(refusal, "--by").code, bank.migrate().code, bank.query()) == (0, 0, [110])


def test_copies_go_when_the_next_date_begins(bank, workspace):
    bank.write(add=ADD)
    assert [bank.migrate(day).code for day in (1, 2)] == [0, 0]
    assert len(workspace.warehouse.tables("lz_rollback")) == 2  # one copy, and the records
    assert "a later date" in bank.migrate(1, "--rerun").stderr
    refusal = bank.migrate(1, "--rerun", "--out-of-order")
    assert (refusal.code, "no copy is kept" in refusal.stderr, bank.query()) == (1, True, [120])


def test_a_job_that_is_put_before_others_runs_before_them(bank):
    bank.write(add=ADD)
    bank.migrate()
    bank.write(double="UPDATE s.bal SET v = 2 * v;", add=ADD)
    assert (bank.migrate().code, bank.query()) == (0, [210])
    bank.write(add=ADD, double="UPDATE s.bal SET v = 2 * v;")
    assert (bank.migrate().code, bank.query()) == (0, [220])


def test_a_once_job_is_known_under_a_new_name_on_a_later_date(bank):
    bank.write(add=ADD)
    bank.migrate()
    bank.write("ddl", add=ADD)
    assert "ddl.btq has run as setup.btq" in bank.migrate(2).stdout
    bank.write("ddl", ddl=f"{SETUP}SELECT 1;", add=ADD)
    refusal = bank.migrate(3)
    assert "setup.btq, which the project no longer lists, has run" in refusal.stdout
    assert bank.follow(refusal, "--by").code == 0
    assert ([bank.migrate(day).code for day in (3, 4)], bank.query()) == ([0, 0], [140])


def test_a_job_that_lz_run_ran_for_the_date_is_not_repeated(bank):
    bank.write()
    bank.migrate()
    bank.write(add=ADD + FAIL)
    bank.lz("run", "add.btq", "--date", "2025-01-02")
    bank.write(add=ADD)
    assert (bank.migrate(2).code, bank.query()) == (1, [110])


def test_an_emptied_database_comes_back(bank):
    refill = "INSERT INTO t.old SELECT v FROM s.bal;\nDELETE DATABASE s ALL;\n"
    bank.write(
        make="CREATE MULTISET TABLE t.old (v INTEGER);\nCREATE DATABASE u AS PERM = 1;\n"
        + refill
        + FAIL
    )
    assert bank.migrate().code == 1
    Path("make.btq").write_text(Path("make.btq").read_text().replace(FAIL, ""))
    assert (bank.migrate().code, bank.query("SELECT v FROM t.old")) == (0, [100])


def test_tables_views_and_routines_are_put_back_on_gcp(lz, gcp, gcp_yaml, tmp_path):
    bank, warehouse = Bank(lz, gcp_yaml), Workspace(tmp_path / ".lz", gcp=gcp).warehouse
    made = """REPLACE VIEW s.v AS SELECT v + {0} AS v FROM s.bal;
REPLACE MACRO s.m (n INTEGER) AS (UPDATE s.bal SET v = v + :n + {0};);
"""
    names = [
        ObjectName(Namespace.TABLE, TableName("s", "v")),
        ObjectName(Namespace.ROUTINE, TableName("s", "m")),
    ]
    bank.write(define=made.format(0), first=ADD, second=f"{ADD}{made.format(1)}{FAIL}")
    assert bank.migrate().code == 1
    failed = list(map(warehouse.state, names))
    bank.write(define=made.format(0), first=ADD, second="EXEC s.m(1);")
    assert (bank.migrate().code, bank.query("SELECT v FROM s.v AS seen")) == (0, [111])
    assert all(warehouse.state(name) != was for name, was in zip(names, failed, strict=True))
    # The restored table has another version there, and still counts as the first job left it.
    bank.write(define=made.format(0), first=2 * ADD, second="EXEC s.m(1);")
    assert (bank.migrate().code, bank.query()) == (0, [121])


def test_what_a_killed_process_left_running_is_cancelled(gcp_workspace, bigquery):
    with gcp_workspace.warehouse.session() as session, gcp_workspace.warehouse.session() as other:
        jobs = [
            job
            for each in (session.id, other.id)
            for job in bigquery.jobs.values()
            if job.session == each
        ]
        for job in jobs:
            job.looks_left = 100
        gcp_workspace.warehouse.stop(session.id)
        assert [job.looks_left for job in jobs] == [0, 100]
        jobs[1].looks_left = 0
        assert list(bigquery.sessions) == [other.id]


LOG = "CREATE MULTISET TABLE s.log (v INTEGER);"
NOTE = "INSERT INTO s.log VALUES (1);\n"


def test_two_jobs_that_are_merged_do_their_work_once(bank):
    bank.write(make=LOG, add=ADD, note=NOTE)
    bank.migrate()
    bank.write(make=LOG, add=ADD + NOTE)
    assert (bank.migrate().code, bank.query(), bank.query("SELECT v FROM s.log")) == (0, [110], [1])


@pytest.mark.parametrize("work", [ADD, ADD + FAIL])
def test_the_work_of_a_job_that_is_taken_out_of_the_project_is_put_back(bank, work):
    copy = "CREATE TABLE s.copy AS (SELECT v FROM s.bal) WITH DATA;"
    bank.write(add=work, copy=copy)
    bank.migrate()
    bank.write(copy=copy)
    assert (bank.migrate().code, bank.query("SELECT v FROM s.copy")) == (0, [100])


@pytest.mark.parametrize(("option", "balance"), [("--force-restore", 100), ("--no-restore", 110)])
def test_a_removed_job_that_cannot_be_undone_holds_the_date(bank, option, balance):
    bank.write(add=f"{ADD}.OS true\n")
    bank.migrate()
    bank.write()
    refusal = bank.migrate()
    assert (refusal.code, "no longer lists, ran an OS command" in refusal.stdout) == (1, True)
    assert (bank.follow(refusal, option).code, bank.migrate().code) == (0, 0)
    assert bank.query() == [balance]


def test_a_once_job_that_is_taken_out_of_the_project_stands(bank):
    bank.write(add=ADD)
    bank.migrate()
    Path("lz.yaml").write_text("jobs: [add.btq]")
    assert (bank.migrate().code, bank.query()) == (0, [110])


def test_a_renamed_job_that_is_skipped_keeps_the_old_ones_work(bank):
    bank.write(add=ADD + FAIL)
    bank.migrate()
    bank.write(plus=ADD)
    bank.lz("runbook", "skip", "plus.btq", "--date", "2025-01-01", "--by", "A", "--reason", "done")
    assert (bank.migrate().code, bank.query()) == (0, [110])


def test_a_table_that_an_edited_job_no_longer_writes_is_compared_again(lz, files_kept_open):
    Path("bal.csv").write_text("v\n110\n")
    bank = Bank(lz)
    for work, code in ((ADD, 0), (LOG, 1)):
        bank.write(add=work)
        listed = Path("lz.yaml").read_text().replace(", os: run", "")
        Path("lz.yaml").write_text(listed + "compare: {s.bal: {expected: bal.csv}}")
        assert lz("runbook", "run", "--date", "2025-01-01").code == code
