"""Convert a generated estate, beside stock sqlglot's untyped transpile of its statements.

python -m benchmarks.converting [--lines N] [--growth FACTOR]

Both run as child processes and write their output. The estate is then converted again at
FACTOR times the size, to show how the cost grows.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from itertools import count
from pathlib import Path

from benchmarks.harness import LINEITEM_DDL, Cost, measure, print_costs

STATEMENTS = (
    """SELECT l_returnflag, l_linestatus, SUM(l_quantity) AS sum_qty,
  SUM(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge, AVG(l_discount), COUNT(*)
FROM {table}
WHERE l_shipdate <= DATE '1998-12-01' - {n}
GROUP BY l_returnflag, l_linestatus
ORDER BY 1, 2""",
    """SELECT a.l_orderkey, TRIM(a.l_shipmode) || '/' || SUBSTR(a.l_comment, 1, 5) AS label,
  CASE WHEN a.l_quantity > {n} THEN a.l_extendedprice / a.l_quantity ELSE 0 END AS unit
FROM {table} a
JOIN {other} b ON a.l_orderkey = b.l_orderkey AND a.l_shipmode = b.l_shipmode
WHERE a.l_shipinstruct IN ('NONE', 'COLLECT COD') AND b.l_comment LIKE '%late%'
QUALIFY ROW_NUMBER() OVER (PARTITION BY a.l_orderkey ORDER BY a.l_shipdate DESC) = 1""",
    "INSERT INTO {table}\nSELECT * FROM {other}_v WHERE l_partkey = {n}",
    "UPDATE {table}\nSET l_tax = l_tax * 1.05, l_shipmode = 'AIR'\nWHERE l_suppkey = {n}",
    "DELETE FROM {table}\nWHERE l_orderkey IN (SELECT l_partkey FROM {other} WHERE l_tax > {n})",
)
VIEW = "CREATE VIEW {table}_v AS\nSELECT * FROM {table} WHERE l_quantity > 0"
STATEMENTS_IN_A_JOB = 20
JOBS_FOR_A_WRAPPER = 5
CHECK = ".IF ERRORCODE <> 0 THEN .QUIT 8"

_LZ = "from lz.cli.app import main; main()"
_PEER = """
import json, sys, sqlglot
with open(sys.argv[1]) as statements, open(sys.argv[2], "w") as out:
    for statement in json.load(statements):
        out.write(sqlglot.transpile(statement, read="teradata", write="bigquery", pretty=True)[0])
"""


def write_estate(folder: Path, wanted_lines: int) -> list[str]:
    """Each job has a table and a view of its own, so the catalog grows with the estate."""
    folder.mkdir()
    lines, every = 0, []
    for job in count():
        names = {"table": f"dw.items_{job}", "other": f"dw.items_{job // 2}"}
        definitions = [LINEITEM_DDL.replace("lineitem", names["table"]).rstrip(";\n")]
        definitions.append(VIEW.format(**names))
        statements = [
            STATEMENTS[n % len(STATEMENTS)].format(n=job * STATEMENTS_IN_A_JOB + n, **names)
            for n in range(STATEMENTS_IN_A_JOB)
        ]
        body = "".join(f"{statement};\n{CHECK}\n" for statement in statements)
        script = f".LOGON prod/etl,secret\n{body}.QUIT 0\n"
        files = {f"{job}.ddl": "".join(f"{each};\n" for each in definitions)}
        if job % JOBS_FOR_A_WRAPPER:
            files[f"job_{job}.btq"] = script
        else:
            files[f"job_{job}.sh"] = f"#!/bin/sh\nbteq <<EOF > $LOG\n{script}EOF\nexit $?\n"
        for name, text in files.items():
            (folder / name).write_text(text)
            lines += text.count("\n")
        every += definitions + statements
        if lines >= wanted_lines:
            break
    return every


def convert(source: Path) -> Cost:
    cost = measure(
        [sys.executable, "-c", _LZ, "convert", source, "--out", f"{source}-out", "--json"]
    )
    statuses = {file["status"] for file in json.loads(cost.output)["files"]}
    if statuses != {"converted"}:
        raise SystemExit(f"the files' statuses are {statuses}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--growth", type=int, default=10, help="1 leaves the larger estate out")
    arguments = parser.parse_args()
    lines, growth = arguments.lines, arguments.growth
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        statements = write_estate(folder / "estate", lines)
        (folder / "all.json").write_text(json.dumps(statements))
        ours = convert(folder / "estate")
        peer = measure([sys.executable, "-c", _PEER, folder / "all.json", folder / "peer.sql"])
        costs = {f"lz, {lines:,} lines": ours, f"sqlglot, {len(statements):,} statements": peer}
        if growth > 1:
            write_estate(folder / "larger", lines * growth)
            costs[f"lz, {lines * growth:,} lines"] = larger = convert(folder / "larger")
    print_costs(costs)
    print(f"lz takes {ours.cpu_seconds / peer.cpu_seconds:.2f} times sqlglot's CPU")
    if growth > 1:
        ratio = larger.cpu_seconds / ours.cpu_seconds
        print(f"{growth} times the lines take {ratio:.1f} times the CPU")


if __name__ == "__main__":
    main()
