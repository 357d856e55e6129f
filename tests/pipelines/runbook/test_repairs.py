"""Generated projects that fail or are killed anywhere end as their clean runs do.

LZ_TEST_ESTATES sets how many are tried.
"""

import itertools
import os
import random
import re
import shlex
from contextlib import suppress
from pathlib import Path

import pytest

from lz_warehouse.embedded.storage.connection import Connection
from pipelines.workspace import Workspace
from tests.pipelines.killing import Killed

DAYS = ("2025-01-01", "2025-01-02")
SETUP = [
    "CREATE MULTISET TABLE s.bal (v BIGINT);",
    "INSERT INTO s.bal VALUES (1);",
    "CREATE MULTISET TABLE s.hist (k INTEGER, v BIGINT);",
    "CREATE MULTISET TABLE s.stg (v BIGINT);",
    "CREATE MULTISET TABLE s.ids (id INTEGER GENERATED ALWAYS AS IDENTITY, v BIGINT);",
    "CREATE MULTISET TABLE s.copy (v BIGINT);",
    "CREATE VIEW s.seen AS SELECT v FROM s.bal;",
    "CREATE PROCEDURE s.bump(IN n INTEGER) BEGIN UPDATE s.bal SET v = v + :n; END;",
]
# In each, # is the job's number and @ a figure that may be mistyped.
SORTS = {
    "update": ["UPDATE s.bal SET v = 2 * v + @;", "UPDATE s.bal SET v = v + 1;"],
    "append": ["INSERT INTO s.hist SELECT @, SUM(v) FROM s.seen;", "INS s.hist (#, NULL);"],
    "stage": ["INSERT INTO s.stg SELECT v + @ FROM landing.feed WHERE lz_business_date = DATE;"],
    "consume": ["INSERT INTO s.hist SELECT @, v FROM s.stg;", "DELETE FROM s.stg;"],
    "swap": [
        "CREATE MULTISET TABLE s.new# AS (SELECT v + @ AS v FROM s.bal) WITH DATA;",
        "INSERT INTO s.new# SELECT v FROM s.copy;",
        "DROP TABLE s.copy;",
        "RENAME TABLE s.new# TO s.copy;",
    ],
    "view": [
        "INS s.hist SELECT #, v FROM s.seen;",
        "REPLACE VIEW s.seen AS SEL v + @ v FROM s.bal;",
    ],
    "call": ["CALL s.bump(@);", "CALL s.bump(1);"],
    "identity": ["INS s.ids (v) VALUES (@);", "DELETE FROM s.ids;", "INS s.ids (v) VALUES (@);"],
    "transaction": ["BT;", "UPDATE s.bal SET v = 3 * v;", "INS s.hist (@, 0);", "ET;"],
    "export": [".EXPORT REPORT FILE = out.txt\nSEL v + @ AS v FROM s.bal;\n.EXPORT RESET"] * 2,
    "import": [
        ".IMPORT VARTEXT ',' FILE = in.txt\n.REPEAT *\n"
        "USING (v VARCHAR(5)) INSERT INTO s.stg VALUES (CAST(:v AS INTEGER) + @);",
        "UPDATE s.stg SET v = v + 1;",
    ],
    "shell": ["UPDATE s.bal SET v = v + @;", ".OS echo sent >> os#_${DAY}.txt"],
    "multiload": [
        ".LOGTABLE s.lg#;\n.BEGIN IMPORT MLOAD TABLES s.hist;\n.LAYOUT l;\n.FIELD v * VARCHAR(5);\n"
        ".DML LABEL i;\nINSERT INTO s.hist VALUES (@, :v);\n"
        ".IMPORT INFILE in.txt FORMAT VARTEXT ',' LAYOUT l APPLY i;\n.END MLOAD;",
        "UPDATE s.bal SET v = v + 1;",
    ],
    "fastexport": [
        ".LOGTABLE s.lg#;\n.BEGIN EXPORT;\n.EXPORT OUTFILE whole.txt MODE RECORD FORMAT TEXT;\n"
        "SELECT CAST(v + @ AS CHAR(20)) FROM s.bal;\n.END EXPORT;"
    ],
}


class Estate:
    def __init__(self, lz, folder, sorts):
        self.lz, self.folder = lz, folder
        self.jobs = [SETUP, *(SORTS[sort] for sort in sorts)]
        self.names = [f"job{number}.txt" for number in range(len(self.jobs))]
        folder.mkdir()
        os.chdir(folder)
        Path("feed.sql").write_text("CREATE TABLE feed (v INTEGER);")
        Path("in.txt").write_text("7\n8\n")
        for number, day in enumerate(DAYS):
            Path(f"feed_{day}.csv").write_text(f"v\n{number + 3}\n")
        self.write()

    def write(self, broken=None, statements=(), figure=0):
        for number, name in enumerate(self.names):
            text = "\n".join(statements if number == broken else self.jobs[number])
            mistake = figure if number == broken else 0
            Path(name).write_text(
                text.replace("#", str(number)).replace("@", str(number + mistake))
            )
        jobs = (
            f"- {{script: {name}, os: run, once: {not number}}}\n"
            for number, name in enumerate(self.names)
        )
        Path("lz.yaml").write_text(
            'variables: {DAY: "{date}"}\n'
            'feeds: {feed: {file: "feed_{date}.csv", schema: feed.sql, quiet_seconds: 0}}\n'
            f"jobs:\n{''.join(jobs)}"
        )

    def rename(self, number):
        Path(self.names[number]).unlink()
        self.names[number] = f"re{self.names[number]}"

    def finish(self, command, day):
        """Follow the advice of each refusal, after undoing the OS commands that it names."""
        result = self.lz(*command, "--date", day)
        for _ in self.jobs:
            if result.code:
                advice = re.search(r"lz (runbook resume .*--force-restore.*)", result.stdout)
                assert advice, result.stdout + result.stderr
                for number in re.findall(r"job(\d+)\.txt(?:, [^,]*,)? ran an OS", result.stdout):
                    Path(f"os{number}_{day}.txt").unlink(missing_ok=True)
                result = self.lz(*shlex.split(advice[1]))
        assert result.code == 0, result.stdout + result.stderr

    def contents(self):
        warehouse = Workspace(self.folder / ".lz").warehouse
        tables = {
            str(table.name): (
                table.fields,
                table.description,
                sorted(warehouse.run(f"SELECT * FROM {table.name.sql}")[0].rows, key=repr),
            )
            for table in warehouse.tables("s")
        }
        files = (path for path in self.folder.glob("*.txt") if "job" not in path.name)
        return tables, {path.name: path.read_bytes() for path in files}


def killed_at(patch, fatal):
    """Nothing reaches the warehouse from that change on. Gives the count of changes."""
    changes, read, is_dead = itertools.count(1), Connection.read, []

    def dying(connection, sql):
        is_change = sql.startswith(("BEGIN", "COMMIT", "INSERT", "UPDATE", "DELETE", "MERGE"))
        if is_dead or (is_change and next(changes) == fatal):
            is_dead.append(True)
            raise Killed
        return read(connection, sql)

    patch.setattr(Connection, "read", dying)
    return changes


@pytest.mark.parametrize("seed", range(int(os.environ.get("LZ_TEST_ESTATES", 4))))
def test_repairs_and_reruns_end_with_the_clean_runs_tables_and_files(
    seed, lz, tmp_path, monkeypatch, files_kept_open
):
    dice = random.Random(seed)
    dealt = random.Random(seed // 4).sample(list(SORTS), len(SORTS))  # four seeds have every sort
    sorts = [*dealt[seed % 4 :: 4], dice.choice(dealt)]
    clean, changes = Estate(lz, tmp_path / "clean", sorts), {}
    for day in DAYS:
        with monkeypatch.context() as patch:
            counter = killed_at(patch, None)
            assert lz("migrate", "--date", day).code == 0
        changes[day] = next(counter)

    def command():
        return dice.choice([["migrate"], ["runbook", "run"]])

    estate = Estate(lz, tmp_path / "repaired", sorts)
    for day in DAYS:
        for trouble in dice.sample(["fail", "mistype", "kill", "kill"], 3):
            number = dice.randrange(day != DAYS[0], len(estate.jobs))
            statements = list(estate.jobs[number])
            if trouble == "fail":
                failure = ["SELECT 1 / 0;", "DELETE FROM s.typo;", "DELETE FROM s.typo;\n.QUIT 8;"]
                statements.insert(dice.randint(0, len(statements)), dice.choice(failure))
            estate.write(number, statements, figure=100 * (trouble == "mistype"))
            with monkeypatch.context() as patch:
                killed_at(patch, dice.randrange(1, changes[day]) if trouble == "kill" else None)
                with suppress(Killed):
                    lz(*command(), "--date", day)
            if dice.random() < 0.3:
                estate.rename(number)
        estate.write()
        estate.finish(command(), day)
    assert estate.contents() == clean.contents()
    copies = Workspace(estate.folder / ".lz").warehouse.tables("lz_rollback")
    assert len(copies) <= 4 * len(sorts)
