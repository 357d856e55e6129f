import runpy
import shutil
import sys
from importlib.resources import files

import pytest
import yaml

from converters.lineage.order import footprints
from lz_core.names import TableName
from pipelines.conversion.lineage import lineage_of_project
from pipelines.models.project_models import list_models
from pipelines.project.file import Project, read_project


@pytest.fixture
def advance(tmp_path, monkeypatch):
    """Copy the shop example here, and give the function that plays its source system."""
    pytest.importorskip("sqlalchemy")
    shutil.copytree(files("lz.examples") / "shop", tmp_path, dirs_exist_ok=True)

    def call(day):
        monkeypatch.setattr(sys, "argv", ["advance.py", day])
        runpy.run_path(str(tmp_path / "advance.py"))

    return call


def test_the_shop_goes_from_a_control_table_to_a_vault_and_a_star(
    advance, lz, rows, workspace, tmp_path
):
    for day in ("2025-06-02", "2025-06-03", "2025-06-04"):
        advance(day)
        outcome = lz("migrate", "--date", day)
        assert outcome.code == 0, outcome.stdout + outcome.stderr
    assert rows("SELECT id, city, tier, valid_from, valid_to FROM warehouse.customers") == (
        "1,Bath,gold,3,- 1,Leeds,-,2,3 2,York,-,2,- 3,-,-,2,4"
    )
    vault = "vault.hub_customer AS h JOIN vault.sat_customer AS s USING (customer_hk)"
    assert rows(f"SELECT h.id, s.load_date, s.tier, load_deleted FROM {vault}") == (
        "1,2,-,False 1,3,gold,False 2,2,-,False 3,2,-,False 3,4,-,True"
    )
    linked = (
        "vault.link_order_customer JOIN vault.hub_order AS o USING (order_hk) "
        "JOIN vault.hub_customer AS c USING (customer_hk)"
    )
    assert rows(f"SELECT o.id, c.id FROM {linked}") == "10,1 11,2 12,1"
    star = "star.fact_sales JOIN star.dim_customer USING (customer_sk)"
    sales = f"SELECT city, CAST(SUM(amount) AS STRING) FROM {star} GROUP BY city"
    assert rows(sales) == "Bath,15 Leeds,27"
    described = workspace.warehouse.describe(TableName("star", "dim_customer")).description
    assert described.startswith("People who have an account\nOwner: Customer care\n")

    assert (
        lz("model", "run", "star.fact_sales", "--date", "2025-06-04", "--json").json["models"][0][
            "applied"
        ]
        == []
    )
    lz("model", "sql", "star.fact_sales", "--out", "sql")
    assert lz("query", "--", (tmp_path / "sql" / "star.fact_sales.sql").read_text()).code == 0
    assert rows(sales) == "Bath,15 Leeds,27"

    lineage = lineage_of_project(workspace, read_project(tmp_path / "lz.yaml"))
    hops = lineage.upstream(lineage.find("star.fact_sales.amount"))
    assert ("landing.order_lines", "unit_price") in {
        (h.item.node.name, h.item.column) for h in hops
    }
    assert not lineage.gaps


def test_proposals_follow_foreign_keys_and_the_projects_rules(advance, lz, tmp_path):
    advance("2025-06-02")
    vault = yaml.safe_load(lz("model", "propose").stdout)
    assert len(Project.model_validate(vault).models) == 9
    assert vault["models"]["vault.link_orders"]["references"] == {
        "orders": {"columns": ["id"]},
        "customers": {"columns": ["customer_id"]},
    }
    rules = lz("model", "propose", "--show-rules").stdout
    own = "  star:\n    - {why: ours, when: {name: ord*s}, make: {'mart.{feed}': fact}}\n"
    (tmp_path / "model_rules.yaml").write_text(rules.replace("  star:\n", own))
    star = lz("model", "propose", "--style", "star", "--json").json["models"]
    assert star["mart.orders"]["references"] == {
        "customers": {
            "model": "star.dim_customers",
            "columns": ["customer_id"],
            "as_of": "ordered_on",
        }
    }


def test_models_run_before_the_jobs_or_after_those_that_they_read(lz, tmp_path, rows, workspace):
    (tmp_path / "f.csv").write_text("id\n1\n2\n")
    (tmp_path / "job.sql").write_text(
        "CREATE TABLE core.counted AS (SELECT COUNT(*) AS n FROM dw.early) WITH DATA;"
    )
    (tmp_path / "lz.yaml").write_text(
        "feeds: {f: {file: f.csv, quiet_seconds: 0, into: dw.early}}\njobs: [job.sql]\n"
        "models: {dw.late: {pattern: append, select: SELECT n FROM core.counted}}\n"
    )
    for _ in range(2):
        outcome = lz("migrate", "--date", "2025-01-01")
        assert outcome.code == 0, outcome.stdout
        assert rows("SELECT * FROM dw.late") == "2,1"
    assert "ran earlier" in outcome.stdout
    found = footprints(lineage_of_project(workspace, read_project(tmp_path / "lz.yaml")))
    assert {node.name for node in found["model dw.late"].reads} == {"core.counted"}


def test_a_mistaken_model_fails_alone_and_stops_its_readers(lz, tmp_path, workspace):
    (tmp_path / "lz.yaml").write_text(
        "models:\n  dw.a: {pattern: append, select: SELECT * FROM dw.a}\n"
        "  dw.b: {pattern: append, select: 'SELECT 1; DROP TABLE dw.c'}\n"
        "  dw.c: {pattern: append, select: SELECT * FROM dw.b}\n"
        "  dw.d: {pattern: append, feed: misspelled}\n"
    )
    assert list(list_models(workspace, read_project(tmp_path / "lz.yaml")).models) == ["dw.c"]
    outcome = lz("model", "run", "--json")
    assert outcome.code == 2
    assert {each["table"]: each["error"] for each in outcome.json["models"]} == {
        "dw.a": "it reads itself: dw.a -> dw.a",
        "dw.b": "select must be one SELECT",
        "dw.d": "the project has no feed misspelled, and none has landed",
        "dw.c": "not applied, since dw.b failed",
    }


def test_retention_waits_for_a_model_that_has_never_run(land, lz, tmp_path):
    land(1, "id 1", "--kind", "delta")
    (tmp_path / "lz.yaml").write_text("models: {dw.t: {pattern: merge, feed: f, key: id}}")
    assert "dw.t has yet to apply it" in lz("retain").stdout


def test_a_files_key_is_found_in_its_ddl(tmp_path, workspace):
    (tmp_path / "f.sql").write_text("CREATE TABLE f (Id INT, v INT) UNIQUE PRIMARY INDEX (Id);")
    (tmp_path / "lz.yaml").write_text("feeds: {f: {file: f.csv, schema: f.sql, history: false}}")
    model = list_models(workspace, read_project(tmp_path / "lz.yaml")).models["warehouse.f"]
    assert (model.pattern, model.key) == ("merge", ("id",))


def test_a_model_is_made_in_a_new_dataset_on_bigquery(land, lz, tmp_path, gcp_yaml, monkeypatch):
    (tmp_path / "lz.yaml").write_text(
        gcp_yaml + "models: {dw.t: {pattern: merge, feed: f, key: id}}"
    )
    monkeypatch.setenv("LZ_TARGET", "gcp")
    land(1, "id,v 1,a 2,")
    outcome = lz("model", "run")
    assert outcome.code == 0, outcome.stderr
    found = lz("query", "SELECT id, v FROM dw.t ORDER BY id", "--json").json
    assert found["rows"] == [["1", "a"], ["2", None]]
