"""Apply a full snapshot with 1% changed to an SCD2 table, beside hand-written DuckDB SQL.

    python -m benchmarks.scd2 --rows 1000000

Both sides read the same landed Parquet, and open, change and close a database file that holds
the first day. Each is timed in this process, after its imports, on a fresh copy of that file.
"""

from __future__ import annotations

import argparse
import datetime as dt
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from balance_control.events import Run
from landing_zone.request import LandingRequest
from lz_core.layouts import Parquet, RecordLayout
from lz_core.names import TableName
from pipelines.landing.land import NamedFiles, land_named
from pipelines.landing.store import snapshot_store
from pipelines.models.apply import apply_model
from pipelines.models.task import Task
from pipelines.project.models import Model
from pipelines.workspace import Workspace

DAYS = (dt.date(2025, 1, 1), dt.date(2025, 1, 2))
ATTRIBUTES = ("name", "address", "nation", "phone", "balance", "segment", "opened", "remark")
COLUMNS = ", ".join(("id", *ATTRIBUTES))
CUSTOMERS = """
SELECT
  id, 'Customer ' || id AS name, md5(id::VARCHAR) AS address, id % 25 AS nation,
  (hash(id) % 10000000000)::VARCHAR AS phone,
  ((hash(id) % 1000000) / 100 + (id % 100 = 0 AND {second})::INT)::DECIMAL(15, 2) AS balance,
  ['HOME', 'AUTO', 'TOOLS', 'FOOD'][id % 4 + 1] AS segment,
  DATE '2000-01-01' + (id % 9000)::INT AS opened,
  CASE WHEN id % 7 > 0 THEN sha1(id::VARCHAR) END AS remark
FROM range({rows}) AS t(id) ORDER BY hash(id, {second})
"""
BY_HAND = f"""
BEGIN;
CREATE TEMP TABLE changes AS
SELECT coalesce(s.id, t.id) AS id, {", ".join(f"s.{name}" for name in ATTRIBUTES)},
  s.id IS NULL AS is_deleted
FROM read_parquet($files, hive_partitioning = false) AS s
FULL JOIN (FROM customers WHERE valid_to IS NULL) AS t ON s.id = t.id
WHERE s.id IS NULL OR t.id IS NULL
  OR {" OR ".join(f"s.{name} IS DISTINCT FROM t.{name}" for name in ATTRIBUTES)};
UPDATE customers SET valid_to = $day WHERE valid_to IS NULL AND id IN (SELECT id FROM changes);
INSERT INTO customers SELECT {COLUMNS}, $day, NULL FROM changes WHERE NOT is_deleted;
COMMIT;
"""
SUMMARY = "SELECT COUNT(*), COUNT(valid_to), SUM(balance) FROM"


def land(workspace: Workspace, day: dt.date, rows: int, source: Path) -> list[str]:
    duckdb.sql(CUSTOMERS.format(rows=rows, second=day == DAYS[1])).write_parquet(str(source))
    request = LandingRequest("customers", day)
    landed = land_named(workspace, NamedFiles([source], RecordLayout(None, Parquet())), request)
    return [snapshot_store(workspace).uri(part.key) for part in landed.manifest.parts]


def with_lz(folder: Path, day: dt.date) -> None:
    model = Model(pattern="scd2", feed="customers", key=("id",))
    task = Task(TableName("dw", "customers"), model, day)
    if error := apply_model(Workspace(folder), task, Run("apply")).error:
        raise SystemExit(error)


def by_hand(folder: Path, day: dt.date, files: list[str]) -> None:
    with duckdb.connect(folder / "hand.duckdb") as database:
        database.execute(BY_HAND.replace("$files", str(files)).replace("$day", f"DATE '{day}'"))


def timed(work: Callable[[], None]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def prepare(folder: Path, rows: int) -> list[str]:
    """Both days landed and the first applied. Gives the second day's files."""
    workspace = Workspace(folder / "start")
    first, second = (land(workspace, day, rows, folder / "source.parquet") for day in DAYS)
    with_lz(workspace.folder, DAYS[0])
    with duckdb.connect(workspace.folder / "hand.duckdb") as database:
        database.execute(
            f"CREATE TABLE customers AS SELECT {COLUMNS}, DATE '{DAYS[0]}' AS valid_from, "
            f"NULL::DATE AS valid_to FROM read_parquet({first}, hive_partitioning = false)"
        )
    return second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as name:
        files = prepare(Path(name), options.rows)
        for number in range(options.repeats):
            copy = shutil.copytree(Path(name, "start"), Path(name, str(number)))
            theirs.append(timed(lambda: by_hand(copy, DAYS[1], files)))  # noqa: B023
            ours.append(timed(lambda: with_lz(copy, DAYS[1])))  # noqa: B023
            with duckdb.connect(copy / "hand.duckdb") as database:
                expected = database.sql(f"{SUMMARY} customers").fetchall()
            if Workspace(copy).warehouse.run(f"{SUMMARY} dw.customers")[0].rows != expected:
                raise SystemExit("the two tables differ")
            shutil.rmtree(copy)
    print(f"{expected[0][0]:,} versions, {expected[0][1]:,} closed; medians of {options.repeats}")
    for index, measure in enumerate(("wall", "CPU")):
        lz, hand = (statistics.median(each[index] for each in side) for side in (ours, theirs))
        print(f"{measure:4}  lz {lz:.2f} s   by hand {hand:.2f} s   ratio {lz / hand:.2f}")


if __name__ == "__main__":
    main()
