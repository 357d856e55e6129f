"""What a script changes, and on which line, however it spells the name."""

import pytest

from lz_warehouse.targets import find_targets

DEFINITION = "CREATE PROCEDURE d.p() BEGIN\nDELETE d.t WHERE TRUE; END;"


def lines(script, **options):
    return {str(each.name): line for each, line in find_targets([script], **options).lines.items()}


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("UPDATE d /* x */ . t SET a = 1 WHERE TRUE", ["d.t"]),
        (r"TRUNCATE TABLE `\x64`.t", ["d.t"]),
        ("INSERT my-project . d.t VALUES (1)", ["my-project.d.t"]),
        ("LOAD DATA OVERWRITE d.t FROM FILES (uris = ['gs://b/x'])", ["d.t"]),
        ("ALTER TABLE d . t RENAME TO u", ["d.t", "d.u"]),
        (r"EXECUTE IMMEDIATE '\n\nDELETE d.t WHERE TRUE'", ["d.t"]),
        ("SELECT 'DELETE d.t' -- DROP TABLE d.t", []),
    ],
)
def test_a_target_and_its_line(statement, names):
    assert lines(f"SELECT 1;\n{statement}") == dict.fromkeys(names, 2)


def test_a_procedure_counts_when_it_is_called_or_asked_for():
    assert lines(DEFINITION) == {"d.p": 1}
    assert lines(DEFINITION, every_procedure=True) == {"d.p": 1, "d.t": 2}
    assert lines(f"{DEFINITION} CALL d . p()") == {"d.p": 1, "d.t": 2}
    assert lines("\n\nCALL d.p()", stored_ddl=lambda _: DEFINITION) == {"d.t": 3}
