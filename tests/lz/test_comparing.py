import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import lz

ROWS = {"id": [1, 2], "email": ["ann@old.org", "bob@new.org"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("people.txt").write_text("id~email\n1~ann@old.org\n2~BOB@new.org\n")


def compared(right, **options):
    return lz.compare(Path("people.txt"), right, format=lz.FormatOptions(delimiter="~"), **options)


@pytest.mark.parametrize("right", [pd.DataFrame(ROWS), pa.table(ROWS)], ids=["pandas", "arrow"])
def test_a_file_is_compared_with_rows_in_memory(right):
    found = compared(right, key="id", report="report.json")
    assert (found.exit_code, found.to_json()["columns"][0]["causes"]) == (1, {"letter_case": 1})
    assert "bob@new.org" in Path("report.json").read_text()
    assert compared(right, key="id", tolerance={"email": "letter_case"}).equal


def test_the_projects_sensitive_columns_are_masked():
    Path("lz.yaml").write_text("feeds: {people: {file: people.txt, sensitive: [email]}}")
    found = compared(pd.DataFrame(ROWS), key="id")
    assert found.rows.changed == 1
    assert "new.org" not in json.dumps(found.to_json()) + found.to_pandas().to_csv()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"where": "id"}, "^where: 'id' is not a filter"), ({"memory": 1}, "^memory: .* 256")],
)
def test_a_mistake_is_an_error_that_names_it(options, message):
    with pytest.raises(lz.LzError, match=message):
        compared(pa.table(ROWS), **options)
