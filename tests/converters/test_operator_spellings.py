"""Every reader of Teradata text takes every spelling of an operator, and means the same by it."""

import pytest

from converters.convert import convert_text
from tests.converters.utilities.site import Site

SPELLINGS = {
    "=": ["=", "EQ"],
    "<>": ["<>", "!=", "^=", "~=", "¬=", "NE", "NOT=", "NOT =", "ne"],
    "<": ["<", "LT"],
    "<=": ["<=", "LE"],
    ">": [">", "GT"],
    ">=": [">=", "GE"],
}
UTILITY = ".LOGTABLE log;\n{}\n.LOGOFF;"
SCRIPTS = {
    "sql": "SELECT 'x' WHERE 1 {} 2;",
    "bteq": "SELECT 1;\n.IF ACTIVITYCOUNT {} 2 THEN .QUIT 9",
    "status": UTILITY.format("DROP TABLE t;\n.IF &SYSRC {} 2 THEN; .LOGOFF 9; .ENDIF;"),
    "constant": UTILITY.format(
        "".join(f".IF {n} {{0}} 2 THEN; .DISPLAY '{n}' TO FILE *; .ENDIF;" for n in (1, 2, 3))
    ),
    "record": """.BEGIN MLOAD TABLES t; .LAYOUT r; .FIELD k * INTEGER;
        .DML LABEL d; INSERT INTO t (k) VALUES (:k);
        .IMPORT INFILE f LAYOUT r APPLY d WHERE k {} 2; .END MLOAD;""",
}


def converted(script):
    result = convert_text(script, "job.txt")
    return result.outputs, [
        each.message for each in result.findings if each.code.severity == "blocked"
    ]


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_each_spelling_converts_as_the_usual_one(script):
    seen = []
    for usual, spellings in SPELLINGS.items():
        outputs, blocked = converted(script.format(usual))
        assert not blocked
        assert outputs not in seen
        seen.append(outputs)
        for spelling in spellings:
            assert converted(script.format(spelling)) == (outputs, []), spelling


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("&SYSRC ¬= 0", True),
        ("&SYSRC IN (1, 3807)", True),
        ("&SYSRC NOT IN (1, 3807)", False),
        ("&SYSRC = 3800 + 7 AND NOT 2 BETWEEN 3 AND 4", True),
        ("2 NOT BETWEEN 1 AND 3 OR 1 NOT IN (1, 2) OR 7 / 2 <> 3 OR 7 MOD 4 <> 3", False),
        ("'a' !! 'b' ¦¦ \"c\" = 'abc '", True),
    ],
)
def test_a_utility_takes_the_branch_that_its_condition_gives(lz, condition, holds):
    script = UTILITY.format(f"DROP TABLE absent; .IF {condition} THEN; .LOGOFF 33; .ENDIF;")
    assert (Site(lz).run(script, ddl="") == 33) is holds


@pytest.mark.parametrize(
    "condition",
    [
        "1 = 1",
        "ERRORCODE IN (1, 2)",
        "ERRORCODE = 1 + 1",
        "ERRORCODE = 1.5",
        "ERRORCODE = '1'",
        "ERRORCODE = ACTIVITYCOUNT",
        "t.ERRORCODE = 1",
    ],
)
def test_bteq_only_compares_a_status_with_a_number(condition):
    (message,) = converted(f".IF {condition} THEN .QUIT 9")[1]
    assert message.startswith(".IF takes a test of ERRORCODE")
