"""One tool's run of the comparison benchmark. It prints the number of changed rows.

Each tool imports only what it needs, so that the others' libraries are not in its cost.
"""

from __future__ import annotations

import contextlib
import io
import json
import sys
from pathlib import Path

KEYS = ("l_orderkey", "l_linenumber")
# lz gives its join this share of its memory. So limited, the bare join peaks about where lz does.
DUCKDB_SHARE = 0.78


def bare(left: str, right: str, memory: int) -> int:
    import duckdb

    connection = duckdb.connect(config={"temp_directory": f"{left}.spill"})
    connection.execute("SET enable_progress_bar = false")
    if memory:
        connection.execute(f"SET memory_limit = '{int(memory * DUCKDB_SHARE)}MiB'")
    names = connection.read_parquet(left).columns
    same_key = " AND ".join(f"l.{key} = r.{key}" for key in KEYS)
    differs = " OR ".join(f"l.{name} IS DISTINCT FROM r.{name}" for name in names)
    query = f"SELECT count(*) FROM '{left}' l FULL JOIN '{right}' r ON {same_key} WHERE {differs}"
    return int(connection.execute(query).fetchall()[0][0])


def lz(left: str, right: str, memory: int) -> int:
    from lz.cli.app import app

    folder = Path(left).parent
    words = ["compare", left, right, "--key", ",".join(KEYS), f"--memory={memory}", "--json"]
    words += [f"--workspace={folder / 'lz'}", f"--report={folder / 'report.html'}"]
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        app(words)
    return int(json.loads(output.getvalue())["rows"]["changed"])


def datacompy(left: str, right: str, memory: int) -> int:
    import polars
    from datacompy import PolarsCompare

    found = PolarsCompare(polars.read_parquet(left), polars.read_parquet(right), list(KEYS))
    return int(len(found.intersect_rows) - found.count_matching_rows())


def reladiff(left: str, right: str, memory: int) -> int:
    import duckdb
    from reladiff import connect_to_table, diff_tables

    database = f"{left}.duckdb"
    with duckdb.connect(database) as connection:
        connection.execute(f"CREATE VIEW l AS FROM '{left}'; CREATE VIEW r AS FROM '{right}'")
        others = tuple(name for name in connection.table("l").columns if name not in KEYS)
    source = {"driver": "duckdb", "filepath": database}
    tables = [connect_to_table(source, name, KEYS, extra_columns=others) for name in "lr"]
    return sum(sign == "+" for sign, _ in diff_tables(*tables))


def write_copies(source: str, folder: str, planted: int) -> int:
    import duckdb

    duckdb.execute("SET enable_progress_bar = false")
    key = ", ".join(KEYS)
    rows = f"(SELECT *, row_number() OVER (ORDER BY hash({key})) AS n FROM '{source}')"
    limits = {"left": 0, "right": planted, "unlike": sys.maxsize}
    for name, changed in limits.items():
        duckdb.execute(f"""
            COPY (SELECT * EXCLUDE (n) REPLACE (
                      if(n <= {changed} AND n % 2 = 0, l_comment || ' ', l_comment) AS l_comment,
                      if(n <= {changed} AND n % 2 = 1, l_tax + 0.01, l_tax)::DECIMAL(15,2) AS l_tax)
                  FROM {rows} ORDER BY hash({key}, '{name}'))
            TO '{Path(folder, name)}.parquet'""")
    return planted


if __name__ == "__main__":
    tools = {tool.__name__: tool for tool in (bare, lz, datacompy, reladiff, write_copies)}
    tool_name, first, second, number = sys.argv[1:]
    print(tools[tool_name](first, second, int(number)))
