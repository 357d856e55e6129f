from pathlib import Path

PROJECT = """names:
  default_database: PRD_STAGE
  databases: {PRD_STAGE: staging, PRD_SALES: acme-dwh.sales}
"""


def test_mapped_tables_keep_their_types_from_run_to_run(lz):
    Path("lz.yaml").write_text(PROJECT)
    Path("a.btq").write_text(
        "CT PRD_SALES.o (a INT, b INT);\nINS prd_sales.o (7, 2);\nCT t (a FLOAT);"
    )
    Path("b.btq").write_text("INS t SEL a / b FROM Prd_Sales.o;")
    assert [lz("run", script).code for script in ("a.btq", "b.btq")] == [0, 0]
    assert lz("query", "SELECT a = 3 FROM staging.t", "--json").json["rows"] == [["true"]]
    lz("convert", "a.btq", "b.btq", "--out", "out")
    assert "FROM `acme-dwh`.sales.o" in Path("out/b.sql").read_text()


def test_datasets_that_the_embedded_warehouse_would_merge_are_refused(lz):
    Path("lz.yaml").write_text("names: {databases: {EU: acme-eu.sales, US: acme-us.sales}}")
    Path("a.btq").write_text("CT eu.t (a INT);")
    assert lz("convert", "a.btq", "--out", "out").code == 0
    for outcome in (lz("run", "a.btq"), lz("exec", "out/a.sql")):
        assert outcome.code == 125
        assert "acme-eu.sales and acme-us.sales would be one dataset" in outcome.stderr
