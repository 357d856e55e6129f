"""A landing, a query and `lz status` with many snapshots stored, beside the same with one.

python -m benchmarks.many_snapshots --snapshots 10000 --feeds 1
"""

from __future__ import annotations

import argparse
import datetime as dt
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Cost, measure, measure_module, print_costs

FIRST_DAY = dt.date(1990, 1, 1)
ROWS = "id,amount\n1,2.50\n"
RECORDED_AT_ONCE = 1000


def fill(folder: Path, snapshots: int, feeds: int) -> None:
    """Copy one landed snapshot to many dates, which is far quicker than landing each."""
    from balance_control.events import Run
    from landing_zone.manifest import commit, schema_id_of
    from landing_zone.request import LandingRequest
    from lz_core.layouts import RecordLayout, csv_format
    from pipelines.landing.land import NamedFiles, land_named
    from pipelines.landing.landed import ledger_process
    from pipelines.landing.view import parts_table
    from pipelines.workspace import Workspace

    workspace, source, layout = (
        Workspace(folder),
        folder / "in.csv",
        RecordLayout(None, csv_format()),
    )
    for feed in (f"feed_{number}" for number in range(feeds)):
        landed = land_named(
            workspace, NamedFiles([source], layout), LandingRequest(feed, FIRST_DAY)
        )
        part, paths, processes = Path(landed.parquet_uris[0]), [], []
        for number in range(1, snapshots // feeds):
            day = FIRST_DAY + dt.timedelta(days=number)
            name = landed.snapshot.replace(str(FIRST_DAY), str(day))
            copy = replace(landed.manifest, snapshot=name, business_date=day)
            processes.append(ledger_process(commit(landed.store, copy)))
            paths.append(str(part).replace(f"dt={FIRST_DAY}", f"dt={day}"))
            shutil.copytree(part.parent, Path(paths[-1]).parent)
        table = parts_table(feed, schema_id_of(landed.snapshot))
        workspace.warehouse.add_parquet(table, landed.fields, paths, "copies")
        for start in range(0, len(processes), RECORDED_AT_ONCE):
            workspace.ledger.record(Run("land"), processes[start : start + RECORDED_AT_ONCE])


def costs_with(snapshots: int, feeds: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.csv")
        source.write_text(ROWS)
        counts = f"--snapshots={snapshots}", f"--feeds={feeds}"
        measure_module("benchmarks.many_snapshots", *counts, f"--fill={folder}")
        commands = {
            "land": [str(source), "--feed=feed_0", "--date=2025-01-31"],
            "status": [],
            "query": ["SELECT COUNT(*) FROM landing.feed_0"],
            "retain": [],
        }
        lz = Path(sys.executable).with_name("lz")
        return {
            f"lz {name}, {snapshots:,} stored": measure([lz, name, *rest, f"--workspace={folder}"])
            for name, rest in commands.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snapshots", type=int, default=10_000)
    parser.add_argument("--feeds", type=int, default=1, help="among which they are divided")
    parser.add_argument("--fill", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        fill(options.fill, options.snapshots, options.feeds)
    else:
        print_costs(costs_with(1, 1) | costs_with(options.snapshots, options.feeds))


if __name__ == "__main__":
    main()
