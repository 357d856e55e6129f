import pytest

PROJECT = """
feeds:
  orders: {file: "in/{date}/orders.csv", schema: orders.sql}
jobs:
  - script: mart.btq
    variables: {DB: mart}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "lz.yaml").write_text(PROJECT)
    (tmp_path / "orders.sql").write_text("CREATE TABLE orders (id INTEGER, amount INTEGER);")
    (tmp_path / "mart.btq").write_text(
        "INSERT INTO ${DB}.takings (total)\nSELECT SUM(amount) FROM landing.orders WHERE id > 0;"
    )


def test_a_project_from_feed_to_mart(lz, project):
    assert lz("lineage", "--of", "takings.total", "--upstream").stdout.splitlines() == [
        "mart.takings.total",
        "Written at mart.btq:2",
        "",
        "Comes from:",
        "  <- landing.orders.amount  (aggregated, insert at mart.btq:2)",
        "    <- file orders.csv:amount  (copied, insert at lz.yaml (feed orders))",
        "  <- landing.orders.id  (filtered, insert at mart.btq:1)",
        "    <- file orders.csv:id  (copied, insert at lz.yaml (feed orders))",
    ]


def test_what_breaks_as_json(lz, project):
    found = lz("lineage", "--of", "orders.csv:amount", "--downstream", "--json").json
    assert [(hop["node"], hop["column"], hop["depth"]) for hop in found["downstream"]] == [
        ("landing.orders", "amount", 1),
        ("mart.takings", "total", 2),
    ]
    assert found["affected_jobs"] == ["mart.btq"]


def test_the_whole_graph_of_a_script(lz, project):
    (statement,) = lz("lineage", "mart.btq", "--var", "DB=x", "--json").json["statements"]
    assert (statement["target"], statement["reads"]) == ("x.takings", ["landing.orders"])
    assert "x.takings  insert  mart.btq:1" in lz("lineage", "mart.btq", "--var", "DB=x").stdout


def test_an_unknown_name(lz, project):
    outcome = lz("lineage", "--of", "mart.taking")
    assert (outcome.code, "did you mean mart.takings?" in outcome.stderr) == (2, True)


def test_the_feeds_of_a_control_table(lz, tmp_path):
    (tmp_path / "lz.yaml").write_text("feed_tables:\n  - file: feeds.csv\n")
    (tmp_path / "feeds.csv").write_text("feed,file\nrates,in/rates.csv\nbroken,\n")
    found = lz("lineage", "--of", "landing.rates", "--json").json
    assert [hop["node"] for hop in found["upstream"]] == ["rates.csv"]
    assert [gap["job"] for gap in found["gaps"]] == ["feed broken"]
