"""Each fixture is a Teradata script and the rows that it shows.

The rows are model-labelled: worked out from Teradata's manuals, not by running Teradata.
"""

import re
from pathlib import Path

import pytest

from converters.catalog import Catalog
from converters.sql.support import support_script
from lz_warehouse.interface import QueryError

CASE = re.compile(r"-- case: (.*)\n(?:-- mode: (\w+)\n)?((?s:.*?))-- shows\n((?:.+\n)*)")
DEFINITION = re.compile(
    r"^  CREATE .*?(?=;\n(?:EXCEPTION|  IF lz_transaction_depth))", re.MULTILINE | re.DOTALL
)
TABLES = """\
CREATE MULTISET TABLE item (id INTEGER NOT NULL, name VARCHAR(8), price DECIMAL(5,2))
  UNIQUE PRIMARY INDEX (id);
CREATE MULTISET TABLE note (n INTEGER, what VARCHAR(60));
INSERT item (1, 'nut', 0.25);
INSERT item (2, 'Bolt', 1.50);
INSERT item (3, 'axle', NULL);
"""
FILES = sorted(Path(__file__).with_name("fixtures").glob("*.sql"))
CASES = [
    pytest.param(mode or "teradata", script, shows.splitlines(), id=f"{path.stem}: {name}")
    for path in FILES
    for name, mode, script, shows in CASE.findall(path.read_text())
]


def with_tables(script, mode):
    return (TABLES.replace(";\n", ";\nCOMMIT;\n") if mode == "ansi" else TABLES) + script


def test_every_case_is_read():
    assert len(CASES) == sum(path.read_text().count("-- case:") for path in FILES)


@pytest.mark.parametrize(("mode", "script", "shows"), CASES)
def test_the_rows(site, mode, script, shows):
    assert site.run(site.convert(with_tables(script, mode), mode=mode)) == shows


def test_the_analyzer_accepts_every_routine(site):
    pytest.importorskip("zetasql")
    from lz_warehouse.analyzer.checker import Checker
    from tests.reference_evaluator import shared_engine

    checker, support, problems, catalog = Checker(shared_engine()), set(), [], Catalog()
    checker.check(";\n".join(DEFINITION.findall(site.convert(TABLES, catalog).outputs["job.sql"])))
    for case in CASES:
        mode, script, _ = case.values
        converted = site.convert(script, catalog.copy(), mode)
        assert checker.check(support_script(converted.support - support)) == []
        support |= converted.support
        routines = DEFINITION.findall(converted.outputs["job.sql"])
        assert routines
        found = checker.check(";\n".join(routines))
        # Those tables are missing on purpose, or made by EXECUTE IMMEDIATE.
        problems += [
            f"{case.id}: {each}"
            for each in found
            if not re.search(r"not found: \S*(missing|lz_p_counting)", each.message)
        ]
    assert not problems, "\n".join(problems)


def test_the_warehouse_refuses_a_first_label_as_google_s_parser_does(site):
    with pytest.raises(QueryError, match="label"):
        site.warehouse.run("CREATE PROCEDURE d.p() BEGIN a: LOOP LEAVE a; END LOOP; END")
