from dataclasses import astuple

import pytest

from converters.job import Blocked, Comment, OsCommand
from converters.session import ReadContext
from converters.tpt.reader import looks_like_tpt, read_tpt
from converters.transfer_steps import LoadStep, OdbcSource
from tests.converters.tpt.jobs import INSERT, SCHEMA, apply, job, reader, writer

TEMPLATES = job("APPLY $INSERT TO OPERATOR ($LOAD) SELECT * FROM OPERATOR ($FILE_READER);")


def only_step(script, **context):
    steps = read_tpt(script, ReadContext(**context)).steps
    (step,) = [step for step in steps if not isinstance(step, Comment)]
    return step


def load_with(attributes):
    return job(SCHEMA, reader(attributes), writer(), apply())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/* note */ using char set utf8\ndefine job j (", True),
        ("SET a = 'x'; INCLUDE 'vars';\nDEFINE JOB j (", True),
        ("SELECT 'DEFINE JOB';", False),
        ("DEFINE k (INTEGER) FILE=job;", False),
        ("cat > j.tpt <<END\nDEFINE JOB j (\nEND", False),
    ],
)
def test_detection(text, expected):
    assert looks_like_tpt(text) is expected


@pytest.mark.parametrize(
    ("context", "winner"),
    [
        ({}, "script"),
        ({"job_variables": ("Other = 1", "FileName = 'global'")}, "global"),
        ({"job_variables": ("filename = 'local'", "FileName = 'global'")}, "local"),
        ({"job_variables": ("FileName = 'local'",), "variables": {"FileName": "it's"}}, "it's"),
    ],
)
def test_the_strongest_job_variable_wins(context, winner):
    step = only_step("SET FileName = 'script';" + TEMPLATES, **context)
    assert step.inputs[0].source.path == winner


def test_variables_without_values_stay_but_not_inside_quotes():
    dml = "'INSERT INTO ' || @Db || '.stock VALUES (:k, ''@Db'', 1)'"
    script = job(SCHEMA, reader(", VARCHAR DirectoryPath = @Folder"), writer(), apply(dml))
    (records,) = only_step(script).inputs
    assert records.source.path == "${Folder}/in.txt"
    assert records.applies[0].dml.statements == ("INSERT INTO ${Db}.stock VALUES (:k, '@Db', 1)",)


def test_a_variable_can_hold_a_column_list():
    script = job("DEFINE SCHEMA rec @Columns;", reader(), writer(), apply())
    step = only_step(script, variables={"Columns": "(a VARCHAR(1), b VARCHAR(2))"})
    assert step.inputs[0].source.layout.schema.names == ["a", "b"]


def test_odbc_rows_keep_the_other_database_s_query():
    producer = "$ODBC(rec) ATTR (DSNName = 'crm', SelectStmt = 'SELECT [k] FROM t;')"
    step = only_step(job(SCHEMA, writer(), apply(INSERT, f"SELECT * FROM OPERATOR ({producer})")))
    source = step.inputs[0].source
    assert source == OdbcSource("crm", "SELECT [k] FROM t", source.schema)


def test_an_os_command_is_a_step():
    script = job("APPLY TO OPERATOR ($OS_COMMAND ATTR (OsCmd = 'touch done'));")
    assert only_step(script) == OsCommand(2, "touch done", 12)


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        (load_with(", VARCHAR AccessModuleName = 'np.so'"), "custom-module", "port the transfer"),
        (job(SCHEMA, reader(), writer("FASTEXPORT OUTMOD"), apply()), "custom-module", "writer"),
        (load_with(", INTEGER SkipRows = @Skip"), "variable-needed", "Skip needs a value"),
        (load_with(", VARCHAR QuotedData = 'Maybe'"), "script-invalid", "Yes, Optional, No"),
        (load_with(", VARCHAR PauseAcq = 'Y'"), "feature-unsupported", "PauseAcq"),
        (load_with(", VARCHAR FileName = 'a.zip'"), "feature-unsupported", "ZIP archive"),
        (job(SCHEMA, writer(), apply()), "script-invalid", "reader is not defined"),
        (job("APPLY " + "(" * 5000), "script-invalid", "expected a string"),
        (job(apply(select="SELECT " + "(" * 5000)), "limit-exceeded", "nests"),
        ("INCLUDE 'self';", "limit-exceeded", "self includes itself"),
        ("SET a = 'aaaa';" + "SET a = @a || @a;" * 60, "limit-exceeded", "grows"),
        (job("APPLY 'never closed"), "script-invalid", "never closes"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_blocked_says_why(script, code, words):
    step = only_step(script, read_file=lambda name: "INCLUDE 'self';")
    assert isinstance(step, Blocked)
    assert step.code.code == f"utility-{code}"
    assert words in step.message


def test_an_attribute_that_is_not_honoured_is_a_finding_at_its_line():
    script = load_with(",\nVARCHAR SkipRow = '1',\nVARCHAR ArchiveDirectoryPath = 'old'")
    read = read_tpt(script, ReadContext())
    assert isinstance(read.steps[-1], LoadStep)
    assert [(finding.code.code, finding.line) for finding in read.findings] == [
        ("utility-option-unknown", 5),
        ("utility-behaviour-differs", 6),
    ]


def test_a_broken_variable_file_is_placed_but_not_quoted():
    step = only_step(TEMPLATES, job_variables=("a = 1,\nTargetUserPassword 'hunter2'",))
    assert step.message == "job-variable file 1, line 2: expected `=`, but found a string"


def test_a_template_without_job_variables_is_to_review():
    (finding,) = read_tpt(job("APPLY 'DROP TABLE t' TO OPERATOR ($DDL);"), ReadContext()).findings
    assert finding.message == "no job variables were given, so $DDL has its default attributes"


def test_credentials_stay_out_of_comments():
    use = "$DDL ATTR (UserPassword = @Word /* LogonMechData = 'etl@@hunter3' */)"
    script = "SET Word = 'hunter2'; -- hunter2 expires\n" + job(
        f"APPLY 'CT t' TO OPERATOR ({use});"
    )
    read = repr(read_tpt(script, ReadContext()))
    assert "expires" in read
    assert "hunter" not in read


def vardate(formatin, formatout="YYYY-MM-DD"):
    field = f"VARDATE(30) FORMATIN '{formatin}' FORMATOUT '{formatout}'"
    return only_step(job(SCHEMA.replace("VARCHAR(20)", field), reader(), writer(), apply()))


@pytest.mark.parametrize(
    ("pattern", "read", "written"),
    [
        ("YYYY-DDD", "%Y-%j", "%Y-%j"),
        ("y4d3", "%Y%j", "%Y%j"),
        ("YYYY_MM|DD", "%Y_%m|%d", "%Y_%m|%d"),
        ("YYYY%MMBHHDMI", "%Y%%%m %H.%M", "%Y%%%m %H.%M"),
        ("DD/M3/YYBHH:MI:SSDS(2)BT", "%d/%b/%y %I:%M:%E*S %p", "%d/%b/%y %I:%M:%E2S %p"),
    ],
)
def test_a_vardate_has_the_elements_of_a_columns_format(pattern, read, written):
    (reformat,) = vardate(pattern, pattern).inputs[0].reformats
    assert astuple(reformat) == ("name", read, written)


@pytest.mark.parametrize("pattern", ["YYYY-QQ", "HH:MIZ", "YYYY-M"])
def test_a_vardate_with_another_element_is_blocked(pattern):
    assert f"the VARDATE format {pattern}" in vardate(pattern).message
