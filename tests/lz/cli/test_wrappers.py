"""Convert an estate with wrappers, and run the wrapper that comes out."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

PASSWORD = "Tr0ub4dor"
ESTATE = {
    "lz.yaml": "names:\n  databases:\n    PRD_SALES: sales\n",
    "src/ddl.sql": "CREATE MULTISET TABLE PRD_SALES.t (k INTEGER, c VARCHAR(9)) PRIMARY INDEX (k);",
    "src/tpt/site.vars": f"Pw = '{PASSWORD}', Separator = '|', Target = 'wrong.t'",
    "src/tpt/load.tpt": """DEFINE JOB j (
  DEFINE SCHEMA s (k VARCHAR(9), c VARCHAR(9));
  DEFINE OPERATOR r TYPE DATACONNECTOR PRODUCER SCHEMA s ATTRIBUTES (
    VARCHAR FileName = @File, VARCHAR Format = 'Delimited', VARCHAR TextDelimiter = @Separator);
  DEFINE OPERATOR w TYPE INSERTER SCHEMA * ATTRIBUTES (VARCHAR UserPassword = @Pw);
  APPLY ('INSERT INTO ' || @Target || ' VALUES (:k, :c);') TO OPERATOR (w)
  SELECT * FROM OPERATOR (r););""",
    "src/bin/daily.ksh": f"""#!/bin/sh
set -u
DB=PRD_SALES
TD_PASSWORD={PASSWORD}
tbuild -f $HOME/tpt/load.tpt -v $HOME/tpt/site.vars -u "File='$1/in.txt', Target='$DB.t'" || exit 1
bteq <<EOF > "$1/log" 2>&1
.LOGON prod/etl,$TD_PASSWORD
.EXPORT REPORT FILE="$1/half.txt"
.SET TITLEDASHES OFF
SEL TRIM(k / 2) (TITLE '') FROM $DB.t WHERE c = '$2';
.EXPORT RESET
.OS echo '$1' > marker
CREATE TABLE $3.scratch (k INTEGER);
SEL * FROM $3.scratch;
.IF ERRORCODE <> 0 THEN .QUIT 9
.IF ACTIVITYCOUNT = 0 THEN .QUIT 5
EOF
[ $? -eq 5 ] || exit 2
SQL=$(echo "SEL * FROM $DB.gone")
if bteq <<EOF
.LOGON prod/etl,{PASSWORD}
$SQL;
.QUIT ERRORCODE
EOF
then exit 3; else exit $?; fi
""".replace("\n", "\r\n"),
}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def test_the_emitted_wrapper_runs(lz):
    write(ESTATE | {"day 1/in.txt": "7|o'hara\n9|other\n"})
    assert lz("convert", "src", "--out", "out").code == 0
    assert lz("exec", "out/ddl.sql").code == 0
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        ["out/bin/daily.ksh", "day 1", "O'Hara", "prd_sales"],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 3807 % 256, ran.stderr
    assert Path("day 1/half.txt").read_text().split() == ["3"]
    assert lz("query", "SELECT * FROM sales.scratch").code == 0
    assert Path("marker").read_text() == "day 1\n"
    written = [
        f for folder in ("out", ".lz", "day 1") for f in Path(folder).rglob("*") if f.is_file()
    ]
    assert [file for file in written if PASSWORD.encode() in file.read_bytes()] == []
    assert PASSWORD not in ran.stdout + ran.stderr


def test_a_built_in_value_that_has_changed_is_refused(lz):
    write({"a.sh": "DB=x\nbteq <<E\nSEL '$DB';\nE\n"})
    lz("convert", "a.sh", "--out", "out")
    for other in ("DB=y", "DB="):
        outcome = lz("exec", "out/a_bteq_1.sql", "--var", other)
        assert (outcome.code, "converted with DB=x" in outcome.stderr) == (125, True)


def test_a_called_script_has_one_output(lz):
    write({"src/bin/a.sh": "bteq < $ROOT/sql/b.btq\n", "src/sql/b.btq": "SEL 1;"})
    files = lz("convert", "src", "--out", "out", "--json").json["files"]
    assert [file["outputs"] for file in files] == [["bin/a.sh"], ["sql/b.sql"]]
    assert 'lz exec "$LZ_OUT/sql/b.sql"\n' in Path("out/bin/a.sh").read_text()


def test_a_wrapper_is_never_overwritten_or_converted_twice(lz):
    write({"src/a.sh": "#!/bin/sh\nbteq <<E\nSEL 1;\nE\n"})
    assert "was not written by lz" in lz("convert", "src/a.sh", "--out", "src").stderr
    lz("convert", "src", "--out", "src/first")
    files = lz("convert", "src", "--out", "second", "--json").json["files"]
    assert [file["source"] for file in files] == ["src/a.sh"]


def test_one_files_password_is_hidden_in_another(lz):
    write({"src/logon": f".LOGON h/u,{PASSWORD}", "src/a.btq": f"SEL 1; -- try {PASSWORD}\n"})
    lz("convert", "src", "--out", "out")
    assert "-- try ********" in Path("out/a.sql").read_text()


LOADERS = f"""#!/bin/sh
fastload -c UTF8 <<E
LOGON h/u,{PASSWORD};
SET RECORD VARTEXT "|";
DEFINE k (VARCHAR(9)), c (VARCHAR(9)) FILE=$DIR/in.txt;
BEGIN LOADING t ERRORFILES e1, e2;
INSERT INTO t VALUES (:k, :c);
END LOADING;
E
mload -r '.LOGON h/u,{PASSWORD};' <<'E'
.BEGIN IMPORT MLOAD TABLES t;
.LAYOUT l; .FIELD k * VARCHAR(9); .FIELD c * VARCHAR(9);
.DML LABEL d; UPDATE t SET c = c || '$x' WHERE k = :k;
.IMPORT INFILE data/in.txt FORMAT VARTEXT '|' LAYOUT l APPLY d;
.END MLOAD;
E
fexp <<E
.LOGON h/u,{PASSWORD};
.BEGIN EXPORT;
.EXPORT OUTFILE $DIR/out.txt MODE RECORD FORMAT TEXT;
SELECT CAST(c AS CHAR(4)) FROM t;
.END EXPORT;
E
"""


def test_the_load_utilities_run_as_the_wrapper_calls_them(lz):
    ddl = "CREATE TABLE t (k INTEGER, c VARCHAR(9)) PRIMARY INDEX (k);"
    write({"src/a.sh": LOADERS, "src/t.sql": ddl, "data/in.txt": "1|ab\n"})
    assert lz("convert", "src", "--out", "out").code == 0
    assert not [file for file in Path("out").iterdir() if PASSWORD in file.read_text()]
    calls = Path("out/a.sh").read_text().replace("$LZ_OUT", "out").replace("${DIR}", "data")
    for call in ["lz exec out/t.sql", *calls.splitlines()[3:]]:
        outcome = lz(*shlex.split(call)[1:])
        assert outcome.code == 0, outcome.stderr
    assert Path("data/out.txt").read_text() == "ab$x\n"


def test_tbuilds_values_are_taken_when_the_job_is_converted_late(lz):
    write(ESTATE | {"in.txt": "7|a\n"})
    lz("run", "src/ddl.sql")
    values = "--job-values", "File='in.txt', Target='PRD_SALES.t'"
    assert lz("run", "src/tpt/load.tpt", *values, "--job-variables", "src/tpt/site.vars").code == 0
    assert lz("query", "SELECT k FROM sales.t", "--json").json["rows"] == [["7"]]


TYPED = """CREATE SET TABLE {0}.t (k INTEGER NOT NULL, c VARCHAR({1}) DEFAULT 'x', m DECIMAL(5,2),
  CHECK (k > 0)) PRIMARY INDEX (k);
COMMENT ON TABLE {0}.t IS 'in {0}';
CREATE VIEW {0}.v AS SEL k, c, m FROM {0}.t;
"""


def test_a_database_from_the_environment_takes_its_namesakes_types_if_they_hold(lz):
    wrapper = "bteq <<E\nDATABASE $DB;\nINS t (7, 'abcde', 1);\nSEL k / 2, c FROM $DB.v;\nE\n"
    write({"src/a.sh": wrapper, "src/t.sql": TYPED.format("prd", 3)})
    write({"others.sql": TYPED.format("dev", 3) + TYPED.format("old", 4)})
    assert [lz("convert", "src", "--out", "out").code, lz("run", "others.sql").code] == [0, 0]
    assert '--var DB="${DB}"' in Path("out/a.sh").read_text()
    same = lz("exec", "out/a_bteq_1.sql", "--var", "DB=DEV", "--json")
    assert same.json["results"][0]["rows"] == [["3", "abc"]]
    other = lz("exec", "out/a_bteq_1.sql", "--var", "DB=old")
    assert (other.code, "another definition of t than that of old.t" in other.stderr) == (125, True)


def test_quotes_that_a_shell_writes_into_text_are_read_as_teradata_reads_them(lz):
    write({"a.sh": "bteq <<E\nSEL '$N';\nE\n"})
    lz("convert", "a.sh", "--out", "out")
    doubled = lz("exec", "out/a_bteq_1.sql", "--var", "N=it''s", "--json")
    assert doubled.json["results"][0]["rows"] == [["it's"]]
    listed = lz("exec", "out/a_bteq_1.sql", "--var", "N=a','b")
    assert (listed.code, "holds SQL" in listed.stderr) == (125, True)


def test_a_variable_in_a_division_is_a_whole_number(lz):
    write({"a.btq": "SEL 7 / ${N};"})
    lz("convert", "a.btq", "--out", "out")
    assert lz("exec", "out/a.sql", "--var", "N=2", "--json").json["results"][0]["rows"] == [["3"]]
