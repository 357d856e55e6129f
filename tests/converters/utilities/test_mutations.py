"""Whatever is done to a script, its reader gives a Job and keeps the password out of it."""

import random
import re

import pytest

from converters.session import ReadContext
from converters.tpt.reader import looks_like_tpt, read_tpt
from converters.utilities.reader import read_utility, utility_kind
from tests.converters.tpt import jobs
from tests.converters.utilities.site import STOCK
from tests.converters.utilities.test_fastload import DEFINE, LOAD
from tests.converters.utilities.test_multiload import TASK

SUPPORT = """.SET n TO 2 * (3 MOD 2); .ACCEPT a, b FROM FILE more IGNORE 1 THRU 2; .RUN FILE more;
    .IF &SYSRC IN (1, 2) OR NOT &n > 1 THEN; .DISPLAY '&a' TO FILE *; .ELSE; .SYSTEM 'ls'; .ENDIF;
"""
EXPORTING = """APPLY TO OPERATOR ($FILE_WRITER[2] ATTR (FileName = @Out || '.txt', Format = 'Text'))
    SELECT k || 'x' AS name FROM OPERATOR ($EXPORT(rec) ATTR (SelectStmt = 'SEL 1 ORDER BY 1'));"""
SCRIPTS = [
    (
        read_tpt,
        "USING CHARACTER SET UTF8 SET Out = 'o'; INCLUDE 'more';"
        + jobs.job(
            jobs.SCHEMA.replace("VARCHAR(20)", "VARDATE(8) FORMATIN ('YY') FORMATOUT ('Y4')"),
            jobs.reader(", INTEGER SkipRows = 1, VARCHAR QuotedData = 'Y'"),
            jobs.writer("UPDATE", ", VARCHAR ARRAY ErrorTable1 = ['a', 'b']"),
            f"STEP s (APPLY ('{STOCK}') TO OPERATOR ($DDL ATTR (ErrorList = '3807')););",
            jobs.apply(f"CASE WHEN k = '1' THEN {jobs.INSERT} MARK ROWS ELSE $INSERT 'stock' END"),
            EXPORTING,
        ),
    ),
    (read_utility, f"""{STOCK}.set record vartext "," QUOTE YES '"'\nRECORD 2;{DEFINE}{LOAD}"""),
    (read_utility, SUPPORT + TASK.replace("(20)", "(20) NULLIF k = '1'") + ".LOGOFF &n;"),
    (
        read_utility,
        ".BEGIN EXPORT; .EXPORT OUTFILE a b MODE RECORD FORMAT TEXT; SEL 1; .END EXPORT;",
    ),
]
STRAYS = ["'", '"', "''", "/*", "(", ")", ";", "@", "&", "${X}", "\n", "\0", "²", "9" * 5000, "."]


def mutated(script, chance):
    pieces = re.findall(r"\w+|\s+|.", script)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(pieces))
        stray = [chance.choice(chance.choice([STRAYS, pieces]))]
        pieces[start : start + chance.choice([0, 1, 1, 3, 20])] = chance.choice([[], stray])
    return "".join(pieces)


@pytest.mark.parametrize(("read", "script"), SCRIPTS, ids=["tpt", "fastload", "mload", "fexp"])
def test_mutated_scripts_give_a_job(read, script, rounds=300):
    chance = random.Random(4)
    context = ReadContext(read_file={"more": "/* nothing */"}.get)
    logon = "" if read is read_tpt else ".LOGON tdp/etl,hunter2;\n"
    for _ in range(rounds):
        text = logon + mutated(script, chance)
        assert not (looks_like_tpt(text) and utility_kind(text))
        job = read(text, context)
        assert all(step.line >= 1 for step in job.steps)
        assert "hunter2" not in repr(job.findings)
        assert read is read_tpt or "hunter2" not in repr(job)
