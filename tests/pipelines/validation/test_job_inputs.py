"""A date is credited only with the feeds and definitions that its jobs used."""

from pathlib import Path

import pytest

DAY = "2025-01-31"
FILES = {
    "lz.yaml": "feeds:\n  f: {file: 'in_{date}.txt', quiet_seconds: 0}\n"
    "jobs:\n  - {script: ddl.sql, once: true}\n  - daily.btq\n",
    "ddl.sql": "CREATE MULTISET TABLE fin.t (id INTEGER); REPLACE VIEW fin.v AS SELECT 1 AS id;",
    "daily.btq": "INSERT INTO fin.t SELECT id FROM fin.v CROSS JOIN landing.f;",
    f"in_{DAY}.txt": "x\n1\n",
    "td.csv": "id\n1\n",
}
pytestmark = pytest.mark.usefixtures("files_kept_open")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("ddl.sql", "1 AS", "2 AS"), ("lz.yaml", "quiet", "null_text: '1', quiet")],
)
def test_an_edit_between_the_jobs_and_the_first_validation_shows(lz, file, old, new):
    def obstacle(files):
        for name, text in files.items():
            Path(name).write_text(text)
        assert lz("validate", "--date", DAY).code == 0
        return lz("cutover", "--date", DAY, "--json").json["tables"][0]["obstacle"] or ""

    for name, text in FILES.items():
        Path(name).write_text(text)
    assert lz("migrate", "--date", DAY).code == 0
    compare = "compare:\n  fin.t: {expected: td.csv}\ncutover: {days: 1}"
    files = FILES | {"lz.yaml": FILES["lz.yaml"] + compare}
    assert "since that date was run" in obstacle(files | {file: files[file].replace(old, new)})
