"""The Python of release 0.1.0's manual, with the imports that it gave."""

from datetime import date
from pathlib import Path

import pandas as pd

from balance_control.compare.options import CompareOptions
from converters.lineage.googlesql import add_googlesql
from converters.lineage.order import run_order
from landing_zone.request import LandingRequest
from lz_core.row_encoding import checksum_sql
from pipelines.capture.frames import land_frame
from pipelines.comparison.compare import compare
from pipelines.conversion.lineage import lineage_of_project
from pipelines.landing.schema_file import read_schema
from pipelines.project.file import read_project
from pipelines.validation.cutover import cutover
from pipelines.validation.origins import Origins
from pipelines.validation.validate import validate
from pipelines.workspace import Workspace

PROJECT = """
name: shop
jobs: [mart.btq]
compare:
  landing.prices: {expected: orders.csv, key: id, wave: finance}
cutover: {days: 1}
"""


def test_a_frame_lands_and_is_compared_validated_and_judged(lz):
    Path("lz.yaml").write_text(PROJECT.replace("jobs: [mart.btq]", ""))
    Path("orders.csv").write_text("id,n\n1,5\n")
    frame, day = pd.DataFrame({"id": [1], "n": [5]}), date(2025, 1, 31)
    workspace, project = Workspace(Path(".lz")), read_project(Path("lz.yaml"))
    assert land_frame(workspace, frame, LandingRequest("prices", day)).rows == 1
    found = compare(workspace, Path("orders.csv"), frame, CompareOptions(keys=("id",)))
    assert found.equal and "verdict" in set(found.to_pandas()["kind"])
    report = validate(Origins(workspace, project, day)).report
    assert report.passed and "landing.prices" in set(report.to_pandas()["table"])
    assert cutover(workspace, project, day, wave="finance").passed
    assert not cutover(workspace, project, wave="finance").passed  # no date has run since


def test_googlesql_joins_a_projects_lineage(lz):
    Path("lz.yaml").write_text(PROJECT)
    Path("mart.btq").write_text("CREATE TABLE mart.customer_value (spend INTEGER);")
    project = read_project(Path("lz.yaml"))
    lineage = lineage_of_project(Workspace(project.workspace_folder), project)
    add_googlesql(lineage, "CREATE VIEW mart.best AS SELECT spend FROM mart.customer_value", "best")
    assert [place.job for place in lineage.writers("mart.best", "spend")] == ["best"]
    assert run_order(lineage) == ["mart.btq", "best"]
    assert "spend" in checksum_sql(read_schema(Path("mart.btq"), project.site))
