import datetime as dt
from pathlib import Path

import pytest

from lz_core.errors import LzError
from pipelines.project.file import read_project
from pipelines.project.section import dated


@pytest.fixture
def read(tmp_path):
    def project(text, encoding="utf-8"):
        (tmp_path / "lz.yaml").write_text(text, encoding)
        return read_project(tmp_path / "lz.yaml")

    return project


def test_an_empty_file_has_teradatas_stock_settings(read, tmp_path):
    project = read("# nothing yet\nfeeds:\njobs:\n")
    assert (project.site.session_mode, project.feeds, project.jobs) == ("teradata", {}, ())
    assert project.workspace_folder == tmp_path / ".lz"


def test_values_stay_as_they_are_written(read):
    project = read("variables: {A: 007, B: 1.10, C: NO, D: 2025-01-31, E: null, F: ''}")
    assert list(project.variables.values()) == ["007", "1.10", "NO", "2025-01-31", "null", ""]


def test_paths_are_taken_from_the_projects_folder(read, tmp_path):
    project = read("jobs: [a.btq, {script: /b.btq, once: true}]\ntargets: {local: {workspace: w}}")
    assert [job.script for job in project.jobs] == [tmp_path / "a.btq", Path("/b.btq")]
    assert project.workspace_folder == tmp_path / "w"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_site_settings_and_names_are_read(read, encoding):
    text = "site: {session_mode: ANSI, max_decimal: 38}\nnames: {databases: {Sales: my-proj.s}}"
    project = read(text, encoding)
    assert (project.site.session_mode, project.site.max_decimal) == ("ansi", 38)
    assert project.names.dataset("SALES") == "my-proj.s"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nfeed: {}", "line 2: feed: unknown key; did you mean feeds?"),
        (
            "jobs:\n  - a.btq\n  - scrip: b",
            "line 3: jobs[2].scrip: unknown key; did you mean script",
        ),
        ("jobs:\n  - once: true", "line 2: jobs[1].script: this key is required"),
        ("jobs: a.btq", "line 1: jobs: expected a list"),
        ("site:\n  session_mode: td", "site.session_mode: expected 'teradata' or 'ansi', not 'td'"),
        ("site:\n  century_break: x", "line 2: site.century_break: expected a whole number"),
        ("site:\n  time_zone: Mars", "line 2: site.time_zone: expected a time zone such as"),
        ("site:\n  century_break: 101", "line 2: site.century_break: expected a value that is"),
        ("site:\n  max_decimal: 16", "line 2: site.max_decimal: expected 15, 18 or 38, not 16"),
        ("site:\n  century_break_is_declared: no", "line 2: site.century_break_is_declared: unk"),
        ("site: ansi", "line 1: site: expected keys with values"),
        ("site:\n  zzz: 1", "site.zzz: unknown key; expected one of session_mode, "),
        ("compare:\n  t: {expected: a, keys: b}", "compare.t.keys: unknown key; did you mean key?"),
        ("compare:\n  t:\n    expected: a\n    where: x", "line 4: compare.t.where: 'x' is not a"),
        ("name: a\nname: b", "line 2: name is given twice"),
        ("name: [a", "line 1: expected ',' or ']'"),
        ("- a", "line 1: the file: expected keys with values"),
        ("format: 2", "format: this lz reads format 1: upgrade lz"),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_key(read, text, message):
    with pytest.raises(LzError) as raised:
        read(text)
    assert message in str(raised.value)


def test_a_century_break_of_zero_is_told_from_none(read):
    assert read("site: {century_break: 0}").site.century_break_is_declared
    assert not read("site: {max_decimal: 18}").site.century_break_is_declared


def test_only_the_date_is_filled_in():
    assert dated("{x}/{date}/a_{date:%Y%m%d}", dt.date(2025, 1, 2)) == "{x}/2025-01-02/a_20250102"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name:\xa0a\njobs: []", "line 1 has a no-break space"),
        ("jobs:\n\t- a.btq", "line 2 has a tab"),
    ],
)
def test_a_blank_that_is_no_space_is_named(tmp_path, text, cause):
    (tmp_path / "lz.yaml").write_text(text, "utf-8")
    with pytest.raises(LzError, match=cause):
        read_project(tmp_path / "lz.yaml")
