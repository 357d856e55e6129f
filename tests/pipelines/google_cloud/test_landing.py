"""Landing with --target gcp: what is loaded, when it is shown, and what a failure leaves."""

import datetime as dt
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from landing_zone.request import LandingRequest
from lz_core.layouts import RecordLayout, csv_format
from pipelines.landing.land import NamedFiles, land_named
from pipelines.workspace import Workspace
from tests.servers.google_cloud.analysis import analyzer_problems

DDL = """CREATE TABLE t (id BIGINT, price DECIMAL(9,2), wide DECIMAL(38,3), ratio FLOAT, day DATE,
  clock TIME(6), seen TIMESTAMP(6), zoned TIMESTAMP(6) WITH TIME ZONE, name VARCHAR(9) CHARACTER SET
  UNICODE, span INTERVAL DAY(2))"""
HEADER = "id,price,wide,ratio,day,clock,seen,zoned,name,span\n"
ROW = (
    "-9223372036854775808,-1.25,99999999999999999999999999999999999.999,0.1,0001-01-01,"
    "23:59:59.000001,9999-12-31 23:59:59.999999,1969-12-31 23:00:00+01:00,é',3\n"
)


@pytest.fixture
def project(gcp, tmp_path, monkeypatch):
    monkeypatch.setenv("LZ_TARGET", "gcp")

    def write(**keys):
        keys = gcp.model_dump(mode="json", exclude_defaults=True) | keys
        (tmp_path / "lz.yaml").write_text(json.dumps({"targets": {"gcp": keys}}))

    write()
    return write


@pytest.fixture
def land(lz, project, tmp_path):
    def call(text, *options):
        (tmp_path / "f.csv").write_text(text)
        return lz("land", "f.csv", "--feed", "f", "--date", "2025-01-01", *options)

    return call


@pytest.fixture
def shown(lz):
    return lambda: lz("query", "SELECT id FROM landing.f ORDER BY 1", "--json").json.get("rows")


@pytest.mark.parametrize("tables", ["loaded", "external"])
def test_every_type_is_checked_in_sql_then_superseded_and_purged(
    tables, lz, project, land, shown, tmp_path
):
    project(landing_tables=tables)
    (tmp_path / "t.sql").write_text(DDL)
    options = "--schema", "t.sql", "--kind", "additive"
    for _ in range(2):
        assert land(f"{HEADER}{ROW},,,,,,,,x,\n", *options).code == 0
    assert shown() == [[None], ["-9223372036854775808"]]
    assert land(f"{HEADER}7,,,,,,,,,\n", *options, "--supersede").code == 0
    assert shown() == [["7"]]
    assert lz("retain", "--days", "0", "--apply").code == 0
    assert (shown(), lz("verify").code) == ([], 0)


def test_rows_that_bigquery_holds_wrongly_are_never_shown(land, shown, bigquery):
    assert land("id\n1\n").code == 0
    bigquery.after_load = lambda table: bigquery.warehouse.run(
        f"UPDATE {table.sql} SET id = '3' WHERE id = '2'"
    )
    wrong = land("id\n2\n", "--supersede")
    assert (wrong.code, shown()) == (1, [["1"]])
    assert "is stored but not shown: in BigQuery the row checksum is" in wrong.stderr
    bigquery.after_load = None
    assert (land("id\n2\n", "--supersede").code, shown()) == (0, [["2"]])


def test_a_snapshot_that_cannot_be_loaded_can_be_superseded(land, shown, bigquery):
    bigquery.limits.plan("^LOAD", "invalid", "Error while reading data")
    failed = land("id\n1\n")
    assert (failed.code, "Error while reading data" in failed.stderr) == (2, True)
    assert (land("id\n2\n", "--supersede").code, shown()) == (0, [["2"]])


def test_a_landing_that_dies_after_its_load_is_finished_without_another(land, shown, bigquery):
    bigquery.limits.plan(
        "^INSERT INTO balance_control.process_h", "quotaExceeded", "Quota exceeded"
    )
    assert (land("id\n1\n").code, shown()) == (2, None)
    assert (land("id\n1\n").code, shown()) == (0, [["1"]])
    assert len([job for job in bigquery.jobs if job.startswith("lz_load_")]) == 1


def test_the_landing_account_needs_no_delete_and_makes_no_dataset(
    lz, project, land, shown, bigquery, cloud_storage
):
    project(labels={"team": "data"})
    cloud_storage.denied = {"storage.objects.delete", "storage.buckets.get"}
    bigquery.denied = {"bigquery.datasets.create"}
    arguments = "id\n1\n", "--kind", "additive"
    assert "the dataset landing_parts is missing" in land(*arguments).stderr
    for dataset in ("landing", "landing_parts", "balance_control", "lz"):
        bigquery.warehouse.run(f"CREATE SCHEMA {dataset}")
    assert (land(*arguments).code, shown()) == (0, [["1"]])
    assert lz("query", "CREATE SCHEMA IF NOT EXISTS lz; SELECT 1").code == 0
    own = [job.resource for name, job in bigquery.jobs.items() if name.startswith("lz_")]
    assert {str(job["configuration"]["labels"]) for job in own} == {
        "{'tool': 'lz', 'team': 'data'}"
    }
    (parts,) = bigquery.warehouse.tables("landing_parts")
    with bigquery.warehouse.session() as session:
        entry = session.catalog.table((parts.name.dataset, parts.name.name))
    assert (entry.partition_column, entry.cluster) == ("lz_business_date", ("lz_snapshot",))
    refused = lz("retain", "--days", "0", "--apply")
    assert refused.code and "storage.objects.delete" in refused.stdout + refused.stderr


def test_a_script_keeps_its_error_codes_and_loads_around_a_malformed_record(
    lz, project, bigquery, tmp_path
):
    (tmp_path / "in.txt").write_text("1|a\nbad\n3|c\n")
    (tmp_path / "job.btq").write_text(
        "DROP TABLE sales.t;\n.IF ERRORCODE <> 3807 THEN .QUIT 9\n"
        "CREATE TABLE sales.t (id INTEGER, name VARCHAR(3), day DATE DEFAULT CURRENT_DATE);\n"
        "REPLACE VIEW sales.v AS SELECT id, day FROM sales.t WHERE day = CURRENT_DATE;\n"
        "REPLACE MACRO sales.m AS (SELECT id, day, CURRENT_DATE - 1 FROM sales.v ORDER BY 1;);\n"
        ".IMPORT VARTEXT '|' FILE = in.txt\n.REPEAT *\n"
        "USING (id VARCHAR(3), name VARCHAR(3)) "
        "INSERT INTO sales.t (id, name) VALUES (:id, :name);\n"
        "SELECT 1 / 0;\nEXEC sales.m;\n.QUIT\n"
    )
    cloud, local = (
        lz("run", "job.btq", "--date", "2020-02-29", "--json", "--target", target)
        for target in ("gcp", "local")
    )
    assert cloud.json["results"][0]["rows"] == [[id, "2020-02-29", "2020-02-28"] for id in "13"]
    assert (cloud.code, cloud.json["results"]) == (local.code, local.json["results"])
    assert "job.btq, line 9: Failure 2618: division by zero" in cloud.stderr
    assert analyzer_problems(bigquery.statements) == []


def test_the_cap_on_bytes_and_a_dry_run(lz, project, bigquery):
    bigquery.warehouse.run("CREATE TABLE d.t (a INT64)")
    project(maximum_bytes_billed="1 MB")
    capped = lz("query", "SELECT a FROM d.t")
    assert (capped.code, "raise maximum_bytes_billed" in capped.stderr) == (2, True)
    assert lz("query", "SELECT a FROM d.t", "--dry-run", "--json").json == {"bytes": 10 << 20}
    assert lz("query", "SELECT b FROM d.t", "--dry-run").code == 1
    assert "give --target gcp" in lz("query", "SELECT 1", "--dry-run", "--target", "local").stderr


def test_a_wrong_target_is_named(lz, project, land, bigquery, monkeypatch):
    project(bucket="no-such-bucket")
    assert "there is no such bucket" in land("id\n1\n").stderr
    project(bucket="gs://bucket/folder")
    assert "targets.gcp.bucket: expected a bucket's name" in lz("status").stderr
    project()
    bigquery.warehouse.run("CREATE SCHEMA far")
    bigquery.elsewhere["far"] = "asia-east1"
    assert "far is in asia-east1" in lz("query", "CREATE TABLE far.t (a INT64)").stderr
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", "")
    assert "BIGQUERY_EMULATOR_HOST is empty" in lz("status").stderr


def test_the_target_is_the_options_then_the_variables(lz, monkeypatch):
    assert "needs `targets.gcp`" in lz("retain", "--target", "gcp", "release", "x").stderr
    assert lz("query", "SELECT 1").code == 0
    monkeypatch.setenv("LZ_TARGET", "aws")
    assert "LZ_TARGET is 'aws'" in lz("query", "SELECT 1").stderr
    assert lz("query", "SELECT 1", "--target", "local").code == 0


def test_racing_landings_of_one_file_load_it_once(gcp, project, shown, lz, tmp_path):
    (tmp_path / "f.csv").write_text("id\n1\n")

    def land(_):
        workspace = Workspace(tmp_path / ".lz", gcp=gcp)
        request = LandingRequest("f", dt.date(2025, 1, 1))
        return land_named(
            workspace, NamedFiles([tmp_path / "f.csv"], RecordLayout(None, csv_format())), request
        ).snapshot

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(land, range(3)))) == 1
    assert (shown(), lz("verify").code) == ([["1"]], 0)
